"""One question to Codex."""

import json

from cully.agents.headless import Call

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


def _without_servers(call: Call) -> list[str]:
    """No switch turns off every MCP server, and ignoring the user's config would lose their provider."""
    listed = call.run([*_OVERRIDES, "mcp", "list", "--json"])
    try:
        names = [server["name"] for server in json.loads(listed.output)]
    except (ValueError, TypeError, KeyError):
        raise call.failure(listed.errors or "it did not list its MCP servers.") from None
    off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names)
    return ["-c", f"mcp_servers={{{off}}}"]


class CodexHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        done = call.run([*_EXEC, *_OVERRIDES, *_without_servers(call), "-"], feed=prompt)
        if done.status:
            # The progress on stderr repeats the prompt, whose words must not be taken for an error's.
            words = done.errors.rpartition(prompt.strip())[2]
            raise call.failure(words, logged_out="Missing environment variable" in words)
        return done.output
