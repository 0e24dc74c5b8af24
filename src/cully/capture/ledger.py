"""The way into a journal, for live sessions and imports alike: drop repeats, note loops, write."""

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from cully.insight.loops import Loop
from cully.insight.tracker import Tracker, summarise
from cully.journal.event import Event
from cully.journal.writer import JournalWriter

if TYPE_CHECKING:
    from cully.insight.digest import Retrospect

_CALLS_REMEMBERED = 10_000
_BACKLOG_LIMIT = 5_000


def _loop_note(loop: Loop, cause: Event) -> Event:
    return Event(
        cause.time,
        "note",
        cause.agent,
        actor=cause.actor,
        note="loop",
        rule=loop.rule,
        count=loop.repeats,
        after_edits=loop.after_edits,
        failing=loop.failing,
        command=loop.command,
        same_failure=loop.same_failure,
    )


class Ledger:
    """Without a writer it only admits, for callers that keep the events themselves.

    A `retrospect` is fed in the place of a bare tracker.
    """

    def __init__(
        self,
        writer: JournalWriter | None = None,
        past: Iterable[Event] = (),
        retrospect: "Retrospect | None" = None,
    ) -> None:
        self.tracker = retrospect.tracker if retrospect else Tracker()
        self._feed = (retrospect or self.tracker).feed
        self._writer = writer
        # Two generations, so that forgetting old calls costs nothing for each new one.
        self._calls: set[str] = set()
        self._older_calls: set[str] = set()
        self._pending: dict[str, Event] = {}
        self._conversations: set[str | None] = set()
        self._unwritten: list[Event] = []
        self._lost = 0
        self._lost_at = 0.0
        for event in past:
            self._remember(event)
            self._feed(event)

    def _remember(self, event: Event) -> None:
        if event.kind == "conversation":
            self._conversations.add(event.hash)
        if not event.call or event.kind == "tree":
            return
        if event.pending:
            self._pending[event.call] = event
        else:
            self._pending.pop(event.call, None)
        self._calls.add(event.call)
        if len(self._calls) > _CALLS_REMEMBERED:
            self._calls, self._older_calls = set(), self._calls

    def _is_news(self, event: Event) -> bool:
        tracker = self.tracker
        match event.kind:
            case "state":
                return (
                    event.state != tracker.activity
                    or tracker.silenced
                    or event.stop not in (None, tracker.stop)
                    or event.awaits not in (None, tracker.awaits)
                )
            case "context":
                return event.percent != tracker.context_percent or event.limits not in ((), tracker.limits)
            case "conversation":
                return event.hash not in self._conversations
            case "tree":
                return True
            case "gap" if event.reason == "silenced":
                return not tracker.silenced
        if event.call in self._pending:
            return not event.pending
        return event.call not in self._calls and event.call not in self._older_calls

    def admit(self, event: Event) -> list[Event]:
        """What this event adds to the journal: nothing, itself, or itself and a loop's note."""
        if not self._is_news(event):
            return []
        if event.kind != "tree" and (first := self._pending.get(event.call or "")):
            event.amends, event.actor, event.worktree = True, first.actor, first.worktree
            event.started = first.started or first.time
        self._remember(event)
        admitted = [event]
        if loop := self._feed(event):
            admitted.append(_loop_note(loop, event))
        if self._writer:
            self._unwritten += admitted
        return admitted

    def write(self) -> None:
        """Write what was admitted. On OSError it is kept, up to a limit, and goes out with the next write."""
        if not self._writer or not self._unwritten:
            return
        events = self._unwritten
        if self._lost:
            time = max(events[-1].time, self._lost_at)
            events = [*events, Event(time, "gap", events[-1].agent, reason="unwritable", count=self._lost)]
        try:
            self._writer.append(events)
        except OSError:
            self._lost += len(self._unwritten[_BACKLOG_LIMIT:])
            self._lost_at = max(self._lost_at, self._unwritten[-1].time)
            del self._unwritten[_BACKLOG_LIMIT:]
            raise
        if self._lost:
            self._feed(events[-1])
        self._unwritten, self._lost = [], 0

    def keep_bound(self) -> bool:
        """Fold the journal if it is full, and say so. Separate from `write` so that no hook waits for it."""
        if not self._writer or not self._writer.full:
            return False
        # The journal is whole either way, and the next event tries again.
        with contextlib.suppress(OSError):
            self._writer.fold(summarise)
        return True
