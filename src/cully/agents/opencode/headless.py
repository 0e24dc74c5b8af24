"""One question to OpenCode."""

import json
import os
from typing import Any

from cully.agents.adapter import Call
from cully.agents.fields import at, list_at, object_at, text_at
from cully.agents.headless import ROLE
from cully.agents.opencode.injection import CONFIG_VARIABLE, is_second, own_config
from cully.agents.replies import answer_in, events_by_type, json_objects, last_json_object
from cully.agents.versions import version_in

_AGENT = "cully-advisor"
_ENVIRONMENT = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_AUTO_SHARE": "0",
}
# In OpenCode 2, tools and the user's MCP servers come from built-in plugins too.
_BARE = ["-*", "opencode.*", "-opencode.tool.*", "-opencode.config.mcp"]


def _first_config(call: Call) -> dict[str, Any]:
    """MCP servers can only be turned off by name, so ask OpenCode which ones it has."""
    shown = call.run(["debug", "config", "--pure"], environment=_ENVIRONMENT)
    theirs = last_json_object(shown.output)
    if shown.status or not theirs:
        raise call.failure(shown.errors or "it did not list its MCP servers, so they cannot be turned off")
    # Ours replaces the user's own variable, which may be where their model is chosen.
    kept = ("model", "provider") if os.environ.get(CONFIG_VARIABLE) else ()
    return {
        **{key: theirs[key] for key in kept if key in theirs},
        "agent": {_AGENT: {"mode": "primary", "prompt": ROLE, "permission": {"*": "deny"}}},
        "mcp": {name: {"enabled": False} for name in object_at(theirs, "mcp")},
        "share": "disabled",
        "snapshot": False,
    }


def _second_config(call: Call) -> dict[str, Any]:
    """`_BARE` turns every built-in plugin on, so ask OpenCode which ones the user has turned off."""
    own = own_config(os.environ) or {}
    bare = {**own, "plugins": [*own.get("plugins", []), *_BARE]}
    environment = {**_ENVIRONMENT, CONFIG_VARIABLE: json.dumps(bare)}
    shown = call.run(["debug", "config", "--standalone"], environment=environment)
    if shown.status:
        raise call.failure(shown.errors or "it did not list its configuration")
    entries = [entry for source in json_objects(shown.output) for entry in list_at(source, "info", "plugins")]
    off = [entry for entry in entries if str(entry).startswith("-opencode.")]
    nothing = [{"action": "*", "resource": "*", "effect": "deny"}]
    return {
        **own,
        "plugins": [*_BARE, *off],
        "agents": {_AGENT: {"mode": "primary", "system": ROLE, "permissions": nothing}},
        "share": "disabled",
        "snapshots": False,
    }


class OpenCodeHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        if is_second(version_in(call.run(["--version"]).output)):
            flag, config = "--standalone", _second_config(call)
        else:
            flag, config = "--pure", _first_config(call)
        done = call.run(
            ["run", flag, "--agent", _AGENT, "--title", "Cully", "--format", "json"],
            feed=prompt,
            environment={**_ENVIRONMENT, CONFIG_VARIABLE: json.dumps(config)},
        )
        events = events_by_type(done.output)
        if error := at(events, "error", "error"):
            refused = 401 in (at(error, "status"), at(error, "data", "statusCode"))
            words = text_at(error, "data", "message") or text_at(error, "message")
            raise call.failure(words, logged_out=refused or at(error, "name") == "ProviderAuthError")
        if done.status:
            raise call.failure(done.errors or done.output)
        return text_at(events, "text", "part", "text") if "step_start" in events else answer_in(done.output)
