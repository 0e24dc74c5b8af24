"""`eval-history.jsonl`: a line for each saved evaluation, with counts and check names only."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cully.config.home import locked, write_private
from cully.guidance import REQUIRED_RULES

VERSION = 1
MAX_RUNS = 200

DRILLS = "drills"
PRESENCE_CHECKS = {f"guidance holds the rule [{rule}]": rule for rule in REQUIRED_RULES}
"""They pass on a rule's id, whatever its words, so their passing shows no improvement."""

Status = Literal["passed", "failed", "skipped"]


class Count(NamedTuple):
    passed: int
    runs: int

    def __str__(self) -> str:
        return f"{self.passed} of {self.runs}"


class SuiteRecord(NamedTuple):
    name: str
    status: Status
    passed: int = 0
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """Those of `failing` that passed in another repeat."""
    complete: bool = True
    """False if the suite broke off, so that a check which is not named may not have run."""


class Run(NamedTuple):
    time: float
    """When it started."""
    suites: tuple[SuiteRecord, ...]
    repeats: int = 1
    agent: str = ""
    """Who did the drills. They are saved as a run of their own, since no scheduled run has them."""
    counts: Mapping[str, Count] = {}
    """For each check of the drills."""

    @property
    def failing(self) -> int:
        return sum(len(suite.failing) for suite in self.suites)

    @property
    def passed(self) -> int:
        return sum(suite.passed for suite in self.suites)


def history_path(home: Path) -> Path:
    return home / "eval-history.jsonl"


def run_json(run: Run) -> dict[str, Any]:
    record = {"time": run.time, "repeats": run.repeats, "suites": [suite._asdict() for suite in run.suites]}
    counts = {name: count._asdict() for name, count in run.counts.items()}
    return record | ({"agent": run.agent, "counts": counts} if run.agent else {})


def _parse(line: bytes) -> Run:
    record = json.loads(line)
    if record["version"] != VERSION or not 0 <= record["time"] < 1e11:
        raise ValueError
    suites = (
        SuiteRecord(
            str(suite["name"]),
            suite["status"],
            int(suite["passed"]),
            tuple(map(str, suite["failing"])),
            tuple(map(str, suite["flaky"])),
            bool(suite["complete"]),
        )
        for suite in record["suites"]
    )
    counts = {
        name: Count(int(count["passed"]), int(count["runs"]))
        for name, count in dict(record.get("counts", {})).items()
    }
    return Run(
        float(record["time"]), tuple(suites), int(record["repeats"]), str(record.get("agent", "")), counts
    )


def _lines(home: Path) -> list[bytes]:
    try:
        return [line for line in history_path(home).read_bytes().splitlines() if line.strip()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def read(home: Path) -> list[Run]:
    """Oldest first. A line that is damaged, or of a later release, is passed over."""
    runs = []
    for line in _lines(home)[-MAX_RUNS:]:
        with contextlib.suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
            runs.append(_parse(line))
    return runs


def evaluations(runs: Sequence[Run]) -> list[Run]:
    """Those of the scheduled suites."""
    return [run for run in runs if not run.agent]


def drill_runs(runs: Sequence[Run], agent: str = "") -> list[Run]:
    """Those that an agent finished; by default the agent of the last one. Two agents' do not compare."""
    finished = [run for run in runs if run.counts]
    return [run for run in finished if run.agent == (agent or finished[-1].agent)]


def last_counts(runs: Sequence[Run], agent: str) -> Mapping[str, Count]:
    return next((run.counts for run in reversed(runs) if run.counts and run.agent == agent), {})


def append(home: Path, run: Run) -> None:
    line = json.dumps({"version": VERSION, **run_json(run)}, separators=(",", ":")).encode()
    with locked(home / "improve" / "history.lock"):
        write_private(history_path(home), b"\n".join([*_lines(home), line][-MAX_RUNS:]) + b"\n")
