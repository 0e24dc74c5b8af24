"""One question to Gemini CLI."""

import json

from cully.agents.adapter import Call
from cully.agents.headless import ROLE
from cully.agents.replies import answer_in, last_json_object

_EXIT_NOT_LOGGED_IN = 41

# Plan mode is not read-only, so a policy removes the tools. The one that stays can only list the empty
# folder, and spares the API a request with an empty tool list.
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = "list_directory"
decision = "allow"
priority = 999
"""
# The folder's settings override the user's.
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"fileName": "none.md", "includeDirectoryTree": False},
    "general": {"maxAttempts": 3},
}


class GeminiHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        policy, role = call.scratch / "policy.toml", call.scratch / "role.md"
        policy.write_text(_POLICY)
        role.write_text(ROLE)
        (call.folder / ".gemini").mkdir()
        (call.folder / ".gemini/settings.json").write_text(json.dumps(_SETTINGS))
        done = call.run(
            [
                *("--skip-trust", "--approval-mode", "default", "--policy", str(policy)),
                *("--extensions", "none", "--allowed-mcp-server-names", "cully-allows-none"),
                *("--output-format", "json"),
            ],
            feed=prompt,
            environment={
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_SYSTEM_MD": str(role),
                "NO_BROWSER": "true",
                "TMPDIR": str(call.scratch),  # where it writes a report, prompt included, on an API error
            },
        )
        reply = last_json_object(done.output) or last_json_object(done.errors)
        if done.status or reply.get("error"):
            error = reply.get("error")
            words = (
                f"{error.get('message')} ({error.get('code')})" if isinstance(error, dict) else done.errors
            )
            raise call.failure(words or done.output, logged_out=done.status == _EXIT_NOT_LOGGED_IN)
        return answer_in(done.output)
