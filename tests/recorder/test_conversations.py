"""Recorders that hooks start, after `cully setup --always`. tests/real/test_always.py has the real agents."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.agents import registry
from cully.install.setup import set_up
from cully.journal.reader import read_journal
from tests.support.conversations import Claude, ended, journals, recorders
from tests.support.running import RunningSession
from tests.support.sandbox import eventually

SECRET = "sphinx-of-quartz"


@pytest.fixture(autouse=True)
def installed(sandbox):
    sandbox.write("app.py", "x = 1\n")
    sandbox.commit()
    set_up(sandbox.home, sandbox.cully_home, registry.adapters(), always=True)
    yield
    for process in recorders(sandbox):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGTERM)


def verdict(sandbox):
    found = sandbox.json("verify", check=False)
    return found.get("cause", found["verdict"])


def gaps(sandbox):
    return [
        event.reason
        for path in journals(sandbox)
        for event in read_journal(path).events
        if event.kind == "gap"
    ]


def stop_recorder(sandbox, how=signal.SIGKILL):
    (process,) = recorders(sandbox)
    os.kill(process, how)
    eventually(lambda: not recorders(sandbox))


def test_twenty_conversations_at_once_lose_and_cross_nothing_and_leave_no_process(sandbox):
    def converse(number):
        claude = Claude(sandbox, f"conversation-{number}")
        assert "[recall]" in claude.hook("SessionStart", source="startup")
        claude.hook("UserPromptSubmit", prompt=SECRET)
        for step in range(3):
            path = str(sandbox.project / f"file-{number}-{step}.py")
            given = {"file_path": path, "session_id": "another", "content": SECRET}
            claude.hook("PostToolUse", tool_name="Read", tool_input=given, tool_response={"file": SECRET})
        claude.run(f"echo {SECRET}", SECRET)
        claude.hook("SessionEnd")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(converse, range(20)))

    events = [read_journal(path).events for path in ended(sandbox)]
    read = sorted([event.path for event in journal if event.path] for journal in events)
    assert read == sorted([f"file-{number}-{step}.py" for step in range(3)] for number in range(20))
    assert [sum(event.command == "echo" for event in journal) for journal in events] == [1] * 20
    assert not gaps(sandbox)
    for path in filter(os.path.isfile, sandbox.folder.rglob("*")):
        assert SECRET.encode() not in path.read_bytes()
        assert "conversation-1" not in path.name
    assert not [path for path in journals(sandbox) if os.path.exists(f"/tmp/cully-{path.stem[-12:]}.sock")]


def test_first_hooks_that_race_share_one_session(sandbox):
    claude = Claude(sandbox)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(claude.run, ["true"] * 6))
    assert (len(journals(sandbox)), len(recorders(sandbox)), len(sandbox.steps())) == (1, 1, 6)
    assert gaps(sandbox) == ["late"]  # its beginning was never seen


def test_a_session_ends_with_the_agents_process(sandbox):
    claude = Claude(sandbox)
    agent = f"sh -c {shlex.quote(claude.line('SessionStart'))}; true"
    payload = claude.payload("SessionStart", source="startup")
    subprocess.run(
        ["sh", "-c", agent], input=payload, env=sandbox.env, text=True, capture_output=True, check=True
    )
    assert len(ended(sandbox)) == 1


def test_a_conversation_that_resumes_after_the_idle_limit_keeps_its_pass_and_its_failure(sandbox):
    claude = Claude(sandbox, CULLY_IDLE_SECONDS="2")
    claude.begin()
    claude.passes()
    ended(sandbox)
    claude.hook("SessionStart", source="resume")
    assert verdict(sandbox) == "verified"
    ended(sandbox)
    claude.fails()
    assert (verdict(sandbox), gaps(sandbox), len(journals(sandbox))) == ("failing", [], 3)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_check_whose_result_no_recorder_will_hear_voids_the_pass(sandbox, how):
    claude = Claude(sandbox)
    claude.begin()
    claude.passes()
    claude.run("pytest -q", backgroundTaskId="b1")
    stop_recorder(sandbox, how)
    assert verdict(sandbox) == "lost"
    claude.hook("Stop")
    assert verdict(sandbox) == "lost"
    claude.passes()
    assert verdict(sandbox) == "verified"


def test_a_recorder_that_dies_with_all_written_is_replaced_and_voids_nothing(sandbox):
    claude = Claude(sandbox)
    claude.begin()
    claude.passes()
    stop_recorder(sandbox)
    assert verdict(sandbox) == "verified"
    claude.fails()
    assert verdict(sandbox) == "failing"
    stop_recorder(sandbox)
    claude.hook("SessionEnd")
    assert (len(ended(sandbox)), gaps(sandbox)) == (1, [])


@pytest.mark.parametrize("broken", ["installed", "python"])
def test_a_hook_that_can_start_no_recorder_voids_the_pass(sandbox, broken):
    claude, shim = Claude(sandbox), sandbox.cully_home / "bin/always"
    claude.begin()
    claude.passes()
    stop_recorder(sandbox, signal.SIGTERM)
    assert verdict(sandbox) == "verified"
    whole = shim.read_text()
    before, after = {"installed": (' "$PPID"', '-gone "$PPID"'), "python": (" -I $", "-gone -I $")}[broken]
    shim.write_text(whole.replace(before, after))
    claude.fails()
    assert verdict(sandbox) == "lost"
    shim.write_text(whole)
    claude.passes()
    assert verdict(sandbox) == "verified"


def test_a_removed_shim_is_a_loss_unless_uninstall_removed_it(sandbox):
    claude = Claude(sandbox)
    claude.begin()
    claude.passes()
    (sandbox.cully_home / "bin/hook").unlink()  # only `cully run` needs that one
    sandbox.cully("setup", "--no-always")
    assert (len(ended(sandbox)), verdict(sandbox)) == (1, "verified")
    sandbox.cully("setup", "--always", "--agent", "claude")
    claude.begin()
    (sandbox.cully_home / "bin/always").unlink()
    claude.fails()
    assert (len(ended(sandbox)), verdict(sandbox)) == (2, "lost")


def test_a_payload_that_names_no_conversation_is_a_loss_in_its_own_project(sandbox):
    claude = Claude(sandbox)
    claude.begin()
    claude.passes()
    claude.raw("Stop", json.dumps({"cwd": str(sandbox.home)}))
    assert verdict(sandbox) == "verified"
    (elsewhere := sandbox.folder / "elsewhere").mkdir()
    torn = {"input": b'{"session_id": "torn', "env": sandbox.env, "shell": True, "check": True}
    subprocess.run(claude.line("Stop"), cwd=elsewhere, **torn)
    assert verdict(sandbox) == "verified"
    subprocess.run(claude.line("Stop"), cwd=sandbox.project, **torn)
    assert verdict(sandbox) == "lost"
    claude.passes()
    (cursor,) = json.loads((sandbox.home / ".cursor/hooks.json").read_text())["hooks"]["stop"]
    subprocess.run(cursor["command"], cwd=sandbox.home / ".cursor", **torn)
    assert verdict(sandbox) == "lost"


def test_nothing_starts_for_an_end_for_cursors_copy_when_turned_off_or_under_cully_run(sandbox):
    Claude(sandbox).hook("SessionEnd")
    Claude(sandbox).hook("SessionStart", cursor_version="3")
    Claude(sandbox, CULLY_ALWAYS="Off").begin()
    assert not journals(sandbox)
    (group,) = json.loads((sandbox.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]

    def codex_hook(session):
        options = {"env": sandbox.env | {"CULLY_SESSION": session}, "input": Claude(sandbox).payload("Stop")}
        subprocess.run(group["hooks"][0]["command"], shell=True, text=True, check=True, **options)

    with RunningSession(sandbox) as session:
        codex_hook(session.id)
    assert len(journals(sandbox)) == 1
    assert not (sandbox.cully_home / "lost").exists()
    codex_hook(session.id)  # as in a server that outlived the session
    assert len(journals(sandbox)) == 2


def test_claude_codes_daemon_is_recorded_whichever_launch_started_it(sandbox):
    with RunningSession(sandbox) as session:
        Claude(sandbox, CULLY_SESSION=session.id).fails()
        inside = {"CULLY_SESSION": session.id, "CLAUDE_CODE_SESSION_ID": "c0ffee-1"}
        assert (sandbox.json("status", env=inside)["checks"]["failed"], session.steps()) == (1, [])


def test_cursors_hooks_serve_the_editor_and_cully_run(sandbox):
    hooks = json.loads((sandbox.home / ".cursor/hooks.json").read_text())["hooks"]

    def hook(event, **variables):
        payload = {
            "hook_event_name": event,
            "conversation_id": "chat",
            "cursor_version": "3",
            "workspace_roots": [str(sandbox.project)],
            "tool_name": "Grep",
        }
        (entry,) = hooks[event]
        options = {"cwd": sandbox.home, "env": sandbox.env | variables, "input": json.dumps(payload)}
        subprocess.run(entry["command"], shell=True, text=True, capture_output=True, check=True, **options)

    hook("postToolUse")
    hook("sessionEnd")
    assert (len(ended(sandbox)), len(sandbox.steps()), gaps(sandbox)) == (1, 1, [])
    with RunningSession(sandbox) as session:
        hook("postToolUse", CULLY_SESSION=session.id)
        assert (len(session.steps()), recorders(sandbox)) == (1, [])


def test_the_status_line_is_the_bars_text_for_the_conversation_that_asks(sandbox):
    assert sandbox.cully("status", "--line").stdout == ""
    first, second = Claude(sandbox, "first"), Claude(sandbox, "second")
    first.begin()
    first.fails()
    second.begin()
    payload = first.payload("", context_window={"used_percentage": 42})
    line = sandbox.cully("status", "--line", "--from", "claude", stdin=payload, cwd=sandbox.home).stdout
    assert line.startswith("Claude Code │ project:main │ ")
    assert "│ context 42% │ ✕ pytest failed" in line
    assert "not verified: a failure stands" in sandbox.cully("status", "--line").stdout
    assert sandbox.json("status", env={"CLAUDE_CODE_SESSION_ID": "first"})["checks"]["failed"] == 1

    sandbox.cully("uninstall", "claude")
    assert len(ended(sandbox)) == 2
    assert sandbox.cully("status", "--line").stdout.startswith("Claude Code (ended) │")
