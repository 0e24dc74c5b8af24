"""From a shell call's checks, and the tree before and after it, to the runs that are stored.

A recorder and `cully check` both come here. It runs nothing of the project's.
"""

import dataclasses
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.base.hashing import keyed_hash
from cully.checks.borrowing import borrowed_by
from cully.checks.cached import checks_of
from cully.checks.covering import Cover, blamed, covered_by, focused_test, touched_by
from cully.checks.failed_tests import FailedTests
from cully.config.checks import ProjectCheck, ProjectChecks
from cully.config.documentation import runs_documents
from cully.journal.event import Check
from cully.shell.judge.left_out import FOCUSED
from cully.shell.model import Reach
from cully.shell.roles.scope import readers
from cully.tree.clock import file_moment
from cully.tree.snapshot import Snapshot
from cully.verdict.filing import Filing
from cully.verdict.model import Hindrance, Run
from cully.verdict.needs import Digests, check_key
from cully.verdict.observe import Circumstances, Observation, observe
from cully.verdict.outputs import Outputs, marks_of
from cully.verdict.store import folder_of
from cully.verdict.weakening import follow_up, watch_of

NAMES_KEPT = 5
_TICK = 1e-6


class Finished(NamedTuple):
    """A shell call that has ended, as far as it concerns one worktree."""

    root: Path
    call: str | None
    session: str
    started: float
    checks: Sequence[tuple[Check, Reach | None]]
    before: Snapshot | None
    circumstances: Circumstances = Circumstances()
    failed: bool = False
    """The line as a whole."""
    environment: Mapping[str, str] = os.environ
    check: ProjectCheck | None = None
    """The project's check that the line is, if Cully ran it."""
    in_full: bool = False
    """And neither a variable nor a leftover focus narrowed it."""
    failures: Sequence[str] = ()
    """The names of the tests that failed."""
    failed_tests: FailedTests = FailedTests()


class Observed(NamedTuple):
    filing: Filing
    content: Snapshot | None
    moved: list[str]


def reads_prose(reach: Reach | None, tree: Snapshot) -> bool:
    if reach is None:
        return False
    named = (os.path.relpath(path, tree.root) in tree.prose for path in reach.paths)
    return (
        runs_documents(os.fsencode(" ".join(reach.words)))
        or any(named)
        or any(reads_prose(inner, tree) for inner in reach.inside)
    )


def _observe(home: Path, finished: Finished, before: Snapshot, after: Snapshot) -> Observation:
    checks = [check for check, _ in finished.checks]
    earlier = Outputs(folder_of(home, finished.root)).written
    names = Counter(earlier.get(checks[0].hash, ()))
    return observe(
        before,
        after,
        finished.circumstances,
        edits_before=checks[0].after_changes,
        edits_after=checks[-1].then_changed,
        reads_prose=any(reads_prose(reach, after) for _, reach in finished.checks),
        times_written=lambda path: names[keyed_hash(after.key, "path", path)] if names else 0,
    )


def _checks_run(
    finished: Finished, reach: Reach | None, found: ProjectChecks, content: Snapshot
) -> tuple[Cover, list[ProjectCheck]]:
    """What it covers, and the project's checks that it ran some of."""
    root, paths = content.root, content.files.keys()
    cover = covered_by(found, reach, root, paths, content.read) if reach else Cover(set(), {}, {})
    touched = cover.whole.union(cover.left_out, touched_by(found, reach, root) if reach else ())
    if (own := finished.check) and (finished.failed or reach is finished.checks[-1][1]):
        touched.add(own.key)
        if focused := focused_test(found, own, paths, content.read):
            cover.focused[own.key] = focused
        elif finished.in_full:
            cover.whole.add(own.key)
    return cover, [check for check in found.checks if not touched.isdisjoint((check.key, *check.parts))]


def _hindrance(cover: Cover, reach: Reach | None) -> tuple[Hindrance | None, str | None]:
    if cover.focused or (reach and FOCUSED in reach.filters):
        return "focus", min(cover.focused.values(), default=None)
    # A variable that the line itself sets is listed with its value.
    inherited = [name for name in reach.filters if name in readers()] if reach and not cover.whole else []
    return ("variable", inherited[0]) if inherited else (None, None)


def _may_have_begun_before(finished: Finished, after: Snapshot, moved: Sequence[str]) -> bool:
    """Whether the run may have seen the files as they were, before these changed."""
    if not moved or finished.checks[0][0].after_changes:
        return False
    since = file_moment(finished.started)
    return finished.circumstances.watched or any(
        p in after.files and after.files[p].changed >= since for p in moved
    )


def name_failures(run: Run, failed: FailedTests, key: bytes) -> None:
    if run.failed and run.check.family == "test":
        run.failed_tests = tuple(keyed_hash(key, "failed test", name) for name in failed.names)
        run.all_named = failed.complete


def observe_call(home: Path, finished: Finished, after: Snapshot | None, *, names: bool) -> Observed:
    runs = [
        Run(check, finished.started + place * _TICK, finished.session, finished.call, str(finished.root))
        for place, (check, _) in enumerate(finished.checks)
    ]
    if finished.failed and not any(run.failed for run in runs):  # nothing tells which of them it was
        runs[-1].check = dataclasses.replace(runs[-1].check, result="failed")
    if after is None:
        for run in runs:
            run.void = "unobserved"
        return Observed(Filing(runs, [], {}), None, [])
    seen = _observe(home, finished, finished.before, after) if finished.before else Observation([], [], [])
    content = after.without_outputs(seen.outputs)
    found, digests = checks_of(home, content), Digests(content)
    for run, (_, reach) in zip(runs, finished.checks, strict=True):
        cover, checks = _checks_run(finished, reach, found, content)
        checks = blamed(found, reach, content.root, checks) if reach and run.failed else checks
        run.covers = tuple(sorted(check_key(after.key, key) for key in cover.whole))
        run.left_out = {check_key(after.key, key): f"{rest:x}" for key, rest in cover.left_out.items()}
        run.hindrance, run.culprit = _hindrance(cover, reach)
        run.inputs = {check_key(after.key, check.key): digests.of(check.inputs) for check in checks}
        inputs = [check.inputs for check in checks]
        moved = [path for path in seen.moved if not inputs or any(each.holds(path) for each in inputs)]
        run.content, run.moved = content.fingerprint, tuple(moved[:NAMES_KEPT]) if names else ()
        run.prose = content.prose_fingerprint if reads_prose(reach, content) else None
        if run.failed and finished.before and _may_have_begun_before(finished, after, moved):
            run.found = (finished.before.fingerprint, *map(Digests(finished.before).of, inputs))
        if moved or not finished.before:
            run.void = "moved" if moved else "unobserved"
        elif run.passed and reach and (other := borrowed_by(reach, content.root, finished.environment)):
            run.void, run.hindrance, run.culprit = "borrowed", None, str(other)
        elif run.failed and not (reach and borrowed_by(reach, content.root, finished.environment)):
            name_failures(run, finished.failed_tests, after.key)
        run.culprit = run.culprit if names else None
        run.watch = watch_of(run, finished.failures, content, names=names) if run.failed else None
    if passes := [run for run in runs if run.passed or run.all_named]:  # the rest of its tests have passed
        required = {check_key(after.key, c.key) for c in found.checks if c.family in content.config.require}
        follow_up(folder_of(home, finished.root), passes, content, required)
    written = [keyed_hash(after.key, "path", path) for path in seen.written]
    filing = Filing(runs, marks_of(after, seen.outputs), {run.check.hash: written for run in runs})
    return Observed(filing, content, seen.moved)
