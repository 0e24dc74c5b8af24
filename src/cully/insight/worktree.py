"""One session in one worktree: its work, and what of that is worth speaking of."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cully.insight.blame import UNCHECKED, Blame
from cully.insight.rounds import Rounds
from cully.journal.event import TREE_MOVED, Check, Event, Shipment
from cully.verdict.failures import alike
from cully.verdict.verification import Status, Verification, verification_of
from cully.verdict.work import Line, Work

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
    calm: bool = field(default=False, compare=False)
    """Its cause had been told already, or is a failure that may be old."""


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
        work, blame = self.work, self.blame
        line = work.see_check(event, moment)
        current, standing = work.last is line, work.failures()
        failing = {run.check.hash for run in standing if run is not line.blamed}
        blame.told &= {UNCHECKED, *(run.check.hash for run in standing)}
        if current and line.edits == work.edits and not event.amends:
            blame.see_covered()
        for check in event.checks if current and not event.pending else ():
            blame.see_result(check, changed=bool(work.edits or self.changed or check.after_changes))
        if current:
            blame.failed_this_turn |= line.result == "failed"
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
            calm = bool(found.caused) and not (self.untold(found) or self.blame.real_change)
            self.shipped = Shipped(how, "failed", since, probe, _first_name(found.caused), calm)
        elif found and found.unchecked_edits and found.real_change:
            calm = UNCHECKED in self.blame.told and not self.blame.changed_this_turn
            self.shipped = Shipped(how, "unchecked", since, calm=calm)
        elif found and (unseen := found.rerun - found.mended - found.inherited):
            after = _first_name(check for check in found.failing if check.hash in unseen)
            self.shipped = Shipped(how, "unchecked", since, after=after)
        else:
            self.shipping = Shipped(how, "unchecked", time)

    def untold(self, found: Verification, *, all_new: bool = False) -> list[Check]:
        """The new failures that no earlier turn ended on."""
        new = (check for check in found.caused if all_new or check.hash in found.new)
        return [check for check in new if check.hash not in self.blame.told]

    def begin_turn(self, *, finished: bool) -> None:
        """The end of a turn that the agent `finished` has raised its alarms."""
        if finished and (found := self.verification()):
            self.blame.told.update(check.hash for check in found.caused if self.blame.failed_this_turn)
            if found.real_change and self.blame.changed_this_turn:
                self.blame.told.add(UNCHECKED)
        self.blame.changed_this_turn = self.blame.failed_this_turn = False

    def _seems_mended(self, failed: Check, line: Line) -> bool:
        """An edit and then a narrower pass does not clear a failure, but it is how most are mended."""
        later = (run for each in self.work.lines if each.edits > line.edits for run in each.runs)
        built = replace(failed, family="test") if failed.family == "build" else failed
        return any(run.passed and (alike(run.check, failed) or alike(run.check, built)) for run in later)

    def verification(self, live_tree: str | None = None) -> Verification | None:
        found, blame = verification_of(self.work, live_tree), self.blame
        if found is None:
            return None
        failing = {check.hash for check in found.failing}
        lines = {run.check.hash: line for line in self.work.lines for run in line.runs if run.failed}
        last = found.last
        return found._replace(
            real_change=blame.real_change,
            inherited=frozenset(check.hash for check in found.failing if blame.was_there_before(check)),
            rerun=frozenset(failing.intersection(blame.unseen)),
            mended=frozenset(c.hash for c in found.failing if self._seems_mended(c, lines[c.hash])),
            new=frozenset(
                key
                for key in failing
                if lines[key] is last or (last and key in blame.passed and lines[key].saw_the_same_as(last))
            ),
            worked=bool(self.work.edits or self.changed),
        )
