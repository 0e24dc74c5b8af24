"""Whether the work in one worktree has been checked, and what is still failing."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cully.base.bounded import remember
from cully.insight.blame import Blame
from cully.insight.failures import clears
from cully.insight.rounds import Rounds
from cully.journal.event import TREE_MOVED, Check, Event, Family, Result, Shipment, TestCounts

Status = Literal["passed", "failed", "unchecked", "unknown"]

LOOK_SECONDS = 10  # how long Git may take to say what the work tree was like at some moment
_REMEMBERED = 200


@dataclass(slots=True)
class CheckRun:
    """One shell call that ran checks."""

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
    probe: bool = False
    """Only a narrowed run was failing, as when a failing test is committed on purpose."""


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
    real_change: bool = True
    """What is unchecked is more than a few lines, or of unknown size."""
    inherited: frozenset[str] = frozenset()
    """The failures, by hash, that were there before the session's first change."""
    rerun: frozenset[str] = frozenset()
    """The failures whose check has run again, with its result unseen."""
    mended: frozenset[str] = frozenset()
    """The failures that a like check's pass speaks against, though it does not clear them."""
    worked: bool = False
    """The session has changed something."""
    in_part: frozenset[Family] = frozenset()
    """The families in `passed` that have had only narrowed passes."""

    @property
    def caused(self) -> tuple[Check, ...]:
        """The failures that are known to stand, and that the session's work may have brought about."""
        excused = self.inherited | self.rerun | self.mended
        return tuple(check for check in self.failing if not check.unstarted and check.hash not in excused)

    @property
    def only_probes(self) -> bool:
        return bool(self.caused) and all(check.narrowed for check in self.caused)

    @property
    def settled(self) -> bool:
        return self.status == "passed" and not self.failing


@dataclass(slots=True)
class Verifier:
    """One session's edits and checks in one worktree."""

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
    blame: Blame = field(default_factory=Blame)
    changed: bool = False
    """The work tree has changed in this session, by whatever means."""

    def see_edit(self, event: Event) -> None:
        self.edits += 1
        self.edit_times.append(event.time)
        if len(self.edit_times) > 2 * _REMEMBERED:
            del self.edit_times[:_REMEMBERED]
        self.rounds.see_edit(event)
        self.blame.see_edit(event)

    def _begin(self, event: Event) -> CheckRun:
        started = event.time if event.started is None else event.started
        covered = self.edits
        if self.edit_times and self.edit_times[-1] > started:
            covered -= sum(time > started for time in self.edit_times)
        return CheckRun(event.call, started, started if event.amends else event.time, edits_covered=covered)

    def see_check(self, event: Event) -> CheckRun:
        run = (self.running.pop(event.call or "", None) if event.amends else None) or self._begin(event)
        run.result, run.pending = event.result or "unknown", event.pending
        run.command = next((c.command for c in event.checks if c.result == run.result), event.command)
        if event.pending and event.call and len(self.running) < _REMEMBERED:
            self.running[event.call] = run
        current = self.last is None or not run.saw_older_code_than(self.last)
        if current:
            if self.last and (self.last.saw_older_code_than(run) or self._stale(None)):
                self.passed, self.passed_tree = {}, None
            self.last, self.tests, self.shipping = run, event.tests or self.tests, None
            self.just_passed = [check.family for check in event.checks if check.result == "passed"]
        if current and not self._unchecked_edits() and not event.amends:
            self.blame.see_covered()
        for check in event.checks:
            self._settle(check, current)
            if current and not event.pending:
                self.blame.see_result(check, changed=bool(self.edits or self.changed or check.after_changes))
        if current:
            self.rounds.see_check(event, self.failing)
            if run.result == "passed" and not self.failing:
                self.shipped = None
        return run

    def _settle(self, check: Check, current: bool) -> None:
        if check.result == "failed" and (current or not any(clears(p, check) for p in self.passed.values())):
            remember(self.failing, check.hash, check, _REMEMBERED)
            whole = self.passed.pop(check.family, None)
            # The project's own linter has just passed, so this is a look with another tool or setting.
            if not (check.narrowed and check.family != "test" and whole and not whole.narrowed):
                self.blame.see_failure(check, self.edits)
        elif check.result == "passed" and current:
            if self.failing:
                self.blame.see_pass(check, self.failing.values(), self.edits)
                self.failing = {key: old for key, old in self.failing.items() if not clears(check, old)}
            if not check.narrowed or check.family not in self.passed:
                self.passed[check.family] = check

    def see_tree(self, event: Event) -> bool:
        """Returns whether the work tree changed since the fingerprint before."""
        changed = self.tree is not None and event.tree != self.tree
        self.tree = event.tree
        was_changed, self.changed = self.changed, self.changed or changed or event.tree == TREE_MOVED
        self.blame.changed_this_turn |= event.lines is None and (changed or event.tree == TREE_MOVED)
        self.blame.by_command = event.lines is None and (
            self.blame.by_command or changed or event.tree == TREE_MOVED
        )
        if event.call in self.running:
            self.running[event.call].tree = event.tree
        if event.call and self.last and self.last.call == event.call:
            if self.passed_tree not in (None, event.tree):  # the earlier passes were of other code
                self.passed = {name: check for name, check in self.passed.items() if name in self.just_passed}
            self.passed_tree = event.tree
            self.last.tree = event.tree
            self.blame.by_command &= event.tree == TREE_MOVED
            if changed and not was_changed:  # a command's change, found only now, came before this check
                self.blame.before.clear()
        shipping = (
            self.shipping if self.shipping and event.time - self.shipping.time <= LOOK_SECONDS else None
        )
        if shipping and self._stale(None) and self.blame.real_change:
            self.shipped = self.shipped or shipping
        self.shipping = None
        return changed

    def see_shipment(self, how: Shipment, time: float, *, hooked: bool = False) -> None:
        since, verification = self.shipped.time if self.shipped else time, self.verification()
        if hooked:
            self.blame.see_covered(by_hook=True)
        elif verification and (verification.caused or (verification.status == "failed" and not self.failing)):
            self.shipped = Shipped(
                how, "failed", since, verification.only_probes and not self.blame.real_change
            )
        elif (self._unchecked_edits() and self.blame.real_change) or (
            verification and verification.rerun - verification.mended - verification.inherited
        ):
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
        return Verification(
            status,
            unchecked,
            stale,
            self.last,
            families,
            narrowed,
            failing,
            self.tests,
            real_change=self.blame.real_change,
            inherited=frozenset(check.hash for check in failing if self.blame.was_there_before(check)),
            rerun=frozenset(self.failing.keys() & self.blame.unseen),
            mended=frozenset(self.failing.keys() - self.blame.failed_at.keys()),
            worked=bool(self.edits or self.changed),
            in_part=frozenset(check.family for check in self.passed.values() if check.narrowed),
        )
