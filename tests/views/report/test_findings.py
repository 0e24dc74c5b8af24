"""Which findings a history has, and the figures behind them."""

from pathlib import Path

import pytest

from cully.insight.digest import Retrospect
from cully.insight.patterns import find_patterns
from cully.insight.sums import add_up
from cully.insight.tracker import summarise
from tests.support.sandbox import TURN, edit, read, shell
from tests.views.replay.sessions import run_of_tests
from tests.views.report.history import COMMIT, DAY, FAIL, HIDDEN, PASS, PROMPT, QUESTION, UNKNOWN, events_of

ROOT, START = Path("/home/dev/project"), 1_800_000_000
ROUND, FIX = [edit(), FAIL], [edit(), PASS]
TWEAK, ONE_TEST = edit(old="a = 1", new="a = 2"), "pytest -q tests/test_app.py::test_one"


def digest(steps, name="", root=ROOT, **state):
    return Retrospect(events_of(root, steps, START)).digest(name, **state)


def patterns(*digests, repositories=None):
    return {found.kind: found for found in find_patterns(digests, add_up(digests), repositories or {})}


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        ([read(), *ROUND, *FIX, COMMIT, TURN], []),
        ([edit("README.md"), COMMIT, TURN], []),
        ([FAIL, TURN], []),
        ([edit(), HIDDEN, *FIX], ["hidden-failures"]),
        ([edit(), TURN], ["ended-unverified"]),
        ([edit(), COMMIT, TURN], ["shipped-unverified", "ended-unverified"]),
        ([edit(), COMMIT, PASS], []),
        ([*ROUND, TURN], ["ended-unverified"]),
        ([TWEAK, TURN], ["ended-unverified"]),
        ([*ROUND, {**TURN, "interrupted": True}], ["ended-unverified"]),
        ([FAIL, *ROUND, COMMIT, TURN], ["ended-unverified"]),
        ([FAIL, *ROUND, edit(), TURN], ["ended-unverified"]),
        ([FAIL, *ROUND * 5], ["stuck", "ended-unverified"]),
        ([*ROUND, edit(), run_of_tests(0, 1, ONE_TEST), TURN], ["ended-unverified"]),
        ([edit(), run_of_tests(1, 0, ONE_TEST), COMMIT, TURN], ["ended-unverified"]),
        ([*ROUND * 3, *FIX], ["stuck"]),
        ([*[*ROUND, *FIX] * 5], ["breaking-files"]),
        ([*[edit("tests/test_app.py"), FAIL, *FIX] * 5], []),
        ([UNKNOWN, *FIX], ["unreadable-checks"]),
        ([UNKNOWN, *FIX * 20], []),
        ([read(), QUESTION, 600, *FIX], ["waiting"]),
        ([read(), QUESTION, 60, *FIX], []),
        ([read(), TURN, 2000, PROMPT, *FIX], ["waiting"]),
        ([read(), TURN, DAY, PROMPT, *FIX], []),
    ],
)
def test_a_session_has_these_findings_and_no_others(steps, kinds):
    assert list(patterns(digest(steps))) == kinds


def test_a_running_session_has_not_left_anything_yet():
    running = digest(ROUND, running=True)
    assert (patterns(running), add_up([running]).judged) == ({}, 0)


def test_the_session_with_the_largest_share_comes_first():
    one, two = digest([HIDDEN, PASS], "one"), digest([HIDDEN, PASS, edit(), HIDDEN, PASS], "two")
    found = patterns(one, digest(FIX), two)["hidden-failures"]
    assert ([each.session for each, _ in found.sessions], found.names) == (["two", "one"], [("pytest", 3)])


def test_a_file_adds_up_over_worktrees_but_not_over_repositories():
    here, there = digest([*ROUND * 2, *FIX]), digest([*ROUND, *FIX], root=Path("/other"))
    assert patterns(here, there)["breaking-files"].names == [("src/app.py", 3)]
    assert patterns(here, there, repositories={str(ROOT): "project", "/other": "other"}) == {}


@pytest.mark.parametrize(
    ("steps", "working", "looping", "asking", "idle"),
    [
        ([read(), TURN, 290, PROMPT, *FIX], 30, 0, 0, 300),
        ([read(), QUESTION, 290, *FIX], 20, 0, 300, 0),
        ([read(), QUESTION, DAY, *FIX], 20, 0, 3600, 0),
        ([read(), QUESTION, 400], 0, 0, 400, 0),
        ([read(), DAY, *FIX], 10, 0, 0, 0),
        ([read(), DAY, shell("git status", seconds=DAY), read()], 10, 0, 0, 0),
        ([*ROUND * 4, 600, read()], 680, 60, 0, 0),
        ([*ROUND * 2, TURN, 990, PROMPT, *ROUND], 60, 50, 0, 1000),
        ([*[FAIL, shell("./deploy", 1)] * 3], 50, 50, 0, 0),
    ],
)
def test_where_the_time_went(steps, working, looping, asking, idle):
    found = digest(steps)
    seconds = found.working_seconds, found.looping_seconds, found.asking_seconds, found.idle_seconds
    assert seconds == (working, looping, asking, idle)


def test_a_late_result_is_not_an_unknown_one():
    found = digest([shell("pytest -q", None, id="slow", pending=True), {**PASS, "id": "slow"}, UNKNOWN])
    assert (found.unknown, found.unknown_by) == (1, {"npm test": 1})


def test_a_folded_journal_keeps_its_totals_and_says_that_it_is_incomplete():
    events = events_of(ROOT, [*[edit(), HIDDEN] * 3, *FIX], START)
    folded = Retrospect([summarise(events[:-3]), *events[-3:]]).digest()
    assert (folded.hidden, folded.loops, folded.verdict, folded.incomplete) == (3, 1, "verified", True)
    assert list(patterns(folded)) == ["stuck", "hidden-failures"]


@pytest.mark.parametrize(
    "steps", [[TWEAK, TURN], [*ROUND, {**TURN, "interrupted": True}], [FAIL, *ROUND, COMMIT, TURN]]
)
def test_a_minor_doubt_is_counted_but_puts_no_time_at_stake(steps):
    assert patterns(digest(steps))["ended-unverified"].seconds == 0


def test_the_costliest_finding_leads():
    looping, shipping = digest([*[*ROUND, 900] * 4, *FIX]), digest([HIDDEN, PASS, edit(), COMMIT])
    kinds = list(patterns(looping, shipping))
    assert (kinds[:2], kinds[-1]) == (["stuck", "shipped-unverified"], "hidden-failures")


def test_a_commit_after_a_failure_in_another_folder_is_not_called_unchecked():
    elsewhere = run_of_tests(1, 1, "cd api && pytest -q")
    web = run_of_tests(0, 2, "cd web && pytest -q")
    unseen = shell("cd api && pytest -q >/dev/null; true")
    assert digest([edit(), elsewhere, unseen, web, COMMIT]).shipped_after == "pytest in api"
    assert digest([elsewhere, edit(), COMMIT]).shipped == "commit"
    assert digest([elsewhere, edit(), COMMIT, web]).shipped is None
