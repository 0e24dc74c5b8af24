"""Keep the pump's view up to date: soon after a change, and at little cost when events pour in."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from cully.advisor.rules import Facts
from cully.insight.habits import Habit
from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.recorder.attention import Attention
from cully.recorder.background import Background
from cully.recorder.clock import Clock
from cully.recorder.display import view_of
from cully.recorder.link import Link
from cully.recorder.spec import NO_DISPLAY, SessionSpec
from cully.recorder.tree_watch import TreeWatch
from cully.session.surroundings import Neighbour, read_habit, read_neighbours
from cully.views.terminal.view import View

_PUSH_PAUSE = 0.1
_REFRESH_SECONDS = 30.0  # some facts age by themselves
_NEIGHBOUR_PAUSE = 2.0


class BarFeed:
    def __init__(
        self,
        spec: SessionSpec,
        link: Link,
        tracker: Tracker,
        trees: TreeWatch,
        background: Background,
        may_go_on: Callable[[], bool],
    ) -> None:
        self._spec, self._link, self._tracker = spec, link, tracker
        self._attention, self._background = Attention(spec, tracker, trees, may_go_on), background
        self._habit: Habit | None = None
        self._neighbours: list[Neighbour] = []
        self._shown: tuple[View, bool] | None = None
        self._pushed_at = self._neighbours_read_at = -math.inf
        self._neighbours_due = 0.0
        self._changed = True
        self._stopped = False

    def changed(self) -> None:
        self._changed = True

    def see(self, event: Event) -> None:
        self._changed = True
        with contextlib.suppress(Exception):  # a fault in the display must not stop the recording
            self._attention.see(event)
        if event.kind == "edit":
            self._neighbours_due = self._neighbours_read_at + _NEIGHBOUR_PAUSE

    def _look_around(self, now: float) -> None:
        """Other sessions matter only once this one has edited."""
        home, session = Path(self._spec.home), self._spec.session
        if self._habit is None:
            self._habit = Habit()
            self._background.run(lambda: read_habit(home, Path(self._spec.root), session), self._habit_read)
        if now >= self._neighbours_due:
            self._neighbours_read_at, self._neighbours_due = now, now + _REFRESH_SECONDS
            folder = self._attention.folder
            self._background.run(
                lambda: read_neighbours(home, folder, session, time.time()), self._neighbours_read
            )

    def _habit_read(self, habit: Habit | None) -> None:
        self._habit, self._changed = habit or Habit(), True

    def _neighbours_read(self, neighbours: list[Neighbour] | None) -> None:
        self._changed |= (neighbours or []) != self._neighbours
        self._neighbours = neighbours or []

    def push(self, clock: Clock, *, stopped: bool) -> float:
        """Send the view if it is due. Returns when to be called again, by the monotonic clock."""
        try:
            return self._push(clock, stopped)
        except Exception:  # the recording goes on, and the bar must not keep showing what is out of date
            spec, self._shown = self._spec, None
            view = View(spec.title, self._attention.folder.name, spec.started, problem=NO_DISPLAY)
            self._link.send(view=view, asking=False, alerts=[])
            return math.inf

    def _push(self, clock: Clock, stopped: bool) -> float:
        now = time.monotonic()
        if self._tracker.totals.edits:
            self._look_around(now)
        self._link.flush()
        if self._link.congested:
            return now + 1
        self._changed |= now >= self._attention.due() or stopped != self._stopped
        if now >= self._pushed_at + (_PUSH_PAUSE if self._changed else _REFRESH_SECONDS):
            self._pushed_at, self._changed, self._stopped = now, False, stopped
            self._send(clock.now())
        return min(
            self._pushed_at + (_PUSH_PAUSE if self._changed else _REFRESH_SECONDS),
            self._neighbours_due if self._tracker.totals.edits else math.inf,
            max(self._attention.due(), self._pushed_at + _PUSH_PAUSE),
        )

    def _send(self, now: float) -> None:
        health = self._attention.health(now, stopped=self._stopped)
        alerts: list[str] = []
        with contextlib.suppress(Exception):  # the bar does not depend on them
            alerts += (alert.text for alert in iter(lambda: self._attention.take(health), None))
        facts = Facts(health, self._tracker, now, self._habit or Habit(), self._neighbours)
        view = view_of(self._spec, self._attention.folder.name, facts, stopped=self._stopped)
        shown = (view, self._tracker.activity == "permission")
        if shown != self._shown or alerts:
            self._link.send(view=view, asking=shown[1], alerts=alerts)
            self._shown = shown
