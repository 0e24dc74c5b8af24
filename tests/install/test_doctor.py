import json

import pytest

from cully import guidance


def findings(sandbox, agent, **options):
    report = sandbox.json("doctor", check=False, **options)
    [checkup] = [each for each in report["agents"] if each["name"] == agent]
    assert all(finding["fix"] for finding in checkup["findings"] if finding.get("ok") is False)
    return {finding["topic"]: finding.get("ok") for finding in checkup["findings"]}


def test_agents_that_are_not_installed_are_no_problem_and_nothing_is_written(sandbox, on_path):
    said = sandbox.cully("doctor").stdout
    assert "npm install -g opencode-ai" in said
    assert "No coding agent was found" in said
    assert list(sandbox.home.iterdir()) == []


@pytest.mark.parametrize(("agent", "program"), [("cursor", "cursor-agent"), ("gemini", "gemini")])
def test_the_fix_for_an_agent_that_is_not_connected_works(sandbox, on_path, agent, program):
    on_path(program)
    done = sandbox.cully("doctor", check=False)
    assert done.returncode == 1
    assert f"`cully setup --agent {agent}`" in done.stdout
    sandbox.cully("setup", "--agent", agent)
    assert findings(sandbox, agent) == {"found": True, "connected": True, "trusted": True, "events": None}
    assert "No problems." in sandbox.cully("doctor").stdout


def test_a_broken_hooks_file_is_named_with_its_line(sandbox, on_path):
    on_path("cursor-agent")
    sandbox.cully("setup")
    (sandbox.home / ".cursor/hooks.json").write_text("{\n\n,")
    assert "~/.cursor/hooks.json, line 3" in sandbox.cully("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("agent", "path", "settings"),
    [
        ("claude", ".claude/settings.json", {"disableAllHooks": True}),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
    ],
)
def test_settings_that_turn_hooks_off_are_a_problem(sandbox, on_path, agent, path, settings):
    on_path(agent)
    sandbox.cully("setup")
    assert findings(sandbox, agent)["trusted"] is True
    sandbox.write(path, json.dumps(settings))
    assert findings(sandbox, agent)["trusted"] is False


def test_an_environment_that_turns_plugins_off_is_a_problem(sandbox, on_path):
    on_path("opencode")
    assert findings(sandbox, "opencode", env={"OPENCODE_PURE": "1"})["trusted"] is False


def test_each_agent_is_judged_by_its_own_last_session(sandbox, on_path):
    on_path("gemini", "opencode")
    sandbox.cully("setup")
    sandbox.cully("run", "gemini")
    assert findings(sandbox, "gemini")["events"] is False

    (sandbox.folder / "bin/gemini").write_text(f"#!/bin/sh\n{sandbox.cully_home}/bin/hook gemini\n")
    sandbox.cully("run", "gemini", stdin='{"hook_event_name": "AfterTool", "tool_name": "glob"}')
    sandbox.cully("run", "opencode", "--pure")
    said = sandbox.cully("doctor", check=False).stdout
    assert "delivered 1 tool call" in said
    assert "ran with Cully's hooks off" in said
    assert "1 problem." in said


def test_a_rule_deleted_from_the_guidance_is_mentioned(sandbox, on_path):
    sandbox.cully("setup")
    skill = guidance.skill_path(sandbox.cully_home)
    skill.write_text(skill.read_text().replace("[save]", ""))
    assert sandbox.json("doctor")["missing_rules"] == ["save"]


def test_a_mistake_in_the_projects_file_is_a_problem_with_its_line(sandbox, on_path):
    sandbox.write(".cully.toml", "prose = []\nchekcs = []\n")
    done = sandbox.cully("doctor", "--cwd", sandbox.project, cwd=sandbox.home, check=False)
    assert done.returncode == 1
    assert ".cully.toml, line 2: `chekcs` is not a setting" in done.stdout
    assert "line 2" in sandbox.json("doctor", check=False)["project_problem"]


def test_a_hook_that_reached_no_recorder_is_a_problem_until_a_session_begins(sandbox, on_path):
    on_path("gemini")
    sandbox.cully("setup", "--always", "--agent", "gemini")
    (sandbox.cully_home / "lost").mkdir()
    (sandbox.cully_home / "lost/unknown").touch()
    assert findings(sandbox, "gemini")["always"] is False
    sandbox.cully("run", "gemini")
    assert findings(sandbox, "gemini")["always"] is True
