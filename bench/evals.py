"""A scheduled evaluation, and what the daemon adds to a launch."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest import mock

from bench.figure import Figure
from bench.session import medians
from cully.improve import history
from cully.improve.daemon import control


def _seconds(act: Callable[[], object], times: int = 1) -> Callable[[], float]:
    def run() -> float:
        began = time.perf_counter()
        for _ in range(times):
            act()
        return (time.perf_counter() - began) / times

    return run


def measure(scratch: Path) -> Iterable[Figure]:
    home = scratch / "evals" / ".cully"
    home.parent.mkdir()
    environment = {"HOME": str(home.parent), "CULLY_HOME": str(home), "PATH": os.environ["PATH"]}

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)

    bare = _seconds(lambda: python("-I", "-S", "-c", "pass"))
    baseline = "python -I -S -c pass"
    evaluation, start = medians(_seconds(lambda: python("-m", "cully", "improve", "--run")), bare, rounds=3)
    if any(suite.status != "passed" for run in history.read(home) for suite in run.suites):
        raise RuntimeError("A suite did not pass, so its time says nothing.")
    yield Figure("All scheduled suites, twice", evaluation, "s", start, baseline, 15, absolute=True)

    with mock.patch.dict(os.environ, environment, clear=True):
        try:
            control.ensure_running(home)
            look, start = medians(_seconds(lambda: control.ensure_running(home), 50), bare, rounds=20)
        finally:
            control.stop(home)
    yield Figure(
        "A launch finding the daemon up", look * 1000, "ms", start * 1000, baseline, 1, absolute=True
    )
