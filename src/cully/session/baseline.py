"""Find the runs that saw the base's content, with which a failure is compared."""

import functools
from collections.abc import Sequence
from pathlib import Path

from cully.config.checks import Inputs
from cully.journal import live, store
from cully.tree.base import Base, find_base
from cully.tree.commit import CommitContent, read_commit
from cully.tree.git import run_git
from cully.tree.project import find_project
from cully.verdict.model import Baseline, Run, Tree
from cully.verdict.needs import Digests
from cully.verdict.outputs import Outputs, content_key
from cully.verdict.store import folder_of


def _before_the_sessions(home: Path, root: Path, head: Base) -> Base | None:
    """On the default branch itself, an agent must not make a failure old by committing it."""
    here = (each for each in live.running_sessions(home) if root in (each.root, each.worktree))
    starts = [file.started for each in here if (file := store.describe(each.journal))]
    words = ("rev-list", "-1", "--first-parent", f"--min-age={int(min(starts, default=0))}", head.commit)
    commit = (run_git(root, *words) or b"").decode().strip() if starts else head.commit
    name = find_project(root).branch() if commit == head.commit else None
    return Base(name or commit[:7], commit) if commit else None


def _base_of(home: Path, root: Path, tree: Tree, given: str | None) -> Base | None:
    base = find_base(root, given, tree.commit or "HEAD") if find_project(root).git_dir else None
    if base and tree.commit:  # it is not compared with itself, unless others have it already
        return base if base.commit != tree.commit or "/" in base.name else None
    return _before_the_sessions(home, root, base) if base and not base.excuses else base


@functools.lru_cache(8)
def _digests(home: Path, root: Path, commit: str, inputs: tuple[Inputs, ...]) -> tuple[str, list[str]]:
    """Raises LookupError, which is not kept."""
    content = read_commit(root, content_key(home), commit)
    if not isinstance(content, CommitContent):
        raise LookupError
    content = content.without_outputs(Outputs(folder_of(home, root)).among(content))
    return content.fingerprint, list(map(Digests(content).of, inputs))


def baseline_of(
    home: Path, root: Path, tree: Tree, runs: Sequence[Run], given: str | None
) -> Baseline | None:
    """It reads the whole base, so ask only while something fails. `runs` are the store's."""
    if not (base := _base_of(home, root, tree, given)):
        return None
    try:
        fingerprint, digests = _digests(home, root, base.commit, tuple(k.check.inputs for k in tree.checks))
    except (LookupError, OSError):
        return None
    inputs = {known.key: digest for known, digest in zip(tree.checks, digests, strict=True)}
    seen = (
        run
        for run in reversed(runs)
        if not run.void and (run.passed or run.failed) and not run.formatter
        if run.content == fingerprint or (run.inputs and run.inputs.items() <= inputs.items())
    )
    return Baseline(base.name, base.commit, fingerprint, inputs, tuple(seen))
