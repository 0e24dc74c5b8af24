"""Remove journals 30 days after their last write, and what killed processes left behind."""

import contextlib
from pathlib import Path

from cully.journal import live, store

KEPT_SECONDS = 30 * 24 * 3600
_LEFTOVER_SECONDS = 3600  # long enough that a launch or a fold in progress is never mistaken for one
_AGING = ("cache", "conversations", "lost")


def _expired(path: Path, running: set[str], now: float) -> bool:
    session = store.describe(path)
    if session is None:
        age = now - path.stat().st_mtime
        return (
            age > _LEFTOVER_SECONDS
            if path.suffix in (".link", ".tmp")
            else (path.parent.name in _AGING or path.parent.parent.name == "runs") and age > KEPT_SECONDS
        )
    return session.id not in running and now - session.path.stat().st_mtime > KEPT_SECONDS


def _prune_folder(folder: Path, running: set[str], now: float) -> None:
    for name in store.readable_names_in(folder):
        with contextlib.suppress(OSError):  # another session may be pruning too
            if _expired(folder / name, running, now):
                (folder / name).unlink()


def prune_runs(folder: Path, now: float) -> None:
    """For those who use `cully check` alone, and start no session."""
    _prune_folder(folder, set(), now)


def prune(home: Path, now: float) -> list[str]:
    """Returns the ids of the dead sessions whose run folders were removed."""
    running = {session.id for session in live.running_sessions(home)}
    tops = (store.journals_folder(home), home / "checks", home / "runs")
    for folder in (
        *(home / name for name in _AGING),
        *(top / name for top in tops for name in store.readable_names_in(top)),
    ):
        _prune_folder(folder, running, now)
    checkpoints = set(
        store.readable_names_in(home / "checkpoints")
    )  # first: a journal is older than its checkpoint
    for name in checkpoints - {session.id for session in store.all_sessions(home)}:
        with contextlib.suppress(OSError):
            store.checkpoint_path(home, name).unlink()
    dead = []
    for session_id in set(store.readable_names_in(home / "run")) - running:
        with contextlib.suppress(OSError):
            kept = KEPT_SECONDS if live.is_at_rest(home, session_id) else _LEFTOVER_SECONDS
            if now - live.run_folder(home, session_id).stat().st_mtime > kept:
                live.release(home, session_id)
                dead.append(session_id)
    return dead
