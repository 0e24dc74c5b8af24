"""Plan a lasting fix or its undoing, and carry it out together with its record."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.advisor import fixes
from cully.advisor.applied import AppliedChange, applied_changes, update_applied
from cully.advisor.listing import Seen
from cully.advisor.rules import FixName
from cully.base.errors import CullyError
from cully.base.text import counted


class Planned(NamedTuple):
    change: fixes.FileChange
    carry_out: Callable[[], None]


def fix_for(seen: Seen, number: int) -> FixName:
    if not 1 <= number <= len(seen.fixes):
        raise CullyError(
            f"There is no suggestion {number}: the last list had {counted(len(seen.fixes), 'suggestion')}.",
            "`cully suggestions` lists them.",
        )
    fix = seen.fixes[number - 1]
    if fix is None:
        raise CullyError(
            f"Suggestion {number} has no lasting fix for Cully to write.",
            "`cully suggestions` says which ones have.",
        )
    return fix


def plan_fix(home: Path, root: Path, name: str, fix: FixName) -> Planned | None:
    """None if the file holds the rule already."""
    planned = fixes.adding(root, name, fix)
    if planned is None:
        return None
    change, separator = planned

    def carry_out() -> None:
        record = AppliedChange(
            str(root), fix, time.time(), None, change.name, separator, change.before is None
        )
        # The record goes first: a kill between the two must not leave a block that nothing can undo.
        update_applied(home, lambda changes: [*_closing(changes, record), record])
        try:
            change.write()
        except (OSError, CullyError):
            update_applied(home, lambda changes: [old for old in changes if old != record])
            raise

    return Planned(change, carry_out)


def _closing(changes: list[AppliedChange], like: AppliedChange) -> list[AppliedChange]:
    def same(change: AppliedChange) -> bool:
        return (change.project, change.fix, change.file, change.undone) == (
            like.project,
            like.fix,
            like.file,
            None,
        )

    return [change._replace(undone=time.time()) if same(change) else change for change in changes]


def plan_undo(home: Path, root: Path, fix: FixName | None) -> Planned:
    """Take back this fix, or with None the project's latest."""
    here = [change for change in applied_changes(home) if change.project == str(root)]
    for record in reversed(here):
        if record.undone or fix not in (None, record.fix):
            continue
        created = any(other.created for other in here if other.file == record.file)
        if change := fixes.removing(root, record.file, record.fix, record.separator, created=created):
            break
    else:
        raise CullyError(
            "There is nothing to undo: no such rule of Cully's is in this project.",
            "Without a number, `cully apply --undo` takes back the latest one.",
        )

    def carry_out() -> None:
        change.write()
        update_applied(home, lambda changes: _closing(changes, record))

    return Planned(change, carry_out)
