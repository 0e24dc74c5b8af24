"""Everything that a report shows, gathered once for the text, the page and JSON."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

from cully.insight.digest import Digest
from cully.insight.patterns import Pattern, find_patterns
from cully.insight.sums import Sums, add_up
from cully.session.digests import read_digests
from cully.session.period import Period
from cully.session.scope import Scope, repository_root
from cully.tree.project import find_project

Key = TypeVar("Key")


class Review(NamedTuple):
    root: Path | None
    """The repository, or None for the whole machine."""
    period: Period
    sessions: list[Digest]
    """Newest first."""
    unreadable: dict[str, str]
    sums: Sums
    patterns: list[Pattern]
    repositories: dict[str | None, str]
    """For the whole machine: the name of each project's repository."""
    older: bool
    """No session is in the period, but there are earlier ones."""

    def by(self, key: Callable[[Digest], Key]) -> dict[Key, Sums]:
        """The group with the oldest session comes first."""
        groups: dict[Key, list[Digest]] = {}
        for digest in reversed(self.sessions):
            groups.setdefault(key(digest), []).append(digest)
        return {name: add_up(group) for name, group in groups.items()}

    def weeks(self) -> dict[date, Sums]:
        return dict(sorted(self.by(week_of).items()))

    def agents(self) -> dict[str, Sums]:
        return _busiest_first(self.by(lambda digest: digest.agent))

    def by_repository(self) -> dict[str, Sums]:
        return {} if self.root else _busiest_first(self.by(lambda digest: self.repositories[digest.project]))


def _busiest_first(groups: dict[str, Sums]) -> dict[str, Sums]:
    return dict(sorted(groups.items(), key=lambda entry: -entry[1].sessions))


def day_of(digest: Digest) -> date:
    return date.fromtimestamp(digest.started)


def week_of(digest: Digest) -> date:
    """Its Monday."""
    day = day_of(digest)
    return day - timedelta(day.weekday())


def _repository_of(project: str | None) -> Path:
    try:
        return repository_root(find_project(project)) if project else Path("unknown")
    except ValueError:  # no path
        return Path("unknown")


def _repository_names(sessions: Sequence[Digest]) -> dict[str | None, str]:
    """Folder names alone, since a page is made to be shared; with more of the path where two are alike."""
    roots = {project: _repository_of(project) for project in {digest.project for digest in sessions}}
    endings = Counter(root.parts[start:] for root in set(roots.values()) for start in range(len(root.parts)))

    def name(root: Path) -> str:
        shortest_first = (root.parts[start:] for start in reversed(range(len(root.parts))))
        return str(Path(*next((parts for parts in shortest_first if endings[parts] == 1), root.parts)))

    return {project: name(root) for project, root in roots.items()}


def review_of(home: Path, scope: Scope, period: Period) -> Review:
    sessions, unreadable = read_digests(home, scope, period.start)
    sums, repositories = add_up(sessions), {} if scope.root else _repository_names(sessions)
    patterns = find_patterns(sessions, sums, repositories)
    older = not sessions and not unreadable and any(scope.sessions())
    return Review(scope.root, period, sessions, unreadable, sums, patterns, repositories, older)
