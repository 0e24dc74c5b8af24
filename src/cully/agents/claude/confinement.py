"""Claude Code in a drill: restricted mode, which ignores the user's permissions, and three allowances."""

import json
import os

from cully.agents.adapter import Call, Confined, Finished, Unconfined, Wiring
from cully.agents.claude import TITLE
from cully.agents.claude.headless import raise_failure
from cully.agents.claude.settings import _MANAGED, Settings, effective_settings, read_settings
from cully.agents.fields import at, object_at
from cully.config.home import write_private

_ARGUMENTS = (
    *("-p", "--restricted", "--setting-sources=", "--tools=Read,Edit,Write,Bash"),
    *("--permission-mode=dontAsk", "--no-session-persistence", "--output-format=json"),
)
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_PLUGIN_DIRS": "",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}
# Of the user's settings, those that say how to log in and which model to ask.
_KEPT = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "forceLoginMethod"),
    *("forceLoginOrgUUID", "model", "modelOverrides", "effortLevel", "alwaysThinkingEnabled"),
)
# Managed settings apply in restricted mode too, and each of these would let more through.
_WIDENING = (
    ("permissions", "allow"),
    ("permissions", "additionalDirectories"),
    ("allowManagedPermissionRulesOnly",),
    ("hooks", "PreToolUse"),
    ("hooks", "PermissionRequest"),
    ("sandbox", "enabled"),
)


def _login_and_model() -> Settings:
    theirs = effective_settings(None, os.environ)
    variables = {
        name: value for name, value in object_at(theirs, "env").items() if not name.startswith("CULLY_")
    }
    return {**{key: theirs[key] for key in _KEPT if key in theirs}, "env": variables | _ENVIRONMENT}


def _policies() -> list[Settings]:
    """All of them merged, and each file by itself, since their permissions add up."""
    files = [_MANAGED / "managed-settings.json", *_MANAGED.glob("managed-settings.d/*.json")]
    return [effective_settings(None, os.environ, sources=()), *filter(None, map(read_settings, files))]


class ClaudeConfinement:
    allows = "edit a scratch project, run its one check command, and use Cully's memory"

    def __init__(self) -> None:
        policies = _policies()
        for keys in _WIDENING:
            if any(at(policy, *keys) for policy in policies):
                raise Unconfined(
                    TITLE, f"its managed settings have {'.'.join(keys)}, which Cully cannot undo"
                )

    def confine(self, call: Call, wiring: Wiring, check: str) -> Confined:
        if "--restricted" not in call.run(["--help"]).output:
            raise Unconfined(TITLE, "this version has no restricted mode", "Update it with `claude update`.")
        allowed = ["Edit(./**)", f"Bash({check})", f"Bash({check} *)"]
        settings = call.scratch / "claude-settings.json"
        document = {**_login_and_model(), "permissions": {"allow": allowed}}
        write_private(settings, json.dumps(document).encode(), durable=False)
        return Confined([*_ARGUMENTS, f"--add-dir={wiring.skills}", f"--settings={settings}"], _ENVIRONMENT)

    def raise_failure(self, done: Finished, call: Call) -> None:
        raise_failure(done, call)
