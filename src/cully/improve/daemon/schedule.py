"""When the next evaluation is due. It goes by the wall clock, which keeps running while a laptop sleeps."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from cully.config.home import write_atomic
from cully.improve import history

Outcome = Literal["started", "finished", "failed", "timed out"]

# An evaluation that was cut short, as by a shutdown, is tried again well before a whole interval.
RETRY_SECONDS = 30 * 60


class Attempt(NamedTuple):
    time: float
    outcome: str


def _attempt_path(home: Path) -> Path:
    return home / "daemon" / "attempt.json"


def note_attempt(home: Path, time: float, outcome: Outcome) -> None:
    record = {"version": 1, "time": time, "outcome": outcome}
    write_atomic(_attempt_path(home), json.dumps(record).encode(), durable=False)


def last_attempt(home: Path) -> Attempt | None:
    try:
        record = json.loads(_attempt_path(home).read_bytes())
        return Attempt(float(record["time"]), str(record["outcome"]))
    except (OSError, ValueError, TypeError, KeyError):
        return None


def next_due(home: Path, interval: float, now: float) -> float:
    """A run by hand counts too. A time in the future, left by a clock that was set back, does not."""
    waits = [(run.time, interval) for run in history.evaluations(history.read(home))[-1:]]
    if attempt := last_attempt(home):
        waits.append((attempt.time, RETRY_SECONDS if attempt.outcome == "started" else interval))
    return max([now, *(time + wait for time, wait in waits if time <= now + 60)])
