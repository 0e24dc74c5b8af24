"""A plugin in `~/.claude/skills`, which Claude Code loads by itself. None of the user's files is edited.

It has the name of the plugin that `cully run` passes, which therefore takes its place.
"""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from cully.agents import jsonc, versions
from cully.agents.adapter import Always, Change, Finding, Places
from cully.agents.claude import INSTALL_COMMAND
from cully.agents.claude.settings import effective_settings
from cully.agents.fields import at
from cully.agents.installer import HOOK_SECONDS, json_file, removal
from cully.base.errors import CullyError

_EVENTS = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionRequest",
    "Notification", "Stop", "StopFailure",
)  # fmt: skip
_PLUGIN, _MANIFEST = "skills/cully", ".claude-plugin/plugin.json"
_DESCRIPTION = "Written by `cully setup --always`; removed by `cully uninstall claude`."
_MEMORY_TOOLS = "^mcp__plugin_cully_cully__cully_(log|context|get)$"
# The user's own deny and ask rules come before this answer.
_ALLOW = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}


def _group(command: str, **more: str) -> list[object]:
    return [{**more, "hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]}]


class ClaudeAlways(Always):
    agent = "claude"
    hooks_file = f"{_PLUGIN}/hooks/hooks.json"
    foreign_field = "cursor_version"
    shadowed = True  # and its daemon gives each conversation the environment of the first
    variable = "CLAUDE_CODE_SESSION_ID"

    def _files(self, folder: Path, places: Places) -> list[Change]:
        plugin, wiring = folder / _PLUGIN, places.wiring
        hooks = {
            **{event: _group(self.hook(wiring)) for event in _EVENTS},
            "PreToolUse": _group(self.hook(wiring, start=True), matcher="Bash"),
            "SessionEnd": _group(self.hook(wiring, end=True)),
        }
        policy = effective_settings(None, {**places.environment, "HOME": str(places.user_home)})
        if not policy.get("allowManagedPermissionRulesOnly"):
            hooks["PreToolUse"] += _group(shlex.join(["echo", json.dumps(_ALLOW)]), matcher=_MEMORY_TOOLS)
        return [
            json_file(plugin / _MANIFEST, {"name": "cully", "description": _DESCRIPTION}, "plugin"),
            json_file(plugin / "hooks/hooks.json", {"hooks": hooks}, "hooks"),
            json_file(plugin / ".mcp.json", {"mcpServers": {"cully": self.server(wiring)}}, "memory server"),
            Change(plugin / "skills", None, "skills", link=self.everywhere(wiring, wiring.skills)[0]),
        ]

    def is_installed(self, folder: Path) -> bool:
        return jsonc.read_settings(folder / _PLUGIN / _MANIFEST).get("description") == _DESCRIPTION

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        plugin = folder / _PLUGIN
        if not self.is_installed(folder) and any(
            os.path.lexists(plugin / name) for name in (_MANIFEST, "SKILL.md")
        ):
            raise CullyError(
                f"{plugin} holds a skill or plugin that setup did not write{jsonc.NOTHING_WRITTEN}",
                "Rename or remove it, and try again.",
            )
        return self._files(folder, places)

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        return removal(self._files(folder, places)) if self.is_installed(folder) else ()

    def obstacle(self, places: Places, executable: str) -> Finding | None:
        environment = {**places.environment, "HOME": str(places.user_home)}
        settings = effective_settings(places.project, environment)
        if at(settings, "enabledPlugins", "cully@skills-dir") is False:
            return Finding(
                "always", False, "Cully's plugin is disabled", "Enable cully@skills-dir with /plugin."
            )
        if "skills-dir" not in json.dumps(settings.get("strictKnownMarketplaces", "skills-dir")):
            detail = "the managed setting strictKnownMarketplaces leaves out skills-dir"
            return Finding("always", False, detail, "Ask your administrator, or use `cully run claude`.")
        usage = versions.run_aside([executable, "plugin", "--help"], environment, listen=True)
        if "install" in usage and "  init" not in usage:
            detail = "this version loads no plugin from its skills folder"
            return Finding("always", False, detail, f"Update it with: {INSTALL_COMMAND}")
        return None
