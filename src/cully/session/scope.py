"""Which sessions a view is about: those of a repository with all its worktrees, or every one."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cully.journal import store
from cully.journal.format import event_from
from cully.journal.lines import parse_line
from cully.tree.project import Project, find_project

_START_BYTES = 16_384


def repository_root(project: Project) -> Path:
    """What all worktrees of one repository share: the main one, or else the bare repository."""
    shared = project.repository
    if shared is None or shared == project.git_dir:
        return project.root
    return shared.parent if shared.name == ".git" else shared


def listed_worktrees(project: Project) -> Iterator[Path]:
    """Git lists one until it is pruned, although its folder may be gone."""
    yield from (project.root, repository_root(project))
    for entry in project.repository.glob("worktrees/*/gitdir") if project.repository else ():
        with contextlib.suppress(OSError, ValueError):
            marker = entry.parent / os.fsdecode(entry.read_bytes()).rstrip("\r\n")
            yield Path(os.path.realpath(marker.parent))


def _recorded_repository(folder: Path) -> Path | None:
    """That of this folder's sessions. A removed folder is part of the project around it."""
    for name in sorted(store.readable_names_in(folder), reverse=True):
        with contextlib.suppress(OSError, ValueError), (folder / name).open("rb") as file:
            for line in islice(file.read(_START_BYTES).split(b"\n"), 3):
                if (start := event_from(parse_line(line))) and start.project:
                    return (
                        Path(start.repository) if start.repository else find_project(start.project).repository
                    )
    return None


class Scope(NamedTuple):
    folders: tuple[Path, ...]
    """Of journals."""
    root: Path | None = None
    """The repository's, unless this is the whole machine."""

    def sessions(self, since: float = 0) -> Iterator[store.SessionFile]:
        """Newest first, without those that were last written before `since`."""
        found = ((name, folder) for folder in self.folders for name in store.readable_names_in(folder))
        seen = set()
        for name, folder in sorted(found, key=lambda entry: entry[0], reverse=True):
            file = store.describe(folder / name)
            if file and file.id not in seen:
                seen.add(file.id)
                with contextlib.suppress(OSError):  # pruned just now, or in a closed folder
                    if file.started >= since or file.path.stat().st_mtime >= since:
                        yield file

    def closed(self) -> list[Path]:
        """The folders that this user may not read, whose sessions are missing from `sessions`."""
        return [each for each in self.folders if not os.access(each, os.R_OK | os.X_OK) and each.is_dir()]


def whole_machine(home: Path) -> Scope:
    top = store.journals_folder(home)
    return Scope(tuple(top / name for name in sorted(store.names_in(top))))


def repository_scope(home: Path, project: Project) -> Scope:
    listed = {store.project_folder(home, root) for root in listed_worktrees(project)}

    def belongs(folder: Path) -> bool:
        return project.repository is not None and _recorded_repository(folder) == project.repository

    folders = (folder for folder in whole_machine(home).folders if folder in listed or belongs(folder))
    return Scope(tuple(folders), repository_root(project))
