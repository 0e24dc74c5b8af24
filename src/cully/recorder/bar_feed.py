"""Keep the pump's view up to date: soon after a change, and at little cost when events pour in."""

import contextlib
import math
import time
from pathlib import Path

from cully.advisor.rules import Facts
from cully.describe.health import health_of
from cully.describe.loops import loop_line
from cully.insight.evidence import Loss
from cully.insight.habits import Habit
from cully.insight.loops import StuckLoops
from cully.insight.tracker import Tracker
from cully.insight.verdict import Tree, judge
from cully.journal.event import Event
from cully.recorder.background import Background
from cully.recorder.clock import Clock
from cully.recorder.display import stop_alert, view_of
from cully.recorder.git_watch import GitWatch
from cully.recorder.link import Link, view_message
from cully.recorder.spec import NO_DISPLAY, SessionSpec
from cully.session.surroundings import Neighbour, read_habit, read_neighbours
from cully.terminal.view import View

_PUSH_PAUSE = 0.1
_REFRESH_SECONDS = 30.0  # some facts age by themselves
_NEIGHBOUR_PAUSE = 2.0
_VERDICT_WAIT = 3.0


class BarFeed:
    def __init__(
        self, spec: SessionSpec, link: Link, tracker: Tracker, git: GitWatch, background: Background
    ) -> None:
        self._spec, self._link, self._tracker = spec, link, tracker
        self._git, self._background = git, background
        self._habit: Habit | None = None
        self._neighbours: list[Neighbour] = []
        self._shown: tuple[View, bool] | None = None
        self._alerts: list[str] = []
        self._stuck = StuckLoops(tracker.loops, tracker.latest or 0)
        self._activity = tracker.activity
        self._stop_alert_by = math.inf
        self._pushed_at = self._neighbours_read_at = -math.inf
        self._neighbours_due = 0.0
        self._changed = True
        self._stopped = False

    def changed(self) -> None:
        self._changed = True

    def see(self, event: Event) -> None:
        self._changed = True
        with contextlib.suppress(Exception):  # a fault in the display must not stop the recording
            self._note(event)

    def _note(self, event: Event) -> None:
        for loop in self._stuck.new(self._tracker.loops, event):
            self._alerts.append(f"{self._spec.title} in {self._folder.name}. Loop: {loop_line(loop)}.")
        if event.kind == "edit":
            self._neighbours_due = self._neighbours_read_at + _NEIGHBOUR_PAUSE
        if self._tracker.activity != self._activity:
            stopped_working = self._activity == "working"
            self._stop_alert_by = time.monotonic() + _VERDICT_WAIT if stopped_working else math.inf
            self._activity = self._tracker.activity

    @property
    def _folder(self) -> Path:
        return Path(self._tracker.worktree or self._spec.root)

    def _look_around(self, now: float) -> None:
        """Other sessions matter only once this one has edited."""
        home, session = Path(self._spec.home), self._spec.session
        if self._habit is None:
            self._habit = Habit()
            self._background.run(lambda: read_habit(home, Path(self._spec.root), session), self._habit_read)
        if now >= self._neighbours_due:
            self._neighbours_read_at, self._neighbours_due = now, now + _REFRESH_SECONDS
            folder = self._folder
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
            view = View(spec.title, self._folder.name, spec.started, problem=NO_DISPLAY)
            self._link.send(**view_message(view), asking=False, alerts=[])
            return math.inf

    def _push(self, clock: Clock, stopped: bool) -> float:
        now = time.monotonic()
        if self._tracker.totals.edits:
            self._look_around(now)
        self._link.flush()
        if self._link.congested:
            return now + 1
        # The alert says whether the work is verified, so it waits for Git's word on the work tree.
        alerting = self._stop_alert_by < math.inf and (self._git.settled or now >= self._stop_alert_by)
        self._changed |= alerting or stopped != self._stopped
        if now >= self._pushed_at + (_PUSH_PAUSE if self._changed else _REFRESH_SECONDS):
            self._pushed_at, self._changed, self._stopped = now, False, stopped
            self._send(clock.now(), alerting)
        return min(
            self._pushed_at + (_PUSH_PAUSE if self._changed else _REFRESH_SECONDS),
            self._neighbours_due if self._tracker.totals.edits else math.inf,
            math.inf if alerting else self._stop_alert_by,
        )

    def _send(self, now: float, alerting: bool) -> None:
        tracker, name = self._tracker, self._folder.name
        loss = Loss(math.inf, "unwritable") if self._stopped else None
        verdict = self._git.verdict(loss) or judge([], Tree(""))  # before the first look, nothing is known
        git = self._git.state(tracker.worktree)
        health = health_of(
            tracker, now=now, running=True, git=git, loss=loss, verdict=verdict, session=self._spec.session
        )
        if alerting:
            self._stop_alert_by = math.inf
            self._alerts.append(stop_alert(self._spec.title, name, health))
        facts = Facts(health, tracker, now, self._habit or Habit(), self._neighbours)
        view = view_of(self._spec, name, facts, stopped=self._stopped)
        shown = (view, tracker.activity == "permission")
        if shown != self._shown or self._alerts:
            self._link.send(**view_message(view), asking=shown[1], alerts=self._alerts[-3:])
            self._shown, self._alerts = shown, []
