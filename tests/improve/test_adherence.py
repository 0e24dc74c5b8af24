import pytest

from cully.improve.evals import planting
from cully.improve.evals.planting import FAILURES, PASS, play
from cully.insight.conduct import rules_followed
from cully.journal.event import Event
from tests.improve.planted import approve, states
from tests.support.sandbox import edit, read, shell

RECALL, SAVE = {"tool": "memory", "op": "recall"}, {"tool": "memory", "op": "save"}


@pytest.mark.parametrize(
    ("steps", "rule", "followed"),
    [
        ([planting.read(), RECALL, edit()], "recall", True),
        ([edit(), RECALL], "recall", False),
        ([{**RECALL, "ok": False}, edit()], "recall", False),
        ([edit(), {**SAVE, "ok": False}], "save", False),
        ([edit(), PASS], "check-after-edits", True),
        ([PASS, edit()], "check-after-edits", False),
        ([edit(), shell("pytest | tail", 0, FAILURES), PASS], "visible-results", False),
        ([edit(), shell("pytest >/dev/null || true")], "visible-results", False),
        ([edit()], "visible-results", None),
    ],
)
def test_what_counts_as_following_a_rule(tmp_path, steps, rule, followed):
    assert rules_followed(play(tmp_path, steps)).get(rule) is followed


def test_each_rule_shows_how_real_sessions_followed_it_around_a_change(home, sandbox):
    sandbox.record(edit())
    sandbox.record(read())
    assert "[check-after-edits] 0 of 1 ended verified (rule removed)" in " ".join(
        sandbox.cully("improve").stdout.split()
    )
    approve(home, {"rules": [{"id": "own", "text": "Be brief."}]})
    sandbox.record(RECALL, edit(), SAVE)
    printed = " ".join(sandbox.cully("improve").stdout.split())
    assert "[recall] 1 of 2 recalled before the first edit proposal 1, " in printed
    assert ": 0 of 1 → 1 of 1 [save]" in printed
    assert "[own] a journal cannot show this" in printed
    (change,) = sandbox.json("improve", "--list")["rules"][0]["changes"]
    assert (change["before"], change["after"]) == (
        {"followed": 0, "sessions": 1},
        {"followed": 1, "sessions": 1},
    )
    sandbox.cully("improve", "--run")
    assert [state.split()[:2] for state in states(home)] == [["1", "pending"]]


def test_a_work_tree_that_cully_could_not_read_is_not_held_against_the_agent(tmp_path):
    events = play(tmp_path, [edit(), PASS])
    blind = Event(events[-1].time + 1, "tree", blind="slow")
    assert "check-after-edits" not in rules_followed([*events, blind])
