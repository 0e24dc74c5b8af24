"""The advisor speaks up on planted loops and hidden failures, and keeps quiet on healthy sessions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cully.advisor import rules
from cully.agents import registry
from cully.base.text import counted
from cully.describe.health import health_of
from cully.history.recent import LocalHistory
from cully.improve.evals.planting import FAIL, FAILURES, PASS, TURN, Step, edit, play, read, shell
from cully.improve.evals.suite import Bench, Checks, Expectation
from cully.improve.measurements import Measurement
from cully.insight.digest import Retrospect
from cully.insight.sums import add_up
from cully.insight.tracker import Tracker, track


class Case(NamedTuple):
    name: str
    steps: Sequence[Step]
    advice: Sequence[str] = ()
    """The rules that hold at the end, and no others."""
    announced: int = 0
    loops: int = 0
    hidden: int = 0


_ROUND = [edit(), FAIL]
_NO_MATCH = shell("grep -rn missing src", 1)
_CARGO = "test result: FAILED. 3 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"

CASES = (
    Case("loop: one check fails three times after edits", _ROUND * 3, ["loop"], 1, loops=1),
    Case("loop: a command that is no check fails three times", [shell("./deploy", 1)] * 3, ["loop"], 1, 1),
    Case(
        "loop: three edits each fail another check",
        [step for name in "abc" for step in (edit(), shell(f"pytest tests/test_{name}.py", 1, FAILURES))],
        ["loop"],
        announced=1,
        loops=1,
    ),
    Case("loop: a pass ends it", [*_ROUND * 3, edit(), PASS, TURN], loops=1),
    Case(
        "hidden failure: behind a pipe",
        [edit(), shell("pytest -q | tail -5", 0, FAILURES), TURN],
        ["turn-failing"],
        announced=1,
        hidden=1,
    ),
    Case(
        "hidden failure: behind || true",
        [edit(), shell("cargo test || true", 0, _CARGO), TURN],
        ["turn-failing"],
        announced=1,
        hidden=1,
    ),
    Case(
        "hidden failure: three of them are a loop",
        [edit(), shell("pytest -q 2>&1 | tail", 0, FAILURES)] * 3,
        ["loop"],
        announced=1,
        loops=1,
        hidden=3,
    ),
    Case(
        "hidden failure: a discarded result is not a pass",
        [edit(), shell("pytest -q >/dev/null 2>&1 || true"), TURN],
        ["turn-unknown"],
    ),
    Case(
        "hidden failure: passing lint does not clear failing tests",
        [PASS, *_ROUND, shell("ruff check .", 0, "All checks passed!\n"), TURN],
        ["turn-failing"],
        announced=1,
    ),
    Case("unchecked: the turn ends after an edit", [PASS, edit(), TURN], ["turn-unchecked"], 1),
    Case(
        "unchecked: a commit while tests fail",
        [*_ROUND, shell("git commit -am fix")],
        ["shipped-unverified"],
        1,
    ),
    Case("quiet: no check covers a page or a script", [edit("demo.html"), edit("setup.sh"), TURN]),
    Case("healthy: read, edit, test", [read(), edit(), PASS, TURN]),
    Case("healthy: two failures and then a pass", [*_ROUND * 2, edit(), PASS, TURN]),
    Case("healthy: test first, five times over", [*[*_ROUND, edit(), PASS] * 5, TURN]),
    Case("healthy: searches that find nothing", [*[_NO_MATCH] * 4, TURN]),
    Case("healthy: only prose changed", [edit("README.md"), TURN]),
    Case("healthy: a failure in the middle of a turn", _ROUND),
    Case("healthy: three subagents fail once each", [{**FAIL, "actor": name} for name in "abc"]),
)


def _facts(tracker: Tracker) -> rules.Facts:
    now = tracker.latest or 0
    return rules.Facts(health_of(tracker, now=now, running=True), tracker, now)


def _holds(root: Path, case: Case) -> bool:
    facts = _facts(track(play(root, case.steps)))
    suggestions = rules.advise(facts)
    return (
        sorted(suggestion.rule.name for suggestion in suggestions) == sorted(case.advice)
        and rules.announcements(suggestions, facts) == case.announced
        and (facts.health.loop_total, facts.health.totals.hidden) == (case.loops, case.hidden)
    )


def checks(bench: Bench) -> Checks:
    return (Expectation(case.name, partial(_holds, bench.scratch, case)) for case in CASES)


def measure(local: LocalHistory) -> Iterator[Measurement]:
    """What the advisor would have said at the end of each of the followed agent's past sessions."""
    agent = local.followed_agent()
    sessions = local.transcripts(agent)
    pasts = list(map(Retrospect, sessions.events))
    trackers, sums = [past.tracker for past in pasts], add_up([past.digest() for past in pasts])
    advice = [{each.rule.name for each in rules.advise(_facts(tracker))} for tracker in trackers]
    by_rule = Counter(name for names in advice for name in sorted(names))
    loops, hidden = sums.loops, sums.hidden
    advised, title = sum(map(bool, advice)), registry.title(agent)
    text = f"no {title} history was found"
    if trackers:
        named = ", ".join(f"{name} {count}" for name, count in by_rule.most_common())
        text = (
            f"{counted(len(trackers), f'{title} session')}{' (the newest)' * sessions.partial}: "
            f"{counted(loops, 'loop')}, {counted(hidden, 'hidden failure')}, "
            f"{advised} ended with advice{f' ({named})' if named else ''}"
        )
    values = {"agent": agent, "sessions": len(trackers), "loops": loops, "hidden_failures": hidden}
    yield Measurement(
        "replay", text, {**values, "advised": advised, "rules": dict(by_rule), "partial": sessions.partial}
    )
