"""Where a path lies: in the session's worktree, in another of the same repository, or outside."""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

from cully.tree.project import Project, find_project

PATH_LIMIT = 4096

# These look relative but are not: a home folder, a variable, a Windows drive or share, a URL.
_ROOTED_ELSEWHERE = re.compile(r"~[\w.-]*(?:/|$)|\$\{?[A-Z_]+\}?(?:/|$)|[A-Za-z]:[\\/]|\\\\|[a-z][\w+.-]*://")
_PLAIN_NAME = re.compile(r"[\w.-]+")


class Location(NamedTuple):
    worktree: str
    path: str
    """Relative to the worktree; empty for its root."""


def _same(one: Path, other: Path | None) -> bool:
    try:
        return one == other or (other is not None and os.path.samefile(one, other))
    except OSError:
        return False


class Locator:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = functools.lru_cache(maxsize=512)(self._locate_folder)
        self.file = functools.lru_cache(maxsize=512)(self._locate_file)
        self.working_folder = functools.lru_cache(maxsize=64)(self._locate_working_folder)

    def _as_spelled_here(self, folder: Path) -> Path:
        """One folder can have several real paths: in another case or Unicode form on macOS, or by a mount."""
        root = self._project.root
        if not folder.is_relative_to(root):
            for above in (folder, *folder.parents):
                if _same(above, root):
                    return root / folder.relative_to(above)
        return folder

    def _worktree_of(self, folder: Path) -> Path | None:
        candidate = find_project(folder) if self._project.repository else None
        while candidate and candidate.repository:
            if _same(candidate.repository, self._project.repository):
                return candidate.root
            # A submodule or a vendored clone belongs to whatever holds it.
            parent = candidate.root.parent
            candidate = find_project(parent) if parent != candidate.root else None
        return self._project.root if folder.is_relative_to(self._project.root) else None

    def _locate_folder(self, folder: str) -> Location | None:
        if len(folder) > PATH_LIMIT:
            return None
        try:
            real = self._as_spelled_here(Path(os.path.realpath(folder)))
            worktree = self._worktree_of(real)
        except (OSError, ValueError):
            return None
        if worktree is None or real.is_relative_to(worktree / ".git"):
            return None
        return Location(str(worktree), "" if real == worktree else real.relative_to(worktree).as_posix())

    def _locate_working_folder(self, cwd: str | None) -> tuple[str, str]:
        """The folder's real path, and its worktree. Outside the project that is the session's own."""
        folder = os.path.join("/" if _ROOTED_ELSEWHERE.match(cwd or "") else self._project.root, cwd or "")
        if place := self.folder(folder):
            return os.path.normpath(os.path.join(*place)), place.worktree
        return os.path.normpath(folder), str(self._project.root)

    def command_folder(self, folder: str) -> Location | None:
        """Like `folder`, for one that a command line names and that may not be knowable."""
        return self.folder(folder) if os.path.isabs(folder) else None

    def is_elsewhere(self, folder: str) -> bool:
        """Whether a folder surely holds other code. One that does not exist here may be a container's."""
        folder = os.path.expanduser(folder)
        if not os.path.isabs(folder) or self.folder(folder) or not os.path.isdir(folder):
            return False
        # Without Git, the project may well reach further up than the folder where the session started.
        return self._project.git_dir is not None or not self._project.root.is_relative_to(folder)

    def failed_file(self, path: str, cwd: str) -> Location | None:
        """What a failed call names may be no path at all, as `@/outside/x` and `"/outside/x"` are not.

        It is the project's only if its folder is there, or if every part of it is a plain name.
        """
        place = self.file(path, cwd)
        if place is None or os.path.isdir(os.path.dirname(os.path.join(*place))):
            return place
        return place if all(map(_PLAIN_NAME.fullmatch, place.path.split("/"))) else None

    def _locate_file(self, path: str, cwd: str) -> Location | None:
        """None for a path outside the project, which is never recorded."""
        if len(path) > PATH_LIMIT or _ROOTED_ELSEWHERE.match(path):
            return None
        folder, name = os.path.split(os.path.normpath(os.path.join(cwd, path)))
        place = self.folder(folder)
        return Location(place.worktree, os.path.join(place.path, name)) if place and name else None
