"""How evaluations and dismissals move proposals between their states."""

import time
from pathlib import Path

from cully.errors import CullyError
from cully.improve import history
from cully.improve.history import Run, SuiteRecord
from cully.improve.proposals import Proposal, editing, find, load, put


def _covering(proposal: Proposal, failing: set[str], dismissed: set[str]) -> Proposal:
    return proposal._replace(
        state="pending",
        checks=tuple(sorted({*proposal.checks, *failing} - dismissed)),
        failing=tuple(sorted(failing)),
        reopened=proposal.reopened + (proposal.state != "pending"),
    )


def _changed_during(proposal: Proposal, started: float, now: float) -> bool:
    times = [time for change in proposal.changes for time in (change.time, change.reverted) if time]
    return any(started < time <= now for time in times)


def reconcile(proposals: list[Proposal], suite: SuiteRecord, started: float, now: float) -> None:
    """Bring one suite's proposals into line with its result. At most one of them is pending or applied."""
    own = [each for each in proposals if each.suite == suite.name]
    # A run that began before a change was made says nothing about that change.
    if suite.status == "skipped" or any(_changed_during(each, started, now) for each in own):
        return
    dismissed = {check for each in own if each.state == "dismissed" for check in each.checks}
    failing = set(suite.failing) - dismissed
    if current := next((each for each in own if each.state in ("pending", "applied")), None):
        if failing.intersection(current.checks) or (failing and not suite.complete):
            put(proposals, _covering(current, failing, dismissed))
            return
        if not suite.complete:
            return
        put(proposals, current._replace(state="resolved", failing=()))
    if not failing:
        return
    if earlier := [each for each in own if each.state == "resolved" and failing.intersection(each.checks)]:
        put(proposals, _covering(earlier[-1], failing, dismissed))
    else:
        number = max((each.number for each in proposals), default=0) + 1
        checks = tuple(sorted(failing))
        proposals.append(Proposal(number, suite.name, "pending", checks, checks, started))


def record_run(home: Path, run: Run) -> None:
    """The history goes last: after a kill in between, the run is still due."""
    try:
        with editing(home) as proposals:
            now = time.time()
            for suite in run.suites:
                reconcile(proposals, suite, run.time, now)
    except CullyError:
        history.append(home, run)
        raise
    history.append(home, run)


def require_pending(proposal: Proposal) -> Proposal:
    if proposal.state != "pending":
        raise CullyError(
            f"Proposal {proposal.number} is {proposal.state}, not pending.",
            "`cully improve --list` shows where each one stands.",
        )
    return proposal


def dismiss(home: Path, number: int) -> Proposal:
    if (known := find(load(home), number)).state == "dismissed":
        return known
    with editing(home) as proposals:
        return put(proposals, require_pending(find(proposals, number))._replace(state="dismissed"))
