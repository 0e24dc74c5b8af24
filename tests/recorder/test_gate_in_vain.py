"""The gate asks only for what can be done, and asks it in the worktree where the agent is."""

import pytest

from tests.support.running import WAIT_FOR_EOF, RunningSession
from tests.support.sandbox import TURN, edit, shell

WORKING = {"tool": "working"}


def gated(sandbox):
    return RunningSession(sandbox, command=("--gate", "sh", "-c", WAIT_FOR_EOF))


@pytest.mark.parametrize(
    ("settings", "again"), [("", False), ('checks = ["no-such-runner"]', False), ('checks = ["sh ci"]', True)]
)
def test_an_agent_that_found_nothing_to_run_is_let_go(sandbox, settings, again):
    sandbox.write(".cully.toml", settings)
    sandbox.commit()
    with gated(sandbox) as session:
        session.send(WORKING)
        sandbox.write("app.py", "one")
        session.send(edit("app.py"))
        assert b"`cully check`" in session.send(TURN)
        session.send(shell("cully check | tail"))
        assert bool(session.send(TURN)) == again


def test_an_edit_by_a_command_in_another_worktree_is_sent_back(sandbox):
    sandbox.write("app.py", "one")
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", str(other := sandbox.folder / "topic"))
    with gated(sandbox) as session:
        session.send(WORKING)
        (other / "app.py").write_text("two")
        session.send(shell("python change.py", cwd=str(other)))
        assert b"not verified" in session.send(TURN)
