"""Which sessions are running.

`cully run` holds a lock on `run/<id>/session.json`. The system drops the lock when the process dies,
however it dies, and unlike a process id it cannot be reused by something else.
"""

import fcntl
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from cully.home import open_private, private_folder, write_private
from cully.journal.store import names_in


class Running(NamedTuple):
    id: str
    agent: str
    root: Path
    journal: Path
    worktree: Path
    """Where the agent works now."""
    lost: float | None = None
    """When an event last failed to reach the journal with no gap to say so; now, while none can."""


def run_folder(home: Path, session_id: str) -> Path:
    return home / "run" / session_id


def claim(home: Path, session_id: str, agent: str, root: Path, journal: Path) -> int:
    """Mark a session as running for as long as the returned descriptor stays open."""
    descriptor = open_private(private_folder(run_folder(home, session_id)) / "session.json", os.O_WRONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        facts = {"agent": agent, "root": str(root), "journal": str(journal.relative_to(home))}
        os.write(descriptor, json.dumps(facts).encode())
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def note_worktree(home: Path, session_id: str, worktree: Path) -> None:
    write_private(run_folder(home, session_id) / "worktree", bytes(worktree), durable=False)


def release(home: Path, session_id: str) -> None:
    shutil.rmtree(run_folder(home, session_id), ignore_errors=True)


def _read_if_locked(path: Path) -> bytes:
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return b""


def find_running(home: Path, session_id: str) -> Running | None:
    if not session_id.isalnum():
        return None
    folder = run_folder(home, session_id)
    try:
        facts = json.loads(_read_if_locked(folder / "session.json"))
        moved = folder / "worktree"
        worktree = os.fsdecode(moved.read_bytes()) if moved.exists() else facts["root"]
    except (OSError, ValueError):
        return None
    return Running(session_id, facts["agent"], Path(facts["root"]), home / facts["journal"], Path(worktree))


def running_sessions(home: Path) -> list[Running]:
    return [found for name in sorted(names_in(home / "run")) if (found := find_running(home, name))]
