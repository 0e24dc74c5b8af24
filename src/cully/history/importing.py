"""Turn past conversations into journals. Each appears whole or not at all."""

import contextlib
import errno
import fcntl
import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from cully.agents.history import Thread
from cully.base.bounded import remember
from cully.capture.events import EventMaker
from cully.capture.ledger import Ledger
from cully.config.home import installation_key, locked
from cully.history.events import PastSession, pipeline_for
from cully.history.index import JournalIndex
from cully.history.rows import RowReader
from cully.history.sources import worktree_of
from cully.insight.digest import Digest, Retrospect
from cully.insight.tracker import Tracker
from cully.journal import store
from cully.journal.writer import JournalWriter
from cully.session.digests import keep_digests
from cully.tree.project import Project

Status = Literal["imported", "updated", "unchanged", "live", "copy", "empty", "failed"]

_CALLS_KEPT = 20_000  # about what a full journal holds
_EVENTS_PER_WRITE = 500
_MAKERS_KEPT = 32
_LOCK = "import.lock"


class ImportResult(NamedTuple):
    thread: Thread
    status: Status
    session: str | None = None
    tracker: Tracker | None = None
    """Set when a journal was written."""
    damaged: int = 0
    problem: str = ""
    unread: int = 0


def is_importing(home: Path) -> bool:
    """Whether `import_threads` would have to wait for another import."""
    try:
        with open(home / _LOCK, "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def import_threads(
    home: Path,
    project: Project,
    threads: Iterable[Thread],
    advance: Callable[[int], None] = lambda size: None,
) -> Generator[ImportResult, None, None]:
    """Each goes to the worktree in which it began. `advance` hears how many more bytes are done."""
    with locked(home / _LOCK), contextlib.ExitStack() as stack:
        index = JournalIndex(home, project)

        @functools.cache
        def importer_for(place: Project) -> _Importer:
            return stack.enter_context(contextlib.closing(_Importer(home, place, index, advance)))

        for thread in threads:
            place = project
            with contextlib.suppress(OSError, ValueError):  # no folder can have this name
                place = worktree_of(project, thread.main.cwd) or project
            importer = importer_for(place)
            try:
                result = importer.take(thread)
            except OSError as error:
                result = ImportResult(thread, "failed", problem=f"{error.strerror}: {error.filename or home}")
            importer.discard_draft()
            yield result


class _Draft(NamedTuple):
    tracker: Tracker
    digest: Digest | None
    """None if the journal was folded, and so no longer tells all of this."""
    calls: deque[str]


class _Importer:
    """Writes each journal as a draft, and then puts it in place."""

    def __init__(
        self, home: Path, project: Project, index: JournalIndex, advance: Callable[[int], None]
    ) -> None:
        self._home, self._project, self._advance = home, project, advance
        self._folder = store.project_folder(home, project.root)
        self._draft_path = self._folder / ".import.tmp"
        self._index = index
        self._key = installation_key(home)
        self._makers: dict[tuple[str, str], EventMaker] = {}
        self._digests: dict[Path, Digest] = {}
        self._remove_drafts()  # from an import that was killed

    def close(self) -> None:
        self._remove_drafts()
        keep_digests(self._home, self._folder, self._digests)

    def discard_draft(self) -> None:
        """On a full disk, a draft that was not kept has the room that the next one needs."""
        with contextlib.suppress(OSError):
            self._draft_path.unlink()

    def _remove_drafts(self) -> None:
        for path in self._folder.glob("*.import*.tmp"):  # a draft that is being folded has its own
            path.unlink(missing_ok=True)

    def _maker(self, thread: Thread) -> EventMaker:
        """Conversations of one folder share one, and with it what it has found out about paths."""
        place = thread.agent, thread.main.cwd
        if place not in self._makers:
            remember(self._makers, place, pipeline_for(thread, self._project, self._key).maker, _MAKERS_KEPT)
        return self._makers[place]

    def _write_draft(self, past: PastSession, session_id: str) -> _Draft:
        retrospect, folded = Retrospect(()), False
        calls: deque[str] = deque(maxlen=_CALLS_KEPT)
        with contextlib.closing(JournalWriter(self._draft_path)) as writer:
            ledger = Ledger(writer, retrospect=retrospect)
            for number, event in enumerate(past.events(), 1):
                ledger.admit(event)
                if event.call:
                    calls.append(event.call)
                if number % _EVENTS_PER_WRITE == 0:
                    ledger.write()
                    folded |= ledger.keep_bound()
            ledger.write()
            folded |= ledger.keep_bound()
            if writer.was_disturbed():  # an import that sleeps for an hour looks like one that was killed
                raise OSError(errno.ENOENT, "Its draft was removed meanwhile", str(self._draft_path))
        return _Draft(ledger.tracker, None if folded else retrospect.digest(session_id), calls)

    def take(self, thread: Thread) -> ImportResult:
        maker = self._maker(thread)
        conversation = maker.keyed("conversation", thread.main.conversation)
        session_id = maker.keyed("session", f"{self._project.root}\0{conversation}")[:12]
        earlier = self._index.imports.get(session_id)
        if earlier and earlier.source_size == thread.size:
            self._advance(thread.size)
            return ImportResult(thread, "unchanged", session_id)
        recorded = self._index.recorded(session_id, conversation, maker)
        past = PastSession(thread, self._project, maker, RowReader(self._advance), recorded)
        draft = self._write_draft(past, session_id)
        tracker, steps = draft.tracker, draft.tracker.totals.steps
        if earlier and steps < earlier.steps:  # an older copy of the transcript
            return ImportResult(thread, "unchanged", session_id)
        if not steps:
            elsewhere: Status = "live" if self._index.was_watched(conversation) else "copy"
            status: Status = elsewhere if past.left_out else "empty"
            return ImportResult(thread, status, damaged=past.damaged, unread=past.unread)
        fresh = store.session_file(self._home, self._project.root, session_id, tracker.started or 0)
        path = (earlier.file if earlier else fresh).path
        os.replace(self._draft_path, path)
        self._index.add_calls(session_id, draft.calls)
        if draft.digest:
            self._digests[path] = draft.digest
        if earlier and steps == earlier.steps:
            return ImportResult(thread, "unchanged", session_id)
        status = "updated" if earlier else "imported"
        return ImportResult(thread, status, session_id, tracker, past.damaged, unread=past.unread)
