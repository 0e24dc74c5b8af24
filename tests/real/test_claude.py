"""The real Claude Code in the Cully terminal, against a scripted model."""

import json
import os
import signal
import threading
from itertools import pairwise

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.running import recorder_of
from tests.support.sandbox import eventually

MASKED = "pytest -q 2>&1 | tail -3"
WAITS_FOR_AN_EDIT = """import os, time

def test_it():
    while not os.path.exists("new.py"):
        time.sleep(0.1)
"""


@pytest.fixture
def lab(sandbox):
    sandbox.write("app.py", "def add(a, b):\n    return 0\n")
    sandbox.write("test_app.py", "from app import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n")
    sandbox.env["PYTHONDONTWRITEBYTECODE"] = "1"
    sandbox.commit()
    with Lab(sandbox) as running:
        yield running


def three_failing_rounds(command=MASKED):
    wrong = ["return 0", "return 10", "return 200", "return 3000"]
    rounds = ((steps.edit("app.py", old, new), steps.shell(command)) for old, new in pairwise(wrong))
    return [steps.read("app.py"), *(step for pair in rounds for step in pair)]


def interactive(lab, *arguments):
    claude = lab.agent("claude")
    tmux = lab.tmux().start(["cully", "run", "claude", *arguments], lab.sandbox.project, 120, 30)
    tmux.wait(claude.ready)
    return tmux


def outline(sandbox):
    return [(step["kind"], step.get("op") or step.get("command"), step["result"]) for step in sandbox.steps()]


def user_settings(sandbox, settings):
    path = sandbox.home / ".claude/settings.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **settings}))
    return path


@pytest.mark.parametrize("command", ["pytest -q", MASKED])
def test_print_mode_records_three_failed_checks_and_one_loop(lab, sandbox, command):
    claude = lab.agent("claude")
    claude.script(
        [*three_failing_rounds(command), steps.create("new.py", "CONTENT_MARK"), steps.say("Stuck.")]
    )
    done = lab.cully("run", "claude", *claude.print_mode("PROMPT_MARK"))
    assert (done.stdout, done.stderr) == ("Stuck.\n", "")
    rounds = [("edit", "edit", "passed"), ("check", "pytest", "failed")] * 3
    assert outline(sandbox) == [("search", "read", "passed"), *rounds, ("edit", "create", "passed")]
    status = sandbox.json("status")
    assert (status["checks"]["failed"], status["loops"], status["partial"]) == (3, 1, [])
    assert "checks 0 passed / 3 failed, 1 loop" in sandbox.cully("timeline").stdout
    assert "Cully noticed" not in claude.heard()
    written = b"".join(path.read_bytes() for path in sandbox.cully_home.rglob("*") if path.is_file())
    assert [mark for mark in (b"_MARK", b"return 200", b"assert add") if mark in written] == []


def test_the_bar_shows_the_loop_and_the_context_until_they_are_over(lab, sandbox):
    claude = lab.agent("claude")
    claude.script([*three_failing_rounds(), steps.say("Stuck.", tokens=140_000)])
    tmux = interactive(lab, *claude.permissive)
    tmux.say("Fix it")
    tmux.wait("Stuck.")
    percent = eventually(lambda: (now := sandbox.json("status")).get("context_percent", 0) > 20 and now)
    eventually(lambda: f"{percent['context_percent']}%" in tmux.last_row())
    assert all(part in tmux.last_row() for part in ("Claude Code", "project:main", "⚠ Loop 3x"))
    eventually(lambda: sandbox.json("status")["state"] == "waiting")

    claude.script([steps.edit("app.py", "3000", "a + b"), steps.shell(MASKED), steps.say("Mended.")])
    tmux.say("Again")
    tmux.wait("Mended.")
    eventually(lambda: "Loop" not in tmux.last_row())
    tmux.say("/clear")
    eventually(lambda: "context_percent" not in sandbox.json("status"))
    tmux.say("/exit")
    assert "hook" not in tmux.wait("EXIT=0").lower()
    status = sandbox.json("status")
    assert (status["verification"], status["loops"], status["risk"]["level"]) == ("passed", 1, "LOW")


def test_the_users_hook_status_line_and_settings_flag_each_still_work_once(lab, sandbox):
    def hook(name):
        return {"PostToolUse": [{"hooks": [{"type": "command", "command": f"echo {name} >> {log}"}]}]}

    log, claude = sandbox.folder / "log", lab.agent("claude")
    line = {"type": "command", "command": "grep -q context_window && echo MY-OWN-LINE"}
    settings = user_settings(sandbox, {"hooks": hook("user"), "statusLine": line})
    before = settings.read_bytes()
    flag = json.dumps({"hooks": hook("flag")})
    claude.script([steps.read("app.py"), steps.say("Read it.", tokens=100_000)])
    tmux = interactive(lab, "--settings", flag, *claude.permissive)
    tmux.say("Read")
    tmux.wait("Read it.")
    assert tmux.wait("MY-OWN-LINE").count("MY-OWN-LINE") == 1
    assert sorted(log.read_text().split()) == ["flag", "user"]
    assert eventually(lambda: sandbox.json("status").get("context_percent"))
    assert (len(sandbox.steps()), settings.read_bytes()) == (1, before)


def test_silenced_hooks_do_not_look_like_an_idle_agent(lab, sandbox):
    lab.agent("claude")
    user_settings(sandbox, {"disableAllHooks": True})
    assert "not recording" in interactive(lab).last_row()
    assert "nothing is being recorded" in sandbox.cully("status").stdout


def test_where_http_hooks_are_forbidden_events_still_arrive(lab, sandbox):
    claude = lab.agent("claude")
    user_settings(sandbox, {"allowedHttpHookUrls": ["https://example.invalid/*"]})
    claude.script([steps.shell("pytest -q")])
    lab.cully("run", "claude", *claude.print_mode())
    assert outline(sandbox) == [("check", "pytest", "failed")]


def test_with_the_recorder_killed_the_agent_sees_no_error_and_later_events_are_recorded(lab, sandbox):
    claude, killed = lab.agent("claude"), threading.Event()
    claude.script([steps.read("app.py"), steps.shell("pytest -q", until=killed), steps.say("Finished.")])
    tmux = lab.tmux().start(f"exec cully run claude {' '.join(claude.permissive)}", sandbox.project, 120, 30)
    tmux.wait(claude.ready)
    tmux.say("Go")
    eventually(sandbox.steps)
    os.kill(recorder_of(int(tmux.show("#{pane_pid}"))), signal.SIGKILL)
    killed.set()
    tmux.wait("Finished.")
    assert "hook" not in tmux.wait("esc to interrupt", gone=True).lower()  # its spinner names a running hook
    assert outline(sandbox) == [("search", "read", "passed"), ("check", "pytest", "failed")]


def test_a_question_waits_for_the_user_and_a_refusal_is_no_step(lab, sandbox):
    def state_becomes(state):
        eventually(lambda: sandbox.json("status")["state"] == state)

    claude = lab.agent("claude")
    held = "touch started; until test -e go-on; do sleep 0.1; done"
    claude.script([steps.shell(f"sh -c '{held}'"), steps.shell("touch refused")])
    tmux = interactive(lab, "--permission-mode", "default")
    tmux.say("Go")
    tmux.wait("Do you want")
    state_becomes("permission")
    tmux.confirm("Do you want")
    state_becomes("working")
    sandbox.write("go-on", "")
    tmux.wait("touch refused")
    state_becomes("permission")
    tmux.wait("Do you want")
    tmux.keys("Escape")
    state_becomes("waiting")
    assert len(sandbox.steps()) == 1


def test_a_background_check_is_one_step_and_does_not_cover_a_later_edit(lab, sandbox):
    sandbox.write("test_slow.py", WAITS_FOR_AN_EDIT)
    claude = lab.agent("claude")
    background = {"command": "pytest -q test_slow.py | tail -1", "run_in_background": True}
    claude.script([steps.raw("Bash", background), steps.create("new.py", "x = 1\n"), steps.say("Started.")])
    interactive(lab, *claude.permissive).say("Go")
    eventually(lambda: sandbox.json("status")["checks"]["passed"], 60)
    assert outline(sandbox) == [("check", "pytest", "passed"), ("edit", "create", "passed")]
    assert sandbox.json("status")["verification"] == "unchecked"


def test_three_subagents_that_each_fail_once_are_no_loop(lab, sandbox):
    def subagent(number):
        task = {"description": "Test", "prompt": f"Task number {number}", "run_in_background": False}
        return steps.raw("Agent", task, subagent=[steps.shell("pytest -q"), steps.say("It fails.")])

    claude = lab.agent("claude")
    claude.script([subagent(number) for number in range(3)])
    lab.cully("run", "claude", *claude.print_mode())
    status = sandbox.json("status")
    assert (status["checks"]["failed"], status["loops"]) == (3, 0)


def test_the_session_follows_claude_into_its_own_worktree(lab, sandbox):
    claude = lab.agent("claude")
    claude.script([steps.create(".claude/worktrees/aside/new.py", "x = 1\n")])
    lab.cully("run", "claude", *claude.print_mode("go", "-w", "aside"))
    assert [step["path"] for step in sandbox.steps()] == ["new.py"]
    assert "aside" in sandbox.json("status")["branch"]


def test_with_nudge_the_next_request_holds_the_line(lab, sandbox):
    claude = lab.agent("claude")
    claude.script(three_failing_rounds())
    lab.cully("run", "--nudge", "claude", *claude.print_mode())
    requests = [json.dumps(request) for request in claude.requests()]
    assert ["although the command's exit code was 0" in request for request in requests].index(True) == 3
    assert ["the same command failed 3 times" in request for request in requests].index(True) == 7


def test_memory_needs_no_permission_and_shows_in_status(lab, sandbox):
    claude = lab.agent("claude")
    claude.script([steps.cully("cully_log", {"summary": "Chose zebras"}), steps.cully("cully_context")])
    lab.cully("run", "claude", "-p", "go")
    assert sandbox.json("status")["memory"] == {"recalls": 1, "saves": 1}
    assert "Saved to memory ×1" in sandbox.cully("timeline").stdout
