import pytest

from cully.views.replay.overview import overview_of
from tests.support.sandbox import edit, read, shell
from tests.views.replay.sessions import Scripted, replay_of, run_of_tests

PASS, FAIL, LINT = run_of_tests(0, 5), run_of_tests(2, 3), shell("ruff check .", 0, "All checks passed!\n")
NOTHING_WAITS = "No recorded edit is waiting for a check"
STANDING = "Tests (pytest) failed, with no pass since"
NO_FULL_RUN = "No full test run has passed since the last change"


def texts(overview):
    return {title: [fact.text for fact in facts] for title, facts in overview.sections.items()}


def test_an_hour_of_work_in_ten_lines(worked):
    overview = overview_of(replay_of(worked))
    assert overview.headline.text == "2 edits since the last check"
    assert texts(overview) == {
        "Did": [
            "17 edits to 8 files",
            "2 created, 4 edited, 1 moved, 1 deleted",
            "7 checks: 3 passed, 4 failed",
            "Most edited: shop/cart.py (5 times)",
        ],
        "Broke": [
            "4 failed checks, since cleared",
            "Failing tests 0 → 9 → 4 → 1 → 0",
            "1 loop, now over · pytest",
            "1 failure hidden by the exit code",
        ],
        "Unverified": [
            "2 edits since the last check: shop/discounts.py, shop/api.py",
            "Changed, but not in the journal: uv.lock",
            "The work tree is now unverified: files changed since the last check",
        ],
    }


@pytest.mark.parametrize(
    ("payloads", "headline", "tone", "broke", "unverified"),
    [
        ([], "Nothing was recorded", None, "No check was recorded", NOTHING_WAITS),
        ([read()], "No recorded edit needs a check", None, "No check ran", NOTHING_WAITS),
        (
            [edit("a.py")],
            "1 edit and no check yet",
            "caution",
            "No check ran",
            "1 edit and no check yet: a.py",
        ),
        (
            [edit(), PASS],
            "Tests passed",
            "good",
            "No check failed",
            "Nothing: tests passed after the last change",
        ),
        ([edit(), LINT], "Only lint passed", "caution", "No check failed", NO_FULL_RUN),
        (
            [run_of_tests(0, 1, "pytest -k one")],
            "Some tests passed",
            "caution",
            "No check failed",
            NO_FULL_RUN,
        ),
        (
            [edit("a.py"), FAIL, edit("a.py")],
            "The last check failed",
            "bad",
            STANDING,
            "1 edit since the last check: a.py",
        ),
        ([FAIL, LINT], STANDING, "bad", STANDING, NOTHING_WAITS),
        ([FAIL, FAIL, FAIL], "The agent may be looping", "bad", STANDING, NOTHING_WAITS),
        (
            [shell("pytest", None)],
            "The last check's result is unknown",
            "caution",
            "No check is known to have failed",
            "The outcome of pytest was not visible",
        ),
    ],
)
def test_the_headline_and_first_facts_follow_the_verdict(
    sandbox, payloads, headline, tone, broke, unverified
):
    session = Scripted(sandbox)
    session.report(*payloads)
    session.end()
    overview = overview_of(replay_of(sandbox))
    assert overview.headline[:2] == (headline, tone)
    assert (texts(overview)["Broke"][0], texts(overview)["Unverified"][0]) == (broke, unverified)


def test_a_subagents_edit_in_its_own_worktree_is_unverified(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", other := sandbox.folder / "other")
    Scripted(sandbox).report(edit(str(other / "a.py"), actor="explorer"))
    overview = overview_of(replay_of(sandbox))
    assert overview.headline.text == "The work was done in another worktree"
    assert texts(overview)["Unverified"][0] == "In other: 1 edit and no check yet: a.py"


def test_a_failure_left_in_another_worktree_is_not_called_cleared(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", other := sandbox.folder / "other")
    Scripted(sandbox).report({**FAIL, "cwd": str(other), "actor": "explorer"}, PASS)
    assert (
        texts(overview_of(replay_of(sandbox)))["Broke"][0]
        == "In other: tests (pytest) failed, with no pass since"
    )


@pytest.mark.parametrize(
    ("inside", "said"),
    [([edit()], "8 edits: 1 to 1 file, 7 outside the project"), ([], "7 edits, 7 outside the project")],
)
def test_edits_outside_the_project_are_accounted_for(sandbox, inside, said):
    Scripted(sandbox).report(*inside, *[edit("/elsewhere/plan.py")] * 7)
    assert texts(overview_of(replay_of(sandbox)))["Did"][0] == said


def test_a_command_keeps_its_spelling_at_the_start_of_a_fact(sandbox):
    Scripted(sandbox).report(edit(), shell("pytest", None, pending=True))
    unverified = texts(overview_of(replay_of(sandbox)))["Unverified"]
    assert unverified[0] == "The last check (pytest) has not reported back"


def test_a_session_that_ended_failing_leads_with_that(sandbox):
    session = Scripted(sandbox)
    session.do(edit(), run_of_tests(1, 1), edit())
    session.end()
    assert sandbox.json("replay")["summary"]["headline"].startswith("Ended failing: tests (pytest) failed")
