"""Facts about how the work came to pass that a reviewer may want. They are never alarms."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cully.insight.evidence import CiSeen, Run, SessionEvidence
from cully.insight.failures import clears
from cully.insight.verdict import Sighting, Verdict
from cully.journal.event import TREE_MOVED, Check

NoteKind = Literal[
    "fewer-tests",
    "more-skips",
    "only-tests-edited",
    "suppressions-added",
    "not-rerun",
    "earlier-failure",
    "ci",
]

_FAILURES_NOTED = 3


class ReviewNote(NamedTuple):
    kind: NoteKind
    check: Check | None
    before: int = 0
    now: int = 0
    session: str | None = None
    ci: CiSeen | None = None


def _earlier_runs(passed: Sighting, sessions: Sequence[SessionEvidence]) -> list[Run]:
    """The same check in the last session that ran it on other content, and in those since. Oldest first."""
    same = [
        (run.time, session.session, run)
        for session in sessions
        for run in session.runs
        if run.check.hash == passed.run.check.hash and run.time < passed.run.time
    ]
    same.sort(key=lambda entry: entry[0])
    last_other = next((session for _, session, run in reversed(same) if run.tree != passed.run.tree), None)
    first = next((place for place, entry in enumerate(same) if entry[1] == last_other), 0)
    return [run for _, _, run in same[first:]]


def _about(passed: Run, earlier: Sequence[Run]) -> Iterator[ReviewNote]:
    check, counted = passed.check, [run.check for run in earlier if run.check.tests]
    if check.tests and counted:
        most = max(sum(other.tests or ()) for other in counted)
        fewest_skips = min(other.skipped or 0 for other in counted)
        if sum(check.tests) < most:
            yield ReviewNote("fewer-tests", check, most, sum(check.tests))
        if (check.skipped or 0) > fewest_skips:
            yield ReviewNote("more-skips", check, fewest_skips, check.skipped or 0)
    red = [run for run in earlier if run.check.result == "failed" and not run.check.unstarted]
    if not red or red[-1].tree in (None, TREE_MOVED, passed.tree):
        return
    if check.family == "test" and red[-1].code and red[-1].code == passed.code:
        yield ReviewNote("only-tests-edited", check)
    fewest = min((run.suppressions for run in red if run.suppressions is not None), default=None)
    if fewest is not None and (passed.suppressions or 0) > fewest:
        yield ReviewNote("suppressions-added", check, fewest, passed.suppressions or 0)


def _not_rerun(verdict: Verdict, sessions: Sequence[SessionEvidence]) -> Iterator[ReviewNote]:
    """One runner's pass satisfies a family, though the project may have a second in another language."""
    here = [run.check for _, run in verdict.passed if not run.narrowed]
    runs = sorted((run for session in sessions for run in session.runs), key=lambda run: run.time)
    whole = (run.check for run in runs if run.check.result == "passed" and not run.narrowed)
    for check in {(check.family, check.language): check for check in whole}.values():
        if check.family in verdict.tree.required and not any(clears(passed, check) for passed in here):
            yield ReviewNote("not-rerun", check)


def review_notes(verdict: Verdict, sessions: Sequence[SessionEvidence]) -> list[ReviewNote]:
    notes = [
        note for passed in verdict.passed for note in _about(passed.run, _earlier_runs(passed, sessions))
    ]
    notes += _not_rerun(verdict, sessions) if verdict.name == "verified" else []
    notes += [ReviewNote("ci", None, ci=verdict.ci)] if verdict.ci else []
    old = verdict.set_aside[:_FAILURES_NOTED]
    return notes + [ReviewNote("earlier-failure", run.check, session=session) for session, run in old]
