"""A session's clock. Edits and checks are ordered by time, so it never runs backwards."""

import math
import time

_SET_BACK_SECONDS = 1.0


class Clock:
    def __init__(self, not_before: float = 0.0) -> None:
        self._offset = 0.0
        self._last = not_before
        self._last_tick = time.monotonic()
        self._stop = math.inf

    def stop_at(self, moment: float) -> None:
        """`moment` is by the system's clock."""
        self._stop = moment + self._offset

    def now(self) -> float:
        tick, wall = time.monotonic(), time.time() + self._offset
        expected = self._last + tick - self._last_tick
        if wall < expected - _SET_BACK_SECONDS:
            self._offset += expected - wall
            wall = expected
        self._last, self._last_tick = max(min(wall, self._stop), self._last), tick
        return self._last
