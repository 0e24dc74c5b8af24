import json

import pytest

from cully.agents import registry
from cully.install.harness import audit
from cully.install.setup import set_up

AREAS = ["instructions", "guardrails", "memory", "skills", "subagents", "hooks", "plugins"]
HOOKS = json.dumps({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"command": "fmt"}]}]}})


def plant(sandbox, path, content):
    target = sandbox.home / path[2:] if path.startswith("~/") else sandbox.project / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir() if content is None else target.write_text(content)


def present(sandbox):
    return [finding.key for finding in audit(sandbox.project, sandbox.home) if finding.present]


def test_a_bare_project_has_a_next_step_for_every_gap_and_is_left_untouched(sandbox, snapshot):
    before = snapshot(sandbox.folder)
    areas = sandbox.json("harness")["areas"]
    assert [area["key"] for area in areas] == AREAS
    gaps = [area["key"] for area in areas if area["gap"] and area["next_step"]]
    assert gaps == ["instructions", "guardrails", "memory", "hooks"]
    assert "4 gaps." in sandbox.cully("harness").stdout
    assert snapshot(sandbox.folder) == before


@pytest.mark.parametrize(
    ("area", "path", "content"),
    [
        ("instructions", "AGENTS.md", "Run make."),
        ("instructions", ".cursor/rules/deep/style.mdc", "Use tabs."),
        ("guardrails", ".claude/settings.json", '\ufeff{"permissions": {"deny": ["Read(.env)"]}}'),
        ("guardrails", "~/.codex/config.toml", 'sandbox_mode = "workspace-write"'),
        ("guardrails", "opencode.jsonc", '{"permission": {"bash": "ask"}} // mine'),
        ("guardrails", ".gemini/policies/a.toml", '[[rule]]\ntoolName = "x"\ndecision = "deny"'),
        ("memory", ".claude/agent-memory/reviewer/MEMORY.md", "Learnt."),
        ("skills", ".agents/skills/deploy/SKILL.md", "Steps"),
        ("skills", "~/.cully/skills/deploy/SKILL.md", "Steps"),
        ("subagents", ".gemini/agents/review.md", "Review."),
        ("hooks", "~/.claude/settings.json", HOOKS),
        ("plugins", ".mcp.json", '{"mcpServers": {"db": {"command": "db"}}}'),
    ],
)
def test_each_part_is_found_where_an_agent_reads_it(sandbox, area, path, content):
    plant(sandbox, path, content)
    assert present(sandbox) == [area]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("CLAUDE.md", "\ufeff \r\n"),
        ("docs/AGENTS.md", "Elsewhere"),
        ("~/.claude/CLAUDE.md", "About me, not the project"),
        (".claude/skills/hollow", None),
        (".claude/skills/blank/SKILL.md", ""),
        (".claude/skills/folder/SKILL.md", None),
        (".claude/skills/notes/README.md", "Not a skill"),
        (".claude/agents/notes.txt", "Not a subagent"),
        (".claude/settings.json", '{"hooks": {"Stop": [{"matcher": "*", "hooks": []}]}}'),
        (
            ".claude/settings.json",
            '{"permissions": {"allow": ["Bash"], "deny": []}, "enabledPlugins": {"a": false}}',
        ),
        ("~/.codex/config.toml", 'sandbox_mode = "danger-full-access"\napproval_policy = "never"'),
        ("opencode.json", '{"permission": "allow", "mcp": {"a": {"type": "local", "enabled": false}}}'),
        (".gemini/policies/a.toml", '[[rule]]\ntoolName = "x"\ndecision = "allow"'),
    ],
)
def test_a_decoy_does_not_count(sandbox, path, content):
    plant(sandbox, path, content)
    assert present(sandbox) == []


def test_cullys_own_setup_counts_as_memory_and_nothing_else(sandbox):
    set_up(sandbox.home, sandbox.cully_home, registry.adapters())
    assert present(sandbox) == ["memory"]


def test_a_broken_file_is_named_and_the_rest_is_still_audited(sandbox):
    plant(sandbox, ".claude/settings.json", "{\n oops")
    plant(sandbox, ".codex/config.toml", "= 1")
    plant(sandbox, ".claude/skills/a\x1b[31m/SKILL.md", "Steps")
    plant(sandbox, "pkg", None)
    said = sandbox.cully("harness", "--cwd", sandbox.project / "pkg", cwd=sandbox.home).stdout
    assert said.count("settings.json, line 2") == said.count("config.toml: broken TOML") == 1
    assert ".claude/skills/a\\x1b[31m/SKILL.md" in said


def test_a_next_step_names_a_file_of_an_agent_that_the_user_has(sandbox):
    plant(sandbox, "~/.gemini", None)
    steps = {finding.key: finding.next_step for finding in audit(sandbox.project, sandbox.home)}
    assert "GEMINI.md" in steps["instructions"]
    assert ".gemini/settings.json" in steps["hooks"]
