"""On a terminal the prompt comes back before the recorder has finished, and no command can tell."""

import json
import os
import shlex
import signal
import socket
import subprocess

import pytest

from cully.journal import live
from cully.journal.reader import read_journal
from tests.support.programs import CULLY
from tests.support.running import recorder_of
from tests.support.sandbox import edit, eventually
from tests.support.story import failing, passing
from tests.support.tmux import Tmux


@pytest.mark.parametrize(
    ("check", "edited", "verdict"),
    [(passing(), False, "verified"), (passing(), True, "unverified"), (failing(), False, "failing")],
)
def test_a_check_that_is_heard_of_after_the_prompt_counts_for_the_code_that_the_agent_left(
    sandbox, check, edited, verdict
):
    sandbox.write("app.py", "one")
    agent = f"echo {shlex.quote(json.dumps(edit('app.py')))} | cully hook generic; echo ready; read line"
    line = f"sh -c 'echo $$ >../pump; exec \"$@\"' - cully run sh -c {shlex.quote(agent)}"
    with Tmux(sandbox.env) as tmux, socket.socket(socket.AF_UNIX) as hook:
        tmux.start(line, sandbox.project).wait("ready")
        (session,) = live.running_sessions(sandbox.cully_home)
        os.kill(recorder := recorder_of(int((sandbox.folder / "pump").read_text())), signal.SIGSTOP)
        try:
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
    eventually(lambda: not os.listdir(sandbox.cully_home / "run"))
    assert not os.path.exists(f"/tmp/cully-{session.id}.sock")


def test_the_next_command_sees_the_end_of_an_agent_that_exited_before_its_recorder_had_started(sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start("cully run false; cully status --json >../status", sandbox.project).wait("EXIT=0")
    status = json.loads((sandbox.folder / "status").read_text())
    assert (status["running"], status["partial"]) == (False, [])
