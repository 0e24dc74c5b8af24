"""A fault in what is shown costs no event, and a recorder that keeps crashing is given up."""

import json
import os
import signal

import pytest

from tests.support.programs import CULLY
from tests.support.running import RunningSession, children, recorder_of
from tests.support.sandbox import TURN, edit, eventually
from tests.support.story import failing
from tests.support.tmux import Tmux

FAULTS = {
    "a rule": (
        "from cully.advisor import rules as r; r.RULES = (r.RULES[0]._replace(find=fail), *r.RULES[1:])",
        "⚠ Loop 3x",
    ),
    "the rows": ("from cully.recorder import display; display.status_rows = fail", "the bar failed"),
    "an alert": ("from cully.recorder import attention; attention.loop_line = fail", "⚠ Loop 3x"),
    "a nudge": ("from cully.recorder import intake; intake.nudge_for = fail", "⚠ Loop 3x"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_advice_or_display_does_not_stop_the_recording(sandbox, fault):
    plant, shown = FAULTS[fault]
    (sandbox.home / "sitecustomize.py").write_text(
        f"import sys\ndef fail(*_): raise ValueError\nif 'cully.recorder.main' in sys.orig_argv: {plant}\n"
    )
    (sandbox.home / "steps").write_text(
        "".join(json.dumps(step) + "\n" for step in [*[edit(), failing()] * 3, TURN])
    )
    agent = "cully hook generic < ~/steps; echo sent; read line"
    with Tmux({**sandbox.env, "PYTHONPATH": str(sandbox.home)}) as tmux:
        tmux.start([CULLY, "run", "--nudge", "sh", "-c", agent], sandbox.project).wait("sent")
        tmux.wait(shown)
        tmux.keys("Enter")
        tmux.wait("EXIT=0")
    status = sandbox.json("status")
    assert (status["edits"], status["checks"]["failed"], status["partial"]) == (3, 3, [])


@pytest.mark.parametrize(("death", "replaced"), [(signal.SIGSEGV, False), (signal.SIGKILL, True)])
@pytest.mark.cold
def test_a_fault_signal_is_a_crash_and_a_kill_is_not(sandbox, death, replaced):
    with RunningSession(sandbox) as session:
        pump = session.process.pid
        for _ in range(3):
            os.kill(recorder := recorder_of(pump), death)
            eventually(lambda: recorder not in children(pump))
        session.send(edit())
        assert session.status()["edits"] == int(replaced)
