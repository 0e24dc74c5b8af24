"""The verdict: is this code, as it is now, checked? docs/reference/verdict.md gives the rules.

Every view, alert and score gets its answer from `judge`. It fails closed: `verified` needs a pass on exactly
this content, so whatever goes missing can only take that away.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cully.config.project import DEFAULT_REQUIRED
from cully.insight.evidence import CiSeen, Loss, Run, SessionEvidence, comparable
from cully.insight.failures import clears
from cully.journal.event import TREE_MOVED, Blindness, Family

Name = Literal["failing", "verified", "partial", "unverified"]
Cause = Literal[
    "settings", "incomparable", "lost", "unseen-edit", "running", "unseen", "moved",
    "no-fingerprint", "unchecked", "changed", "imported", "no-check",
]  # fmt: skip


class Tree(NamedTuple):
    """The work tree at the moment that is judged."""

    fingerprint: str | None
    changed: float = 0.0
    """When its files last changed."""
    blind: Blindness | None = None
    detail: str = ""
    """What Git or the system said when it could not be read. Untrusted."""
    required: tuple[Family, ...] = DEFAULT_REQUIRED
    settings_problem: str | None = None
    """`.cully.toml` cannot be read, so what it requires is not known."""


class Sighting(NamedTuple):
    session: str
    run: Run


class Verdict(NamedTuple):
    name: Name
    tree: Tree
    cause: Cause | None = None
    """Why it is unverified."""
    evidence: tuple[Sighting, ...] = ()
    """The latest run of each check on this content, and the failures that stand. The newest first."""
    failing: tuple[Sighting, ...] = ()
    passed: tuple[Sighting, ...] = ()
    missing: tuple[Family, ...] = ()
    """The required families that have not passed in full."""
    loss: Loss | None = None
    about: str | None = None
    """The session that the cause lies with."""
    doubtful: bool = False
    """Something is in doubt, as against nothing having been done yet."""
    set_aside: tuple[Sighting, ...] = ()
    """Failures of earlier sessions that nothing cleared, on code that has changed since."""
    ci: CiSeen | None = None
    """The latest that a session saw, if that session still speaks for the tree. It decides nothing."""
    rerun: bool = False
    """The check of the newest failure has run again, with its result unseen."""


def _standing(sessions: Sequence[SessionEvidence], tree: Tree) -> list[SessionEvidence]:
    """Those that run, those that left the tree as it is, and those whose conversations these resumed."""
    newest = max((session.ended or 0 for session in sessions), default=0)

    def as_left(session: SessionEvidence) -> bool:
        if session.ended is None:
            return True
        if tree.fingerprint is None:
            return session.ended == newest
        return session.left == tree.fingerprint if session.left else tree.changed <= session.ended

    resumed = {name for session in sessions if as_left(session) for name in session.conversations}
    return [s for s in sessions if as_left(s) or not resumed.isdisjoint(s.conversations)]


def _sightings(sessions: Sequence[SessionEvidence]) -> list[Sighting]:
    """The newest first."""
    found = (Sighting(session.session, run) for session in sessions for run in session.runs)
    return sorted(found, key=lambda sighting: sighting.run.time)[::-1]


def _latest_of_each(sightings: Iterator[Sighting] | Sequence[Sighting]) -> list[Sighting]:
    latest: dict[str, Sighting] = {}
    for sighting in sorted(sightings, key=lambda sighting: -sighting.run.time):
        latest.setdefault(sighting.run.check.hash, sighting)
    return list(latest.values())


def _uncleared(failures: Iterator[Sighting], passes: Sequence[Sighting]) -> list[Sighting]:
    return [
        failure
        for failure in _latest_of_each(failures)
        if not any(run.time > failure.run.time and clears(run.check, failure.run.check) for _, run in passes)
    ]


def _failures_of(sessions: Sequence[SessionEvidence]) -> Iterator[Sighting]:
    return (Sighting(session.session, run) for session in sessions for run in session.failing)


def _left_behind(failure: Run, passed_here: Sequence[Sighting]) -> bool:
    """It saw other content, and the tree has gone back to one on which such a check passed."""
    other = comparable(failure.tree)
    return any(other not in (None, run.tree) and clears(run.check, failure.check) for _, run in passed_here)


def _ran_again_unseen(failure: Run, sightings: Sequence[Sighting]) -> bool:
    latest = next((run for _, run in sightings if run.check.hash == failure.check.hash), failure)
    return latest.check.result == "unknown" and not latest.pending and latest.time > failure.time


def judge(sessions: Sequence[SessionEvidence], tree: Tree) -> Verdict:
    standing, sightings = _standing(sessions, tree), _sightings(sessions)
    passes = [sighting for sighting in sightings if sighting.run.check.result == "passed"]
    here = [sighting for sighting in sightings if tree.fingerprint and sighting.run.tree == tree.fingerprint]
    passed_here = [sighting for sighting in here if sighting.run.check.result == "passed"]

    # A failure on this very content is cleared only by a pass on it.
    failed_here = (sighting for sighting in here if sighting.run.check.result == "failed")
    open_failures = [
        f for f in _uncleared(_failures_of(standing), passes) if not _left_behind(f.run, passed_here)
    ]
    failing = _latest_of_each([*open_failures, *_uncleared(failed_here, passed_here)])
    still_failing = {sighting.run.check.hash for sighting in failing}
    set_aside = [
        f for f in _uncleared(_failures_of(sessions), passes) if f.run.check.hash not in still_failing
    ]

    lost = max((session.loss.time for session in sessions if session.loss), default=0)
    edited = max((session.edited for session in sessions), default=0)
    # An edit that left no trace in the files is one that the fingerprint does not cover.
    passed = [f for f in passed_here if f.run.time > lost and not tree.changed < f.run.time < edited]
    whole = {sighting.run.check.family for sighting in passed if not sighting.run.narrowed}
    verdict = Verdict(
        "failing",
        tree,
        evidence=tuple(_latest_of_each([*failing, *here])),
        failing=tuple(failing),
        passed=tuple(_latest_of_each(passed)),
        missing=tuple(family for family in tree.required if family not in whole),
        doubtful=True,
        set_aside=tuple(set_aside),
        ci=max((session.ci for session in standing if session.ci), key=lambda ci: ci.time, default=None),
        rerun=bool(failing) and _ran_again_unseen(failing[0].run, sightings),
    )
    if failing:
        return verdict
    voided = [f for f in passed_here if f.run.check.family in verdict.missing and not f.run.narrowed]
    if passed and not voided and not tree.settings_problem:
        return verdict._replace(name="partial" if verdict.missing else "verified", doubtful=False)
    return next(
        _causes(verdict._replace(name="unverified"), sessions, standing, sightings, voided or passed_here)
    )


def _causes(
    verdict: Verdict,
    sessions: Sequence[SessionEvidence],
    standing: Sequence[SessionEvidence],
    sightings: Sequence[Sighting],
    passed_here: Sequence[Sighting],
) -> Iterator[Verdict]:
    """Each reason that no pass counts, the most telling first."""
    tree, last = verdict.tree, sightings[0] if sightings else None
    if tree.settings_problem:
        yield verdict._replace(cause="settings")
    if tree.fingerprint is None:
        yield verdict._replace(cause="incomparable")
    since = next((run.time for _, run in sightings if run.check.result == "passed"), 0)
    for session in sessions if passed_here else standing:
        if session.loss and session.loss.time >= (passed_here[0].run.time if passed_here else since):
            yield verdict._replace(cause="lost", loss=session.loss, about=session.session)
    if passed_here:
        yield verdict._replace(cause="unseen-edit")
    owner = next((session for session in standing if last and session.session == last.session), None)
    if last and owner and not owner.imported and last.run.time > owner.edited:
        about = verdict._replace(about=last.session)
        if last.run.pending and owner.ended is None:
            yield about._replace(cause="running")
        if last.run.check.result == "unknown" and last.run.tree in (None, tree.fingerprint):
            yield about._replace(cause="unseen", evidence=(last,))
        if last.run.tree in (None, TREE_MOVED):
            yield about._replace(cause="moved" if last.run.tree else "no-fingerprint")
    for session in standing:
        if session.unchecked:
            yield verdict._replace(cause="changed" if last else "unchecked", about=session.session)
    imported = {session.session for session in sessions if session.imported}
    calm: Cause = "no-check" if last is None else "imported" if last.session in imported else "changed"
    yield verdict._replace(cause=calm, doubtful=False)
