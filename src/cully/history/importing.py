"""Turn past conversations into journals. Each appears whole or not at all."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable, Generator, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from cully.agents.history import Thread
from cully.config.home import locked
from cully.history.drafts import CALLS_KEPT, Draft, Drafter
from cully.insight.digest import Digest
from cully.insight.tracker import Tracker
from cully.journal import store
from cully.session.digests import keep_digests
from cully.tree.project import Project

if TYPE_CHECKING:
    from cully.history.workers import Workers

Status = Literal["imported", "updated", "unchanged", "live", "copy", "empty", "failed"]

BYTES_PER_WORKER = 4_000_000
"""With less to read, a worker costs more time than it saves."""
_MOST_WORKERS = 8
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
    *,
    cores: int = 1,
) -> Generator[ImportResult, None, None]:
    """`advance` hears how many more bytes of transcript are done.

    With more `cores`, a large import starts processes. The journals are the same either way.
    """
    threads = list(threads)
    with locked(home / _LOCK), contextlib.closing(_Importer(home, project, advance)) as importer:
        importer.share(threads, cores)
        for number, thread in enumerate(threads):
            try:
                result = importer.take(number, thread)
            except OSError as error:
                result = ImportResult(thread, "failed", problem=f"{error.strerror}: {error.filename or home}")
            importer.discard(number)
            yield result


class _Importer:
    """Drafts may be written anywhere and in any order. They become journals here, oldest first."""

    def __init__(self, home: Path, project: Project, advance: Callable[[int], None]) -> None:
        self._home, self._project, self._advance = home, project, advance
        self._folder = store.project_folder(home, project.root)
        self._drafter = Drafter(home, project)
        self._index = self._drafter.index
        self._workers: Workers[Drafter] | None = None
        self._handed_out: dict[int, Callable[[], Draft]] = {}
        self._digests: dict[Path, Digest] = {}
        self._remove_drafts()  # from an import that was killed

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        self._remove_drafts()
        keep_digests(self._home, self._folder, self._digests)

    def _draft_path(self, number: int) -> Path:
        return self._folder / f".import{number}.tmp"

    def discard(self, number: int) -> None:
        """On a full disk, a draft that was not kept has the room that the next one needs."""
        with contextlib.suppress(OSError):
            self._draft_path(number).unlink()

    def _remove_drafts(self) -> None:
        for path in self._folder.glob("*.import*.tmp"):  # a draft that is being folded has its own
            path.unlink(missing_ok=True)

    def _is_unchanged(self, thread: Thread) -> bool:
        earlier = self._index.imports.get(self._drafter.names(thread)[0])
        return earlier is not None and earlier.source_size == thread.size

    def share(self, threads: list[Thread], cores: int) -> None:
        """Start the workers that are worth it, and hand them whole conversations."""
        due = {number: thread for number, thread in enumerate(threads) if not self._is_unchanged(thread)}
        total = sum(thread.size for thread in due.values())
        if (count := min(cores, total // BYTES_PER_WORKER, _MOST_WORKERS)) < 2:
            return
        from cully.history.workers import Workers

        self._workers = Workers(self._drafter)
        try:
            self._workers.start(count)
        except OSError:  # a limit on processes or files, or a sandbox
            self._workers.close()
            self._workers = None
            return
        for number, thread in due.items():
            if thread.size <= total / count:  # a larger one would keep everyone waiting, so it is split up
                self._handed_out[number] = self._workers.submit(
                    Drafter.write, thread, self._draft_path(number)
                )

    def _draft(self, number: int, thread: Thread, session_id: str) -> Draft:
        advance, path = self._advance, self._draft_path(number)
        if not self._workers:
            return self._drafter.write(thread, path, advance)
        if result := self._handed_out.pop(number, None):
            draft = result()
            advance(thread.size)
            # A worker does not know this import's other sessions, whose calls a fork may have copied.
            if len(draft.calls) < CALLS_KEPT and not self._index.has_elsewhere(session_id, draft.calls):
                return draft
            return self._drafter.write(thread, path)
        hand_over = partial(
            self._workers.submit, Drafter.read_shell_calls, thread._replace(files=[thread.main])
        )
        return self._drafter.write(thread, path, advance, hand_over)

    def take(self, number: int, thread: Thread) -> ImportResult:
        session_id, conversation = self._drafter.names(thread)
        if self._is_unchanged(thread):
            self._advance(thread.size)
            return ImportResult(thread, "unchanged", session_id)
        earlier = self._index.imports.get(session_id)
        draft = self._draft(number, thread, session_id)
        tracker, steps = draft.tracker, draft.tracker.totals.steps
        if earlier and steps < earlier.steps:  # an older copy of the transcript
            return ImportResult(thread, "unchanged", session_id)
        if not steps:
            elsewhere: Status = "live" if self._index.was_watched(conversation) else "copy"
            status: Status = elsewhere if draft.left_out else "empty"
            return ImportResult(thread, status, damaged=draft.damaged, unread=draft.unread)
        fresh = store.session_file(self._home, self._project.root, session_id, tracker.started or 0)
        path = (earlier.file if earlier else fresh).path
        os.replace(self._draft_path(number), path)
        self._index.add_calls(session_id, draft.calls)
        if draft.digest:
            self._digests[path] = draft.digest
        if earlier and steps == earlier.steps:
            return ImportResult(thread, "unchanged", session_id)
        status = "updated" if earlier else "imported"
        return ImportResult(thread, status, session_id, tracker, draft.damaged, unread=draft.unread)
