"""Open a long journal quickly, from a saved state of its tracker and the few lines after it.

A checkpoint is only a cache. It is used when the journal still begins with the very bytes that it covers,
and the rules that made it are the ones installed now.
"""

import functools
import zlib
from pathlib import Path

from cully.config.cache import keep, kept, rules_stamp
from cully.insight.tracker import Tracker, track
from cully.journal.format import event_from
from cully.journal.lines import parse_lines
from cully.journal.live import is_at_rest
from cully.journal.reader import Journal, load, parse_journal
from cully.journal.store import SessionFile, checkpoint_path

EVENTS_BETWEEN_CHECKPOINTS = 400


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

    def tracked(self) -> tuple[Tracker, int]:
        """The tracker after the last event, and how many lines were damaged."""
        saved = kept(self._checkpoint, rules_stamp()) if self._checkpoint.exists() else None
        if not saved or saved[1] != zlib.crc32(memoryview(self.data)[: saved[0]]):
            return track(self.whole.events), self.whole.damaged
        length, _, tracker, damaged = saved
        rest = parse_journal(self.data[length:], self._name)
        for event in rest.events:
            tracker.feed(event)
        return tracker, damaged + rest.damaged

    def save_checkpoint(self) -> None:
        if self.data.endswith(b"\n"):  # else a line is being written
            keep(self._checkpoint, (len(self.data), zlib.crc32(self.data), *self.tracked()), rules_stamp())
