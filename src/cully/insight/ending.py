"""A session's own evidence, from its tracker, and the verdict on which it ended."""

import dataclasses

from cully.config.project import DEFAULT_REQUIRED
from cully.insight.evidence import Loss, Observed, Run, SessionEvidence
from cully.insight.tracker import Tracker
from cully.insight.verdict import Tree, Verdict, judge
from cully.insight.verification import Verifier


def _failing(verifier: Verifier, observed: Observed) -> list[Run]:
    failed = {run.check.hash: run for run in observed.runs if run.check.result == "failed"}
    last = verifier.last
    runs = [
        failed.get(key) or Run(check, last.started if last else 0) for key, check in verifier.failing.items()
    ]
    if last and last.result == "failed" and not runs:  # nothing tells which check of its line failed
        blamed = [run for run in observed.runs if run.call == last.call][-1:]
        runs = [
            dataclasses.replace(run, check=dataclasses.replace(run.check, result="failed")) for run in blamed
        ]
    return runs


def evidence_of(
    tracker: Tracker, worktree: str, session: str = "", *, running: bool = False, loss: Loss | None = None
) -> SessionEvidence:
    """`worktree` is the tracker's name for it. `loss` is one that the journal's events do not tell."""
    verifier, observed = (
        tracker.verifiers.get(worktree) or Verifier(),
        tracker.observed.get(worktree) or Observed(),
    )
    verification = verifier.verification()
    silenced = Loss(float("inf") if running else tracker.moment, "silenced") if tracker.silenced else None
    return SessionEvidence(
        session,
        None if running else tracker.moment or tracker.latest or 0,
        observed.runs,
        _failing(verifier, observed),
        None if observed.blind else observed.tree,
        bool(
            verification
            and (verification.unchecked_edits or verification.stale or verification.status == "unknown")
        ),
        observed.edited,
        max(filter(None, (loss, silenced, tracker.loss)), key=lambda loss: loss.time, default=None),
        tracker.imported,
        tracker.conversations,
        tracker.ci,
        observed.edited_path,
    )


def verdict_at_end(tracker: Tracker, worktree: str | None = None, loss: Loss | None = None) -> Verdict:
    """From this session's evidence alone, on the content that it left. It says nothing of the tree today."""
    worktree = tracker.verifying if worktree is None else worktree
    evidence = evidence_of(tracker, worktree, running=not tracker.ended, loss=loss)
    observed, required = (
        tracker.observed.get(worktree) or Observed(),
        tuple(tracker.required) or DEFAULT_REQUIRED,
    )
    if observed.tree or observed.blind:
        return judge([evidence], Tree(evidence.left, observed.changed, observed.blind, required=required))
    # With no fingerprint, as in a transcript, the number of edits is all that tells one content from another.
    verifier = tracker.verifiers.get(worktree) or Verifier()
    verification = verifier.verification()
    now = "changed" if verification and verification.stale else str(verifier.edits)
    runs = [dataclasses.replace(run, tree=str(run.edits)) for run in evidence.runs]
    evidence = dataclasses.replace(evidence, runs=runs, left=now, imported=False)
    return judge([evidence], Tree(now, observed.edited, required=required))
