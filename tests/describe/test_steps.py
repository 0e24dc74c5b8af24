from pathlib import Path

import pytest

from cully.describe.steps import command_name
from cully.describe.steps import tests_text as counts_text
from cully.journal.event import Event
from tests.support.sandbox import shell
from tests.views.report.history import events_of


def step(*call):
    return events_of(Path("/home/dev/project"), [shell(*call)], 1_800_000_000)[1]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("git add -A && git commit -m x", "git commit"),
        ("git status && git commit -am x && git push", "git commit, git push"),
        ("mkdir -p out && git fetch && git rebase main", "git rebase"),
        ("git status && git diff", "git status"),
        ("mkdir out || SECRET", "mkdir"),
        ("cd api && pytest && git push", "pytest in api, git push"),
    ],
)
def test_a_step_is_named_by_what_matters_in_it(line, name):
    assert command_name(step(line)) == name


def test_an_earlier_releases_commit_is_named_too():
    assert command_name(Event(1, "other", command="git add", ships="commit")) == "git commit"


def test_a_failure_without_a_failed_test_has_its_reason():
    failed = step(
        "pytest && mypy .", 1, "48 passed in 0.1s\nFound 1 error in 1 file (checked 2 source files)\n"
    )
    assert counts_text(failed) == "48 passed, 0 failed, but mypy failed"
