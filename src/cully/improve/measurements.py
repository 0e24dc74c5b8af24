"""What the last saved evaluation measured in local history: counts and medians, kept for `cully improve`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.config.home import write_private

VERSION = 1


class Measurement(NamedTuple):
    """It has no ground truth, so it is neither passed nor failed."""

    name: str
    text: str
    values: Mapping[str, object] = {}


def _path(home: Path) -> Path:
    return home / "improve" / "measurements.json"


def save(home: Path, measurements: Sequence[Measurement]) -> None:
    document = {"version": VERSION, "measurements": [each._asdict() for each in measurements]}
    write_private(_path(home), json.dumps(document).encode(), durable=False)


def load(home: Path) -> list[Measurement]:
    try:
        rows = json.loads(_path(home).read_bytes())["measurements"]
        return [Measurement(str(row["name"]), str(row["text"]), dict(row["values"])) for row in rows]
    except (OSError, ValueError, TypeError, KeyError):
        return []  # the next run measures again
