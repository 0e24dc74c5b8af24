"""Run checks on a commit in a scratch copy, and make the runs that count for that commit's content."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cully.checks.cached import checks_of
from cully.checks.covering import focused_test
from cully.checks.finding import find_checks
from cully.checks.observing import NAMES_KEPT, name_failures, reads_prose
from cully.checks.scratch import Unknown
from cully.checks.scratch.copy import ScratchCopy, scratch_copy
from cully.checks.trial import Trial, try_check
from cully.config.checks import ProjectCheck, ProjectChecks
from cully.journal.event import Check, Result
from cully.tree.base import changed_since
from cully.tree.commit import CommitContent
from cully.tree.objects import commit_of
from cully.tree.snapshot import Snapshot
from cully.verdict.model import Run
from cully.verdict.needs import Digests, check_key
from cully.verdict.store import folder_of
from cully.verdict.weakening import follow_up, watch_of


def _record(check: ProjectCheck, trial: Trial) -> Check:
    """One for the whole command. Its hash leaves out the copy's folder, which is new each time."""
    result: Result = "failed" if trial.failed else "passed" if trial.passed else "unknown"
    readings, name = trial.reading.checks, trial.reader.keyed("copied", check.key)
    if not (told := next((each for each in readings if each.result == result), None)):
        return Check(name, check.family, result)
    return dataclasses.replace(trial.reader.check(told), hash=name, family=check.family)


def _run(
    copy: ScratchCopy,
    content: CommitContent,
    found: ProjectChecks,
    check: ProjectCheck,
    limit: float,
    shown: bool,
) -> Run:
    began, key = time.time(), check_key(content.key, check.key)
    trial = try_check(copy, check, content.key, content.config, limit, shown=shown)
    if trial.hung:
        raise Unknown(f"it did not end in {limit:g} seconds")
    # No work tree has this name, so none takes the run for its own.
    run = Run(_record(check, trial), began, worktree=f"{content.root}/(copy)", scratch=True)
    if run.failed and run.check.unstarted:
        raise Unknown("it could not start there")
    run.content, run.inputs = content.fingerprint, {key: Digests(content).of(check.inputs)}
    if not trial.narrowed and not focused_test(found, check, content.files.keys(), content.read):
        run.covers = (key,)
    if any(reads_prose(each.reach, content) for each in trial.reading.checks):
        run.prose = content.prose_fingerprint
    if run.failed and not copy.may_have_caused(trial.ended):  # or a new failure would pass for an old one
        name_failures(run, trial.failures, content.key)
    if run.failed and content.commit == commit_of(content.root, "HEAD"):
        names = [name for each in trial.reading.checks for name in each.failures]
        run.watch = watch_of(run, names, content, names=trial.reader.names)
    touched = [path for path in copy.changed_by_checks(tidying=False) if path in content.files]
    moved = [path for path in touched if content.on_disk(path, copy.root) != content.files[path].digest]
    if own := list(filter(check.inputs.holds, moved)):
        run.void, run.moved = "moved", tuple(own[:NAMES_KEPT]) if trial.reader.names else ()
    return run


def note_weakenings(home: Path, content: CommitContent, runs: Sequence[Run]) -> None:
    """For the work tree's own last commit: its failures are not got round by checking a copy."""
    passes = [run for run in runs if run.passed or run.all_named]
    if passes and content.commit == commit_of(content.root, "HEAD"):
        checks = find_checks(content.files.keys(), content.read, content.config).checks
        required = {check_key(content.key, c.key) for c in checks if c.family in content.config.require}
        follow_up(folder_of(home, content.root), passes, content, required)


def run_on_commit(
    home: Path,
    work_tree: Snapshot,
    content: CommitContent,
    checks: Sequence[ProjectCheck],
    limit: float,
    announce: Callable[[ProjectCheck], None],
    *,
    shown: bool,
) -> Iterator[Run | str]:
    """For each check its run, or why there is none. Raises Unknown if there can be no copy."""
    found = find_checks(content.files.keys(), content.read, content.config)
    differing = changed_since(work_tree, content.commit)
    with scratch_copy(home, work_tree, checks_of(home, work_tree), content.commit) as copy:
        is_clean = False
        for check in checks:
            if not is_clean:
                copy.fill({}, content.files if differing is None else differing)
            announce(check)
            try:
                run = _run(copy, content, found, check, limit, shown)
            except Unknown as unknown:
                is_clean = False
                yield str(unknown)
            else:
                is_clean = not run.void  # what one check has built stays for the next, as in a work tree
                yield run
