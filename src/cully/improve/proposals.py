"""Proposals, and the file that keeps them."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from cully.base.errors import CullyError
from cully.config.home import locked, write_private

VERSION = 1

State = Literal["pending", "applied", "resolved", "dismissed"]


class Change(NamedTuple):
    """What one approval wrote, kept so that it can be taken back."""

    time: float
    rules: tuple[str, ...] = ()
    """Lines added to SKILL.md."""
    skill: str = ""
    skill_text: str = ""
    written: bool = False
    """A change is recorded before its files are written, and marked afterwards."""
    reverted: float | None = None


class Proposal(NamedTuple):
    number: int
    suite: str
    state: State
    checks: tuple[str, ...]
    """Every check that it has covered."""
    failing: tuple[str, ...]
    """Those that failed in the last run."""
    opened: float
    reopened: int = 0
    changes: tuple[Change, ...] = ()
    agent: str = ""
    """Who failed the drills. Only the same agent's drills resolve it."""

    @property
    def standing(self) -> list[Change]:
        return [change for change in self.changes if change.reverted is None]


def state_path(home: Path) -> Path:
    return home / "improve" / "proposals.json"


def _parse_change(record: dict[str, Any]) -> Change:
    return Change(
        float(record["time"]),
        tuple(map(str, record["rules"])),
        str(record["skill"]),
        str(record["skill_text"]),
        bool(record["written"]),
        None if record["reverted"] is None else float(record["reverted"]),
    )


def _parse(record: dict[str, Any]) -> Proposal:
    if record["state"] not in get_args(State):
        raise ValueError
    return Proposal(
        int(record["number"]),
        str(record["suite"]),
        record["state"],
        tuple(map(str, record["checks"])),
        tuple(map(str, record["failing"])),
        float(record["opened"]),
        int(record["reopened"]),
        tuple(map(_parse_change, record["changes"])),
        str(record.get("agent", "")),
    )


def load(home: Path) -> list[Proposal]:
    """A file that cannot be understood is refused, never replaced: it holds dismissals and undo records."""
    path = state_path(home)
    try:
        document = json.loads(path.read_bytes())
        if document["version"] > VERSION:
            raise CullyError(f"{path} was written by a newer Cully.", "Upgrade Cully.")
        return list(map(_parse, document["proposals"]))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise CullyError(f"{path} is damaged.", "Move it away to start again with no proposals.") from None


def save(home: Path, proposals: list[Proposal]) -> None:
    """Only while `editing`."""
    records = [
        {**each._asdict(), "changes": [change._asdict() for change in each.changes]} for each in proposals
    ]
    text = json.dumps({"version": VERSION, "proposals": records}, indent=1)
    write_private(state_path(home), f"{text}\n".encode())


@contextlib.contextmanager
def editing(home: Path) -> Iterator[list[Proposal]]:
    """The proposals, with other writers held off. Changes to the list are saved unless the block raises."""
    with locked(home / "improve" / "proposals.lock"):
        proposals = load(home)
        yield proposals
        save(home, proposals)


def find(proposals: list[Proposal], number: int) -> Proposal:
    if found := next((each for each in proposals if each.number == number), None):
        return found
    raise CullyError(f"There is no proposal {number}.", "`cully improve --list` shows them.")


def put(proposals: list[Proposal], changed: Proposal) -> Proposal:
    proposals[:] = [changed if each.number == changed.number else each for each in proposals]
    return changed


def pending_proposals(home: Path) -> list[Proposal]:
    """For a mention elsewhere, so it never fails: `cully improve` explains a file that cannot be read."""
    try:
        return [each for each in load(home) if each.state == "pending"]
    except (CullyError, OSError):
        return []
