"""Cully's extension folder and policy for Gemini CLI. None of the user's own files is edited."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cully import guidance
from cully.agents import jsonc
from cully.agents.adapter import Always, Change, Finding, Places, Source
from cully.agents.fields import at, list_at, text_at
from cully.agents.gemini.always import GeminiAlways
from cully.agents.installer import HOOK_SECONDS, PerLaunchInstaller, guarded_hook, holds, json_file, removal
from cully.base.errors import CullyError

EXTENSION = "cully"
EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "Notification", "AfterAgent")

_START, _END = "BeforeTool", "SessionEnd"
_MANIFEST = "gemini-extension.json"
_DESCRIPTION = "Written by `cully setup`; removed by `cully uninstall gemini`."
_TIMEOUT_MILLISECONDS = 5000
# An extension may not allow its own tools. At the lowest priority, any rule of the user's comes first.
_POLICY = f"""\
# {_DESCRIPTION}
[[rule]]
mcpName = "{EXTENSION}"
toolName = ["cully_log", "cully_context", "cully_get"]
decision = "allow"
priority = 0
"""


def _hooks(places: Places, always: Always | None) -> dict[str, object]:
    def group(event: str, **more: str) -> list[object]:
        if always:
            line = always.hook(places.wiring, start=event == _START, end=event == _END, relay=True)
        else:
            line = guarded_hook(places.wiring, "gemini", start=event == _START)
        timeout = HOOK_SECONDS * 1000 if always else _TIMEOUT_MILLISECONDS
        return [
            {**more, "hooks": [{"type": "command", "name": EXTENSION, "command": line, "timeout": timeout}]}
        ]

    hooks: dict[str, object] = {event: group(event) for event in ((*EVENTS, _END) if always else EVENTS)}
    return hooks | {_START: group(_START, matcher="^run_shell_command$")}


def _disabled_in(folder: Path, overrides: list[Any]) -> bool:
    """Gemini CLI's rules are folders, with `!` to disable and `*` for subfolders. The last match counts."""
    place, disabled = os.path.join(folder, ""), False
    for rule in overrides:
        scope = rule.removeprefix("!") if isinstance(rule, str) else ""
        if scope == place or (scope.endswith("*") and place.startswith(scope[:-1])):
            disabled = rule.startswith("!")
    return disabled


class GeminiInstaller(PerLaunchInstaller):
    always = GeminiAlways()
    sources = (
        Source("instructions", "project", "GEMINI.md"),
        Source("instructions", "config", "GEMINI.md"),
        Source("guardrails", "project", ".gemini/policies/*.toml", "rule"),
        Source("guardrails", "project", ".gemini/settings.json", "tools.exclude"),
        Source("guardrails", "project", ".gemini/settings.json", "tools.sandbox"),
        Source("guardrails", "config", "policies/*.toml", "rule"),
        Source("guardrails", "config", "settings.json", "tools.exclude"),
        Source("guardrails", "config", "settings.json", "tools.sandbox"),
        Source("skills", "project", ".gemini/skills/*/SKILL.md"),
        Source("skills", "project", ".agents/skills/*/SKILL.md"),
        Source("skills", "config", "skills/*/SKILL.md"),
        Source("skills", "home", ".agents/skills/*/SKILL.md"),
        Source("subagents", "project", ".gemini/agents/*.md"),
        Source("subagents", "config", "agents/*.md"),
        Source("hooks", "project", ".gemini/settings.json", "hooks"),
        Source("hooks", "config", "settings.json", "hooks"),
        Source("plugins", "project", ".gemini/settings.json", "mcpServers"),
        Source("plugins", "config", "settings.json", "mcpServers"),
        Source("plugins", "config", f"extensions/*/{_MANIFEST}"),
    )

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        return Path(os.path.abspath(environment.get("GEMINI_CLI_HOME") or user_home)) / ".gemini"

    def _extension(self, places: Places) -> Path:
        return self.config_folder(places.user_home, places.environment) / "extensions" / EXTENSION

    def _files(self, places: Places) -> list[Change]:
        folder, always, wiring = self._extension(places), self.always_wanted(places), places.wiring
        command, *arguments = (always or self.always).server_command(wiring)
        # The server inherits CULLY_MEMORY_URL. Passed through `env`, a `$` in it would be expanded.
        manifest = {
            "name": EXTENSION,
            "version": "1.0.0",
            "description": _DESCRIPTION,
            "mcpServers": {EXTENSION: {"command": command} | ({"args": arguments} if arguments else {})},
        }
        hooks = {"hooks": _hooks(places, always)}
        return [
            json_file(folder / _MANIFEST, manifest, "extension and memory server"),
            json_file(folder / "hooks" / "hooks.json", hooks, "hooks"),
            Change(
                folder / "skills",
                None,
                "skills",
                link=(always or self.always).everywhere(wiring, wiring.skills)[0],
            ),
        ]

    def _policy(self, places: Places, content: bytes | None) -> list[Change]:
        """Nothing if the user has a policy of their own by this name."""
        path = self.config_folder(places.user_home, places.environment) / "policies" / f"{EXTENSION}.toml"
        theirs = os.path.lexists(path) and _DESCRIPTION not in guidance.read_text(path)
        return [] if theirs else [Change(path, content, "lets the memory tools run without asking")]

    def _is_foreign(self, places: Places) -> bool:
        """Whether the user has an extension of their own by this name."""
        manifest = jsonc.read_settings(self._extension(places) / _MANIFEST)
        return bool(manifest) and text_at(manifest, "description") != _DESCRIPTION

    def setup(self, places: Places) -> Sequence[Change]:
        if self._is_foreign(places):
            raise CullyError(
                f"{self._extension(places)} holds an extension that is not Cully's{jsonc.NOTHING_WRITTEN}",
                "Rename or remove it, and try again.",
            )
        return [*self._files(places), *self._policy(places, _POLICY.encode())]

    def uninstall(self, places: Places) -> Sequence[Change]:
        if self._is_foreign(places):
            return ()
        return [*self._policy(places, None), *removal(self._files(places))]

    def needs_setup(self, places: Places) -> bool:
        installed = jsonc.read_settings(self._extension(places) / "hooks/hooks.json")
        wanted = _hooks(places, self.always_wanted(places))
        recording = all(at(installed, "hooks", event) == wanted[event] for event in EVENTS)
        return not (recording and all(holds(file) for file in self._files(places) if file.purpose != "hooks"))

    def after_setup(self, places: Places) -> str:
        obstacle = self.obstacle(places)
        return f"Its hooks will not run yet: {obstacle.detail}. {obstacle.fix}" if obstacle else ""

    def examine(self, places: Places) -> Sequence[Finding]:
        folder = self._extension(places)
        if not all(map(holds, self._files(places))):
            detail = f"the extension in {folder} is missing or out of date"
            return [Finding("connected", False, detail, "Run `cully setup --agent gemini`.")]
        return [
            Finding("connected", True, f"extension in {folder}"),
            self.obstacle(places) or self.trust(places),
        ]

    def obstacle(self, places: Places, *, chosen: bool = False) -> Finding | None:
        """What keeps the extension's hooks from running. `chosen` says that `-e` named it for this launch."""
        config = self.config_folder(places.user_home, places.environment)
        paths = [
            *([places.project / ".gemini/settings.json"] if places.project else []),
            config / "settings.json",
        ]
        layers = [(path, jsonc.read_settings(path)) for path in paths]
        for path, settings in layers:
            if (enabled := at(settings, "hooksConfig", "enabled")) is False:
                return Finding(
                    "trusted", False, f"{path} turns hooks off", "Remove hooksConfig.enabled from it."
                )
            if enabled is True:
                break
        for path, settings in layers:
            if EXTENSION in list_at(settings, "hooksConfig", "disabled"):
                fix = "In Gemini CLI, type `/hooks enable cully`."
                return Finding("trusted", False, f"{path} disables Cully's hooks", fix)
            if list_at(settings, "security", "allowedExtensions"):
                fix = "Remove security.allowedExtensions from it, if that is yours to decide."
                return Finding("trusted", False, f"{path} allows only listed extensions", fix)
        enablement = jsonc.read_settings(config / "extensions" / "extension-enablement.json")
        if not chosen and _disabled_in(
            places.project or places.user_home, list_at(enablement, EXTENSION, "overrides")
        ):
            return Finding(
                "trusted", False, "the extension is disabled", "Run `gemini extensions enable cully`."
            )
        return None
