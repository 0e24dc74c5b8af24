"""The user's own recent sessions, read into memory within a budget. Nothing is written."""

import contextlib
import functools
import os
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cully.agents.history import Thread
from cully.base.errors import CullyError
from cully.config import settings
from cully.history.events import events_in_memory
from cully.history.sources import histories, threads_in
from cully.insight.tasks import Task, score_task
from cully.journal import store
from cully.journal.event import Event
from cully.journal.reader import read_journal
from cully.tree.project import Project, find_project

# For each source: the journals, and each agent's history.
MAX_FILES = 200
MAX_FILE_BYTES = 64 << 20
MAX_SECONDS = 3.0


class Sessions(NamedTuple):
    events: list[list[Event]]
    """Newest first."""
    partial: bool
    """A limit left some out."""


def _within_budget(sessions: Iterable[list[Event]], partial: bool) -> Sessions:
    # Processor time, so that a busy machine or a low priority does not change what is measured.
    deadline = time.process_time() + MAX_SECONDS
    found: list[list[Event]] = []
    for events in sessions:
        if time.process_time() > deadline:
            return Sessions(found, True)
        if events:
            found.append(events)
    return Sessions(found, partial)


def _conversations(events: list[Event]) -> set[str | None]:
    return {event.hash for event in events if event.kind == "conversation"}


def _without_copies(newest_first: list[list[Event]]) -> list[list[Event]]:
    """A fork begins with a copy of its original's calls."""
    seen: set[tuple[str | None, float]] = set()
    sessions = []
    for events in reversed(newest_first):
        own = [event for event in events if (event.call, event.time) not in seen]
        seen |= {(event.call, event.time) for event in own if event.call}
        if any(event.call for event in own):
            sessions.append(own)
    return sessions[::-1]


class LocalHistory:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.transcripts = functools.cache(self._read_transcripts)

    @functools.cached_property
    def _key(self) -> bytes:
        """With it, a conversation has the same hash here as in its journal."""
        with contextlib.suppress(OSError):
            return (self.home / "key").read_bytes()[:64] or bytes(32)
        return bytes(32)

    @functools.cached_property
    def journals(self) -> Sessions:
        files = list(islice(store.all_sessions(self.home), MAX_FILES + 1))
        return _within_budget(map(self._journal_events, files[:MAX_FILES]), len(files) > MAX_FILES)

    @staticmethod
    def _journal_events(session: store.SessionFile) -> list[Event]:
        with contextlib.suppress(OSError, CullyError):
            return read_journal(session.path).events
        return []

    def followed_agent(self) -> str:
        """Of the agents with a history: the running one, else the newest session's, else the first."""
        known = list(histories())
        if (running := os.environ.get(settings.AGENT_VARIABLE, "")) in known:
            return running
        newest = (events[0].agent for events in self.journals.events if events[0].agent in known)
        kept = (agent for agent in known if self._transcript_files(agent))
        return next(newest, None) or next(kept, known[0])

    @staticmethod
    def _transcript_files(agent: str) -> list[tuple[os.stat_result, Path]]:
        """Of every project, newest first."""
        found = []
        for path in histories([agent])[agent].candidates(Path("/"), Path.home(), os.environ):
            with contextlib.suppress(OSError):
                if path.is_file():
                    found.append((path.stat(), path))
        return sorted(found, key=lambda entry: -entry[0].st_mtime)

    def _read_transcripts(self, agent: str) -> Sessions:
        files = self._transcript_files(agent)
        chosen = [path for found, path in files[:MAX_FILES] if found.st_size <= MAX_FILE_BYTES]
        newest_first = reversed(threads_in(agent, chosen))
        read = _within_budget(map(self._thread_events, newest_first), len(chosen) < len(files))
        return read._replace(events=_without_copies(read.events))

    def _thread_events(self, thread: Thread) -> list[Event]:
        with contextlib.suppress(OSError, ValueError):
            folder = thread.main.cwd
            project = find_project(folder) if os.path.isabs(folder) else Project(Path("/"))
            return events_in_memory(thread, project, self._key)
        return []

    def tasks(self) -> tuple[list[Task], bool]:
        """From journals and every agent's history, each session once; and whether some were left out."""
        journals, transcripts = self.journals, list(map(self.transcripts, histories()))
        recorded = {conversation for events in journals.events for conversation in _conversations(events)}
        finished = [events for events in journals.events if any(event.kind == "end" for event in events)]
        others = [
            each for source in transcripts for each in source.events if not _conversations(each) & recorded
        ]
        tasks = list(filter(None, map(score_task, [*finished, *others])))
        return tasks, any(source.partial for source in (journals, *transcripts))
