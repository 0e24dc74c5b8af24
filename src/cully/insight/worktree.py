"""One session in one worktree: its work, and what of that is worth speaking of."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cully.insight.blame import Blame
from cully.insight.rounds import Rounds
from cully.journal.event import TREE_MOVED, Check, Event, Shipment
from cully.verdict.verification import Status, Verification, verification_of
from cully.verdict.work import Work

LOOK_SECONDS = 10  # how long Git may take to say what the work tree was like at some moment


@dataclass(slots=True)
class Shipped:
    """A commit or push of work that was unchecked or failing at the time."""

    how: Shipment
    status: Status
    time: float
    probe: bool = False
    """Only a narrowed run was failing, as when a failing test is committed on purpose."""
    after: str | None = field(default=None, compare=False)
    """If a failure with no pass since is the cause, the check's name and folder. Folding may lose it."""


def _first_name(checks: Iterable[Check]) -> str:
    names = (" in ".join(filter(None, (check.command or "a check", check.path))) for check in checks)
    return next(names, "a check")


@dataclass(slots=True)
class Worktree:
    work: Work = field(default_factory=Work)
    blame: Blame = field(default_factory=Blame)
    rounds: Rounds = field(default_factory=Rounds)
    shipped: Shipped | None = None
    shipping: Shipped | None = None
    """One that the next fingerprint will judge."""
    changed: bool = False
    """The work tree has changed in this session, by whatever means."""

    def see_edit(self, event: Event, moment: float) -> None:
        self.work.see_edit(event, moment)
        self.rounds.see_edit(event)
        self.blame.see_edit(event)

    def see_check(self, event: Event, moment: float) -> None:
        work, blame, earlier = self.work, self.blame, verification_of(self.work)
        line = work.see_check(event, moment)
        current, failing = (
            work.last is line,
            {run.check.hash for run in work.failures() if run is not line.blamed},
        )
        if current and line.edits == work.edits and not event.amends:
            blame.see_covered()
        fresh = earlier and not earlier.stale and not earlier.unchecked_edits
        whole = set(earlier.passed) - earlier.in_part if earlier and fresh else set()
        for check in event.checks:
            # If the project's own linter has just passed, this is a look with another tool or setting.
            aside = check.narrowed and check.family != "test" and check.family in whole
            if check.result == "failed" and check.hash in failing and not aside:
                blame.see_failure(check, work.edits)
            elif check.result == "passed" and current:
                blame.see_pass(check, earlier.failing if earlier else (), work.edits)
                whole |= set() if check.narrowed else {check.family}
            if current and not event.pending:
                blame.see_result(check, changed=bool(work.edits or self.changed or check.after_changes))
        if current:
            self.shipping = None
            self.rounds.see_check(event, failing)
            if line.result == "passed" and (not failing or self._shipped_before_no_failure()):
                self.shipped = None

    def _shipped_before_no_failure(self) -> bool:
        """An older failure elsewhere does not keep unchecked work unchecked."""
        shipped = self.shipped
        if not shipped or shipped.status == "failed" or shipped.after:
            return False
        return all(run.time < shipped.time for run in self.work.failures())

    def see_look(self, event: Event, moment: float) -> bool:
        """Returns whether the work tree changed since the fingerprint before."""
        work, blame, before, moved = self.work, self.blame, self.work.tree, event.tree == TREE_MOVED
        work.see_look(event, moment)
        if not event.tree:
            return False
        changed = before is not None and (work.tree != before or (moved and bool(event.call)))
        was_changed, self.changed = self.changed, self.changed or changed or moved
        blame.changed_this_turn |= event.lines is None and (changed or moved)
        blame.by_command = event.lines is None and (blame.by_command or changed or moved)
        if event.call and (last := work.last) and last.call == event.call:
            blame.by_command &= moved
            if changed and not was_changed:  # a command's change, found only now, came before this check
                blame.before.clear()
        if self.shipping and event.time - self.shipping.time <= LOOK_SECONDS:
            found = verification_of(work)
            self.shipped = self.shipped or (
                self.shipping if found and found.stale and blame.real_change else None
            )
        self.shipping = None
        return changed

    def see_shipment(self, how: Shipment, time: float, *, hooked: bool = False) -> None:
        since, found = self.shipped.time if self.shipped else time, self.verification()
        if hooked:
            self.blame.see_covered(by_hook=True)
        elif found and (found.caused or (found.status == "failed" and not found.failing)):
            probe = found.only_probes and not self.blame.real_change
            self.shipped = Shipped(how, "failed", since, probe, _first_name(found.caused))
        elif found and found.unchecked_edits and found.real_change:
            self.shipped = Shipped(how, "unchecked", since)
        elif found and (unseen := found.rerun - found.mended - found.inherited):
            after = _first_name(check for check in found.failing if check.hash in unseen)
            self.shipped = Shipped(how, "unchecked", since, after=after)
        else:
            self.shipping = Shipped(how, "unchecked", time)

    def verification(self, live_tree: str | None = None) -> Verification | None:
        found, blame = verification_of(self.work, live_tree), self.blame
        if found is None:
            return None
        failing = {check.hash for check in found.failing}
        return found._replace(
            real_change=blame.real_change,
            inherited=frozenset(check.hash for check in found.failing if blame.was_there_before(check)),
            rerun=frozenset(failing.intersection(blame.unseen)),
            mended=frozenset(failing - blame.failed_at.keys()),
            worked=bool(self.work.edits or self.changed),
        )
