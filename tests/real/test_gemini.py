import os
import shutil

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

FAILING = "pytest -q -p no:cacheprovider"


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", "def test_it():\n    assert False\n")
    with Lab(sandbox) as lab:
        yield lab


@pytest.fixture
def gemini(lab):
    agent = lab.agent("gemini")
    lab.cully("setup", "--agent", "gemini")
    return agent


def becomes(sandbox, state):
    return eventually(lambda: (status := sandbox.json("status"))["state"] == state and status, 60)


def test_the_interactive_cli_reports_state_results_and_context_under_the_bar(lab, sandbox, gemini):
    settings = sandbox.home / ".gemini/settings.json"
    settings.write_text('{"ui": {"footer": {"hideContextPercentage": false}}, ' + settings.read_text()[1:])
    gemini.script([steps.shell(FAILING, tokens=420_000), steps.say("It fails.")])
    tmux = lab.tmux().start(["cully", "run", "gemini", "--prompt-interactive=Try it"], sandbox.project, 140)
    tmux.wait("Allow execution", 120)
    becomes(sandbox, "permission")
    tmux.confirm("Allow execution")
    tmux.wait("It fails.")
    status = becomes(sandbox, "waiting")
    assert (status["checks"]["failed"], status["tests"]) == (1, {"passed": 0, "failed": 1})
    assert status["context_percent"] == 40
    tmux.wait("40% used")  # Gemini CLI's own figure
    tmux.wait("Executing Hook", gone=True)
    assert "[check-after-edits]" in str(gemini.requests("turn")[0])

    tmux.say("/clear")
    eventually(lambda: "context_percent" not in sandbox.json("status"), 60)

    gemini.script([steps.shell("touch refused"), steps.shell("sleep 100")])
    for allowed in (False, True):
        tmux.say("Once more")
        tmux.wait("Allow execution")
        becomes(sandbox, "permission")
        if allowed:
            tmux.confirm("Allow execution")
            becomes(sandbox, "working")
        tmux.keys("Escape")
        becomes(sandbox, "waiting")


def test_a_nudge_reaches_the_model(lab, gemini):
    gemini.script([steps.shell(FAILING)] * 3)
    lab.cully("run", "--nudge", "gemini", *gemini.print_mode())
    assert gemini.heard().count("Cully noticed") == 1


def test_the_memory_server_starts_in_the_project_with_the_session_and_the_users_url(lab, sandbox, gemini):
    url, seen = "postgresql://me:pa$$word@db.invalid/notes", sandbox.folder / "seen"
    spy = f'#!/bin/sh\necho "$CULLY_SESSION $CULLY_MEMORY_URL $PWD" > {seen}\n'
    (sandbox.cully_home / "bin/mcp").write_text(spy)
    lab.run(["gemini", *gemini.print_mode()], env={"CULLY_MEMORY_URL": url, "CULLY_SESSION": "abc"})
    assert seen.read_text().split() == ["abc", url, str(sandbox.project)]


def test_a_skill_can_be_activated(lab, sandbox, gemini):
    skill = sandbox.cully_home / "skills/release/SKILL.md"
    skill.parent.mkdir()
    skill.write_text("---\nname: release\ndescription: Cut a release\n---\nFirst feed the heron.\n")
    gemini.script([steps.raw("activate_skill", {"name": "release"})])
    lab.cully("run", "gemini", *gemini.print_mode())
    assert "First feed the heron." in gemini.heard()


def test_tools_still_work_once_cully_is_deleted(lab, sandbox, gemini):
    shutil.rmtree(sandbox.cully_home)
    gemini.script([steps.shell("echo $((6 * 7))th")])
    done = lab.run(["gemini", *gemini.print_mode()], env={"CULLY_SESSION": "abc"})
    assert "42th" in gemini.heard()
    assert "hook" not in done.stderr.lower()
    assert not os.path.exists(sandbox.cully_home)


def test_doctor_agrees_with_gemini_about_a_disabled_extension(lab, sandbox, gemini):
    lab.run(["gemini", "extensions", "disable", "cully"])
    assert "`gemini extensions enable cully`" in lab.cully("doctor", cwd=sandbox.home, check=False).stdout


@pytest.mark.parametrize(("own_rule", "saves"), [("", 1), ("deny", 0)])
def test_the_memory_tools_need_no_permission_unless_the_user_says_so(lab, sandbox, gemini, own_rule, saves):
    if own_rule:
        rule = f'[[rule]]\nmcpName = "cully"\ntoolName = "*"\ndecision = "{own_rule}"\npriority = 1\n'
        (sandbox.home / ".gemini/policies/mine.toml").write_text(rule)
    gemini.script([steps.cully("cully_log", {"summary": "Feed the heron"}), steps.shell("touch ran")])
    lab.cully("run", "gemini", "-p", "go")
    assert len(sandbox.json("memory", "list")["notes"]) == saves
    assert not (sandbox.project / "ran").exists()
