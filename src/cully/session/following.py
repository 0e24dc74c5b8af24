"""Follow a session as it goes on: its journal is read once, and after that only what is added to it."""

import os
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from cully.insight.ending import facts_of
from cully.journal import live
from cully.journal.event import Event
from cully.journal.live import is_at_rest
from cully.journal.reader import SIZE_LIMIT, parse_journal
from cully.journal.store import SessionFile
from cully.session.checkpoints import OpenJournal
from cully.session.facts import untold_loss
from cully.verdict.model import Loss, SessionFacts

RECENT_STEPS = 60
_RECENT_BYTES = 128 << 10
_OPENING_BYTES = 16 << 10
_SEAM_BYTES = 256
_FRESH_PULSE_SECONDS = 1.0


def _stamp(path: str) -> tuple[int, int, int]:
    details = os.stat(path)
    return details.st_ino, details.st_size, details.st_ctime_ns


class FollowedJournal:
    """Raises OSError or UnreadableJournal, at any time, if the file is gone or is no journal."""

    def __init__(self, home: Path, file: SessionFile) -> None:
        self._home, self._file, self._path = home, file, str(file.path)
        self.recent: deque[Event] = deque(maxlen=RECENT_STEPS)
        """The latest edits and checks."""
        self._open()

    def _open(self) -> None:
        self._stamp = _stamp(self._path)
        journal = OpenJournal(self._home, self._file)
        self.tracker, self.damaged = journal.tracked()
        self.written, self._damage = journal.written, journal.last_damage() if self.damaged else 0
        self._offset, self._seam = len(journal.data), journal.data[-_SEAM_BYTES:]
        opening = parse_journal(journal.data[:_OPENING_BYTES]).events
        self.linked_to = next((Path(event.repository) for event in opening if event.repository), None)
        """The repository, if the session began in a linked worktree."""
        self.recent.clear()
        self._note(parse_journal(journal.data[-_RECENT_BYTES:]).events)

    def last_damage(self) -> float:
        return self._damage

    def left_at_rest(self) -> bool:
        return is_at_rest(self._home, self._file.id)

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.amends and event.call:
                self.recent = deque((old for old in self.recent if old.call != event.call), RECENT_STEPS)
            if event.kind == "check" or event.changed_file:
                self.recent.append(event)

    def catch_up(self) -> bool:
        """Whether the file had changed."""
        stamp = _stamp(self._path)
        if stamp == self._stamp:
            return False
        if stamp[0] != self._stamp[0] or not self._read_on():
            self._open()
        else:
            self._stamp, self.written = stamp, stamp[2] / 1e9
        return True

    def _read_on(self) -> bool:
        """False if the file did more than gain whole events: it was folded, cut, overwritten or damaged."""
        with open(self._path, "rb") as file:
            file.seek(self._offset - len(self._seam))
            seam, added = file.read(len(self._seam)), file.read(SIZE_LIMIT)
        if seam != self._seam or not seam.endswith(b"\n") or not added.endswith(b"\n"):
            return False
        events, damaged = parse_journal(added, self._path)
        if damaged:
            return False
        for event in events:
            self.tracker.feed(event)
        self._note(events)
        self._offset, self._seam = self._offset + len(added), (seam + added)[-_SEAM_BYTES:]
        return True


class FollowedSession:
    def __init__(self, home: Path, file: SessionFile) -> None:
        self.id, self._home = file.id, home
        self._run_folder, self._run_stamp = str(live.run_folder(home, file.id)), 0
        self._alive = live.find_running(home, file.id)  # first, so that an ending session shows its end
        self.journal = FollowedJournal(home, file)
        self._root = self._alive.root if self._alive else None

    @property
    def running(self) -> bool:
        return self._alive is not None and not self.journal.tracker.ended

    @property
    def loss(self) -> Loss | None:
        return untold_loss(self.journal.tracker, self.journal, self.journal.damaged, self._alive)

    @property
    def root(self) -> Path | None:
        """Where it began. None if the journal's first lines are lost, and it no longer runs."""
        return Path(project) if (project := self.journal.tracker.project) else self._root

    def evidence(self, worktree: str) -> SessionFacts:
        """`worktree` is the tracker's name for it."""
        return facts_of(self.journal.tracker, worktree, self.id, running=self.running, loss=self.loss)

    def check_alive(self) -> bool:
        """Whether it began or ceased to run, or to lose events. Two times tell that all is as it was."""
        try:
            before, self._run_stamp = self._run_stamp, os.stat(self._run_folder).st_mtime_ns
            beating = time.time() - os.stat(f"{self._run_folder}/pulse").st_mtime < _FRESH_PULSE_SECONDS
            if beating and before == self._run_stamp and self._alive and not self._alive.lost:
                return False
        except OSError:
            if self._alive is None:
                return False
        was, self._alive = self._alive, live.find_running(self._home, self.id)
        return was != self._alive
