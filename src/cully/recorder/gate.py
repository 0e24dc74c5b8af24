"""`cully run --gate`: whether an agent that ends its turn is sent back. docs/verify.md gives the rules."""

from collections.abc import Iterable
from typing import NamedTuple

from cully.agents.adapter import TurnEnd
from cully.describe.verdict import missing_line
from cully.journal.event import Event
from cully.recorder.git_watch import GitWatch

LIMIT = 2
_SETTLE_SECONDS = 2.0  # Codex waits three for a hook


class Objection(NamedTuple):
    line: str
    note: Event


class Gate:
    """It knows the turn from the journal's events alone, so a new recorder goes on counting."""

    def __init__(self, git: GitWatch, past: Iterable[Event]) -> None:
        self._git = git
        self._began = 0.0
        self._in_turn = self._has_steps = False
        self._sent_back = 0
        self._turn_ended_since = False
        for event in past:
            self.see(event)

    def see(self, event: Event) -> None:
        if event.note == "gate":
            self._sent_back, self._turn_ended_since = event.count or LIMIT, False
        elif event.state == "waiting" or (event.kind == "start" and not event.amends):
            self._began, self._turn_ended_since = event.time, True
            self._in_turn = self._has_steps = False
        elif event.state == "working" and not self._in_turn:
            self._began, self._in_turn = event.time, True  # what changed before the prompt is the user's
        elif event.kind in ("edit", "check", "search", "other") and not event.amends:
            self._in_turn = self._has_steps = True

    def objection(self, end: TurnEnd) -> Objection | None:
        if self._turn_ended_since and not end.again:
            self._sent_back = 0
        if self._sent_back >= LIMIT or not self._has_steps or not self._git.settle(_SETTLE_SECONDS):
            return None
        verdict = self._git.verdict()
        # No check would help where it is Cully that cannot read the work tree.
        if verdict is None or verdict.name == "verified" or verdict.cause == "incomparable":
            return None
        # A tool that is missing is not the agent's to mend, if all that is required has passed.
        if verdict.failing and not verdict.missing and all(run.check.unstarted for _, run in verdict.failing):
            return None
        if not self._git.changed_since(self._began):
            return None
        note = Event(0, "note", note="gate", rule=verdict.name, count=self._sent_back + 1)
        return Objection(missing_line(verdict), note)
