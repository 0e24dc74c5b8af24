"""When a session needs its user. The bell and the notify command both ask here."""

import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from cully.describe.health import Health, health_of
from cully.describe.loops import loop_line
from cully.describe.phase import BLOCKED, Phase, phase_of
from cully.describe.verdict import verdict_reason, without_files
from cully.insight.loops import StuckLoops
from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.recorder.spec import SessionSpec
from cully.recorder.tree_watch import TreeWatch
from cully.verdict.judge import judge
from cully.verdict.model import Loss, Tree

# Whoever interrupted an agent knows that it waits.
_STOPS: dict[Phase, str] = {
    "permission": "needs your permission",
    "question": "has a question for you",
    "finished": "is waiting for you",
    "error": "was stopped by an API error",
    "limit": "was stopped by a rate limit",
}
_SENT_BACK_SECONDS = 1.5  # by then a decoder has seen that a Stop hook kept the agent working
_LONGEST_STOP_HOOK = 600.0
_VERDICT_WAIT = 3.0
_LOOPS_HELD = 3


class Alert(NamedTuple):
    reason: Phase | Literal["loop"]
    text: str


def stop_alert(title: str, project_name: str, health: Health) -> str:
    """For someone who looked away: why the agent has stopped, and whether its work is verified."""
    reason = verdict_reason(without_files(health.verdict))
    if health.verdict.name == "verified":
        work = f"Its work is verified ({reason})."
    elif health.verification is None and not health.verdict.doubtful and health.verdict.name != "partial":
        work = "No edit or check was seen."
    else:
        work = f"Its work is not verified ({reason})."
    return f"{title} {_STOPS[health.phase]} in {project_name}. {work}"


class Attention:
    """A need that is over before it is taken is never told."""

    def __init__(
        self, spec: SessionSpec, tracker: Tracker, trees: TreeWatch, may_go_on: Callable[[], bool]
    ) -> None:
        self._spec, self._tracker, self._trees, self._may_go_on = spec, tracker, trees, may_go_on
        self._stuck = StuckLoops(tracker.loops, tracker.latest or 0)
        self._loops: deque[int] = deque(maxlen=_LOOPS_HELD)
        self._old: set[int] = set()
        """The loops that had only old failures. One is told of once it has a new one."""
        self._loops_from = 0.0
        self._phase = phase_of(tracker)
        self._stop_from = math.inf
        self._hook_seen = -math.inf
        """When a Stop hook of the user's was last known to run."""

    @property
    def folder(self) -> Path:
        return Path(self._tracker.worktree or self._spec.root)

    def see(self, event: Event) -> None:
        self._loops += (loop.number for loop in self._stuck.new(self._tracker.loops, event))
        if event.kind == "check" and event.result == "failed":
            self._loops += self._old
            self._old.clear()
            self._loops_from = time.monotonic() + (_VERDICT_WAIT if self._loops and self._may_be_old() else 0)
        if (phase := phase_of(self._tracker)) != self._phase:
            wait = 0 if phase in BLOCKED else _SENT_BACK_SECONDS if phase in _STOPS else math.inf
            self._phase, self._stop_from = phase, time.monotonic() + wait

    def _may_be_old(self) -> bool:
        verdict = self._trees.verdict()
        baseline = verdict.tree.baseline if verdict else None
        return baseline is not None and any(run.failed_tests for run in baseline.runs)

    def _loops_due(self) -> float:
        """Where the base has failures, only the verdict on the latest run tells whether one is new."""
        return (0 if self._trees.settled else self._loops_from) if self._loops else math.inf

    def _stop_due(self) -> float:
        """The alert says whether the work is verified, so it waits for Git's word on the work tree."""
        due = self._stop_from + (0 if self._trees.settled else _VERDICT_WAIT)
        if self._phase != "finished" or due == math.inf:
            return due
        if self._may_go_on():
            self._hook_seen = time.monotonic()
        # An agent that the hook sends back says so only a moment after its end.
        return max(due, min(self._hook_seen + _SENT_BACK_SECONDS, self._stop_from + _LONGEST_STOP_HOOK))

    def due(self) -> float:
        """When `take` has something, by the monotonic clock."""
        return min(self._loops_due(), self._stop_due())

    def health(self, now: float, *, stopped: bool) -> Health:
        loss = Loss(math.inf, "unwritable") if stopped else None
        verdict = self._trees.verdict(loss) or judge(
            [], [], Tree("")
        )  # before the first look, nothing is known
        git = self._trees.state(self._tracker.worktree)
        return health_of(
            self._tracker,
            now=now,
            running=True,
            git=git,
            loss=loss,
            verdict=verdict,
            session=self._spec.session,
        )

    def take(self, health: Health, *, last: bool = False) -> Alert | None:
        """The next alert that is due. With `last` the session is ending, so only how it ended is news."""
        title, name = self._spec.title, self.folder.name
        while not last and time.monotonic() >= self._loops_due():
            number = self._loops.popleft()
            for loop in health.active_loops:
                if loop.number == number and loop.old:
                    self._old.add(number)
                elif loop.number == number and not loop.moving_on:
                    return Alert("loop", f"{title} in {name}. Loop: {loop_line(loop)}.")
        at_end = last and self._stop_from < math.inf and health.activity == "waiting"
        if not (at_end if last else time.monotonic() >= self._stop_due()):
            return None
        self._stop_from = math.inf
        return Alert(health.phase, stop_alert(title, name, health))
