"""A scheduled evaluation, and what the daemon adds to a launch."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest import mock

from bench.figure import Figure
from cully.daemon import control
from cully.improve import history


def _median_seconds(act: Callable[[], object], times: int) -> float:
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        act()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def measure(scratch: Path) -> Iterable[Figure]:
    home = scratch / "evals" / ".cully"
    home.parent.mkdir()
    environment = {"HOME": str(home.parent), "CULLY_HOME": str(home), "PATH": os.environ["PATH"]}

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)

    start = _median_seconds(lambda: python("-I", "-S", "-c", "pass"), 20)
    baseline = "python -I -S -c pass"
    evaluation = _median_seconds(lambda: python("-m", "cully", "improve", "--run"), 3)
    if any(suite.status != "passed" for run in history.read(home) for suite in run.suites):
        raise RuntimeError("A suite did not pass, so its time says nothing.")
    yield Figure("All scheduled suites, twice", evaluation, "s", start, baseline, 15, absolute=True)

    with mock.patch.dict(os.environ, environment, clear=True):
        try:
            control.ensure_running(home)
            look = _median_seconds(lambda: control.ensure_running(home), 1000)
        finally:
            control.stop(home)
    yield Figure(
        "A launch finding the daemon up", look * 1000, "ms", start * 1000, baseline, 1, absolute=True
    )
