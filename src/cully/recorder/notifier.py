"""Tell the user's own command when the session needs them, with or without a terminal."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable
from os import environ

from cully.config import settings
from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.recorder.attention import Attention
from cully.recorder.background import Background
from cully.recorder.clock import Clock
from cully.recorder.notify_command import NOTIFYING, message, run_command
from cully.recorder.spec import SessionSpec
from cully.recorder.tree_watch import TreeWatch

RUNS_A_MINUTE = 5


class Notifier:
    """Does nothing unless a command is set. No fault of its own, or of the command, reaches the recording."""

    def __init__(
        self,
        spec: SessionSpec,
        tracker: Tracker,
        trees: TreeWatch,
        background: Background,
        may_go_on: Callable[[], bool],
    ) -> None:
        self._spec, self._background = spec, background
        self._line = "" if NOTIFYING in environ else settings.NOTIFY_COMMAND.value()
        self._attention = Attention(spec, tracker, trees, may_go_on)
        self._runs = deque([-math.inf] * RUNS_A_MINUTE, RUNS_A_MINUTE)

    def see(self, event: Event) -> None:
        if self._line:
            with contextlib.suppress(Exception):
                self._attention.see(event)

    @property
    def _allowed_from(self) -> float:
        return self._runs[0] + 60

    def _due(self) -> float:
        return max(self._attention.due(), self._allowed_from)

    def push(self, clock: Clock, *, stopped: bool) -> float:
        """Returns when to be called again, by the monotonic clock."""
        try:
            if time.monotonic() >= self._due():
                self._send(clock, stopped)
        except Exception:
            return math.inf
        return self._due()

    def flush(self, clock: Clock, *, stopped: bool) -> None:
        """An unattended agent exits as its turn ends. The command outlives it, and holds nobody up."""
        if self._line and time.monotonic() >= self._allowed_from:
            with contextlib.suppress(Exception):
                self._send(clock, stopped, last=True)

    def _send(self, clock: Clock, stopped: bool, *, last: bool = False) -> None:
        health = self._attention.health(clock.now(), stopped=stopped)
        if alert := self._attention.take(health, last=last):
            self._runs.append(time.monotonic())
            told = message(
                *alert,
                session=self._spec.session,
                agent=health.agent,
                project=str(self._attention.folder),
                branch=health.branch,
                verdict=health.verdict.name,
            )
            self._background.run(lambda: run_command(self._line, told, settings.own_environment()))
