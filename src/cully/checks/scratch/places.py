"""Where a path of the project lies in its copy."""

import os
from functools import cached_property
from pathlib import Path

from cully.tree.project import find_project


class Places:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch = root, scratch
        self.copy = scratch / "tree" / (root.name or "project")
        """Some projects go by their folder's name."""

    @cached_property
    def _repository(self) -> Path | None:
        return find_project(self.root).repository

    def within(self, path: str | Path) -> Path | None:
        """Its place in the project, if it lies in this work tree or in another of the same repository."""
        real = Path(os.path.realpath(path))
        theirs = find_project(real)
        if theirs.repository and theirs.repository == self._repository:
            return real.relative_to(theirs.root)
        return real.relative_to(self.root) if real.is_relative_to(self.root) else None

    def moved(self, path: str) -> str:
        """Anything but an absolute path into the project stays as it is."""
        if not path.startswith("/") or "\0" in path:
            return path
        if Path(path).is_relative_to(self.root):  # even if it is a link that leads out, as a `python` does
            return str(self.copy / Path(path).relative_to(self.root))
        inner = self.within(path)
        return path if inner is None else str(self.copy / inner)

    def link_target(self, path: str, target: str) -> str:
        """For the link at `path`: it must not lead back to the work tree, nor lose what lies outside."""
        inner = os.path.normpath(os.path.join(os.path.dirname(path), target))
        if not os.path.isabs(inner) and inner.partition("/")[0] != "..":
            return target
        return self.moved(os.path.normpath(self.root / inner))
