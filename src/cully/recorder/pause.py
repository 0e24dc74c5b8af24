"""An agent that ends its turn to wait for its own background work has not finished."""

import math
import time

from cully.agents.reports import StateChange
from cully.insight.tracker import Tracker

_LONGEST_SECONDS = 1800.0  # a check that hangs must not keep the user from being told
_WAKING_SECONDS = 5.0


class Pause:
    """Of commands only a check counts, since a server that was left running never ends."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._until = math.inf
        self._for_check = False

    def __bool__(self) -> bool:
        return self._until < math.inf

    def _check_runs(self) -> bool:
        return any(each.work.running for each in self._tracker.worktrees.values())

    def begins_with(self, change: StateChange) -> bool:
        """Whether this change is no more than a pause."""
        self._for_check = change.woken_by == "command" and self._check_runs()
        waits = change.state == "waiting" and (self._for_check or change.woken_by == "subagent")
        self._until = time.monotonic() + _LONGEST_SECONDS if waits else math.inf
        return waits

    def end(self) -> None:
        self._until = math.inf

    def has_run_out(self) -> bool:
        """The agent was not woken after all."""
        if self._for_check and not self._check_runs():
            self._until = min(self._until, time.monotonic() + _WAKING_SECONDS)
        return time.monotonic() >= self._until
