import json
import os
import signal
import socket
from pathlib import Path

import pytest

from cully.journal.reader import read_journal
from tests.support.payloads import load
from tests.support.programs import CULLY
from tests.support.running import WAIT_FOR_EOF, RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually, read, shell
from tests.support.story import failing, passing
from tests.support.tmux import Tmux

WORKING = {"tool": "working"}
CURSOR_STOP = load(Path(__file__).parents[1] / "agents/cursor/payloads")["stop"]


@pytest.fixture
def session(sandbox):
    sandbox.write("app.py", "one")
    sandbox.write("README.md", "one")
    sandbox.commit()
    with RunningSession(sandbox, command=("--gate", "sh", "-c", WAIT_FOR_EOF)) as running:
        running.send(WORKING)
        yield running


def change(sandbox, session, path="app.py"):
    sandbox.write(path, os.urandom(4).hex())
    session.send(edit(path))


def notes(session):
    return [
        (event.rule, event.count) for event in read_journal(session.journal).events if event.note == "gate"
    ]


def test_an_agent_is_sent_back_until_its_work_is_verified(sandbox, session):
    change(sandbox, session)
    assert "\n" not in json.loads(session.send(TURN))["gate"]
    session.send(failing())
    assert "pytest" in json.loads(session.send(TURN))["gate"]
    assert session.status()["state"] == "working"
    assert notes(session) == [("unverified", 1), ("failing", 2)]
    assert sandbox.cully("timeline").stdout.count("Sent the agent back") == 2


def test_verified_work_is_let_go_and_partial_work_is_not(sandbox, session):
    change(sandbox, session)
    session.send(passing("ruff check ."))
    assert session.send(TURN)
    session.send(passing())
    assert (session.send(TURN), notes(session)) == (b"", [("partial", 1)])
    assert session.status()["state"] == "waiting"


def test_twice_a_turn_whichever_recorder_counts(sandbox, session):
    for _ in range(2):
        change(sandbox, session)
        replies = []
        for _ in range(4):
            replies.append(bool(session.send(TURN)))
            os.kill(recorder := recorder_of(session.process.pid), signal.SIGKILL)
            eventually(lambda: recorder_of(session.process.pid) != recorder)
        assert replies == [True, True, False, False]


def test_another_hook_that_sends_the_agent_back_does_not_start_the_count_again(sandbox, session):
    replies = []
    for again in (False, True, True, True, False):
        change(sandbox, session)
        replies.append(session.send({"hook_event_name": "Stop", "stop_hook_active": again}, agent="claude"))
    assert list(map(bool, replies)) == [True, True, False, False, True]


@pytest.mark.parametrize("step", [shell("sed -i s/one/two/ app.py"), {"tool": "refactor"}])
def test_a_change_counts_whichever_tool_made_it(sandbox, session, step):
    sandbox.write("app.py", "two")
    assert session.send(step, TURN)


def test_a_turn_that_changed_no_code_is_let_go(sandbox, session):
    change(sandbox, session, "README.md")
    assert session.send(failing(), TURN) == b""
    sandbox.write("app.py", "the user's own")
    sandbox.cully("status")  # a person's pause before the next prompt
    assert session.send(WORKING, read(), shell("ls"), TURN) == b""


@pytest.mark.parametrize(
    ("agent", "payloads"),
    [
        ("generic", [{**TURN, "interrupted": True}, TURN]),
        ("generic", [{**TURN, "actor": "helper"}]),
        ("claude", [{"hook_event_name": "StopFailure"}]),
        ("claude", [{"hook_event_name": "Stop", "cursor_version": "1"}]),
        ("codex", [{"hook_event_name": "Interrupt"}, {"hook_event_name": "Stop"}]),
        ("codex", [{"hook_event_name": "Stop", "agent_id": "helper"}]),
        ("cursor", [{**CURSOR_STOP, "status": "aborted"}]),
        ("cursor", [{**CURSOR_STOP, "status": "error"}]),
    ],
)
def test_an_interrupt_an_error_and_a_subagent_are_let_go(sandbox, session, agent, payloads):
    change(sandbox, session)
    assert (session.send(*payloads, agent=agent), notes(session)) == (b"", [])


def test_cursor_gets_a_follow_up_message(sandbox, session):
    change(sandbox, session)
    assert list(json.loads(session.send(CURSOR_STOP, agent="cursor"))) == ["followup_message"]


def test_an_agent_that_gave_up_waiting_is_not_counted_as_sent_back(sandbox, session):
    change(sandbox, session)
    os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
    with socket.socket(socket.AF_UNIX) as hook:
        hook.connect(f"/tmp/cully-{session.id}.sock")
        hook.sendall(b"generic name\n" + json.dumps(TURN).encode())
    os.kill(recorder, signal.SIGCONT)
    eventually(lambda: session.status()["state"] == "waiting")
    assert notes(session) == []


def test_a_slow_git_lets_the_turn_end(sandbox):
    (folder := sandbox.folder / "bin").mkdir()
    wait = f"while [ -e {folder}/slow ]; do sleep 0.1; done"
    (folder / "git").write_text(f'#!/bin/sh\n{wait}\nPATH={sandbox.env["PATH"]} exec git "$@"\n')
    (folder / "git").chmod(0o755)
    environment = {"PATH": f"{folder}:{sandbox.env['PATH']}", "CULLY_GATE": "1"}
    with RunningSession(sandbox, env=environment) as session:
        change(sandbox, session)
        assert session.send(TURN)
        (folder / "slow").touch()
        change(sandbox, session)
        reply = session.send(TURN)
        (folder / "slow").unlink()
    assert (reply, len(notes(session))) == (b"", 1)


@pytest.mark.parametrize(
    ("flags", "setting", "replies"),
    [
        ([], "", []),
        ([], "1", ["nudge", "gate"]),
        (["--no-gate"], "on", ["nudge"]),
        (["--no-nudge"], "1", ["gate"]),
    ],
)
def test_a_setting_leaves_it_on_and_a_flag_turns_it_off(sandbox, flags, setting, replies):
    environment = {"CULLY_GATE": setting, "CULLY_NUDGE": setting}
    done = sandbox.record(edit(), failing("pytest | tail"), TURN, flags=flags, env=environment)
    assert [key for line in done.stdout.splitlines() for key in json.loads(line)] == replies


def test_an_agent_that_cannot_be_sent_back_is_named_at_launch(sandbox):
    program = sandbox.write("cursor-agent", "#!/bin/sh\n")
    program.chmod(0o755)
    sandbox.cully("setup", "--agent", "cursor")
    assert "Cursor cannot be sent back" in sandbox.cully("run", "--gate", program, "-p", "go").stderr
    for words in (["--gate", program], ["--gate", program, "--version"], [program, "-p", "go"]):
        assert sandbox.cully("run", *words).stderr == ""


def test_no_bell_rings_until_the_turn_really_ends(sandbox):
    session = RunningSession.__new__(RunningSession)
    agent = [CULLY, "run", "--gate", "sh", "-c", 'echo "id=$CULLY_SESSION."; exec cat']
    with Tmux({**sandbox.env, "CULLY_NOTIFY": "bell"}) as tmux:
        tmux.start(agent, sandbox.project, 120)
        session.id, session.env = tmux.wait("id=").partition("id=")[2].partition(".")[0], sandbox.env
        change(sandbox, session)
        assert len(session.send(TURN, TURN, {"tool": "context", "percent": 41}).splitlines()) == 2
        tmux.wait("41%")
        assert tmux.show("#{window_bell_flag}") == "0"
        session.send(TURN)
        eventually(lambda: tmux.show("#{window_bell_flag}") == "1")


@pytest.mark.parametrize("step", [shell("git log --oneline | head"), shell("grep -r x ."), read()])
def test_a_turn_that_only_looked_is_let_go_though_someone_else_edits(sandbox, session, step):
    sandbox.write("app.py", "someone else's")
    assert session.send(step, TURN) == b""


@pytest.mark.parametrize("own", [False, True])
def test_what_another_session_edited_is_not_this_turns_change(sandbox, session, own):
    sandbox.write("app.py", "the other session's")
    sandbox.record(edit("app.py"))
    if own:
        sandbox.write("made.py", "by the script")
    assert bool(session.send(shell("python script.py"), TURN)) == own


@pytest.mark.parametrize(("command", "waits"), [("pytest -q", True), ("npm run dev", False)])
def test_an_agent_waits_for_a_check_in_the_background_but_not_for_a_server(sandbox, session, command, waits):
    change(sandbox, session)
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1"}
    started = {"hook_event_name": "PostToolUse", "tool_response": {"backgroundTaskId": "b1"}, **call}
    stop = {"hook_event_name": "Stop", "background_tasks": [{"type": "shell", "status": "running"}]}
    assert bool(session.send(started, stop, agent="claude")) != waits
    session.send({"hook_event_name": "Notification", "notification_type": "idle_prompt"}, agent="claude")
    assert (session.status()["state"] == "working") == waits
