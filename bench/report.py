"""`cully report` over a thousand sessions, beside a bare pass over their journals."""

import dataclasses
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.figure import Figure
from tests.support.sandbox import Sandbox
from tests.views.report.history import DAY, a_task, events_of, save

SESSIONS, DISTINCT, RUNS = 1000, 50, 5
BARE_PASS = """import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("journals/*/*.jsonl"):
    for line in path.read_bytes().splitlines():
        json.loads(line)"""


def _history(folder: Path, sessions: int) -> Sandbox:
    folder.mkdir()
    sandbox, chance, start = Sandbox(folder), random.Random(1), time.time() - 6 * DAY
    stories = [events_of(sandbox.project, a_task(chance), start) for _ in range(DISTINCT)]
    for number in range(sessions):
        later = number * 5 * DAY / sessions
        events = [dataclasses.replace(event, time=event.time + later) for event in stories[number % DISTINCT]]
        save(sandbox.cully_home, sandbox.project, events)
    return sandbox


def _in_turns(*actions: Callable[[], object]) -> list[float]:
    """The median milliseconds of each."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(RUNS):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append((time.perf_counter() - began) * 1000)
    return list(map(statistics.median, times))


def _cold(sandbox: Sandbox) -> None:
    for cache in sandbox.cully_home.glob("cache/*.digests"):
        cache.unlink()
    sandbox.cully("report")


def measure(scratch: Path) -> Iterable[Figure]:
    many, few = _history(scratch / "many", SESSIONS), _history(scratch / "few", SESSIONS // 10)
    assert many.json("report")["totals"]["sessions"] == SESSIONS
    cold, warm, bare, cold_few, warm_few = _in_turns(
        lambda: _cold(many),
        lambda: many.cully("report"),
        lambda: subprocess.run([sys.executable, "-c", BARE_PASS, many.cully_home], check=True),
        lambda: _cold(few),
        lambda: few.cully("report"),
    )
    what, loads, tenth = (
        f"Report over {SESSIONS:,} sessions",
        "a `json.loads` pass",
        "a tenth of the sessions",
    )
    yield Figure(f"{what}, warm", warm, "ms", bare, loads, 2)
    yield Figure(f"{what}, warm: growth", warm, "ms", warm_few, tenth, 10)
    yield Figure(f"{what}, cold", cold, "ms", bare, loads, None)
    yield Figure(f"{what}, cold: growth", cold, "ms", cold_few, tenth, 10)
