"""What a project's earlier sessions usually did."""

from collections.abc import Iterable
from typing import NamedTuple

from cully.journal.event import Event

JOURNALS_READ = 20
_SESSIONS_NEEDED = 3
_PERCENT_NEEDED = 80


class Habit(NamedTuple):
    sessions: int = 0
    """Earlier sessions with edits."""
    checked: int = 0
    """Those in which a check ran after the last edit."""

    @property
    def established(self) -> bool:
        return self.sessions >= _SESSIONS_NEEDED and self.checked * 100 >= self.sessions * _PERCENT_NEEDED


def checked_last_edit(newest_first: Iterable[Event]) -> bool | None:
    """Whether a check started after a session's last edit; None if it made no edit that needs one."""
    last_check = None
    for event in newest_first:
        if event.kind == "check" and not event.amends:
            last_check = max(last_check or 0, event.started or event.time)
        elif event.changed_file and not event.prose and not event.outside:
            return last_check is not None and last_check >= event.time
    return None


def habit_of(sessions: Iterable[bool | None]) -> Habit:
    edited = [checked for checked in sessions if checked is not None]
    return Habit(len(edited), sum(edited))
