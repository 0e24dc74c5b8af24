import sys
import time

import pytest

from cully.config.project import ProjectConfig
from cully.journal.event import Event
from cully.recorder.looks import Unmatched, check_records, unmatched
from cully.tree.snapshot import take_snapshot


def test_a_folder_that_came_and_went_after_a_check_does_not_void_it_but_a_write_does(sandbox):
    def look():
        return take_snapshot(sandbox.project, sandbox.cully_home, bytes(32), ProjectConfig())

    def seen():
        return check_records([check], look(), ProjectConfig(), [], lambda *_: "")[0].tree

    sandbox.write("app.py", "x = 1\n")
    before = look()
    check = Unmatched("call", (), before.changed + 1, None, before)
    time.sleep(0.03)  # past a tick of the clock that stamps files
    (sandbox.project / ".codex").mkdir()
    (sandbox.project / ".codex").rmdir()
    assert seen() == before.fingerprint
    sandbox.write("app.py", "x = 1\n")
    assert seen() == "moved"


@pytest.mark.parametrize(("ticks", "counts"), [(2, False), (50, True)])
def test_a_write_stamped_just_before_a_check_may_be_from_after_its_start(sandbox, ticks, counts):
    tick = time.clock_getres(5) if sys.platform == "linux" else 0.0002
    started = sandbox.write("app.py", "x = 1\n").stat().st_ctime + ticks * tick
    check = unmatched(Event(started + 1, "check", started=started), None)
    tree = take_snapshot(sandbox.project, sandbox.cully_home, bytes(32), ProjectConfig())
    (record,) = check_records([check], tree, ProjectConfig(), [], lambda *_: "")
    assert record.tree == (tree.fingerprint if counts else "moved")
