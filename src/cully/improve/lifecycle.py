"""How evaluations and dismissals move proposals between their states."""

import time
from collections.abc import Sequence
from pathlib import Path

from cully.base.errors import CullyError
from cully.improve import history
from cully.improve.history import Run, SuiteRecord
from cully.improve.proposals import Proposal, State, editing, find, load, put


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


def _of_suite(proposals: Sequence[Proposal], suite: str, agent: str) -> list[Proposal]:
    return [each for each in proposals if (each.suite, each.agent) == (suite, agent)]


def _checks_of(proposals: Sequence[Proposal], *states: State) -> set[str]:
    return {check for each in proposals if each.state in states for check in each.checks}


def unproposed(proposals: Sequence[Proposal], suite: SuiteRecord, agent: str = "") -> set[str]:
    """The failing checks that saving this result would newly propose."""
    own = _of_suite(proposals, suite.name, agent)
    return set(suite.failing) - _checks_of(own, "pending", "dismissed")


def reconcile(
    proposals: list[Proposal], suite: SuiteRecord, started: float, now: float, agent: str = ""
) -> None:
    """Bring one suite's proposals into line with its result. Only undoing a drop leaves two of them open."""
    own = _of_suite(proposals, suite.name, agent)
    # A run that began before a change was made says nothing about that change.
    if suite.status == "skipped" or any(_changed_during(each, started, now) for each in own):
        return
    dismissed, covered = _checks_of(own, "dismissed"), _checks_of(own, "pending", "applied")
    failing = set(suite.failing) - dismissed
    for current in (each for each in own if each.state in ("pending", "applied")):
        its_share = failing - covered.difference(current.checks)
        if its_share.intersection(current.checks) or (its_share and not suite.complete):
            put(proposals, _covering(current, its_share, dismissed))
            failing -= its_share
        elif suite.complete:
            put(proposals, current._replace(state="resolved", failing=()))
    if not failing:
        return
    if earlier := [each for each in own if each.state == "resolved" and failing.intersection(each.checks)]:
        put(proposals, _covering(earlier[-1], failing, dismissed))
    else:
        number = max((each.number for each in proposals), default=0) + 1
        checks = tuple(sorted(failing))
        proposals.append(Proposal(number, suite.name, "pending", checks, checks, started, agent=agent))


def record_run(home: Path, run: Run) -> None:
    """The history goes last: after a kill in between, the run is still due."""
    try:
        with editing(home) as proposals:
            now = time.time()
            for suite in run.suites:
                reconcile(proposals, suite, run.time, now, run.agent)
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


def restore(home: Path, number: int) -> Proposal:
    """Undo a drop. The next run of its suite says whether its checks still fail."""
    if (known := find(load(home), number)).state != "dismissed":
        raise CullyError(f"Proposal {number} is {known.state}, not dismissed.", "There is no drop to undo.")
    with editing(home) as proposals:
        return put(proposals, find(proposals, number)._replace(state="pending"))
