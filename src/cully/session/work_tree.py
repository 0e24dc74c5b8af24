"""A work tree as it is now, and the verdict on it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cully.config.home import installation_key
from cully.config.project import ProjectConfig, load_config
from cully.insight.evidence import SessionEvidence
from cully.insight.verdict import Tree, Verdict, judge
from cully.journal.event import Family
from cully.session.evidence import stored_evidence
from cully.tree.git import GitState, read_state
from cully.tree.listing import Incomparable
from cully.tree.project import find_project
from cully.tree.snapshot import TIME_LIMIT, Snapshot, take_snapshot


class Judged(NamedTuple):
    root: Path
    config: ProjectConfig
    sessions: list[SessionEvidence]
    verdict: Verdict


def git_state(worktree: Path) -> GitState | None:
    """Nothing for a plain or removed folder, although a repository around it would answer."""
    try:
        project = find_project(worktree)
    except ValueError:
        return None
    return read_state(worktree) if project.git_dir and project.root == worktree else None


def _last_change(snapshot: Snapshot, sessions: Sequence[SessionEvidence]) -> float:
    """A file that came and went leaves only its folder's time, which any later entry there hides."""
    changed, last = snapshot.changed / 1e9, max(sessions, key=lambda session: session.edited, default=None)
    if last and last.edited_path and changed < last.edited:
        return max(changed, min(last.edited, snapshot.removed_by(last.edited_path) / 1e9))
    return changed


def tree_of(
    snapshot: Snapshot | Incomparable, config: ProjectConfig, sessions: Sequence[SessionEvidence] = ()
) -> Tree:
    tree = Tree(None, required=config.require, settings_problem=config.problem)
    if isinstance(snapshot, Incomparable):
        return tree._replace(blind=snapshot.why, detail=snapshot.detail)
    return tree._replace(fingerprint=snapshot.fingerprint, changed=_last_change(snapshot, sessions))


def judge_work_tree(
    home: Path,
    root: Path,
    *,
    own: Sequence[SessionEvidence] = (),
    required: tuple[Family, ...] = (),
    time_limit: float = TIME_LIMIT,
) -> Judged:
    """`own` are sessions that the caller has read already. `required` overrides the project."""
    config = load_config(root)
    sessions = [*stored_evidence(home, root, without={session.session for session in own}), *own]
    if not sessions:  # nothing to compare with, so no file is read and none is written
        tree = Tree("", required=config.require, settings_problem=config.problem)
    elif not os.path.isdir(root):
        tree = tree_of(Incomparable("gone"), config)
    else:
        try:
            snapshot = take_snapshot(root, home, installation_key(home), config, time_limit)
            tree = tree_of(snapshot, config, sessions)
        except OSError as error:
            tree = tree_of(Incomparable("unreadable", f"{error.filename}: {error.strerror}"), config)
    tree = tree._replace(required=required, settings_problem=None) if required else tree
    return Judged(root, config, sessions, judge(sessions, tree))
