"""The verdict on which an imported session ended, with no project files and no fingerprint."""

import pytest

from cully.insight.ending import verdict_at_end
from tests.support.sandbox import edit, shell
from tests.support.story import Story, failing, passing

JEST = (
    "Test Suites: 1 passed, 1 total\nTests:       3 passed, 3 total\nTime:        0.4 s\nRan all test suites."
)
HIDDEN = shell("npm test | tail -20", 0, JEST)


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ([edit("api/a.py"), passing()], "verified"),
        ([edit("api/a.py"), passing("cd api && pytest")], "verified"),
        ([edit("api/a.py"), passing("cd jobs && pytest")], "partial"),
        ([edit("api/a.py"), edit("web/a.ts"), shell("npm test", 0, JEST)], "partial"),
        ([edit("api/a.py"), edit("web/a.ts"), shell("npm test", 0, JEST), passing()], "verified"),
        ([edit("a.go"), shell("make test", 0, "pytest -q\n3 passed in 0.12s")], "partial"),
        ([edit("a.ts"), failing("npm test"), shell("./mend"), HIDDEN], "partial"),
        ([edit("a.ts"), HIDDEN, failing("npm test")], "failing"),
    ],
)
def test_each_edited_language_and_folder_needs_a_pass(steps, verdict):
    tracker = Story(*steps).ledger.tracker
    tracker.imported = True
    assert verdict_at_end(tracker).name == verdict
