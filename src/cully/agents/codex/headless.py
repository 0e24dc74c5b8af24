"""One question to Codex."""

import contextlib
import json
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from cully.agents.adapter import Call, Finished
from cully.agents.replies import answer_in

SYSTEM_FOLDER = "/etc/codex"
# Turned off with `-c`, because `--disable` is fatal for a feature that this version does not know.
_FEATURES = (
    *("view_image", "apps", "plugins", "memories", "multi_agent", "multi_agent_v2"),
    *("browser_use", "computer_use", "image_generation", "goals", "sleep_tool", "tool_suggest"),
    *("shell_snapshot", "unbounded_connection_retries"),
)
_ONLY_THE_SHELL = (
    *(f"features.{feature}=false" for feature in _FEATURES),
    *('approval_policy="never"', 'web_search="disabled"', "notify=[]", "agents.enabled=false"),
    "skills.include_instructions=false",
)
_NOTHING_BUT_THE_QUESTION = (
    *("features.hooks=false", "features.shell_tool=false", "project_doc_max_bytes=0"),
    *('developer_instructions=""', "include_environment_context=false"),
)
_EXEC = ("exec", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check", "--color", "never")


def users_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"))


def _overrides(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _server_names(*folders: Path | str) -> list[str]:
    names: set[str] = set()
    for folder in folders:
        with contextlib.suppress(OSError, ValueError, TypeError):  # Codex itself reports a broken file
            config = Path(folder, "config.toml").read_text(encoding="utf-8-sig")
            names.update(tomllib.loads(config).get("mcp_servers", ()))
    return sorted(names)


def only_the_shell(*folders: Path) -> list[str]:
    """Flags that turn off every other tool, and the MCP servers of the system's config and of `folders`.

    No switch turns off every server, and ignoring the user's config would lose their provider.
    """
    names = _server_names(SYSTEM_FOLDER, *folders)
    off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names)
    return _overrides([*_ONLY_THE_SHELL, *([f"mcp_servers={{{off}}}"] if off else [])])


def raise_failure(done: Finished, call: Call, prompt: str = "") -> None:
    if done.status:
        # The progress on stderr repeats the prompt, whose words must not be taken for an error's.
        words = (done.errors.rpartition(prompt.strip())[2] if prompt.strip() else done.errors) or done.output
        raise call.failure(words, logged_out="Missing environment variable" in words)


class CodexHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        flags = [*only_the_shell(users_folder()), *_overrides(_NOTHING_BUT_THE_QUESTION)]
        done = call.run([*_EXEC, *flags, "-"], feed=prompt)
        raise_failure(done, call, prompt)
        return answer_in(done.output)
