"""Where the harness of OpenCode lives, and what silences plugins."""

from collections.abc import Mapping
from pathlib import Path

from cully.agents import versions
from cully.agents.adapter import Area, Finding, Places, Source
from cully.agents.installer import PerLaunchInstaller
from cully.agents.opencode.always import OpenCodeAlways
from cully.agents.opencode.injection import CONFIG_VARIABLE, PURE_VARIABLE, is_pure, is_second, own_config

_SETTINGS: dict[str, Area] = {
    "instructions": "instructions",
    "permission": "guardrails",
    "permissions": "guardrails",
    "agents": "subagents",
    "plugins": "plugins",
    "agent": "subagents",
    "plugin": "plugins",
    "mcp": "plugins",
}


class OpenCodeInstaller(PerLaunchInstaller):
    always = OpenCodeAlways()
    sources = (
        Source("instructions", "project", "AGENTS.md"),
        Source("instructions", "config", "AGENTS.md"),
        Source("skills", "project", ".opencode/skill*/*/SKILL.md"),
        Source("skills", "project", ".agents/skills/*/SKILL.md"),
        Source("skills", "config", "skill*/*/SKILL.md"),
        Source("skills", "home", ".agents/skills/*/SKILL.md"),
        Source("subagents", "project", ".opencode/agent*/*.md"),
        Source("subagents", "config", "agent*/*.md"),
        Source("plugins", "project", ".opencode/plugin*/*.[jt]s"),
        Source("plugins", "config", "plugin*/*.[jt]s"),
        *(Source(area, "project", "opencode.json", key) for key, area in _SETTINGS.items()),
        *(Source(area, "project", "opencode.jsonc", key) for key, area in _SETTINGS.items()),
        *(Source(area, "config", "opencode.json", key) for key, area in _SETTINGS.items()),
        *(Source(area, "config", "opencode.jsonc", key) for key, area in _SETTINGS.items()),
    )

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        return Path(environment.get("XDG_CONFIG_HOME") or user_home / ".config") / "opencode"

    def trust(self, places: Places) -> Finding:
        executable = versions.on_path("opencode", places.environment)
        version = versions.ask(places.wiring.home, executable, places.environment) if executable else None
        if is_pure(places.environment) and not is_second(version):
            return Finding("trusted", False, f"{PURE_VARIABLE} turns plugins off", f"Unset {PURE_VARIABLE}.")
        if own_config(places.environment) is None:
            detail = f"{CONFIG_VARIABLE} is not a JSON object that Cully can add its plugin to"
            return Finding("trusted", False, detail, f"Correct or unset {CONFIG_VARIABLE}.")
        return super().trust(places)
