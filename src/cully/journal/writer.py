"""Append to a journal, and keep it within its bound."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cully.config.home import open_private, private_folder, write_atomic
from cully.journal.event import Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.reader import parse_journal

BOUND = 4 << 20

# These outlive a fold: they say whose session it is, and which conversations it recorded.
_LASTING = ("start", "conversation")

Summarise = Callable[[Sequence[Event]], Event]


class JournalWriter:
    def __init__(self, path: Path, bound: int = BOUND) -> None:
        self.path = path
        self._bound = bound
        self._descriptor: int | None = None
        self._size = 0
        self._opening = b""
        self._disturbed = False

    def _open(self) -> int:
        private_folder(self.path.parent)
        self._descriptor = descriptor = open_private(self.path, os.O_RDWR | os.O_APPEND)
        self._size = os.fstat(descriptor).st_size
        if not self._size:
            self._opening = HEADER
        else:  # a writer that was killed may have left half a line
            self._opening = b"" if os.pread(descriptor, 1, self._size - 1) == b"\n" else b"\n"
        return descriptor

    def _let_go_if_disturbed(self) -> None:
        """What is written to a file that was deleted, moved or replaced would reach nobody."""
        if self._descriptor is None:
            return
        with contextlib.suppress(OSError):
            named = os.stat(self.path)
            if os.path.samestat(named, os.fstat(self._descriptor)) and named.st_size >= self._size:
                return
        self.close()
        self._disturbed = True

    def was_disturbed(self) -> bool:
        """Whether someone else has removed, replaced or cut the journal since this was last asked."""
        self._let_go_if_disturbed()
        disturbed, self._disturbed = self._disturbed, False
        return disturbed

    def append(self, events: Sequence[Event]) -> None:
        """Write all of the events, or raise OSError having written none."""
        self._let_go_if_disturbed()
        descriptor = self._open() if self._descriptor is None else self._descriptor
        data = self._opening + b"".join(map(encode, events))
        try:
            written = 0
            while written < len(data):
                written += os.write(descriptor, data[written:])
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(descriptor, self._size)
            self.close()
            raise
        self._size += len(data)
        self._opening = b""

    @property
    def full(self) -> bool:
        return self._size > self._bound

    def fold(self, summarise: Summarise) -> None:
        """Replace the oldest events with their summary, leaving half the bound so that folds are rare."""
        data = self.path.read_bytes()
        cut = data.find(b"\n", max(len(data) - self._bound // 2, 0)) + 1
        events, damaged = parse_journal(data[:cut])
        if not events:
            return
        if damaged:
            events.append(Event(events[-1].time, "gap", reason="unreadable", count=damaged))
        lasting = [event for event in events if event.kind in _LASTING]
        opening = b"".join(map(encode, [*lasting, summarise(events)]))
        write_atomic(self.path, HEADER + opening + data[cut:])
        self.close()
        self._open()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
