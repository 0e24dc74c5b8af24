"""Everything that is derived from a session's events, kept up to date at a constant cost for each.

The recorder feeds it live events and commands feed it the journal, so every view agrees.
"""

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from cully.base.bounded import remember
from cully.insight.loops import Loop, LoopWatch
from cully.insight.summary import Summary, read_summary, summary_fields, thinned
from cully.insight.totals import Totals
from cully.insight.worktree import LOOK_SECONDS, Worktree
from cully.journal.event import TREE_MOVED, Activity, Awaited, Event, Family, Stop, UsageLimit
from cully.journal.schema import DAMAGE
from cully.verdict.model import CiSeen, Loss

_REMEMBERED = 1000
_TICK = 1e-6
_SENT_BACK_SECONDS = 3  # a hook kept the agent working, so nobody saw its turn end
_OUTSIDE = "outside"  # stands for a worktree, so that checks of other code verify nothing here
_TOOL_KINDS = frozenset(("edit", "check", "search", "other", "memory"))


@dataclass(slots=True)
class Tracker:
    """A session's state after the events that it has been fed."""

    agent: str = ""
    project: str | None = None
    branch: str | None = None
    nameless: bool = False
    imported: bool = False
    started: float | None = None
    latest: float | None = None
    ended: bool = False
    totals: Totals = field(default_factory=Totals)
    loops: LoopWatch = field(default_factory=LoopWatch)
    worktrees: dict[str, Worktree] = field(default_factory=dict)
    """By path; the empty name is the one where the session started."""
    worktree: str = ""
    """Where the main agent is now."""
    verifying: str = ""
    """Where it last edited or checked."""
    activity: Activity | None = None
    activity_since: float | None = None
    waiter: str | None = None
    """The subagent that waits for permission, if it is not the main agent."""
    doubt_at_turn_end: str | None = None
    context_percent: int | None = None
    context_resets: int = 0
    """How often the conversation was cleared or compacted."""
    edited: dict[str, float] = field(default_factory=dict)
    """The files edited most recently, and when."""
    heard: bool = False
    silenced: bool = False
    gaps: dict[str, int] = field(default_factory=dict)
    dismissed: list[str] = field(default_factory=list)
    folded_steps: int = 0
    moment: float = 0.0
    """Like `latest`, but later for each event, so that two in one millisecond keep their order."""
    loss: Loss | None = None
    ci: CiSeen | None = None
    stop: Stop | None = None
    """Why the last turn ended, if the agent did not finish it."""
    awaits: Awaited | None = None
    limits: tuple[UsageLimit, ...] = ()
    conversations: list[str] = field(default_factory=list)
    required: list[Family] = field(default_factory=list)

    @property
    def current(self) -> Worktree:
        return self._in(self.verifying)

    def _in(self, worktree: str | None) -> Worktree:
        return self.worktrees.get(worktree or "") or self.worktrees.setdefault(worktree or "", Worktree())

    def feed(self, event: Event) -> Loop | None:
        """Take in the next event. Returns the loop that it starts, if it does."""
        if self.started is None:
            self.started = event.time
        if self.latest is None or event.time > self.latest:
            self.latest = event.time
        self.moment = max(event.time, self.moment + (0 if event.kind == "note" else _TICK))
        self.agent = self.agent or event.agent
        if event.kind in _TOOL_KINDS:
            loop = self._see_tool(event)
        else:
            loop = None
            self._see_record(event)
        if self.activity == "waiting" and self._tells_how_the_turn_ended(event):
            self.doubt_at_turn_end = None if self.stop else self.doubt()
        return loop

    def _tells_how_the_turn_ended(self, event: Event) -> bool:
        """A change to the work tree long after the agent stopped is the user's own."""
        if event.kind == "tree":
            return event.time - (self.activity_since or 0) <= LOOK_SECONDS
        return event.kind == "state" or event.amends

    def _begin_turn(self) -> None:
        sent_back = (self.latest or 0) - (self.activity_since or 0) < _SENT_BACK_SECONDS
        for worktree in self.worktrees.values() if self.activity == "waiting" else ():
            worktree.begin_turn(finished=not (self.stop or sent_back))

    def _see_activity(self, event: Event) -> None:
        """A step means work, but a subagent may work on while someone else waits for the user."""
        if self.activity is None or (self.activity != "working" and event.actor == self.waiter):
            self._begin_turn()
            self.activity, self.activity_since = "working", event.time
            self.stop = self.awaits = None

    def _see_tool(self, event: Event) -> Loop | None:
        worktree = _OUTSIDE if event.outside and event.hash else event.worktree or ""
        if not event.amends:
            self.totals.steps += 1
            self.loops.step += 1
            self._hear()
            if event.actor is None and worktree != _OUTSIDE:
                self.worktree = worktree
            self._see_activity(event)
        for tool in event.formatted:
            self._in(worktree).work.see_formatter(tool, event.started or self.moment - _TICK / 2)
        if event.kind == "check":
            self._see_check(event, worktree)
        elif event.kind == "edit" and event.result != "failed":
            self._see_edit(event, worktree)
        elif event.kind == "memory" and event.result != "failed":
            self.totals.saves += event.op == "save"
            self.totals.recalls += event.op == "recall"
        if event.ships:
            self._in(worktree).see_shipment(event.ships, event.time, hooked=event.hooked)
        if event.ships == "push" and self.ci:
            self.ci = self.ci._replace(pushed_since=True)
        if event.ci and not event.outside:
            self.ci = CiSeen(event.ci, event.time)
        return self.loops.see_command(event) if event.hash else None

    def _see_edit(self, event: Event, worktree: str) -> None:
        self.totals.edits += 1
        self.loops.see_edit(event)
        if path := event.to or event.path:
            remember(self.edited, path, event.time, _REMEMBERED)
        if not event.prose and not event.outside:
            self._in(worktree).see_edit(event, self.moment)
            if worktree == self.worktree:
                self.verifying = worktree

    def _see_check(self, event: Event, worktree: str) -> None:
        totals = self.totals
        if event.amends and any(line.call == event.call for line in self._in(worktree).work.running):
            totals.unknown -= 1
        totals.passed += event.result == "passed"
        totals.failed += event.result == "failed"
        totals.unknown += event.result not in ("passed", "failed")
        totals.hidden += event.hidden
        self._in(worktree).see_check(event, self.moment)
        if worktree == self.worktree:
            self.verifying = worktree

    def _see_look(self, event: Event) -> None:
        self.required = list(event.required) if event.tree else self.required
        if changed := self._in(event.worktree).see_look(event, self.moment):
            self.loops.see_change(event)
        if (changed or event.tree == TREE_MOVED) and (event.worktree or "") == self.worktree:
            self.verifying = self.worktree  # a command may edit too

    def _see_record(self, event: Event) -> None:
        match event.kind:
            case "start":
                self.project, self.branch = event.project or self.project, event.branch or self.branch
                self.nameless |= event.nameless
                self.imported |= event.imported
                self.required = list(event.required) or self.required
            case "end":
                self.ended, self.branch = True, event.branch or self.branch
            case "state":
                self._hear()
                if event.state == "working":
                    self._begin_turn()
                self.activity, self.activity_since, self.waiter = event.state, event.time, event.actor
                self.stop, self.awaits = event.stop, event.awaits
            case "context":
                self.context_percent, self.limits = event.percent, event.limits or self.limits
            case "note" if event.note in ("cleared", "compacted"):
                self.context_resets += 1
            case "tree":
                self._see_look(event)
            case "gap" if event.reason == "silenced":
                self.silenced = True
            case "gap" if event.reason:
                self._see_gap(event.reason, event.count or 1)
            case "conversation" if event.hash:
                self.conversations = [*self.conversations[-_REMEMBERED:], event.hash]
            case "dismissal" if event.hash:
                self.dismissed = [*self.dismissed[-_REMEMBERED:], event.hash]
            case "summary":
                self._restore(event)

    def _see_gap(self, reason: str, count: int) -> None:
        self.gaps[reason] = self.gaps.get(reason, 0) + count
        self.loss = Loss(self.moment, reason)
        for worktree in self.worktrees.values():
            worktree.work.recorded = None

    def _hear(self) -> None:
        if self.silenced:  # whatever happened until now is missing
            self.loss = Loss(self.moment - _TICK / 2, "silenced")
        self.heard, self.silenced = True, False

    def doubt(self, live_tree: str | None = None) -> str | None:
        """Names what keeps the work from being verified. The name changes when the cause does."""
        verification = self.current.verification(live_tree)
        if verification is None or verification.settled:
            return None
        return f"{verification.status}:{verification.last.call if verification.last else ''}"

    def _restore(self, event: Event) -> None:
        try:
            summary = read_summary(event.summary)
        except DAMAGE:
            self._see_gap("unreadable", 1)
            return
        self.moment = 0
        for kept in summary.events:
            self.feed(kept)
        self.moment, totals, streaks = max(self.moment, event.time), summary.totals, summary.streaks.items()
        self.totals, self.gaps, self.context_resets = totals, summary.gaps, summary.context_resets
        commands, cycles = (
            {k: v for k, v in streaks if ("/" in k) == by_command} for by_command in (True, False)
        )
        self.loops = LoopWatch(
            summary.loops, totals.steps, totals.edits, totals.edits, commands, cycles, self.loops.edited
        )
        for name, worktree in self.worktrees.items():
            worktree.shipped, worktree.shipping = summary.shipped.get(name), None
            worktree.rounds.by_file = summary.rounds.get(name, {})
        self.folded_steps = totals.steps


def track(events: Iterable[Event]) -> Tracker:
    tracker = Tracker()
    for event in events:
        tracker.feed(event)
    return tracker


def _unfolded(events: Sequence[Event]) -> Iterator[Event]:
    for event in events:
        with contextlib.suppress(*DAMAGE):
            yield from read_summary(event.summary).events if event.kind == "summary" else [event]


def summarise(events: Sequence[Event]) -> Event:
    """The one record that can stand in for these events."""
    tracker = track(events)
    worktrees, loops = tracker.worktrees, tracker.loops
    calls = {line.call for each in worktrees.values() for line in each.work.lines_that_matter()}
    before = {id(check) for each in worktrees.values() for check in each.blame.before.values()}
    calls |= {event.call for event in events if any(id(check) in before for check in event.checks)}
    sources = {path for each in worktrees.values() for path in each.work.sources.values()}
    summary = Summary(
        thinned(list(_unfolded(events)), calls, sources),
        tracker.totals,
        loops.total,
        tracker.context_resets,
        tracker.gaps,
        loops.commands | loops.cycles,
        {name: each.shipped for name, each in worktrees.items() if each.shipped},
        {name: each.rounds.by_file for name, each in worktrees.items() if each.rounds.by_file},
    )
    return Event(
        events[-1].time, "summary", tracker.agent, summary=json.loads(json.dumps(summary_fields(summary)))
    )
