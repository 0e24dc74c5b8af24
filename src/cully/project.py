"""Which project a folder belongs to.

This reads `.git` directly, so it is quick enough for every event and works when Git hangs or is missing.
"""

import os
from pathlib import Path
from typing import NamedTuple

from cully.errors import CullyError


class Project(NamedTuple):
    root: Path
    """The Git work tree, or the folder itself outside Git."""
    git_dir: Path | None = None
    repository: Path | None = None
    """The Git directory that all worktrees of one repository share."""

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    def branch(self) -> str | None:
        """The checked-out branch, a short commit id when detached, or None if only Git could tell."""
        head = _first_line(self.git_dir / "HEAD") if self.git_dir else ""
        if head.startswith("ref: refs/heads/"):
            name = head.removeprefix("ref: refs/heads/")
            return None if name == ".invalid" else name  # reftable repositories keep a placeholder here
        return head[:7] or None


def _first_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n")
    except OSError:
        return ""


def _git_dir(folder: Path) -> Path | None:
    marker = folder / ".git"
    if os.path.isfile(marker):
        marker = folder / _first_line(marker).removeprefix("gitdir: ")
    return Path(os.path.realpath(marker)) if os.path.isfile(marker / "HEAD") else None


def find_project(folder: str | Path) -> Project:
    try:
        start = Path(os.path.realpath(folder))
    except FileNotFoundError:
        raise CullyError("The current folder no longer exists.", "Change to the project's folder.") from None
    for candidate in (start, *start.parents):
        if git_dir := _git_dir(candidate):
            repository = os.path.realpath(git_dir / _first_line(git_dir / "commondir"))
            return Project(candidate, git_dir, Path(repository))
    return Project(start)
