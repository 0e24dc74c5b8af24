"""Which project a folder belongs to.

This reads `.git` directly, so it is quick enough for every event and works when Git hangs or is missing.
"""

import os
import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError

_OTHER_SYSTEMS = (".jj", ".hg")
VERSION_CONTROL = frozenset((".git", ".svn", *_OTHER_SYSTEMS))


class Project(NamedTuple):
    root: Path
    """The work tree of Git, Jujutsu or Mercurial, or else the folder itself."""
    git_dir: Path | None = None
    repository: Path | None = None
    """The Git directory that all worktrees of one repository share."""

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    @property
    def linked_to(self) -> str | None:
        """The repository, if this is not its main worktree."""
        return str(self.repository) if self.repository != self.git_dir else None

    def branch(self) -> str | None:
        """The checked-out branch, a short commit id when detached, or None if only Git could tell."""
        head = _first_line(self.git_dir / "HEAD") if self.git_dir else ""
        if head.startswith("ref: refs/heads/"):
            name = head.removeprefix("ref: refs/heads/")
            return None if name == ".invalid" else name  # reftable repositories keep a placeholder here
        return head[:7] or None


def _first_line(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).rstrip("\r\n")
    except OSError:
        return ""


def _start(folder: str | Path) -> Path:
    try:
        return Path(os.path.realpath(folder))
    except FileNotFoundError:
        raise CullyError("The current folder no longer exists.", "Change to the project's folder.") from None


def _repository_at(folder: Path) -> Project | None:
    """`folder` is a real path, so only what leads elsewhere needs resolving."""
    git_dir = marker = folder / ".git"
    if os.path.isfile(marker):
        git_dir = folder / _first_line(marker).removeprefix("gitdir: ")
    if not os.path.isfile(f"{git_dir}/HEAD"):
        return None
    if git_dir != marker or os.path.islink(marker):
        git_dir = Path(os.path.realpath(git_dir))
    shared = _first_line(f"{git_dir}/commondir")
    return Project(folder, git_dir, Path(os.path.realpath(git_dir / shared)) if shared else git_dir)


def find_repository(folder: str | Path) -> Project:
    """The Git work tree around a folder, as Git itself finds it."""
    start = _start(folder)
    return next(filter(None, map(_repository_at, chain([start], start.parents))), Project(start))


def _holds_files_of(git_dir: Path, folder: str) -> bool:
    """An entry of Git's index has its name's length in the byte before the name."""
    try:
        index = (git_dir / "index").read_bytes()
    except OSError:
        return False
    names = re.finditer(re.escape(os.fsencode(folder)) + rb"/[^\0]+", index)
    return any(index[name.start() - 1] == len(name[0]) % 256 for name in names)


def find_project(folder: str | Path) -> Project:
    start = _start(folder)
    for candidate in chain([start], start.parents):
        if project := _repository_at(candidate):
            # A home folder's repository of dotfiles is not the project of every folder below it.
            at_home = candidate != start and str(candidate) == os.path.realpath(os.path.expanduser("~"))
            if at_home and not _holds_files_of(
                project.git_dir or candidate, str(start.relative_to(candidate))
            ):
                break
            return project
        if any(os.path.isdir(candidate / name) for name in _OTHER_SYSTEMS):
            return Project(candidate)
    return Project(start)
