"""Ask Git and the disk what reconciling needs. Committed work is no longer in `git status`."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cully.insight.reconcile import GitFacts
from cully.journal.event import Event
from cully.tree.git import GitState, run_git, split_names
from cully.tree.project import find_project

_MOVES_READ = 5000
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_REFLOG_LINE = re.compile(r"^([0-9a-f]+) .*@\{(\d+)\}$", re.MULTILINE)


class _Move(NamedTuple):
    head: str
    second: int


def _ask(root: Path, *words: str) -> str:
    return (run_git(root, *words) or b"").decode(errors="replace").strip()


def _moves_until(root: Path, end: float) -> list[_Move] | None:
    """Where HEAD went up to that moment, the newest first. None without a reflog."""
    words = ("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd")
    log = _ask(root, *words, f"--max-count={_MOVES_READ}", "HEAD", "--")
    moves = [_Move(head, int(second)) for head, second in _REFLOG_LINE.findall(log)]
    if not moves:
        return None
    # Git keeps whole seconds. The file's own time tells whether the newest move came just after the end.
    git_dir = find_project(root).git_dir
    with contextlib.suppress(OSError):
        if git_dir and moves[0].second == int(end) and (git_dir / "logs/HEAD").stat().st_mtime > end:
            del moves[0]
    return [move for move in moves if move.second <= end]


def _head_at(root: Path, end: float, opening: Event | None) -> str | None:
    moves = _moves_until(root, end)
    if moves:
        return moves[0].head
    if moves is not None and opening and opening.count is not None:
        return _known_commit(root, opening.head)
    return _ask(root, "rev-list", "--max-count=1", f"--min-age={int(end) - 1}", "HEAD", "--") or None


def _known_commit(root: Path, name: str | None) -> str | None:
    """A journal's commit id is untrusted text, and an imported one may be another repository's."""
    if not name or not _COMMIT_ID.fullmatch(name):
        return None
    return _ask(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}") or None


def _count(root: Path, *span: str) -> int:
    return int(_ask(root, "rev-list", "--count", *span, "--") or 0)


def _span(older: str | None, newer: str) -> str:
    return f"{older}..{newer}" if older else newer


def _modified(root: Path, paths: Iterable[str]) -> dict[str, float]:
    times = {}
    for path in paths:
        with contextlib.suppress(OSError):
            times[path] = os.lstat(os.path.join(root, path)).st_mtime
    return times


def _was_gone_by(end: float, root: Path, path: str) -> bool:
    """A deletion moves the time of the nearest folder that is left."""
    return next(iter(_modified(root, map(str, Path(path).parents)).values()), end) < end


def gather_facts(
    root: Path,
    state: GitState,
    *,
    opening: Event | None,
    start: float,
    end: float | None,
    deleted: Iterable[str],
) -> GitFacts:
    """`end` is None while the session runs."""
    last_head = state.head if end is None or state.head is None else _head_at(root, end, opening)
    first_head = opening.head if opening else None
    commits, committed = 0, []
    if last_head and last_head != first_head:
        # The age limit leaves out older commits that a pull or a checkout brought in.
        span = (f"--max-age={int(start)}", _span(_known_commit(root, first_head), last_head))
        listing = ("log", "--no-show-signature", "--root", "--format=", "--name-only", "--no-renames", "-z")
        commits, committed = _count(root, *span), split_names(run_git(root, *listing, *span, "--") or b"")
    moved_on = last_head != state.head
    return GitFacts(
        state,
        _modified(root, {*(change.path for change in state.changes), *committed}),
        frozenset(
            c.path for c in state.changes if c.kind == "deleted" and end and _was_gone_by(end, root, c.path)
        ),
        existing=frozenset(path for path in deleted if os.path.lexists(os.path.join(root, path))),
        commits=commits,
        committed=tuple(dict.fromkeys(filter(None, committed))),
        head_at_end=last_head,
        moved_on=moved_on,
        later_commits=_count(root, _span(last_head, state.head)) if moved_on and state.head else 0,
    )
