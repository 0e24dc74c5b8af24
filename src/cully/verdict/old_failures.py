"""Tell the failures that the base has too from new ones, test by test. One without a name is never old."""

import dataclasses
from collections.abc import Iterable, Sequence

from cully.journal.event import TestCounts
from cully.verdict.model import Baseline, Failures, Run


def runs_on_the_base(baseline: Baseline, failed: Run) -> list[Run]:
    """Those of the same checks, or else of the same command. The newest first."""
    return [
        run
        for run in baseline.runs
        if run.check.hash == failed.check.hash or not run.inputs.keys().isdisjoint(failed.inputs)
    ]


def _sort(baseline: Baseline | None, failed: Run) -> tuple[set[str], set[str], set[str]]:
    """The new, old and unknown ones. What has no name gets a stand-in, so that it is counted."""
    unnamed = (failed.check.tests.failed if failed.check.tests else 0) - len(failed.failed_tests)
    rest = {f"{failed.check.hash} {n}" for n in range(0 if failed.all_named else max(unnamed, 1))}
    names, there, settled = set(failed.failed_tests), set[str](), set[str]()
    for run in runs_on_the_base(baseline, failed) if baseline else ():
        same = run.check.hash == failed.check.hash
        if (covered := failed.inputs.keys() & run.covers) and covered <= settled:
            continue
        if run.failed and run.check.folder != failed.check.folder:  # from there, tests have other names
            continue
        there.update(run.failed_tests)
        if run.all_named or (run.passed and not run.check.unproven):
            settled |= covered
            if same or (failed.inputs and settled == failed.inputs.keys()):
                # Where nothing failed on the base, whatever fails now is new.
                if there:
                    return names - there, names & there, rest
                return (names | rest if unnamed > 0 else names or rest), set(), set()
    return set(), names & there, (names - there) | rest


def has_only_old(baseline: Baseline | None, run: Run) -> bool:
    if not (baseline and run.failed and run.all_named):
        return False
    new, old, unknown = _sort(baseline, run)
    return bool(old) and not new and not unknown


def as_a_pass(run: Run) -> Run:
    """It is as narrow, stale or void as it was."""
    tests = run.check.tests and TestCounts(sum(run.check.tests), 0)
    return dataclasses.replace(run, check=dataclasses.replace(run.check, result="passed", tests=tests))


def as_if_mended(baseline: Baseline | None, runs: Sequence[Run]) -> list[Run]:
    return [as_a_pass(run) if has_only_old(baseline, run) else run for run in runs]


def count_failures(baseline: Baseline | None, failing: Iterable[Run]) -> Failures:
    new, old, unknown = set[str](), set[str](), set[str]()
    for run in failing:
        for kept, found in zip((new, old, unknown), _sort(baseline, run), strict=True):
            kept.update(f"{run.check.folder} {name}" for name in found)
    return Failures(len(new), len(old - new), len(unknown - new - old))
