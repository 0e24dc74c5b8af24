"""A program that tells of a check only afterwards: the reading after its last step stands in."""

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
@pytest.mark.parametrize("delay", [0, 1])
def test_a_look_from_within_a_check_is_not_the_tree_that_it_found(project, early, late, verdict, delay):
    with RunningSession(project) as session:
        session.send(failing())
        for step in (1, 2):
            project.write("test_app.py", f"def test_{step}(): ...\n")
            session.send(shell("./generate"))
        began = time.time()
        early(project.project)
        session.wait_for_look_at(project)
        late(project.project)
        seconds = time.time() - began
        time.sleep(delay)  # so the check seems to have begun after that look
        session.send(passing(seconds=seconds))
    assert agreed_verdict(project) == verdict
