"""Facts about how the work came to pass that a reviewer may want. They are never alarms."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cully.journal.event import Check
from cully.tree.diff import read_sides
from cully.tree.file_kinds import is_test
from cully.tree.snapshot import Snapshot
from cully.verdict.change_notes import ChangeNote, change_notes, worth_reading
from cully.verdict.failures import alike
from cully.verdict.manifests import changed_files
from cully.verdict.model import CiSeen, Run, Tree, Verdict, Weakening

NoteKind = Literal[
    "fewer-tests", "more-skips", "only-tests-edited", "failed-then-passed", "weakening-accepted",
    "not-rerun", "earlier-failure", "could-not-run", "stray-files", "ci",
]  # fmt: skip

_FAILURES_NOTED = 3


class RunNote(NamedTuple):
    kind: NoteKind
    check: Check | None
    before: int = 0
    now: int = 0
    session: str | None = None
    ci: CiSeen | None = None
    paths: tuple[str, ...] = ()
    accepted: tuple[Weakening, ...] = ()


ReviewNote = RunNote | ChangeNote


def _by_counts(passed: Run, runs: Sequence[Run]) -> Iterator[RunNote]:
    """Where Git cannot tell: beside the last session that ran the check on other content, and those since."""
    same = [run for run in runs if run.check.hash == passed.check.hash and run.time < passed.time]
    last_other = next((run.session for run in reversed(same) if run.content != passed.content), None)
    first = next((place for place, run in enumerate(same) if run.session == last_other), 0)
    check, counted = passed.check, [run.check for run in same[first:] if run.check.tests]
    if check.tests and counted:
        most = max(sum(other.tests or ()) for other in counted)
        fewest_skips = min(other.skipped or 0 for other in counted)
        if sum(check.tests) < most:
            yield RunNote("fewer-tests", check, most, sum(check.tests))
        if (check.skipped or 0) > fewest_skips:
            yield RunNote("more-skips", check, fewest_skips, check.skipped or 0)


def _after_a_failure(passed: Run, runs: Sequence[Run], content: Snapshot, folder: Path) -> Iterator[RunNote]:
    same = [
        run
        for run in runs
        if run.check.hash == passed.check.hash or (run.inputs and run.inputs.keys() == passed.inputs.keys())
    ]
    red = [
        run for run in same if run.failed and run.time < passed.time and not (run.check.unstarted or run.void)
    ]
    here = [
        run for run in same if run.content == passed.content or (run.inputs and run.inputs == passed.inputs)
    ]
    if any(run in here for run in red):
        yield RunNote("failed-then-passed", passed.check)
    elif red and red[-1].watch and passed.check.family == "test":
        ended = {mark for run in here for mark in (*run.mends, *(each.failure for each in run.weakened))}
        changed = (
            changed_files(folder, red[-1].content or "", content) if red[-1].watch.mark in ended else None
        )
        if changed and all(map(is_test, changed)):
            yield RunNote("only-tests-edited", passed.check)


def _about_the_change(tree: Tree, content: Snapshot) -> list[ChangeNote]:
    if not tree.since:
        return []
    checks = [known.check for known in tree.checks]
    change = read_sides(content, tree.since.commit, worth_reading(tree.since.paths, checks))
    return [ChangeNote("not-compared")] if change is None else change_notes(change, tree.since.paths, checks)


def _not_rerun(verdict: Verdict, runs: Sequence[Run]) -> Iterator[RunNote]:
    """The project may have a check, in another language, that Cully did not find."""
    here = [run.check for run in verdict.passed if not run.narrowed]
    unknown = (run.check for run in runs if run.passed and not run.narrowed and not run.inputs)
    for check in {(check.family, check.language): check for check in unknown}.values():
        if check.family in verdict.tree.required and not any(alike(passed, check) for passed in here):
            yield RunNote("not-rerun", check)


def review_notes(
    verdict: Verdict, runs: Sequence[Run], content: Snapshot | None, folder: Path
) -> list[ReviewNote]:
    """`folder` is the store's."""
    tree, runs = verdict.tree, sorted(runs, key=lambda run: run.time)
    own = [run for run in runs if run.worktree in ("", tree.worktree)]
    notes: list[ReviewNote] = (
        [RunNote("weakening-accepted", None, accepted=tree.accepted)] if tree.accepted else []
    )
    notes += _about_the_change(tree, content) if content else []
    for passed in verdict.passed:
        # A run that is not in the store is one of 0.2.0, whose notes stay as they were.
        notes += () if tree.since and passed.filed else _by_counts(passed, own)
        notes += _after_a_failure(passed, runs, content, folder) if content and passed.filed else ()
    notes += _not_rerun(verdict, own) if verdict.name == "verified" else []
    if verdict.tree.strays and verdict.name != "verified":
        notes.append(RunNote("stray-files", None, paths=tuple(dict.fromkeys(verdict.tree.strays))))
    notes += [RunNote("ci", None, ci=verdict.ci)] if verdict.ci else []
    return notes + [
        RunNote("could-not-run" if run.check.unstarted else "earlier-failure", run.check, session=run.session)
        for run in verdict.set_aside[:_FAILURES_NOTED]
    ]
