"""What a repository's journals hold already, so that an import never says anything twice."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from cully.agents.reports import Report, ToolCall
from cully.capture.events import EventMaker
from cully.insight.tracker import track
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.reader import UnreadableJournal, read_journal
from cully.session.scope import repository_scope
from cully.tree.project import Project

_CLOCK_SLACK = 1.0


class Earlier(NamedTuple):
    """An earlier import of a conversation."""

    file: store.SessionFile
    source_size: int | None
    steps: int


class JournalIndex:
    def __init__(self, home: Path, project: Project) -> None:
        self.imports: dict[str, Earlier] = {}
        """By session id."""
        self._watched: dict[str | None, list[tuple[float, float]]] = {}
        self._owners: dict[str, str] = {}
        running = {session.id for session in live.running_sessions(home)}
        files = (*repository_scope(home, project).sessions(), *store.project_sessions(home, project.root))
        for file in {file.id: file for file in files}.values():
            try:
                events = read_journal(file.path).events
            except FileNotFoundError:
                continue  # pruned just now
            except UnreadableJournal as error:
                error.message = f"Nothing was imported, since it might be a duplicate: {error.message}"
                raise
            if events:
                self._add(file, events, file.id in running)

    def _add(self, file: store.SessionFile, events: list[Event], running: bool) -> None:
        self.add_calls(file.id, (event.call for event in events if event.call))
        if events[0].imported:
            size = events[-1].count if events[-1].kind == "end" else None
            self.imports[file.id] = Earlier(file, size, track(events).totals.steps)
            return
        until = math.inf if running else max(event.time for event in events)
        for event in events:
            if event.kind == "conversation":
                self._watched.setdefault(event.hash, []).append((event.time - _CLOCK_SLACK, until))

    def add_calls(self, session_id: str, calls: Iterable[str]) -> None:
        self._owners.update(dict.fromkeys(calls, session_id))

    def was_watched(self, conversation: str) -> bool:
        return conversation in self._watched

    def recorded(
        self, session_id: str, conversation: str, maker: EventMaker
    ) -> Callable[[Report, float], bool]:
        """Whether another journal has a report: Cully was watching then, or a fork copied the call."""
        spans, owners = self._watched.get(conversation, ()), self._owners

        def recorded(report: Report, time: float) -> bool:
            if spans and any(since <= time <= until for since, until in spans):
                return True
            if owners and isinstance(report, ToolCall) and report.id:
                return owners.get(maker.keyed("call", report.id), session_id) != session_id
            return False

        return recorded
