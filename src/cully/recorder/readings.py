"""Readings of a tree that a hook waits for, and those that stand in where no hook comes before a call."""

import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from cully.recorder.background import Background
from cully.recorder.place import Place, Places
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot
from cully.verdict.outputs import read_content

HOLD_SECONDS = 1.5
"""For one hook, or for several in a row. Codex waits three for each."""


class Readings:
    def __init__(self, home: Path, places: Places, background: Background) -> None:
        self._home, self._places, self._background = home, places, background
        self._held_from = self._held_until = 0.0
        self._owed: dict[Path, float] = {}
        """Where a step may have written since the last stand-in, and when."""
        self._fresh: set[Path] = set()
        """Lines that come together were all sent before any was read, so one reading serves them."""

    def hold(self, done: Callable[[], object]) -> None:
        now = time.monotonic()
        if now > self._held_until + 0.05:
            self._held_from = now
        while not done() and (left := self._held_from + HOLD_SECONDS - time.monotonic()) > 0:
            self._background.wait(left)
        self._held_until = time.monotonic()

    def take(self, place: Place) -> Snapshot | Incomparable:
        """On a thread."""
        began, place.seconds = time.monotonic(), HOLD_SECONDS
        content = read_content(self._home, place.root, key=self._places.key)
        place.seconds = time.monotonic() - began
        return content

    def read(self, roots: Iterable[Path]) -> None:
        """Hold the hook while the trees are read. Where that is too slow, the last reading has to do."""
        under_way: set[Path] = set()

        def begin(place: Place) -> None:
            def done(content: Snapshot | Incomparable | None) -> None:
                under_way.discard(place.root)
                if isinstance(content, Snapshot):
                    place.keep(content)

            under_way.add(place.root)
            self._background.run(lambda: self.take(place), done)

        for place in map(self._places.at, roots):
            if place.seconds < HOLD_SECONDS:
                begin(place)
        self.hold(lambda: not under_way)

    def owe(self, root: Path, moment: float) -> None:
        self._owed.update(dict.fromkeys(self._places.within(root), moment))

    def have_read(self, roots: Iterable[Path]) -> None:
        self._fresh.update(roots)

    def stand_in(self, awaited: Callable[[], bool], sent: float = math.inf) -> None:
        """Keep the trees as they are after the steps that were just reported, for a check that follows.

        A tree that has changed since the report was `sent` is not as those steps left it.
        """
        if self._owed and awaited():
            self.read(self._owed.keys() - self._fresh)
            self._fresh.update(self._owed)
        for root, moment in self._owed.items():
            place = self._places.at(root)
            if place.latest and place.latest.changed <= sent and awaited():
                place.stand_in(moment, place.latest)
        self._owed.clear()

    def end_hook(self) -> None:
        self._owed.clear()
        self._fresh.clear()
