"""What the work tree held at the launch, and whether it has gained work since. It runs on a thread."""

from pathlib import Path

from cully.journal.event import Event
from cully.tree.clock import touched_since
from cully.tree.git import GitState, read_state, run_git
from cully.tree.project import find_project
from cully.tree.snapshot import Snapshot

CHANGED_NAMES_LIMIT = 1000
_CHANGED_BYTES_LIMIT = 100_000


def opening_facts(root: Path, launched: int, *, names: bool) -> Event | None:
    """What completes a session's start. The agent is already running, so its own work is left out."""
    state = read_state(root) if find_project(root).git_dir else None
    if state is None:
        return None
    paths = [change.path for change in state.changes if not touched_since(root / change.path, launched)]
    kept = paths[:CHANGED_NAMES_LIMIT]
    while sum(map(len, kept)) > _CHANGED_BYTES_LIMIT:
        del kept[len(kept) // 2 :]
    changed = tuple(kept) if names else None
    return Event(
        0, "start", amends=True, branch=state.position, head=state.head, changed=changed, count=len(paths)
    )


def _committed_since(root: Path, repository: Path, head: str, moment: int) -> bool:
    """A commit's own date has only seconds, so the time of its file settles a tie."""
    date = run_git(root, "log", "-1", "--no-show-signature", "--format=%ct", head)
    if date is None or not date.strip().isdigit():
        return True
    stored = repository / "objects" / head[:2] / head[2:]
    return int(date) >= moment // 10**9 and (not stored.exists() or touched_since(stored, moment))


def holds_work(snapshot: Snapshot, state: GitState | None, launched: int, opening: Snapshot | None) -> bool:
    """Whether the tree changed since the launch, otherwise than by going to an older commit."""
    root = snapshot.root
    if opening.fingerprint == snapshot.fingerprint if opening else snapshot.changed < launched:
        return False
    _, git_dir, repository = find_project(root)
    if not (state and state.head and git_dir and repository):
        return True
    marks = (git_dir / "HEAD", git_dir / "logs" / "HEAD")
    if not any(mark.exists() and touched_since(mark, launched) for mark in marks):
        return True
    counted = snapshot.files.keys() | (opening.files.keys() if opening else ())
    uncommitted = (change for change in state.changes if change.path in counted or change.kind == "deleted")
    return any(touched_since(root / change.path, launched) for change in uncommitted) or _committed_since(
        root, repository, state.head, launched
    )
