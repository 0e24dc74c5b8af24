"""Run suites, each repeat in a scratch folder of its own, and hand scheduled runs to the improve loop."""

import errno
import importlib
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.history.recent import LocalHistory
from cully.improve import lifecycle, measurements
from cully.improve.evals import SCHEDULED
from cully.improve.evals.suite import Bench
from cully.improve.history import Count, Run, Status, SuiteRecord
from cully.improve.measurements import Measurement

SCHEDULED_REPEATS = 2
BROKE_OFF = "the suite runs to its end"

# These say nothing about Cully, and must not become proposals.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class CheckResult(NamedTuple):
    name: str
    passed: bool
    """In every repeat."""
    flaky: bool = False
    error: str = ""
    """The type of what it raised. An exception's own words may quote the user's files."""
    runs: Count | None = None
    """In how many of the drills' runs it held."""


class SuiteResult(NamedTuple):
    name: str
    checks: tuple[CheckResult, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    skipped: str = ""
    """The reason."""
    agent: str = ""
    """Who did the drills."""

    @property
    def status(self) -> Status:
        return "skipped" if self.skipped else "passed" if all(c.passed for c in self.checks) else "failed"

    def record(self) -> SuiteRecord:
        failing = tuple(check.name for check in self.checks if not check.passed)
        flaky = tuple(check.name for check in self.checks if check.flaky)
        passed = len(self.checks) - len(failing)
        return SuiteRecord(self.name, self.status, passed, failing, flaky, BROKE_OFF not in failing)


def _failure(name: str, error: Exception) -> CheckResult:
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        raise error
    return CheckResult(name, False, error=type(error).__name__)


def _run_once(name: str, home: Path) -> list[CheckResult]:
    results = []
    with tempfile.TemporaryDirectory(prefix="cully-eval-", ignore_cleanup_errors=True) as scratch:
        try:
            suite = importlib.import_module(f"cully.improve.evals.{name}")
            for check in suite.checks(Bench(Path(os.path.realpath(scratch)), home)):
                try:
                    results.append(CheckResult(check.name, bool(check.holds())))
                except Exception as error:
                    results.append(_failure(check.name, error))
        except Exception as error:
            results.append(_failure(BROKE_OFF, error))
    return results


def _merge(repeats: Sequence[Sequence[CheckResult]]) -> tuple[CheckResult, ...]:
    by_name: dict[str, list[CheckResult]] = {}
    for result in (result for repeat in repeats for result in repeat):
        by_name.setdefault(result.name, []).append(result)
    merged = []
    for name, results in by_name.items():
        failures = [result for result in results if not result.passed]
        flaky = 0 < len(failures) < (len(repeats) if name == BROKE_OFF else len(results))
        merged.append((failures or results)[0]._replace(flaky=flaky))
    return tuple(merged)


def _measure(name: str, local: LocalHistory) -> tuple[Measurement, ...]:
    """Nothing in a user's history can fail a run."""
    found: list[Measurement] = []
    try:
        if measure := getattr(importlib.import_module(f"cully.improve.evals.{name}"), "measure", None):
            for measurement in measure(local):
                found.append(measurement)
    except Exception as error:
        reason = error.message if isinstance(error, CullyError) else type(error).__name__
        found.append(Measurement("not measured", reason))
    return tuple(found)


def run_suite(name: str, local: LocalHistory, repeats: int = 1) -> SuiteResult:
    try:
        checks = _merge([_run_once(name, local.home) for _ in range(repeats)])
    except OSError as error:
        return SuiteResult(name, skipped=f"no scratch space: {os.strerror(error.errno or errno.EIO)}")
    return SuiteResult(name, checks, _measure(name, local))


def run_scheduled(home: Path, wanted: Callable[[], bool] = lambda: True) -> list[SuiteResult]:
    """Evaluate, and then save the run and update the proposals, if that is still `wanted`."""
    started, local = time.time(), LocalHistory(home)
    results = [run_suite(name, local, SCHEDULED_REPEATS) for name in SCHEDULED]
    if wanted():
        measurements.save(home, [each for result in results for each in result.measurements])
        lifecycle.record_run(home, Run(started, tuple(each.record() for each in results), SCHEDULED_REPEATS))
    return results


def save_drills(home: Path, result: SuiteResult, started: float, rounds: int) -> None:
    counts = {check.name: check.runs for check in result.checks if check.runs}
    lifecycle.record_run(home, Run(started, (result.record(),), rounds, result.agent, counts))
