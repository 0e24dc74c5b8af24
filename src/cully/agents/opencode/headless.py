"""One question to OpenCode."""

import json
import os
from typing import Any

from cully.agents.fields import at, object_at, text_at
from cully.agents.headless import ROLE, Call
from cully.agents.replies import answer_in, last_json_object

_AGENT = "cully-advisor"
_CONFIG = "OPENCODE_CONFIG_CONTENT"
_ENVIRONMENT = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_AUTO_SHARE": "0",
}


def _config(call: Call) -> dict[str, Any]:
    """MCP servers can only be turned off by name, so ask OpenCode which ones it has."""
    shown = call.run(["debug", "config", "--pure"], environment=_ENVIRONMENT)
    theirs = last_json_object(shown.output)
    if shown.status or not theirs:
        raise call.failure(shown.errors or "it did not list its MCP servers, so they cannot be turned off")
    # Ours replaces the user's own variable, which may be where their model is chosen.
    kept = ("model", "provider") if os.environ.get(_CONFIG) else ()
    return {
        **{key: theirs[key] for key in kept if key in theirs},
        "agent": {_AGENT: {"mode": "primary", "prompt": ROLE, "permission": {"*": "deny"}}},
        "mcp": {name: {"enabled": False} for name in object_at(theirs, "mcp")},
        "share": "disabled",
        "snapshot": False,
    }


class OpenCodeHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        done = call.run(
            ["run", "--pure", "--agent", _AGENT, "--title", "Cully", "--format", "json"],
            feed=prompt,
            environment={**_ENVIRONMENT, _CONFIG: json.dumps(_config(call))},
        )
        events = {text_at(event, "type"): event for event in map(last_json_object, done.output.split("\n"))}
        if error := at(events, "error", "error"):
            logged_out = at(error, "name") == "ProviderAuthError" or at(error, "data", "statusCode") == 401
            raise call.failure(text_at(error, "data", "message"), logged_out=logged_out)
        if done.status:
            raise call.failure(done.errors or done.output)
        return text_at(events, "text", "part", "text") if "step_start" in events else answer_in(done.output)
