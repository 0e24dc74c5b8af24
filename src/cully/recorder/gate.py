"""`cully run --gate`: whether an agent that ends its turn is sent back. docs/verify.md gives the rules."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cully.agents.adapter import TurnEnd
from cully.checks.tools import prepare
from cully.describe.checks import lacking
from cully.describe.verdict import missing_line
from cully.journal.event import Event
from cully.recorder.tree_watch import TreeWatch
from cully.verdict.model import Verdict

LIMIT = 2
_SETTLE_SECONDS = 2.0  # Codex waits three for a hook


class Objection(NamedTuple):
    line: str
    note: Event


def _nothing_can_run(verdict: Verdict) -> bool:
    """The project has no check, or those that are left lack their tools."""
    wanted, root = lacking(verdict), Path(verdict.tree.worktree)
    if verdict.failing or verdict.cause not in ("unchecked", "changed", "no-check", None):
        return False
    if not wanted:
        return not (verdict.passed or verdict.usual)
    return all(isinstance(prepare(each.known.check, root, os.environ), str) for each in wanted)


class Gate:
    """It knows the turn from the journal's events alone, so a new recorder goes on counting."""

    def __init__(self, trees: TreeWatch, past: Iterable[Event]) -> None:
        self._trees = trees
        self._began = 0.0
        self._in_turn = self._has_steps = self._has_tried = False
        self.harmless: str | None = None
        """The call that comes next, if it is known to change no file."""
        self._sent_back = 0
        self._turn_ended_since = False
        self._told: set[str | None] = set()
        """The failures whose weakening the agent has been sent back for."""
        for event in past:
            self.see(event)

    def see(self, event: Event) -> None:
        if event.note == "gate":
            self._sent_back, self._turn_ended_since = event.count or LIMIT, False
            self._told.add(event.hash)
        elif event.state == "waiting" or (event.kind == "start" and not event.amends):
            self._began, self._turn_ended_since = event.time, True
            self._in_turn = self._has_steps = self._has_tried = False
        elif event.state == "working" and not self._in_turn:
            self._began, self._in_turn = event.time, True  # what changed before the prompt is the user's
        elif event.kind in ("edit", "check", "search", "other") and not event.amends:
            self._in_turn = True
            self._has_tried |= event.command == "cully check"
            self._has_steps |= event.may_write and not (self.harmless and event.call == self.harmless)

    def objection(self, end: TurnEnd) -> Objection | None:
        if self._turn_ended_since and not end.again:
            self._sent_back = 0
        if self._sent_back >= LIMIT or not self._has_steps or not self._trees.settle(_SETTLE_SECONDS):
            return None
        verdict = self._trees.verdict()
        verdict = verdict and (verdict.but_for_old or verdict)  # what fails on the base too is not its doing
        # No check would help where it is Cully that cannot read the work tree.
        if verdict is None or verdict.name == "verified" or verdict.cause in ("incomparable", "unwritable"):
            return None
        weakened = max((each.failure for each in verdict.tree.weakened), default=None)
        if weakened in self._told - {None} and verdict.cause == "weakened":  # it has had its say
            verdict = verdict._replace(cause=None)
            if not verdict.missing:
                return None
        # Nor where every check has passed, and the project has none for what is left.
        if verdict.name == "partial" and not verdict.cause and verdict.tally[1] and not lacking(verdict):
            return None
        if (self._has_tried and _nothing_can_run(verdict)) or not self._trees.changed_since(self._began):
            return None
        note = Event(0, "note", note="gate", rule=verdict.name, count=self._sent_back + 1)
        note.hash = weakened if verdict.cause == "weakened" else None
        return Objection(missing_line(verdict), note)
