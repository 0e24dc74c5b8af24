"""Facts about how the work came to pass that a reviewer may want. They are never alarms."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cully.journal.event import Check
from cully.verdict.failures import alike
from cully.verdict.model import CiSeen, Run, Verdict

NoteKind = Literal[
    "fewer-tests",
    "more-skips",
    "only-tests-edited",
    "suppressions-added",
    "not-rerun",
    "earlier-failure",
    "could-not-run",
    "stray-files",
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
    paths: tuple[str, ...] = ()


def _earlier_runs(passed: Run, runs: Sequence[Run]) -> list[Run]:
    """The same check in the last session that ran it on other content, and in those since. Oldest first."""
    same = [run for run in runs if run.check.hash == passed.check.hash and run.time < passed.time]
    last_other = next((run.session for run in reversed(same) if run.content != passed.content), None)
    first = next((place for place, run in enumerate(same) if run.session == last_other), 0)
    return same[first:]


def _about(passed: Run, earlier: Sequence[Run]) -> Iterator[ReviewNote]:
    check, counted = passed.check, [run.check for run in earlier if run.check.tests]
    if check.tests and counted:
        most = max(sum(other.tests or ()) for other in counted)
        fewest_skips = min(other.skipped or 0 for other in counted)
        if sum(check.tests) < most:
            yield ReviewNote("fewer-tests", check, most, sum(check.tests))
        if (check.skipped or 0) > fewest_skips:
            yield ReviewNote("more-skips", check, fewest_skips, check.skipped or 0)
    red = [run for run in earlier if run.failed and not run.check.unstarted]
    if not red or red[-1].void or red[-1].content in (None, passed.content):
        return
    if check.family == "test" and red[-1].code and red[-1].code == passed.code:
        yield ReviewNote("only-tests-edited", check)
    fewest = min((run.suppressions for run in red if run.suppressions is not None), default=None)
    if fewest is not None and (passed.suppressions or 0) > fewest:
        yield ReviewNote("suppressions-added", check, fewest, passed.suppressions or 0)


def _not_rerun(verdict: Verdict, runs: Sequence[Run]) -> Iterator[ReviewNote]:
    """The project may have a check, in another language, that Cully did not find."""
    here = [run.check for run in verdict.passed if not run.narrowed]
    unknown = (run.check for run in runs if run.passed and not run.narrowed and not run.inputs)
    for check in {(check.family, check.language): check for check in unknown}.values():
        if check.family in verdict.tree.required and not any(alike(passed, check) for passed in here):
            yield ReviewNote("not-rerun", check)


def review_notes(verdict: Verdict, runs: Sequence[Run]) -> list[ReviewNote]:
    own = sorted(
        (run for run in runs if run.worktree in ("", verdict.tree.worktree)), key=lambda run: run.time
    )
    notes = [note for passed in verdict.passed for note in _about(passed, _earlier_runs(passed, own))]
    notes += _not_rerun(verdict, own) if verdict.name == "verified" else []
    if verdict.tree.strays and verdict.name != "verified":
        notes.append(ReviewNote("stray-files", None, paths=tuple(dict.fromkeys(verdict.tree.strays))))
    notes += [ReviewNote("ci", None, ci=verdict.ci)] if verdict.ci else []
    return notes + [
        ReviewNote(
            "could-not-run" if run.check.unstarted else "earlier-failure", run.check, session=run.session
        )
        for run in verdict.set_aside[:_FAILURES_NOTED]
    ]
