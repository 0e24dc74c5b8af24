"""What the improve suite does not cover already."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.base.errors import CullyError
from cully.improve import history, lifecycle, proposals, wording
from cully.improve.history import Run, SuiteRecord
from tests.improve.planted import approve, run, states


def test_another_failure_joins_the_pending_proposal(tmp_path):
    run(tmp_path, "a")
    run(tmp_path, "a", "b")
    run(tmp_path, "b")
    assert states(tmp_path) == ["1 pending b"]


def test_a_failure_that_replaces_another_gets_its_own_number(tmp_path):
    run(tmp_path, "a")
    run(tmp_path, "b")
    assert states(tmp_path) == ["1 resolved", "2 pending b"]


def test_a_suite_that_broke_off_resolves_nothing(tmp_path):
    run(tmp_path, "a")
    run(tmp_path, "broke off", complete=False)
    assert states(tmp_path) == ["1 pending broke off"]
    assert "a" in proposals.load(tmp_path)[0].checks


def test_a_run_that_began_before_the_approval_does_not_reopen_it(tmp_path):
    run(tmp_path, "a")
    began = time.time()
    approve(tmp_path)
    run(tmp_path, "a", started=began)
    assert states(tmp_path) == ["1 applied a"]


def test_only_a_pending_proposal_can_be_dismissed(tmp_path):
    run(tmp_path, "a")
    run(tmp_path)
    with pytest.raises(CullyError, match="is resolved, not pending"):
        lifecycle.dismiss(tmp_path, 1)
    with pytest.raises(CullyError, match="no proposal 7"):
        lifecycle.dismiss(tmp_path, 7)


@settings(max_examples=40)
@given(st.lists(st.sets(st.sampled_from("abc")) | st.just("dismiss"), max_size=10))
def test_whatever_happens_each_failure_is_pending_once_or_dismissed(moves):
    with tempfile.TemporaryDirectory() as folder:
        home, dismissed = Path(folder), {}
        for move in moves:
            if move == "dismiss":
                dismissed |= {
                    p.number: lifecycle.dismiss(home, p.number) for p in proposals.pending_proposals(home)
                }
                continue
            run(home, *sorted(move))
            known = proposals.load(home)
            wanted = sorted(move - {check for each in dismissed.values() for check in each.checks})
            assert [list(each.failing) for each in proposals.pending_proposals(home)] == [wanted] * bool(
                wanted
            )
            assert {each.number: each for each in known if each.state == "dismissed"} == dismissed
            assert [each.number for each in known] == list(range(1, len(known) + 1))


def test_writers_at_once_lose_nothing(tmp_path):
    script = (
        "import sys; from pathlib import Path; from tests.improve.planted import *\n"
        "home = Path(sys.argv[1])\n"
        "for check in range(10):\n"
        "    run(home, str(check), suite=sys.argv[2])\n"
        "    lifecycle.dismiss(home, next(p.number for p in proposals.pending_proposals(home)"
        " if p.suite == sys.argv[2]))"
    )
    repository = Path(__file__).parents[2]
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path, name], cwd=repository) for name in "abcd"
    ]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert [(each.number, each.state) for each in proposals.load(tmp_path)] == [
        (number, "dismissed") for number in range(1, 41)
    ]
    assert len(history.read(tmp_path)) == 40


@pytest.mark.parametrize(("text", "words"), [("{", "damaged"), ('{"version": 2}', "newer Cully")])
def test_proposals_that_cannot_be_read_are_never_replaced(tmp_path, text, words):
    run(tmp_path, "a")
    proposals.state_path(tmp_path).write_text(text)
    with pytest.raises(CullyError, match=words):
        run(tmp_path, "a")
    assert proposals.state_path(tmp_path).read_text() == text
    assert proposals.pending_proposals(tmp_path) == []
    assert len(history.read(tmp_path)) == 2


def test_the_history_is_bounded_and_passes_over_damage(tmp_path):
    line = json.dumps({"version": 1, **history.run_json(Run(1.0, ()))})
    history.history_path(tmp_path).write_text(f"{line}\r\n" * 300 + '\n{"version": 1, "ti')
    history.append(tmp_path, last := Run(2.0, (SuiteRecord("setup", "failed", 3, ("a",), ("a",)),), 2))
    assert len(history.history_path(tmp_path).read_text().splitlines()) == history.MAX_RUNS
    assert history.read(tmp_path)[-2:] == [Run(1.0, ()), last]


def test_the_trend_says_which_way_it_goes(tmp_path):
    seen = []
    for failing in ("", "ab", "a", "a"):
        run(tmp_path, *failing)
        seen.append(wording.trend(history.read(tmp_path)))
    assert seen == [
        "needs two runs",
        "0 → 2 failing checks (rising)",
        "0 → 2 → 1 failing checks (falling)",
        "0 → 2 → 1 → 1 failing checks (steady)",
    ]
