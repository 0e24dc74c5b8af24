"""The look that follows a step waits for a second, and so may fall in the middle of the next check."""

import time

import pytest

from tests.support.running import RunningSession
from tests.support.sandbox import shell
from tests.support.story import failing, passing
from tests.verdict.views import agreed_verdict


def nothing(root):
    pass


def rewrite(root):
    (root / "app.py").write_bytes((root / "app.py").read_bytes())


def change(root):
    (root / "app.py").write_text("changed = True\n")


def add(root):
    (root / "new.py").write_text("added = True\n")


def remove(root):
    (root / "app.py").unlink()


def report(root):
    (root / "report.txt").write_text("3 passed\n")


@pytest.mark.parametrize(
    ("early", "late", "verdict"),
    [
        (change, nothing, "unverified"),
        (add, nothing, "unverified"),
        (remove, nothing, "unverified"),
        (nothing, nothing, "verified"),
        (report, nothing, "verified"),
        (nothing, rewrite, "verified"),
        (report, rewrite, "verified"),
    ],
)
def test_a_look_from_within_a_check_is_not_the_tree_that_it_found(project, early, late, verdict):
    with RunningSession(project) as session:
        session.send(failing())
        for looks in (1, 2):  # the first step is looked at without delay
            session.wait_for_fingerprint(looks)
            project.write("test_app.py", f"def test_{looks}(): ...\n")
            session.send(shell("./generate"))
        time.sleep(0.1)
        began = time.time()
        time.sleep(0.1)
        early(project.project)
        session.wait_for_fingerprint(3)
        late(project.project)
        time.sleep(0.1)
        session.send(passing(seconds=time.time() - began))
    assert agreed_verdict(project) == verdict
