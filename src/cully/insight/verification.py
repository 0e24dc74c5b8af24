"""Whether the work in one worktree has been checked, and what is still failing."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cully.bounded import remember
from cully.insight.failures import clears
from cully.insight.rounds import Rounds
from cully.journal.event import TREE_MOVED, Check, Event, Family, Result, Shipment, TestCounts

Status = Literal["passed", "failed", "unchecked", "unknown"]

LOOK_SECONDS = 10  # how long Git may take to say what the work tree was like at some moment
_REMEMBERED = 200


@dataclass(slots=True)
class CheckRun:
    call: str | None
    started: float
    recorded: float
    """When it was first reported. Its fingerprint stands for this moment."""
    result: Result = "unknown"
    command: str | None = None
    pending: bool = False
    tree: str | None = None
    edits_covered: int = 0
    """How many of the worktree's edits were made before it started."""

    def saw_older_code_than(self, other: "CheckRun") -> bool:
        if self.edits_covered != other.edits_covered:
            return self.edits_covered < other.edits_covered
        return self.started < other.started and bool(self.tree and other.tree) and self.tree != other.tree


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
    """The work tree differs from the one that the last check saw; before any check, it has changed."""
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
    passed_tree: str | None = None
    """The fingerprint that those passes saw."""
    just_passed: list[Family] = field(default_factory=list)
    """The families that passed in the last check."""
    failing: dict[str, Check] = field(default_factory=dict)
    tests: TestCounts | None = None
    shipped: Shipped | None = None
    shipping: Shipped | None = None
    """One that the next fingerprint will judge."""
    rounds: Rounds = field(default_factory=Rounds)

    def see_edit(self, event: Event) -> None:
        self.edits += 1
        self.edit_times.append(event.time)
        if len(self.edit_times) > 2 * _REMEMBERED:
            del self.edit_times[:_REMEMBERED]
        self.rounds.see_edit(event)

    def _begin(self, event: Event) -> CheckRun:
        started = event.time if event.started is None else event.started
        covered = self.edits
        if self.edit_times and self.edit_times[-1] > started:
            covered -= sum(time > started for time in self.edit_times)
        return CheckRun(event.call, started, started if event.amends else event.time, edits_covered=covered)

    def see_check(self, event: Event) -> CheckRun:
        run = (self.running.pop(event.call or "", None) if event.amends else None) or self._begin(event)
        run.result, run.pending = event.result or "unknown", event.pending
        if any(check.then_changed for check in event.checks[-1:]):
            run.tree = TREE_MOVED
        run.command = next((c.command for c in event.checks if c.result == run.result), event.command)
        if event.pending and event.call and len(self.running) < _REMEMBERED:
            self.running[event.call] = run
        current = self.last is None or not run.saw_older_code_than(self.last)
        if current:
            if self.last and (self.last.saw_older_code_than(run) or self._stale(None)):
                self.passed, self.passed_tree = {}, None
            self.last, self.tests, self.shipping = run, event.tests or self.tests, None
            self.just_passed = [check.family for check in event.checks if check.result == "passed"]
        for check in event.checks:
            self._settle(check, current)
        if current:
            self.rounds.see_check(event, self.failing)
            if run.result == "passed" and not self.failing:
                self.shipped = None
        return run

    def _settle(self, check: Check, current: bool) -> None:
        if check.result == "failed" and (current or not any(clears(p, check) for p in self.passed.values())):
            remember(self.failing, check.hash, check, _REMEMBERED)
            self.passed.pop(check.family, None)
        elif check.result == "passed" and current:
            if self.failing:
                self.failing = {key: old for key, old in self.failing.items() if not clears(check, old)}
            if not check.narrowed or check.family not in self.passed:
                self.passed[check.family] = check

    def see_tree(self, event: Event) -> bool:
        """Returns whether the work tree changed since the fingerprint before."""
        changed = self.tree is not None and event.tree != self.tree
        self.tree = event.tree
        if event.call in self.running:
            self.running[event.call].tree = event.tree
        if event.call and self.last and self.last.call == event.call:
            if self.passed_tree not in (None, event.tree):  # the earlier passes were of other code
                self.passed = {name: check for name, check in self.passed.items() if name in self.just_passed}
            self.passed_tree = event.tree
            self.last.tree = TREE_MOVED if self.last.tree == TREE_MOVED else event.tree
        shipping = (
            self.shipping if self.shipping and event.time - self.shipping.time <= LOOK_SECONDS else None
        )
        if shipping and self._stale(None) and not self._unchecked_edits():
            self.shipped = self.shipped or shipping
        self.shipping = None
        return changed

    def see_shipment(self, how: Shipment, time: float) -> None:
        since = self.shipped.time if self.shipped else time
        if self.failing or (self.last and self.last.result == "failed"):
            self.shipped = Shipped(how, "failed", since)
        elif self._unchecked_edits():
            self.shipped = Shipped(how, "unchecked", since)
        else:
            self.shipping = Shipped(how, "unchecked", time)

    def _unchecked_edits(self) -> int:
        return self.edits - (self.last.edits_covered if self.last else 0)

    def _stale(self, live_tree: str | None) -> bool:
        if self.last is None:
            return self.tree == TREE_MOVED
        seen = self.last.tree
        return TREE_MOVED in (seen, live_tree) or seen not in (None, live_tree or self.tree)

    def verification(self, live_tree: str | None = None) -> Verification | None:
        """None while there is nothing to verify: no edit and no check."""
        unchecked, stale = self._unchecked_edits(), self._stale(live_tree)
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
