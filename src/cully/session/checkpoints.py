"""Open a long journal quickly, from a saved state of its tracker and the few lines after it.

A checkpoint is only a cache. It is used when the journal still begins with the very bytes that it covers,
and the rules that made it are the ones installed now.
"""

import functools
import json
import zlib
from pathlib import Path

from cully import __version__, insight
from cully.config.home import write_private
from cully.insight.tracker import SUMMARY, Tracker, track
from cully.journal.format import event_from
from cully.journal.lines import parse_lines
from cully.journal.live import is_at_rest
from cully.journal.reader import Journal, load, parse_journal
from cully.journal.store import SessionFile, checkpoint_path

EVENTS_BETWEEN_CHECKPOINTS = 400


@functools.cache
def rules_stamp() -> int:
    """Of the rules' text, since an install from Git can change them and keep its version."""
    sources = sorted(Path(insight.__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join([__version__.encode(), *map(Path.read_bytes, sources)]))


class OpenJournal:
    """A journal as it was at one moment. Its events are parsed only if somebody asks for them."""

    def __init__(self, home: Path, file: SessionFile) -> None:
        self._name = str(file.path)
        self._home, self._id = home, file.id
        self._checkpoint = checkpoint_path(home, file.id)
        self.data = load(file.path)
        self.written = file.path.stat().st_mtime

    @functools.cached_property
    def whole(self) -> Journal:
        return parse_journal(self.data, self._name)

    def left_at_rest(self) -> bool:
        return is_at_rest(self._home, self._id)

    def last_damage(self) -> float:
        """A time no earlier than that of the last line which cannot be read."""
        after = self.written
        for line in reversed(parse_lines(self.data)[1:]):
            if (event := event_from(line)) is None:
                break
            after = event.time - 0.0005
        return after

    def _mark(self, length: int) -> list[int]:
        return [length, zlib.crc32(memoryview(self.data)[:length]), rules_stamp()]

    def _resumed(self) -> tuple[Tracker, int] | None:
        try:
            saved = json.loads(self._checkpoint.read_bytes())
            length, damaged = int(saved["mark"][0]), int(saved["damaged"])
            tracker = SUMMARY.read(saved["tracker"]) if saved["mark"] == self._mark(length) else None
        except (OSError, ValueError, TypeError, LookupError, OverflowError):
            return None
        if tracker is None:
            return None
        rest = parse_journal(self.data[length:], self._name)
        for event in rest.events:
            tracker.feed(event)
        return tracker, damaged + rest.damaged

    def tracked(self) -> tuple[Tracker, int]:
        """The tracker after the last event, and how many lines were damaged."""
        return self._resumed() or (track(self.whole.events), self.whole.damaged)

    def save_checkpoint(self) -> None:
        if self.data.endswith(b"\n"):  # else a line is being written
            tracker, damaged = self.tracked()
            saved = {
                "mark": self._mark(len(self.data)),
                "damaged": damaged,
                "tracker": SUMMARY.write(tracker),
            }
            write_private(self._checkpoint, json.dumps(saved).encode(), durable=False)
