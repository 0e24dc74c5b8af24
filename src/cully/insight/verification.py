"""Whether the work in one worktree has been checked, and what is still failing."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cully.insight.failures import clears
from cully.journal.event import TREE_MOVED, Check, Event, Family, Result, Shipment, TestCounts

Status = Literal["passed", "failed", "unchecked", "unknown"]

_REMEMBERED = 200


@dataclass(slots=True)
class CheckRun:
    call: str | None
    started: float
    result: Result
    command: str | None = None
    pending: bool = False
    tree: str | None = None
    edits_covered: int = 0
    """How many of the worktree's edits were made before it started."""


@dataclass(slots=True)
class Shipped:
    """A commit or push of work that was unchecked or failing at the time."""

    how: Shipment
    status: Status
    time: float


class Verification(NamedTuple):
    status: Status
    unchecked_edits: int
    stale: bool
    """The work tree differs from the one that the last check saw."""
    last: CheckRun | None
    passed: tuple[Family, ...]
    """The families that have passed since the last change."""
    narrowed: bool
    """Every passing test run since then covered only some of the tests."""
    failing: tuple[Check, ...]
    """Failures that nothing has cleared, the newest first."""
    tests: TestCounts | None
    """The last counts that a runner gave."""

    @property
    def settled(self) -> bool:
        return self.status == "passed" and not self.failing


@dataclass(slots=True)
class Verifier:
    edits: int = 0
    edit_times: list[float] = field(default_factory=list)
    last: CheckRun | None = None
    running: dict[str, CheckRun] = field(default_factory=dict)
    tree: str | None = None
    """The newest fingerprint in the journal."""
    passed: dict[str, Check] = field(default_factory=dict)
    """By family, the widest pass since the last change."""
    failing: dict[str, Check] = field(default_factory=dict)
    tests: TestCounts | None = None
    shipped: Shipped | None = None
    edited_since_check: list[str] = field(default_factory=list)
    rounds: dict[str, int] = field(default_factory=dict)
    """By file, the edit-and-fail rounds since nothing was failing."""

    def see_edit(self, event: Event) -> None:
        self.edits += 1
        self.edit_times.append(event.time)
        if len(self.edit_times) > 2 * _REMEMBERED:
            del self.edit_times[:_REMEMBERED]
        path = event.to or event.path
        if path and len(self.edited_since_check) < _REMEMBERED and path not in self.edited_since_check:
            self.edited_since_check.append(path)

    def see_check(self, event: Event) -> None:
        run = self.running.pop(event.call, None) if event.amends and event.call else None
        if run is None:
            started = event.time if event.started is None else event.started
            covered = self.edits
            if self.edit_times and self.edit_times[-1] > started:
                covered -= sum(time > started for time in self.edit_times)
            run = CheckRun(event.call, started, "unknown", edits_covered=covered)
        run.result, run.pending = event.result or "unknown", event.pending
        run.command = next((c.command for c in event.checks if c.result == run.result), event.command)
        if event.pending and event.call and len(self.running) < _REMEMBERED:
            self.running[event.call] = run
        # A slow check that saw older code does not speak for the newer one.
        current = self.last is None or run.edits_covered >= self.last.edits_covered
        if current:
            if self.last and (run.edits_covered > self.last.edits_covered or self._stale(None)):
                self.passed.clear()
            self.last = run
        for check in event.checks:
            self._settle(check, current)
        if current:
            self.tests = event.tests or self.tests
            self._count_rounds(run.result)

    def _settle(self, check: Check, current: bool) -> None:
        if check.result == "failed" and (current or not any(clears(p, check) for p in self.passed.values())):
            self.failing.pop(check.hash, None)
            self.failing[check.hash] = check
            self.passed.pop(check.family, None)
            if len(self.failing) > _REMEMBERED:
                del self.failing[next(iter(self.failing))]
        elif check.result == "passed" and current:
            if self.failing:
                self.failing = {key: old for key, old in self.failing.items() if not clears(check, old)}
            if not check.narrowed or check.family not in self.passed:
                self.passed[check.family] = check

    def _count_rounds(self, result: Result) -> None:
        if result == "failed":
            for path in self.edited_since_check:
                if path in self.rounds or len(self.rounds) < _REMEMBERED:
                    self.rounds[path] = self.rounds.get(path, 0) + 1
            self.edited_since_check.clear()
        elif result == "passed" and not self.failing:
            if self.rounds or "test" in self.passed:  # after a linter alone, the round is still open
                self.edited_since_check.clear()
            self.rounds.clear()
            self.shipped = None

    def see_tree(self, event: Event) -> bool:
        """Returns whether the work tree changed since the fingerprint before."""
        changed = self.tree is not None and event.tree != self.tree
        self.tree = event.tree
        for run in (self.last, self.running.get(event.call or "")):
            if run and event.call and run.call == event.call:
                run.tree = event.tree
        return changed

    def see_shipment(self, how: Shipment, time: float) -> None:
        verification = self.verification()
        if verification and (verification.failing or verification.status in ("failed", "unchecked")):
            failing = verification.failing or verification.status == "failed"
            self.shipped = Shipped(
                how, "failed" if failing else "unchecked", self.shipped.time if self.shipped else time
            )

    def _stale(self, live_tree: str | None) -> bool:
        seen = self.last.tree if self.last else None
        return seen is not None and (seen == TREE_MOVED or seen != (live_tree or self.tree))

    def verification(self, live_tree: str | None = None) -> Verification | None:
        """None while there is nothing to verify: no edit and no check."""
        unchecked = self.edits - (self.last.edits_covered if self.last else 0)
        stale = self._stale(live_tree)
        status: Status
        if self.last and (self.last.result == "failed" or not (unchecked or stale)):
            status = self.last.result
        elif unchecked or stale:
            status = "unchecked"
        else:
            return None
        families = tuple(check.family for check in self.passed.values())
        narrowed = "test" in self.passed and self.passed["test"].narrowed
        failing = tuple(reversed(self.failing.values()))
        return Verification(status, unchecked, stale, self.last, families, narrowed, failing, self.tests)
