"""What a session's tracker says to the verdict, and the verdict on which the session ended."""

import dataclasses
from collections.abc import Mapping

from cully.config.project import DEFAULT_REQUIRED, Family
from cully.insight.tracker import Tracker
from cully.insight.worktree import Worktree
from cully.tree.snapshot import folders_of
from cully.verdict.judge import judge
from cully.verdict.model import Loss, SessionFacts, Source, Tree, Verdict
from cully.verdict.needs import product_language
from cully.verdict.verification import verification_of
from cully.verdict.work import Work


def _work(tracker: Tracker, worktree: str) -> Work:
    return (tracker.worktrees.get(worktree) or Worktree()).work


def facts_of(
    tracker: Tracker, worktree: str, session: str = "", *, running: bool = False, loss: Loss | None = None
) -> SessionFacts:
    """`worktree` is the tracker's name for it. `loss` is one that the journal's events do not tell."""
    work = _work(tracker, worktree)
    found = verification_of(work)
    silenced = Loss(float("inf") if running else tracker.moment, "silenced") if tracker.silenced else None
    return SessionFacts(
        session,
        None if running else tracker.moment or tracker.latest or 0,
        tuple(dataclasses.replace(run, session=session) for run in work.runs),
        None if work.blind else work.tree,
        bool(found and (found.unchecked_edits or found.stale or found.status == "unknown")),
        work.edited,
        work.edited_path,
        work.unseen_edit,
        max(filter(None, (loss, silenced, tracker.loss)), default=None),
        tracker.imported,
        tuple(tracker.conversations),
        tracker.ci,
    )


def _edited_sources(tracker: Tracker, work: Work) -> Mapping[Family, tuple[Source, ...]]:
    """With no project files at hand, a full run must stand in for each edited language and folder."""
    sources = tuple(
        Source(path, language, frozenset(folders_of(path)) if tracker.imported else None)
        for path in work.sources.values()
        if (language := product_language(path))
    )
    return {"test": sources}


def verdict_at_end(tracker: Tracker, worktree: str | None = None, loss: Loss | None = None) -> Verdict:
    """From this session's journal alone, on the content that it left. It says nothing of the tree today."""
    worktree = tracker.verifying if worktree is None else worktree
    work, facts = _work(tracker, worktree), facts_of(tracker, worktree, running=not tracker.ended, loss=loss)
    tree = Tree(facts.left, work.changed, work.blind, required=tuple(tracker.required) or DEFAULT_REQUIRED)
    if not (work.tree or work.blind):
        # As in a transcript, the number of edits is all that tells one content from another.
        found = verification_of(work)
        now = "changed" if found and found.stale else str(work.edits)
        edits = {line.call: str(line.edits) for line in work.lines}
        # A shell command may have mended a failure with no edit, so a later pass need not be on its content.
        standing = {run.time for run in work.failures()}
        runs = tuple(
            dataclasses.replace(run, content=edits.get(run.call))
            for run in facts.runs
            if not run.failed or run.time in standing
        )
        facts, tree = (
            facts._replace(runs=runs, left=now, imported=False),
            tree._replace(fingerprint=now, changed=work.edited),
        )
    verdict = judge([], [facts], tree._replace(uncovered=_edited_sources(tracker, work)))
    if not work.recorded or loss or verdict.name == "unverified":
        return verdict
    # The recorder knew the project's checks, and the runs of others.
    name, (passed, needed) = work.recorded[0], (*work.recorded[1], 0, 0)[:2]
    if work.recorded[2] == "weakened":
        return verdict._replace(
            name=name, cause="weakened", tally=(passed, needed), failing=(), doubtful=True
        )
    if name == verdict.name:
        return verdict._replace(tally=(passed, needed))
    calm = name in ("verified", "partial")
    missing = () if name == "verified" else verdict.missing or tree.required
    return verdict._replace(
        name=name, tally=(passed, needed), failing=(), missing=missing, uncovered={}, doubtful=not calm
    )
