"""Where the harness of Codex lives, and whether hooks are approved."""

from collections.abc import Sequence

from cully.agents.adapter import Finding, Places, Source
from cully.agents.codex.always import CodexAlways
from cully.agents.codex.transcripts import FOLDER, FOLDER_VARIABLE
from cully.agents.installer import PerLaunchInstaller

_APPROVE = 'Run `cully run codex` and trust the hooks in Codex\'s "Hooks need review" dialog.'
_FINDINGS = {
    "trusted": Finding("trusted", True, "hooks approved in Codex"),
    "untrusted": Finding("trusted", False, "hooks not approved yet, so nothing is recorded", _APPROVE),
    "modified": Finding("trusted", False, "hooks changed since they were approved", _APPROVE),
    "off": Finding(
        "trusted",
        False,
        "hooks are turned off in Codex",
        "Remove `hooks = false` from [features] in Codex's config.toml, or turn them on with /hooks.",
    ),
    "unknown": Finding(
        "trusted", None, "Codex did not say whether hooks are approved", "Check with /hooks in Codex."
    ),
}


class CodexInstaller(PerLaunchInstaller):
    always = CodexAlways()
    folder, folder_variable = FOLDER, FOLDER_VARIABLE
    sources: Sequence[Source] = (
        Source("instructions", "project", "AGENTS.md"),
        Source("instructions", "project", "AGENTS.override.md"),
        Source("instructions", "config", "AGENTS.md"),
        Source("guardrails", "project", ".codex/rules/*.rules"),
        Source("guardrails", "project", ".codex/config.toml", "sandbox_mode"),
        Source("guardrails", "project", ".codex/config.toml", "approval_policy"),
        Source("guardrails", "config", "rules/*.rules"),
        Source("guardrails", "config", "config.toml", "sandbox_mode"),
        Source("guardrails", "config", "config.toml", "approval_policy"),
        Source("memory", "config", "memories/*.md"),
        Source("skills", "project", ".agents/skills/*/SKILL.md"),
        Source("skills", "project", ".codex/skills/*/SKILL.md"),
        Source("skills", "config", "skills/*/SKILL.md"),
        Source("skills", "home", ".agents/skills/*/SKILL.md"),
        Source("subagents", "project", ".codex/agents/*.toml"),
        Source("subagents", "config", "agents/*.toml"),
        Source("hooks", "project", ".codex/hooks.json", "hooks"),
        Source("hooks", "config", "hooks.json", "hooks"),
        # By event, because Codex keeps its approvals under `hooks` too.
        *(
            source
            for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
            for source in (
                Source("hooks", "project", ".codex/config.toml", f"hooks.{event}"),
                Source("hooks", "config", "config.toml", f"hooks.{event}"),
            )
        ),
        Source("plugins", "project", ".codex/config.toml", "mcp_servers"),
        Source("plugins", "config", "config.toml", "mcp_servers"),
        Source("plugins", "config", "config.toml", "plugins"),
    )

    def examine_launch(self, places: Places, executable: str) -> Finding:
        from cully.agents.codex.injection import examine_launch

        return examine_launch(places, executable)

    def after_setup(self, places: Places) -> str:
        return "At the first `cully run codex`, Codex asks you once to approve Cully's hooks."

    def trust(self, places: Places) -> Finding:
        from cully.agents.codex.trust import hook_trust

        if not self.config_folder(places.user_home, places.environment).is_dir():
            return _FINDINGS["untrusted"]  # and asking would make Codex create the folder
        environment = {**places.environment, "HOME": str(places.user_home)}
        return _FINDINGS[hook_trust(places.wiring, environment, places.project or places.user_home)]
