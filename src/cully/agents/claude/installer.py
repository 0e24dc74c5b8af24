"""Where the harness of Claude Code lives, and what silences hooks."""

from cully.agents.adapter import Finding, Places, Source
from cully.agents.claude.always import ClaudeAlways
from cully.agents.claude.transcripts import FOLDER, FOLDER_VARIABLE
from cully.agents.installer import PerLaunchInstaller


class ClaudeInstaller(PerLaunchInstaller):
    always = ClaudeAlways()
    folder, folder_variable = FOLDER, FOLDER_VARIABLE
    sources = (
        Source("instructions", "project", "CLAUDE.md"),
        Source("instructions", "project", ".claude/CLAUDE.md"),
        Source("instructions", "project", "CLAUDE.local.md"),
        Source("instructions", "project", ".claude/rules/**/*.md"),
        Source("instructions", "config", "CLAUDE.md"),
        Source("guardrails", "project", ".claude/settings.json", "permissions.deny"),
        Source("guardrails", "project", ".claude/settings.json", "permissions.ask"),
        Source("guardrails", "project", ".claude/settings.json", "sandbox.enabled"),
        Source("guardrails", "project", ".claude/settings.local.json", "permissions.deny"),
        Source("guardrails", "project", ".claude/settings.local.json", "permissions.ask"),
        Source("guardrails", "project", ".claude/settings.local.json", "sandbox.enabled"),
        Source("guardrails", "config", "settings.json", "permissions.deny"),
        Source("guardrails", "config", "settings.json", "permissions.ask"),
        Source("guardrails", "config", "settings.json", "sandbox.enabled"),
        Source("memory", "project", ".claude/agent-memory/*/MEMORY.md"),
        Source("memory", "config", "projects/{project}/memory/*.md"),
        Source("skills", "project", ".claude/skills/*/SKILL.md"),
        Source("skills", "config", "skills/*/SKILL.md"),
        Source("subagents", "project", ".claude/agents/**/*.md"),
        Source("subagents", "config", "agents/**/*.md"),
        Source("hooks", "project", ".claude/settings.json", "hooks"),
        Source("hooks", "project", ".claude/settings.local.json", "hooks"),
        Source("hooks", "config", "settings.json", "hooks"),
        Source("plugins", "project", ".claude/settings.json", "enabledPlugins"),
        Source("plugins", "project", ".claude/settings.local.json", "enabledPlugins"),
        Source("plugins", "project", ".mcp.json", "mcpServers"),
        Source("plugins", "config", "settings.json", "enabledPlugins"),
    )

    def examine_launch(self, places: Places, executable: str) -> Finding:
        from cully.agents.claude.injection import examine_launch

        return examine_launch(places, executable)

    def trust(self, places: Places) -> Finding:
        from cully.agents.claude.settings import effective_settings, silencing_key

        environment = {**places.environment, "HOME": str(places.user_home)}
        if key := silencing_key(effective_settings(places.project, environment)):
            fix = f"Remove {key} from your, the project's or the managed settings.json."
            return Finding("trusted", False, f"the setting {key} turns Cully's hooks off", fix)
        return super().trust(places)
