"""Where journals are kept, and how a session is found.

`journals/<project>/<start>-<id>.jsonl` lets the newest session be found from names alone. A session that
moved into another worktree leaves a `.link` of the same name there, holding its own folder's name.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cully.base.hashing import short_hash
from cully.config.home import write_private

_FILE_NAME = re.compile(r"(\d{13,15})-([0-9a-z]+)\.(jsonl|link)")


class SessionFile(NamedTuple):
    id: str
    started: float
    path: Path


def new_session_id() -> str:
    return os.urandom(6).hex()


def journals_folder(home: Path) -> Path:
    return home / "journals"


def project_folder(home: Path, root: Path) -> Path:
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", root.name)[:40]
    return journals_folder(home) / f"{readable}-{short_hash(bytes(root), size=6)}"


def session_file(home: Path, root: Path, session_id: str, started: float) -> SessionFile:
    name = f"{round(started * 1000):013}-{session_id}.jsonl"
    return SessionFile(session_id, started, project_folder(home, root) / name)


def checkpoint_path(home: Path, session_id: str) -> Path:
    return home / "checkpoints" / session_id


def checks_folder(home: Path, root: Path) -> Path:
    """For journals that are evidence here, but no sessions of this project: links, and those of 0.2.0."""
    return home / "checks" / project_folder(home, root).name


def runs_folder(home: Path, repository: Path) -> Path:
    return (
        home
        / "runs"
        / project_folder(home, repository.parent if repository.name == ".git" else repository).name
    )


def cache_path(home: Path, root: Path, purpose: str) -> Path:
    return home / "cache" / f"{project_folder(home, root).name}.{purpose}"


def last_written(path: Path) -> float:
    """0 for a file that has gone since it was listed."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def names_in(folder: Path) -> list[str]:
    """Raises if the folder is there and cannot be read: it must not pass for an empty one."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def readable_names_in(folder: Path) -> list[str]:
    """For a walk over many folders, in which one that is another user's costs only what it holds."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def describe(path: Path) -> SessionFile | None:
    """The session that a journal or a link stands for, if the name is one of ours and it is still there."""
    match = _FILE_NAME.fullmatch(path.name)
    if not match:
        return None
    if match[3] == "link":
        try:
            folder = os.path.normpath(path.parent.parent / path.read_text("ascii"))
            path = Path(folder, path.with_suffix(".jsonl").name)
        except (OSError, ValueError):
            return None
        if not os.path.exists(path):
            return None
    return SessionFile(match[2], int(match[1]) / 1000, path)


def project_sessions(home: Path, root: Path) -> Iterator[SessionFile]:
    """A project's sessions, newest first."""
    folder = project_folder(home, root)
    return filter(None, (describe(folder / name) for name in sorted(names_in(folder), reverse=True)))


def all_sessions(home: Path) -> Iterator[SessionFile]:
    """The sessions of every project, newest first."""
    top = journals_folder(home)
    found = [(name, folder) for folder in readable_names_in(top) for name in readable_names_in(top / folder)]
    paths = (top / folder / name for name, folder in sorted(found, reverse=True) if name.endswith(".jsonl"))
    return filter(None, map(describe, paths))


def link_into(home: Path, worktree: Path, journal: Path) -> None:
    """Let commands that are run in `worktree` find this journal."""
    folder = project_folder(home, worktree)
    if folder != journal.parent:
        write_private(folder / journal.with_suffix(".link").name, journal.parent.name.encode(), durable=False)


def link_as_evidence(home: Path, root: Path, journal: Path) -> None:
    """A session of another project ran a check here, so what it loses matters here too."""
    target = f"../journals/{journal.parent.name}".encode()
    write_private(checks_folder(home, root) / journal.with_suffix(".link").name, target, durable=False)
