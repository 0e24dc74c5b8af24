"""Where a session's time went: work, loops, and waits for the user."""

from cully.insight.tracker import Tracker
from cully.journal.event import Event

AWAY_SECONDS = 3600
"""A longer silence means that the user was away, also within a call: that one waited for permission."""

TOOL_KINDS = ("edit", "check", "search", "other", "memory")


class SessionClock:
    """Call `before` and `after` around the tracker's `feed` of each event."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.first: float | None = None
        """When the first tool call began."""
        self.last = 0.0
        """When the last one ended."""
        self.working = 0.0
        """From `first` to `last`, without waits and silences."""
        self.asking = 0.0
        self.idle = 0.0
        """Between the end of a turn and the next prompt."""
        self._paused = 0.0
        self._failed_at: dict[float, float] = {}
        self._loops: dict[int, tuple[float, float]] = {}
        self.before()

    def before(self) -> None:
        tracker = self._tracker
        self._was = tracker.activity, tracker.activity_since, tracker.latest

    def after(self, event: Event) -> None:
        (activity, since, latest), tracker = self._was, self._tracker
        began = event.started or event.time
        if self.first is None and event.kind in TOOL_KINDS:
            self.first = began
        if activity in (None, "working"):
            if latest and event.time - latest > AWAY_SECONDS:
                self._pause(latest, event.time)
        elif activity == "permission":
            if since and (tracker.activity_since != since or event.kind == "end"):
                # A call that began before its question does not tell when the answer came.
                answered = began if began >= since else event.time
                self.asking += min(max(answered - since, 0), AWAY_SECONDS)
                self._pause(since, answered)
        elif since and tracker.activity_since != since:
            self.idle += began - since if 0 < began - since <= AWAY_SECONDS else 0
            self._pause(since, began)
        if event.kind in TOOL_KINDS and self.first is not None:
            if tracker.activity in (None, "working") and event.time >= self.last:
                self.last, self.working = event.time, max(event.time - self.first - self._paused, 0)
            if event.result == "failed" and event.hash:
                self._see_failure(event.time)

    def _pause(self, since: float, until: float) -> None:
        if self.first is not None:
            self._paused += max(until - max(since, self.first), 0)

    def _see_failure(self, time: float) -> None:
        self._failed_at[time] = self.working
        watch = self._tracker.loops
        for streak in (*watch.commands.values(), *watch.cycles.values()) if watch.total else ():
            if streak.loop and streak.recent and streak.recent[-1].time == time:
                start = self._failed_at.get(streak.recent[-streak.repeats :][0].time, self.working)
                known = self._loops.get(streak.loop, (start,))[0]
                self._loops[streak.loop] = min(start, known), self.working

    @property
    def looping(self) -> float:
        """The working time from each loop's first failure to its last. Where loops overlap it counts once."""
        total = reached = 0.0
        for start, end in sorted(self._loops.values()):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total
