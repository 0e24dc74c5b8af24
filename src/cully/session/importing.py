"""Turn past conversations into journals. Each appears whole or not at all."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from cully.agents.history import Thread
from cully.home import installation_key, locked
from cully.insight.tracker import Tracker
from cully.journal import store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.project import Project
from cully.session.import_events import PastSession, maker_for
from cully.session.import_index import JournalIndex
from cully.session.import_rows import RowReader
from cully.session.ledger import Ledger

Status = Literal["imported", "updated", "unchanged", "live", "copy", "empty", "failed"]

_BATCH = 500
_CALLS_KEPT = 20_000  # about what a full journal holds
_DRAFT = ".import.tmp"


class Outcome(NamedTuple):
    thread: Thread
    status: Status
    session: str | None = None
    tracker: Tracker | None = None
    """Set when a journal was written."""
    damaged: int = 0
    problem: str = ""


def import_threads(
    home: Path,
    project: Project,
    threads: Iterable[Thread],
    advance: Callable[[int], None] = lambda size: None,
) -> Iterator[Outcome]:
    """`advance` hears how many more bytes of transcript are done."""
    with locked(home / "import.lock"):
        importer = _Importer(home, project, advance)
        for thread in threads:
            try:
                yield importer.take(thread)
            except OSError as error:
                yield Outcome(thread, "failed", problem=f"{error.strerror}: {error.filename or home}")


class _Importer:
    def __init__(self, home: Path, project: Project, advance: Callable[[int], None]) -> None:
        self._home, self._project, self._advance = home, project, advance
        self._key = installation_key(home)
        self._index = JournalIndex(home, project.root)
        self._draft = store.project_folder(home, project.root) / _DRAFT
        self._draft.unlink(missing_ok=True)  # from an import that was killed

    def take(self, thread: Thread) -> Outcome:
        maker = maker_for(thread, self._project, self._key)
        conversation = maker.keyed("conversation", thread.main.conversation)
        session_id = maker.keyed("session", f"{self._project.root}\0{conversation}")[:12]
        earlier = self._index.imports.get(session_id)
        if earlier and earlier.source_size == thread.size:
            self._advance(thread.size)
            return Outcome(thread, "unchanged", session_id)

        recorded = self._index.recorded(session_id, conversation, maker)
        past = PastSession(thread, self._project, maker, RowReader(self._advance), recorded)
        try:
            tracker, calls = self._write_draft(past.events())
            steps = tracker.totals.steps
            if earlier and steps < earlier.steps:  # an older copy of the transcript
                return Outcome(thread, "unchanged", session_id)
            if not steps:
                elsewhere: Status = "live" if self._index.was_watched(conversation) else "copy"
                return Outcome(thread, elsewhere if past.left_out else "empty", damaged=past.damaged)
            fresh = store.session_file(self._home, self._project.root, session_id, tracker.started or 0)
            os.replace(self._draft, (earlier.file if earlier else fresh).path)
        finally:
            self._draft.unlink(missing_ok=True)
        self._index.add_calls(session_id, calls)
        if earlier and steps == earlier.steps:
            return Outcome(thread, "unchanged", session_id)
        return Outcome(thread, "updated" if earlier else "imported", session_id, tracker, past.damaged)

    def _write_draft(self, events: Iterable[Event]) -> tuple[Tracker, Iterable[str]]:
        calls: deque[str] = deque(maxlen=_CALLS_KEPT)
        with contextlib.closing(JournalWriter(self._draft)) as writer:
            ledger = Ledger(writer)
            for number, event in enumerate(events, 1):
                ledger.admit(event)
                if event.call:
                    calls.append(event.call)
                if number % _BATCH == 0:
                    ledger.write()
                    ledger.keep_bound()
            ledger.write()
            ledger.keep_bound()
        return ledger.tracker, calls
