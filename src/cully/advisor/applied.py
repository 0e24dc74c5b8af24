"""The record of what `cully apply` changed and when, for undoing it and for before-and-after figures."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.config.home import locked, write_private

VERSION = 1


class AppliedChange(NamedTuple):
    project: str
    fix: str
    time: float
    undone: float | None = None
    file: str = ""
    """Relative to the project."""
    separator: str = ""
    """The line breaks that were put in front of the block."""
    created: bool = False


def applied_changes(home: Path) -> list[AppliedChange]:
    """Oldest first."""
    path = home / "applied.json"
    try:
        document = json.loads(path.read_bytes())
        if document["version"] > VERSION:
            raise CullyError(f"{path} was written by a newer Cully.", "Upgrade Cully to use it.")
        known = AppliedChange._fields
        return [
            AppliedChange(**{key: row[key] for key in known if key in row}) for row in document["changes"]
        ]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, KeyError):
        raise CullyError(
            f"{path} is damaged.",
            "Move it away. Your projects keep their rules; Cully forgets when it added them.",
        ) from None


def update_applied(home: Path, update: Callable[[list[AppliedChange]], list[AppliedChange]]) -> None:
    with locked(home / "applied.lock"):
        changes = [change._asdict() for change in update(applied_changes(home))]
        write_private(home / "applied.json", json.dumps({"version": VERSION, "changes": changes}).encode())
