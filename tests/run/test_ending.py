"""On a terminal the prompt comes back before the recorder has finished, and no command can tell."""

import json
import os
import signal
import socket
import subprocess

import pytest

from cully.journal import live
from cully.journal.reader import read_journal
from cully.verdict.outputs import read_content
from tests.support.programs import CULLY
from tests.support.running import recorder_of
from tests.support.sandbox import eventually
from tests.support.story import failing, passing
from tests.support.tmux import Tmux

# So the recorder does everything after the prompt is back, and reads its clock before it has heard an order.
STOP_AT_START = """import os, signal, sys
if "cully.recorder.main" in sys.orig_argv:
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.parametrize(
    ("check", "edited", "verdict"),
    [(passing(), False, "verified"), (passing(), True, "unverified"), (failing(), False, "failing")],
)
def test_a_check_that_is_heard_of_after_the_prompt_counts_for_the_code_that_the_agent_left(
    sandbox, check, edited, verdict
):
    sandbox.write("app.py", "one")
    (sandbox.folder / "sitecustomize.py").write_text(STOP_AT_START)
    line = "sh -c 'echo $$ >../pump; exec \"$@\"' - cully run sh -c 'echo ready; read line'"
    environment = {**sandbox.env, "PYTHONPATH": str(sandbox.folder)}
    with Tmux(environment) as tmux, socket.socket(socket.AF_UNIX) as hook:
        tmux.start(line, sandbox.project).wait("ready")
        (session,) = live.running_sessions(sandbox.cully_home)
        recorder = recorder_of(int((sandbox.folder / "pump").read_text()))
        try:
            eventually(lambda: b"T" in subprocess.check_output(["ps", "-o", "state=", "-p", str(recorder)]))
            hook.connect(f"/tmp/cully-{session.id}.sock")
            hook.sendall(b"generic name\n" + json.dumps(check).encode())
            hook.shutdown(socket.SHUT_WR)
            tmux.keys("Enter")
            tmux.wait("EXIT=0")
            if edited:
                sandbox.write("app.py", "two")
            options = {"cwd": sandbox.project, "env": sandbox.env, "stdout": subprocess.PIPE}
            verify = subprocess.Popen([CULLY, "verify", "--json"], **options)
            with pytest.raises(subprocess.TimeoutExpired):
                verify.wait(0.7)
        finally:
            os.kill(recorder, signal.SIGCONT)
        assert json.loads(verify.communicate()[0])["verdict"] == verdict
    events = read_journal(session.journal).events
    assert (events[-1].kind, events[-1].exit_code, [e for e in events if e.kind == "gap"]) == ("end", 0, [])
    left = [event.content or event.tree for event in events if event.kind == "tree" and not event.call]
    assert not (edited and read_content(sandbox.cully_home, sandbox.project).fingerprint in left)
    eventually(lambda: not os.listdir(sandbox.cully_home / "run"))
    assert not os.path.exists(f"/tmp/cully-{session.id}.sock")


@pytest.mark.cold
def test_the_next_command_sees_the_end_of_an_agent_that_exited_before_its_recorder_had_started(sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start("cully run false; cully status --json >../status", sandbox.project).wait("EXIT=0")
    status = json.loads((sandbox.folder / "status").read_text())
    assert (status["running"], status["partial"]) == (False, [])


def test_the_bar_says_so_while_its_recorder_hangs(sandbox):
    line = "sh -c 'echo $$ >../pump; exec \"$@\"' - cully run sh -c 'echo id=$CULLY_SESSION.; exec cat'"
    with Tmux(sandbox.env) as tmux:
        session = tmux.start(line, sandbox.project, 120).wait("id=").partition("id=")[2].partition(".")[0]
        context = json.dumps({"tool": "context", "percent": 41})
        sandbox.cully("hook", "generic", env={"CULLY_SESSION": session}, stdin=context)
        tmux.wait("41%")
        os.kill(recorder := recorder_of(int((sandbox.folder / "pump").read_text())), signal.SIGSTOP)
        try:
            eventually(lambda: live.is_stalled(sandbox.cully_home, session))
            tmux.keys("C-]")  # for a painting, which would otherwise wait for the bar's clock
            tmux.wait("not updating")
        finally:
            os.kill(recorder, signal.SIGCONT)
        eventually(lambda: "not updating" not in tmux.wait("41%"))
