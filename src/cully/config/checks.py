"""A project's checks as plain data. `checks/finding.py` finds them, and the verdict asks for them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from cully.config.project import Family, matcher


def package_of(path: str, packages: Collection[str]) -> str | None:
    """The deepest package that holds a file, or None for a file outside all packages.

    A root that is a package too is listed as "", and by the endings of its source, as `*.rs`. Only that
    source is its own: lock files, shared settings and whatever else lies there may matter to every member.
    """
    folder = path
    while folder := folder.rpartition("/")[0]:
        if folder in packages:
            return folder
    return "" if f"*.{path.rpartition('.')[2]}" in packages and path != "conftest.py" else None


@dataclass(frozen=True)
class Inputs:
    """The files that a check depends on. `Inputs()` is the whole tree."""

    folders: frozenset[str] | None = None
    """Its own package and all that this depends on. Files outside all `packages` are inputs too."""
    packages: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    """A named check's `paths`. If there are any, they alone decide."""

    @property
    def is_whole_tree(self) -> bool:
        return self.folders is None and not self.patterns

    def holds(self, path: str) -> bool:
        if self.patterns:
            return self._matches(path)
        if self.folders is None:
            return True
        package = package_of(path, self.packages)
        return package is None or package in self.folders

    @cached_property
    def _matches(self) -> Callable[[str], bool]:
        return matcher(self.patterns)


@dataclass(frozen=True)
class ProjectCheck:
    name: str
    command: str
    """The line to show and to write down. `checks/tools.py` makes it one that runs on this machine."""
    folder: str
    family: Family
    languages: frozenset[str]
    """Whose source it covers. Empty for a named check or an unreadable task, which cover all their inputs."""
    inputs: Inputs
    named: bool
    key: str
    """The same in every worktree, whatever is installed."""
    parts: tuple[str, ...] = ()
    """The keys of a task's commands, if it has several and all could be read. Together they satisfy it."""
    tested: frozenset[str] | None = None
    """The packages that it checks, as against those that it only uses. None for all of its inputs."""

    def covers(self, path: str, language: str | None) -> bool:
        """Whether it speaks for a source file. One check at the root may run the tests of every member."""
        if not self.inputs.holds(path) or (self.languages and language not in self.languages):
            return False
        return self.tested is None or package_of(path, self.inputs.packages) in (None, *self.tested)


@dataclass(frozen=True)
class ProjectChecks:
    checks: tuple[ProjectCheck, ...] = ()
    packages: frozenset[str] = frozenset()
    """For `package_of`. Empty in a project of one package."""
    problems: tuple[tuple[str, str], ...] = ()
    """Each manifest that cannot be read, and why."""
    members: tuple[tuple[str, str, str], ...] = ()
    """Each package's folder, language and name, by which a command may ask for it."""
