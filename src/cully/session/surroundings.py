"""What the advisor reads from other sessions' journals."""

import contextlib
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.insight.habits import JOURNALS_READ, Habit, checked_last_edit, habit_of
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.reader import UnreadableJournal, read_backwards

RECENT_SECONDS = 3600
_EDITS_READ = 1000


class Neighbour(NamedTuple):
    """Another running session in the same worktree."""

    id: str
    agent: str
    edited: frozenset[str]
    """The files that it edited in the last hour."""


def _newest_first(path: Path, *kinds: str) -> Iterator[Event]:
    try:
        yield from read_backwards(path, *kinds)
    except (OSError, UnreadableJournal):
        return


def read_habit(home: Path, root: Path, session_id: str) -> Habit:
    from_this_one = dropwhile(lambda session: session.id != session_id, store.project_sessions(home, root))
    earlier = islice(from_this_one, 1, 1 + JOURNALS_READ)
    return habit_of(checked_last_edit(_newest_first(session.path, "edit", "check")) for session in earlier)


def _recent_edits(session: live.Running, worktree: Path, now: float) -> frozenset[str]:
    edits = islice(_newest_first(session.journal, "edit"), _EDITS_READ)
    recent = takewhile(lambda edit: now - edit.time <= RECENT_SECONDS, edits)
    here = (edit for edit in recent if edit.changed_file and Path(edit.worktree or session.root) == worktree)
    return frozenset(filter(None, (edit.to or edit.path for edit in here)))


def read_neighbours(home: Path, worktree: Path, session_id: str, now: float) -> list[Neighbour]:
    return [
        Neighbour(session.id, session.agent, _recent_edits(session, worktree, now))
        for session in live.running_sessions(home)
        if session.id != session_id and session.worktree == worktree
    ]


def edited_by_others(home: Path, root: Path, session: str, since: float) -> set[str]:
    """The files of this worktree that other sessions have reported editing."""
    paths: set[str] = set()
    for file in store.project_sessions(home, root):
        with contextlib.suppress(OSError, CullyError):
            if file.id != session and file.path.stat().st_mtime >= since:
                events = list(read_backwards(file.path, "edit", "start"))
                own = next((event.project for event in events if event.project), None)
                for event in events:
                    if event.changed_file and event.time >= since and (event.worktree or own) == str(root):
                        paths.update(filter(None, (event.path, event.to)))
    return paths
