"""Slow work on threads, so that no hook waits for it. Results come back on the recorder's own thread."""

import contextlib
import os
import selectors
import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

Outcome = TypeVar("Outcome")


class Background:
    def __init__(self, selector: selectors.BaseSelector) -> None:
        self._finished: deque[Callable[[], None]] = deque()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._woken, False)
        selector.register(self._woken, selectors.EVENT_READ, self._deliver)

    def run(self, work: Callable[[], Outcome], done: Callable[[Outcome | None], None] | None = None) -> None:
        """`done` gets None if the work raised."""

        def work_and_wake() -> None:
            outcome = None
            with contextlib.suppress(Exception):
                outcome = work()
            if done:
                self._finished.append(lambda: done(outcome))
                os.write(self._wake, b".")

        # Not a daemon: the process waits, so that a hung Git meets its time limit and is not left behind.
        threading.Thread(target=work_and_wake).start()

    def wait(self, seconds: float) -> None:
        """Until some work is done, without turning to anything else."""
        with selectors.DefaultSelector() as only:
            only.register(self._woken, selectors.EVENT_READ)
            if only.select(seconds):
                self._deliver()

    def _deliver(self) -> None:
        with contextlib.suppress(BlockingIOError):  # `wait` came first
            os.read(self._woken, 4096)
        while self._finished:
            self._finished.popleft()()
