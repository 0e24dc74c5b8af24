"""What one session amounts to. The report, its findings and the task scores are all made of these."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cully.insight.clock import SessionClock
from cully.insight.ending import verdict_at_end
from cully.insight.loops import Loop
from cully.insight.tracker import Tracker
from cully.insight.worktree import Shipped
from cully.journal.event import Event, Result, Shipment, VerdictName
from cully.tree.file_kinds import is_test
from cully.verdict.model import Loss

UNNAMED = ""
"""Stands for a command whose name was not recorded."""


class Digest(NamedTuple):
    """Plain values alone, so that a thousand load from JSON at once."""

    session: str
    agent: str
    project: str | None
    branch: str | None
    started: float
    latest: float
    running: bool
    imported: bool
    incomplete: bool
    """Events may be missing, or the oldest were folded into the totals."""
    steps: int
    edits: int
    passed: int
    failed: int
    unknown: int
    hidden: int
    loops: int
    changed_code: bool
    verdict: VerdictName
    """The one that it ended on."""
    doubted: bool
    """It ended with a doubt that the advisor holds worth speaking of."""
    shipped: Shipment | None
    shipped_after: str | None
    """The check that had failed then, if that was the trouble."""
    told: list[str]
    """The kinds of note that Cully gave the agent: `gate` and `nudge`."""
    working_seconds: int
    looping_seconds: int
    asking_seconds: int
    idle_seconds: int
    hidden_by: dict[str, int]
    """By command, like the next two."""
    unknown_by: dict[str, int]
    loops_by: dict[str, int]
    broken: dict[str, int]
    """How often a check failed after an edit of each file. Tests are left out: they are written to fail."""


def _command(event: Event, result: Result) -> str:
    blamed = next((check.command for check in event.checks if check.result == result), None)
    return blamed or event.command or UNNAMED


def _failure_before(shipped: Shipped) -> str | None:
    return shipped.after or ("a check" if shipped.status == "failed" else None)


def _left_own_doubt(tracker: Tracker) -> bool:
    """Not an old or mended failure, a few unchecked lines, or a turn that was cut short."""
    found = tracker.current.verification()
    if found is None or tracker.stop:
        return False
    unblamed = found.status == "failed" and not found.failing
    unchecked = found.real_change and (found.unchecked_edits or found.stale)
    return bool(found.caused or unblamed or unchecked or found.status == "unknown")


class Retrospect:
    """One pass over a session's events: its tracker, and the history that a tracker does not keep."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.tracker = Tracker()
        self.clock = SessionClock(self.tracker)
        self.reads_before_edit = 0
        self._edited = False
        self._hidden: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()
        self._loops: Counter[str] = Counter()
        self._broken: Counter[str] = Counter()
        self._told: set[str] = set()
        self._pending: dict[str | None, str] = {}
        for event in events:
            self.feed(event)

    def feed(self, event: Event) -> Loop | None:
        if event.kind == "check":
            self._see_check(event)
        elif event.note in ("gate", "nudge"):
            self._told.add(event.note)
        self.clock.before()
        if loop := self.tracker.feed(event):
            self._loops[loop.command or UNNAMED] += 1
        self.clock.after(event)
        if not self._edited:
            self._edited = event.changed_file and not event.prose and not event.outside
            self.reads_before_edit += event.kind == "search" and not event.amends
        return loop

    def _see_check(self, event: Event) -> None:
        if event.amends and event.call in self._pending:
            self._unknown[self._pending.pop(event.call)] -= 1
        if event.result not in ("passed", "failed"):
            self._unknown[command := _command(event, "unknown")] += 1
            if event.pending:
                self._pending[event.call] = command
        if event.hidden:
            self._hidden[_command(event, "failed")] += 1
        tracked = self.tracker.worktrees.get(event.worktree or "")
        failed = [check for check in event.checks if check.result == "failed" and not check.unstarted]
        if tracked and not event.outside and not all(map(tracked.blame.was_there_before, failed)):
            self._broken.update(path for path in tracked.rounds.edited if not is_test(path))

    def digest(self, session: str = "", *, running: bool = False, loss: Loss | None = None) -> Digest:
        """`loss` is one that the journal's events do not tell."""
        tracker, clock, totals = self.tracker, self.clock, self.tracker.totals
        verdict = verdict_at_end(tracker, loss=loss)
        shipments = [
            tracked.shipped
            for worktree, tracked in list(tracker.worktrees.items())
            if tracked.shipped
            and not tracked.shipped.probe
            and verdict_at_end(tracker, worktree, loss).name != "verified"
        ]
        shipped = max(
            shipments, key=lambda each: (bool(_failure_before(each)), each.how == "push"), default=None
        )
        edited = any(
            each.work.edits or (each.work.moved and not each.work.lines)
            for each in tracker.worktrees.values()
        )
        return Digest(
            session=session,
            agent=tracker.agent,
            project=tracker.project,
            branch=tracker.branch,
            started=tracker.started or 0,
            latest=tracker.latest or 0,
            running=running,
            imported=tracker.imported,
            incomplete=bool(loss or tracker.loss or tracker.silenced or tracker.folded_steps),
            steps=totals.steps,
            edits=totals.edits,
            passed=totals.passed,
            failed=totals.failed,
            unknown=totals.unknown,
            hidden=totals.hidden,
            loops=tracker.loops.total,
            changed_code=edited or any(each.work.changed for each in tracker.worktrees.values()),
            verdict=verdict.name,
            doubted=verdict.doubtful and _left_own_doubt(tracker),
            shipped=shipped.how if shipped else None,
            shipped_after=_failure_before(shipped) if shipped else None,
            told=sorted(self._told),
            working_seconds=round(clock.working),
            looping_seconds=round(clock.looping),
            asking_seconds=round(clock.asking),
            idle_seconds=round(clock.idle),
            hidden_by=dict(self._hidden),
            unknown_by=dict(+self._unknown),
            loops_by=dict(self._loops),
            broken=dict(self._broken),
        )
