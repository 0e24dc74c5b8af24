"""The command that is run when a session needs its user, and the bar's word on a usage limit."""

import json
import os

import pytest

from cully.recorder.notifier import RUNS_A_MINUTE
from cully.recorder.notify_command import message, run_command
from cully.session.pane import Pane, pane_of
from tests.support.programs import CULLY
from tests.support.running import RunningSession, alive, recorder_of
from tests.support.sandbox import TURN, edit, eventually, read, shell
from tests.support.story import passing
from tests.support.tmux import Tmux

KEEP = {"CULLY_NOTIFY_COMMAND": "tee -a ~/told"}
ASK, WORK = {"tool": "permission"}, {"tool": "working"}


def told(sandbox, count):
    def lines():
        return path.read_text().splitlines() if (path := sandbox.home / "told").exists() else []

    eventually(lambda: len(lines()) >= count)
    return list(map(json.loads, lines()))


def fails(name):
    return shell("pytest secret-argument", 1, f"FAILED test_a.py::{name} - assert 0\n1 failed in 0.1s")


def test_each_need_is_told_once_and_what_is_no_need_is_not(sandbox):
    with RunningSession(sandbox, env=KEEP) as session:
        session.send({"tool": "turn", "first": True})
        for name in "abc":
            session.send(fails(f"test_{name}"))
        session.send({"tool": "turn", "interrupted": True})
        session.send(WORK, TURN)
        session.send(WORK, ASK)
        told(sandbox, 1)
        session.send(*[fails("test_c")] * 3)
        told(sandbox, 2)
        session.send({"tool": "turn", "stop": "limit"})
        told(sandbox, 3)
        session.send(passing("pytest"), TURN, TURN)
        told(sandbox, 4)
    messages = told(sandbox, 4)
    assert [each["reason"] for each in messages] == ["permission", "loop", "limit", "finished"]
    assert messages[-1] | {"time": ""} == {
        "version": 1,
        "reason": "finished",
        "text": "sh is waiting for you in project. Its work is verified (tests passed on this code).",
        "time": "",
        "session": session.id,
        "agent": "sh",
        "project": str(sandbox.project),
        "branch": "main",
        "verdict": "verified",
    }
    assert "secret" not in str(messages)


def test_an_unattended_run_tells_of_its_end_and_does_not_wait_for_the_command(sandbox):
    os.mkfifo(sandbox.home / "gate")
    sandbox.record(edit(), TURN, env={"CULLY_NOTIFY_COMMAND": "sh -c 'read go < gate; cat > told'"})
    (sandbox.home / "gate").write_text("\n")
    assert [(each["reason"], each["verdict"]) for each in told(sandbox, 1)] == [("finished", "unverified")]


def test_the_rate_is_limited(sandbox):
    with RunningSession(sandbox, env=KEEP) as session:
        for count in range(1, RUNS_A_MINUTE + 3):
            session.send(WORK, ASK)
            told(sandbox, min(count, RUNS_A_MINUTE))
        recorder = recorder_of(session.process.pid)
    eventually(lambda: not alive(recorder))  # it stays until the commands that it ran have ended
    assert len(told(sandbox, RUNS_A_MINUTE)) == RUNS_A_MINUTE


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("no-such-program", "could not start"),
        ("false", "exited with 1"),
        ("echo 'open", "could not be split"),
    ],
)
def test_a_command_that_fails_harms_nothing_and_a_test_says_why(sandbox, line, problem):
    setting = {"CULLY_NOTIFY_COMMAND": line}
    done = sandbox.record(read(), ASK, passing(), TURN, env=setting)
    assert (done.stdout, done.stderr) == ("", "")
    assert sandbox.json("status")["verdict"] == "verified"
    tried = sandbox.cully("watch", "--test-notify", env=setting, check=False)
    assert (tried.returncode, problem in tried.stderr) == (1, True)


def test_no_shell_reads_the_line_and_the_command_cannot_notify_in_its_turn(sandbox):
    def printed(line):
        return sandbox.cully("watch", "--test-notify", env={"CULLY_NOTIFY_COMMAND": line}).stdout

    assert printed("echo $HOME; id").startswith("$HOME; id\n")
    assert "CULLY_NOTIFY_COMMAND=" not in printed("env")


@pytest.fixture
def fifo(tmp_path):
    """It reads as ended once no process is left that could write to it."""
    os.mkfifo(path := tmp_path / "fifo")
    with open(path, "rb", 0, opener=lambda path, mode: os.open(path, mode | os.O_NONBLOCK)) as reader:
        yield reader


def test_a_command_that_hangs_is_stopped_with_what_it_started(fifo):
    line = f"sh -c 'exec >{fifo.name}; sleep 60 & wait'"
    assert run_command(line, b"{}", os.environ, limit=0.2) == "was stopped after 0.2 seconds"
    eventually(lambda: fifo.read(100) == b"")


def test_what_a_command_leaves_in_the_background_has_the_same_limit(fifo):
    line = f"sh -c '(sleep 0.1; echo sent; sleep 60) >{fifo.name} &'"
    assert run_command(line, b"{}", os.environ, limit=2) is None
    assert fifo.read(100) == b"sent\n"
    eventually(lambda: fifo.read(100) == b"")


def test_a_name_in_the_text_cannot_act_on_a_terminal():
    assert json.loads(message("finished", "in \x1b[2J\udcff"))["text"] == "in \\x1b[2J\\xff"


def test_the_bar_shows_a_limit_once_it_runs_low_and_the_pane_is_noted(sandbox):
    def report(percent):
        line = json.dumps({"tool": "context", "percent": 7, "limits": [{"percent": percent, "minutes": 300}]})
        return f"echo '{line}' | cully hook generic; read line"

    with Tmux(sandbox.env) as tmux:
        tmux.start([CULLY, "run", "sh", "-c", f"{report(79)}; {report(80)}"], sandbox.project)
        assert "limit" not in tmux.wait("context 7%")
        tmux.keys("Enter")
        tmux.wait("5h limit 80%")
        pane = Pane(tmux.show("#{pane_id}"), tmux.show("#{socket_path}"))
        assert pane_of(sandbox.cully_home, sandbox.json("status")["session"]) == pane
