"""`eval-history.jsonl`: a line for each saved evaluation, with counts and check names only."""

import contextlib
import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cully.home import locked, write_private

VERSION = 1
MAX_RUNS = 200

Status = Literal["passed", "failed", "skipped"]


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

    @property
    def failing(self) -> int:
        return sum(len(suite.failing) for suite in self.suites)

    @property
    def passed(self) -> int:
        return sum(suite.passed for suite in self.suites)


def history_path(home: Path) -> Path:
    return home / "eval-history.jsonl"


def run_json(run: Run) -> dict[str, Any]:
    return {"time": run.time, "repeats": run.repeats, "suites": [suite._asdict() for suite in run.suites]}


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
    return Run(float(record["time"]), tuple(suites), int(record["repeats"]))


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


def append(home: Path, run: Run) -> None:
    line = json.dumps({"version": VERSION, **run_json(run)}, separators=(",", ":")).encode()
    with locked(home / "improve" / "history.lock"):
        write_private(history_path(home), b"\n".join([*_lines(home), line][-MAX_RUNS:]) + b"\n")
