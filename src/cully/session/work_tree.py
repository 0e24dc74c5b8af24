"""Gather what the verdict on a work tree rests on: its content, its checks, the runs and the sessions."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.checks.cached import checks_of
from cully.config.project import FILE_NAME, ProjectConfig, load_config
from cully.journal import live
from cully.journal.event import Family
from cully.session.baseline import baseline_of
from cully.session.earlier_runs import with_earlier_runs
from cully.session.facts import stored_facts
from cully.tree.base import Base, changed_since, find_base
from cully.tree.file_kinds import is_source
from cully.tree.git import GitState, read_state
from cully.tree.listing import Incomparable
from cully.tree.project import find_project
from cully.tree.snapshot import TIME_LIMIT, Snapshot
from cully.verdict.judge import judge
from cully.verdict.manifests import changed_files
from cully.verdict.model import Known, Run, SessionFacts, Since, Tree, Verdict
from cully.verdict.needs import known_checks, uncovered_sources
from cully.verdict.outputs import read_content
from cully.verdict.store import can_record, folder_of, read_runs
from cully.verdict.weakening import with_weakenings

NAMES_KEPT = 100
_CONTENTS_COMPARED = 8


class Evidence(NamedTuple):
    root: Path
    config: ProjectConfig
    runs: list[Run]
    sessions: list[SessionFacts]
    tree: Tree
    content: Snapshot | None = None

    def verdict(self, own: Sequence[SessionFacts] = ()) -> Verdict:
        """`own` are sessions that the caller knows later news of."""
        followed = {session.session for session in own}
        sessions = [*(session for session in self.sessions if session.session not in followed), *own]
        return judge(self.runs, sessions, self.tree._replace(changed=self._last_change(sessions)))

    def with_baseline(self, home: Path, stored: Sequence[Run], base: str | None) -> "Evidence":
        if not (any(run.failed for run in self.runs) and self.verdict().failing):
            return self
        baseline = baseline_of(home, self.root, self.tree, stored, base)
        return self._replace(tree=self.tree._replace(baseline=baseline))

    def _last_change(self, sessions: Sequence[SessionFacts]) -> float:
        """A file that came and went leaves only its folder's time, which any later entry there hides."""
        changed, last = self.tree.changed, max(sessions, key=lambda session: session.edited, default=None)
        if self.content and last and last.edited_path and changed < last.edited:
            return max(changed, min(last.edited, self.content.removed_by(last.edited_path) / 1e9))
        return changed


def git_state(worktree: Path) -> GitState | None:
    """Nothing for a plain or removed folder, although a repository around it would answer."""
    try:
        project = find_project(worktree)
    except ValueError:
        return None
    return read_state(worktree) if project.git_dir and project.root == worktree else None


def _with_changes(
    tree: Tree, folder: Path, content: Snapshot, runs: Sequence[Run], since_base: Collection[str]
) -> Tree:
    """Name the files that differ from what each check last passed on, and from what the last run saw."""
    own = [run for run in reversed(runs) if run.worktree == tree.worktree and run.content]
    compare = functools.cache(lambda fingerprint: changed_files(folder, fingerprint, content))
    passes = {key: run for run in reversed(own) if run.passed and run.covers for key in run.inputs}

    def named(known: Known) -> Known:
        run, changed = passes.get(known.key), None
        if run and run.inputs[known.key] == known.inputs:
            return known
        if run and not known.untouched and compare.cache_info().currsize < _CONTENTS_COMPARED:
            changed = compare(run.content)
        paths = filter(known.check.inputs.holds, sorted(since_base) if changed is None else changed)
        return known._replace(changed=tuple(paths)[:NAMES_KEPT])

    changed = (compare(own[0].content) if own and own[0].content != tree.fingerprint else None) or []
    suspects = (*changed[:NAMES_KEPT], *(own[0].moved if own else ()))
    strays = tuple(
        path for path in suspects if path in content.untracked and not is_source(path) and path != FILE_NAME
    )
    return tree._replace(
        checks=tuple(map(named, tree.checks)), since_last=tuple(changed[:NAMES_KEPT]), strays=strays
    )


def blank_tree(
    home: Path, root: Path, config: ProjectConfig, required: tuple[Family, ...], base: str | None
) -> Tree:
    """What is known of it before its content is."""
    return Tree(
        None,
        required=required or config.require,
        settings_problem=config.problem,
        worktree=str(root),
        by_request=bool(base) or not set(required) <= set(config.require),
        unwritable=not can_record(folder_of(home, root)) and not _is_recorded_for(home, root),
    )


def asked_of(
    home: Path, tree: Tree, content: Snapshot, base: Base | None, changed: Collection[str] | None
) -> Tree:
    """With its content, a work tree's or a commit's, and what that needs. `changed` is since the base."""
    found = checks_of(home, content)
    excusing = base if base and base.excuses and changed is not None else None
    work = content.files.keys() if changed is None else changed
    return tree._replace(
        fingerprint=content.fingerprint,
        changed=content.changed / 1e9,
        prose=content.prose_fingerprint,
        checks=tuple(known_checks(content, found.checks, tree.required, changed if excusing else None)),
        uncovered={
            family: uncovered_sources(content, found.checks, family, work) for family in tree.required
        },
        problems=found.problems,
        base=excusing and excusing.name,
        base_commit=excusing and excusing.commit,
        since=Since(base.name, base.commit, changed) if base and changed is not None else None,
    )


def _tree_of(home: Path, tree: Tree, content: Snapshot, runs: Sequence[Run], base_name: str | None) -> Tree:
    base = find_base(content.root, base_name) if base_name or find_project(content.root).git_dir else None
    changed = changed_since(content, base.commit) if base else None
    passed = next(
        (run for run in reversed(runs) if run.worktree == tree.worktree and run.passed and run.covers), None
    )
    work = changed
    if (
        base
        and not base.excuses
        and changed is not None
        and passed
        and passed.content not in (None, content.fingerprint)
    ):
        # Or committing would excuse source that no check covers.
        work = changed.union(
            changed_files(folder_of(home, content.root), passed.content or "", content) or ()
        )
    tree = asked_of(home, tree, content, base, work)
    return _with_changes(tree, folder_of(home, content.root), content, runs, changed or ())


def _without_doubted(home: Path, runs: list[Run], tree: Tree) -> list[Run]:
    """A pass in another worktree is void here too, once a session there has lost events."""
    digests = {tree.fingerprint, *(known.inputs for known in tree.checks)}
    others = {
        run.worktree
        for run in runs
        if run.passed
        and run.worktree != tree.worktree
        and not digests.isdisjoint((run.content, *run.inputs.values()))
    }
    lost = {
        worktree: max(
            (facts.loss.time for facts in stored_facts(home, Path(worktree)) if facts.loss), default=0
        )
        for worktree in others
    }
    return [run for run in runs if not (run.passed and run.time <= lost.get(run.worktree, 0))]


def _is_recorded_for(home: Path, root: Path) -> bool:
    """A command in an agent's sandbox cannot write, but the session's recorder can."""
    return any(
        not session.lost and (root.is_relative_to(session.root) or session.worktree == root)
        for session in live.running_sessions(home)
    )


def gather(
    home: Path,
    root: Path,
    *,
    content: Snapshot | Incomparable | None = None,
    own: Sequence[SessionFacts] = (),
    required: tuple[Family, ...] = (),
    base: str | None = None,
    time_limit: float = TIME_LIMIT,
    unfiled: Sequence[Run] = (),
) -> Evidence:
    """`own` are sessions that the caller has read already. `required` and `base` override the project's."""
    content = content or read_content(home, root, time_limit)
    folder = folder_of(home, root)
    sessions = [*stored_facts(home, root, without={session.session for session in own}), *own]
    stored, loss = read_runs(folder)
    stored += unfiled
    runs = [run for run in stored if run.passed or not run.scratch]  # such a failure was asked for
    sessions += [SessionFacts("", loss.time, loss=loss)] if loss else []
    config = load_config(root) if isinstance(content, Incomparable) else content.config
    tree = blank_tree(home, root, config, required, base)
    if isinstance(content, Incomparable):
        return Evidence(root, config, runs, sessions, tree._replace(blind=content.why, detail=content.detail))
    tree = with_weakenings(_tree_of(home, tree, content, runs, base), folder, runs, config.require)
    sessions = with_earlier_runs(home, content, tree, sessions, first_time=not runs)
    evidence = Evidence(root, config, _without_doubted(home, runs, tree), sessions, tree, content)
    return evidence.with_baseline(home, stored, base)
