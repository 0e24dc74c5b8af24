"""A session's clock. Edits and checks are ordered by time, so it never runs backwards."""

import math
import time
from collections.abc import Callable

_SET_BACK_SECONDS = 1.0


class Clock:
    def __init__(
        self, not_before: float = 0.0, stopped_at: Callable[[], float | None] = lambda: None
    ) -> None:
        """`stopped_at` tells when, by the system's clock, the user got the prompt back, if that has happened.

        The user may edit from then on, and a check that is heard of late must not seem to have seen that.
        """
        self._offset = 0.0
        self._last = not_before
        self._last_tick = time.monotonic()
        self._stopped_at, self._stop = stopped_at, math.inf

    def now(self) -> float:
        tick, wall = time.monotonic(), time.time() + self._offset
        # Asked after each reading: one that got past the stop could never be taken back.
        if self._stop == math.inf and (moment := self._stopped_at()):
            self._stop = moment + self._offset
        expected = self._last + tick - self._last_tick
        if wall < expected - _SET_BACK_SECONDS:
            self._offset += expected - wall
            wall = expected
        self._last, self._last_tick = max(min(wall, self._stop), self._last), tick
        return self._last
