"""Where the harness of Copilot CLI lives, and what silences hooks."""

from cully.agents import versions
from cully.agents.adapter import Finding, Places, Source
from cully.agents.copilot import INSTALL_COMMAND, settings
from cully.agents.copilot.always import CopilotAlways
from cully.agents.installer import PerLaunchInstaller


class CopilotInstaller(PerLaunchInstaller):
    always = CopilotAlways()
    folder = settings.FOLDER
    folder_variable = settings.FOLDER_VARIABLE
    sources = (
        Source("instructions", "project", "AGENTS.md"),
        Source("instructions", "project", ".github/copilot-instructions.md"),
        Source("instructions", "project", ".github/instructions/**/*.instructions.md"),
        Source("instructions", "config", "copilot-instructions.md"),
        Source("guardrails", "config", "settings.json", "deniedUrls"),
        Source("guardrails", "config", "settings.json", "sandbox.enabled"),
        Source("skills", "project", ".github/skills/*/SKILL.md"),
        Source("skills", "project", ".agents/skills/*/SKILL.md"),
        Source("skills", "config", "skills/*/SKILL.md"),
        Source("skills", "home", ".agents/skills/*/SKILL.md"),
        Source("subagents", "project", ".github/agents/*.md"),
        Source("subagents", "config", "agents/*.md"),
        Source("hooks", "project", ".github/hooks/*.json", "hooks"),
        Source("hooks", "project", settings.PROJECT_SETTINGS, "hooks"),
        Source("hooks", "config", "hooks/*.json", "hooks"),
        Source("hooks", "config", "settings.json", "hooks"),
        Source("plugins", "project", ".mcp.json", "mcpServers"),
        Source("plugins", "project", ".github/mcp.json", "mcpServers"),
        Source("plugins", "config", "mcp-config.json", "mcpServers"),
        Source("plugins", "config", "settings.json", "enabledPlugins"),
    )

    def examine(self, places: Places) -> list[Finding]:
        executable = versions.on_path("copilot", places.environment)
        version = executable and versions.ask(places.wiring.home, executable, places.environment)
        if executable and (not version or version < settings.OLDEST):
            found = f"this is {versions.dotted(version)}" if version else "`copilot --version` names none"
            detail = f"Cully needs version {versions.dotted(settings.OLDEST)} or newer, and {found}"
            return [Finding("connected", False, detail, f"Update it with: {INSTALL_COMMAND}")]
        return list(super().examine(places))

    def trust(self, places: Places) -> Finding:
        if file := settings.silencing_file(places.user_home, places.environment, places.project):
            detail = f"the setting {settings.HOOKS_OFF} turns Cully's hooks off"
            return Finding("trusted", False, detail, f"Remove it from {file}.")
        if settings.forbids_own_hooks():
            detail = f"the managed setting {settings.MANAGED_ONLY} turns Cully's hooks off"
            return Finding("trusted", False, detail, "Ask your administrator.")
        return super().trust(places)
