"""Gather what the verdict on a commit rests on: its own files and settings, and the runs that saw them."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.project import ProjectConfig
from cully.journal.event import Family
from cully.session.facts import stored_facts
from cully.session.work_tree import NAMES_KEPT, Evidence, asked_of, blank_tree
from cully.tree.base import find_base
from cully.tree.commit import CommitContent, read_commit
from cully.tree.listing import Incomparable
from cully.tree.objects import commit_of
from cully.tree.project import find_project
from cully.verdict.case import all_runs
from cully.verdict.matching import Comparison
from cully.verdict.model import Known, Loss, Run, SessionFacts, Since, Tree
from cully.verdict.outputs import Outputs, content_key
from cully.verdict.store import folder_of, read_runs
from cully.verdict.weakening import with_weakenings


def find_commit(root: Path, revision: str) -> str:
    """Its full id. Raises CullyError."""
    if not find_project(root).git_dir:
        raise CullyError(f"{printable(str(root))} is no Git repository, so it has no commits.", exit_code=2)
    if not (commit := commit_of(root, revision)):
        hint = "Name one such as HEAD, a branch or a commit's id."
        raise CullyError(f"`{printable(revision)}` is no commit of this repository.", hint, exit_code=2)
    return commit


def commit_content(home: Path, root: Path, commit: str) -> CommitContent | Incomparable:
    """Without what checks made, as for a work tree. `commit` is a full id."""
    try:
        content = read_commit(root, content_key(home), commit)
    except OSError as error:
        return Incomparable("unreadable", f"{error.filename}: {error.strerror}")
    if isinstance(content, Incomparable):
        return content
    return content.without_outputs(Outputs(folder_of(home, root)).among(content))


def _placed(runs: Iterable[Run]) -> Iterator[Run]:
    """A failure whose content was not read may have been on the last that was. The oldest come first."""
    last: dict[str, Run] = {}
    for run in runs:
        if run.content:
            last[run.worktree] = run
        elif run.failed and (earlier := last.get(run.worktree)):
            run = dataclasses.replace(run, content=earlier.content, inputs=earlier.inputs)
        yield run


class _Gatherer:
    def __init__(self, home: Path, content: CommitContent, tree: Tree) -> None:
        self._home, self._content, self._tree = home, content, tree
        self._digests = {tree.fingerprint, *(known.inputs for known in tree.checks)}
        self.stored, loss = read_runs(folder_of(home, content.root))
        self._losses = [SessionFacts("", loss.time, loss=loss)] if loss else []
        self._sessions: dict[str, list[SessionFacts]] = {}

    def saw_it(self, run: Run) -> bool:
        return not self._digests.isdisjoint((run.content, *run.inputs.values(), *run.found))

    def runs(self, worktrees: Iterable[str]) -> list[Run]:
        """The store's, and those that only the journals of these worktrees have. The newest first."""
        for worktree in {self._tree.worktree, *worktrees} - {"", *self._sessions}:
            self._sessions[worktree] = stored_facts(self._home, Path(worktree))
        sessions = [
            facts._replace(runs=tuple(dataclasses.replace(run, worktree=worktree) for run in facts.runs))
            for worktree, own in self._sessions.items()
            for facts in own
        ]
        return list(_placed(reversed(all_runs(self.stored, sessions))))[::-1]

    def evidence(self, runs: Sequence[Run]) -> Evidence:
        """A commit is in no worktree, so every run that saw it is its own, and no later edit is."""
        own = [dataclasses.replace(run, worktree="") for run in runs if self.saw_it(run)]
        first = min((run.time for run in own if run.passed), default=float("inf"))
        losses = [
            SessionFacts(facts.session, facts.ended, loss=facts.loss)
            for facts in (*self._losses, *(each for own in self._sessions.values() for each in own))
            if (facts.loss or Loss(0, "")).time >= first
        ]
        root, config = self._content.root, self._content.config
        tree = with_weakenings(self._tree, folder_of(self._home, root), runs, config.require)
        return Evidence(root, config, own, losses, tree, self._content)


def _with_nearest(
    evidence: Evidence, comparison: Comparison, runs: Sequence[Run], since_base: set[str]
) -> Tree:
    """Name the files in which the nearest pass of each check that has none differs from the commit."""
    verdict = evidence.verdict()
    lacking = [each.known for each in verdict.checks if each.state == "needed"]
    passes = [run for run in runs if run.passed and not (run.void or run.narrowed or run.formatter)]
    nearest = {
        k.key: comparison.nearest((run for run in passes if k.key in run.inputs), [k]) for k in lacking
    }
    unlike = [each for found in nearest.values() for each in found]
    if not unlike and verdict.missing and not verdict.passed:  # such as one of a check that is not committed
        unlike += comparison.nearest((run for run in passes if run.check.family in verdict.missing), ())

    def named(known: Known) -> Known:
        if known.key not in nearest:
            return known
        paths = [each.path for each in nearest[known.key]] or filter(
            known.check.inputs.holds, sorted(since_base)
        )
        return known._replace(changed=tuple(paths)[:NAMES_KEPT])

    tree = evidence.tree
    return tree._replace(checks=tuple(map(named, tree.checks)), unlike=tuple(dict.fromkeys(unlike)))


def gather_commit(
    home: Path,
    root: Path,
    revision: str,
    *,
    required: tuple[Family, ...] = (),
    base: str | None = None,
    unfiled: Sequence[Run] = (),
) -> Evidence:
    """Its `content` is a `CommitContent`, and its `runs` only those that saw it. Raises CullyError."""
    commit = find_commit(root, revision)
    content = commit_content(home, root, commit)
    config = ProjectConfig() if isinstance(content, Incomparable) else content.config
    tree = blank_tree(home, root, config, required, base)._replace(commit=commit)
    if isinstance(content, Incomparable):
        return Evidence(root, config, [], [], tree._replace(blind=content.why, detail=content.detail))
    found = find_base(root, base, commit)
    changed = content.changed_since(found.commit) if found else None
    tree = asked_of(home, tree, content, found, changed)
    if found and found.commit == commit and (parent := commit_of(root, f"{commit}^")):
        own = content.changed_since(parent)  # with no work since the base, a reviewer wants the commit's own
        tree = tree._replace(since=None if own is None else Since("its parent", parent, own))
    absent = ((path, "this clone does not have it") for path in sorted(content.absent))
    gatherer = _Gatherer(home, content, tree := tree._replace(problems=(*tree.problems, *absent)))
    gatherer.stored += unfiled
    runs = gatherer.runs(run.worktree for run in gatherer.stored if gatherer.saw_it(run))
    evidence = gatherer.evidence(runs)
    others = [run for run in runs if run.content != tree.fingerprint or run.prose]
    if (verdict := evidence.verdict()).name == "verified":  # only a later failure could change that
        since = min(run.time for run in verdict.passed)
        if not any(run.failed and run.time > since for run in others):
            return evidence
        others = [run for run in others if run.time > since]
    comparison = Comparison(folder_of(home, root), content, others)
    runs = [comparison.in_its_terms(run, tree.checks) for run in runs]
    more = gatherer.runs(run.worktree for run in runs if gatherer.saw_it(run))
    if len(more) > len(runs):
        runs = [comparison.in_its_terms(run, tree.checks) for run in more]
    evidence = gatherer.evidence(runs).with_baseline(home, gatherer.stored, base)
    return evidence._replace(tree=_with_nearest(evidence, comparison, runs, changed or set()))
