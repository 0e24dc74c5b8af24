"""Turn past conversations into journals. Each appears whole or not at all."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from cully.agents.history import Thread
from cully.capture.ledger import Ledger
from cully.history.events import PastSession, pipeline_for
from cully.history.index import JournalIndex
from cully.history.rows import RowReader
from cully.home import installation_key, locked
from cully.insight.tracker import Tracker
from cully.journal import store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.project import Project

Status = Literal["imported", "updated", "unchanged", "live", "copy", "empty", "failed"]

_BATCH = 500
_CALLS_KEPT = 20_000  # about what a full journal holds
_DRAFT = ".import.tmp"


class ImportResult(NamedTuple):
    thread: Thread
    status: Status
    session: str | None = None
    tracker: Tracker | None = None
    """Set when a journal was written."""
    damaged: int = 0
    problem: str = ""
    unread: int = 0


def import_threads(
    home: Path,
    project: Project,
    threads: Iterable[Thread],
    advance: Callable[[int], None] = lambda size: None,
) -> Iterator[ImportResult]:
    """`advance` hears how many more bytes of transcript are done."""
    with locked(home / "import.lock"):
        importer = _Importer(home, project, advance)
        for thread in threads:
            try:
                yield importer.take(thread)
            except OSError as error:
                yield ImportResult(thread, "failed", problem=f"{error.strerror}: {error.filename or home}")


class _Importer:
    def __init__(self, home: Path, project: Project, advance: Callable[[int], None]) -> None:
        self._home, self._project, self._advance = home, project, advance
        self._key = installation_key(home)
        self._index = JournalIndex(home, project.root)
        self._draft = store.project_folder(home, project.root) / _DRAFT
        self._draft.unlink(missing_ok=True)  # from an import that was killed

    def take(self, thread: Thread) -> ImportResult:
        writer = JournalWriter(self._draft)
        pipeline = pipeline_for(thread, self._project, self._key, writer)
        maker = pipeline.maker
        conversation = maker.keyed("conversation", thread.main.conversation)
        session_id = maker.keyed("session", f"{self._project.root}\0{conversation}")[:12]
        earlier = self._index.imports.get(session_id)
        if earlier and earlier.source_size == thread.size:
            self._advance(thread.size)
            return ImportResult(thread, "unchanged", session_id)

        recorded = self._index.recorded(session_id, conversation, maker)
        past = PastSession(thread, self._project, maker, RowReader(self._advance), recorded)
        try:
            with contextlib.closing(writer):
                calls = _write(pipeline.ledger, past.events())
            tracker = pipeline.tracker
            steps = tracker.totals.steps
            if earlier and steps < earlier.steps:  # an older copy of the transcript
                return ImportResult(thread, "unchanged", session_id)
            if not steps:
                elsewhere: Status = "live" if self._index.was_watched(conversation) else "copy"
                status: Status = elsewhere if past.left_out else "empty"
                return ImportResult(thread, status, damaged=past.damaged, unread=past.unread)
            fresh = store.session_file(self._home, self._project.root, session_id, tracker.started or 0)
            os.replace(self._draft, (earlier.file if earlier else fresh).path)
        finally:
            self._draft.unlink(missing_ok=True)
        self._index.add_calls(session_id, calls)
        if earlier and steps == earlier.steps:
            return ImportResult(thread, "unchanged", session_id)
        status = "updated" if earlier else "imported"
        return ImportResult(thread, status, session_id, tracker, past.damaged, unread=past.unread)


def _write(ledger: Ledger, events: Iterable[Event]) -> Iterable[str]:
    """Returns the calls among the events."""
    calls: deque[str] = deque(maxlen=_CALLS_KEPT)
    for number, event in enumerate(events, 1):
        ledger.admit(event)
        if event.call:
            calls.append(event.call)
        if number % _BATCH == 0:
            ledger.write()
            ledger.keep_bound()
    ledger.write()
    ledger.keep_bound()
    return calls
