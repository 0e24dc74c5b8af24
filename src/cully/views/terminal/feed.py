"""The companion, held at arm's length: it can neither crash the pump nor keep it busy."""

import time
from contextlib import suppress

from cully.base.waiting import ready
from cully.views.terminal.view import NOT_UPDATING, Companion, View

_REST_SECONDS = 0.03
"""Between refreshes, so that a burst of events does not come between a key and its echo."""
_REST_AFTER_FAULT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 3600


class Feed:
    def __init__(self, companion: Companion) -> None:
        self._companion = companion
        self._rest_until = 0.0
        self._faulty = False
        self.has_news = False

    @property
    def view(self) -> View:
        view = self._companion.view
        return view._replace(problem=view.problem or NOT_UPDATING) if self._faulty else view

    def watched(self) -> tuple[list[int], float]:
        """The descriptors that tell of news, and when to ask again."""
        if self._rest_until <= time.monotonic():
            try:
                fd = self._companion.fileno()
                return [] if fd is None else [fd], float("inf")
            except Exception:
                self._fault()
        return [], self._rest_until

    def wait(self, readers: list[int], writers: list[int], until: float) -> tuple[list[int], list[int]]:
        """A wait that also ends when the companion has news."""
        news, rest_until = self.watched()
        seconds = (
            0 if self.has_news else min(min(until, rest_until) - time.monotonic(), _LONGEST_WAIT_SECONDS)
        )
        try:
            readable, writable = ready(readers + news, writers, seconds)
        except (OSError, ValueError):
            self._fault()
            return [], []
        if news and news[0] in readable:
            self.has_news = True
        return readable, writable

    def refresh(self) -> list[str]:
        """New alerts, if there was news."""
        if not self.has_news:
            return []
        self.has_news = False
        if self._rest_until > time.monotonic():
            return []
        try:
            alerts = list(self._companion.refresh())
        except Exception:
            self._fault()
            self.has_news = False  # the caller is about to draw the fault
            return []
        self._faulty = False
        self._rest_until = time.monotonic() + _REST_SECONDS
        return alerts

    def dismiss(self, key: str) -> None:
        with suppress(Exception):
            self._companion.dismiss(key)

    def typed(self, keys: bytes) -> None:
        try:  # noqa: SIM105 (on the path of every key, where `suppress` is slow)
            self._companion.typed(keys)
        except Exception:
            pass

    def _fault(self) -> None:
        self._faulty = self.has_news = True
        self._rest_until = time.monotonic() + _REST_AFTER_FAULT_SECONDS
