"""One question to Codex."""

import contextlib
import json
import os
import tomllib
from pathlib import Path

from cully.agents.headless import Call
from cully.agents.replies import answer_in

_SYSTEM_FOLDER = "/etc/codex"
# Turned off with `-c`, because `--disable` is fatal for a feature that this version does not know.
_FEATURES = (
    *("hooks", "shell_tool", "view_image", "apps", "plugins", "memories", "multi_agent", "multi_agent_v2"),
    *("browser_use", "computer_use", "image_generation", "goals", "sleep_tool", "tool_suggest"),
    *("shell_snapshot", "unbounded_connection_retries"),
)
_SETTINGS = (
    *(f"features.{feature}=false" for feature in _FEATURES),
    *('approval_policy="never"', 'web_search="disabled"', "notify=[]", "project_doc_max_bytes=0"),
    *('developer_instructions=""', "skills.include_instructions=false", "agents.enabled=false"),
    "include_environment_context=false",
)
_OVERRIDES = [word for setting in _SETTINGS for word in ("-c", setting)]
_EXEC = ("exec", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check", "--color", "never")


def _without_servers() -> list[str]:
    """No switch turns off every MCP server, and ignoring the user's config would lose their provider."""
    names: set[str] = set()
    for folder in (_SYSTEM_FOLDER, os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")):
        with contextlib.suppress(OSError, ValueError, TypeError):  # Codex itself reports a broken file
            config = Path(folder, "config.toml").read_text(encoding="utf-8-sig")
            names.update(tomllib.loads(config).get("mcp_servers", ()))
    off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in sorted(names))
    return ["-c", f"mcp_servers={{{off}}}"]


class CodexHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        done = call.run([*_EXEC, *_OVERRIDES, *_without_servers(), "-"], feed=prompt)
        if done.status:
            # The progress on stderr repeats the prompt, whose words must not be taken for an error's.
            words = done.errors.rpartition(prompt.strip())[2] or done.output
            raise call.failure(words, logged_out="Missing environment variable" in words)
        return answer_in(done.output)
