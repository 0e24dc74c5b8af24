"""What is shown of each session, and in which order."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cully.describe.health import Health, health_of
from cully.describe.phase import BLOCKED
from cully.insight.ending import verdict_at_end
from cully.journal.event import Event, Result
from cully.session.following import FollowedSession
from cully.session.scope import repository_root
from cully.tree.project import Project, find_project
from cully.verdict.judge import judge
from cully.verdict.model import Tree, Verdict

Freshness = Literal["current", "checking", "unwatched"]
"""Of a verdict: the tree has changed and is being read, or Cully cannot hear of changes to it."""
Need = Literal["urgent", "waiting"]
Mark = Result | Literal["edit"]

_EDITS_IN_A_ROW = 3


class SessionRow(NamedTuple):
    id: str
    repository: Path
    worktree: Path
    health: Health
    freshness: Freshness
    seconds: float
    """In its present state."""
    marks: tuple[Mark, ...]
    edited: frozenset[str]
    ended: Verdict | None = None
    """The verdict on which it ended. That of `health` is about the work tree now."""

    @property
    def stuck(self) -> bool:
        return self.health.running and any(not loop.moving_on for loop in self.health.active_loops)

    @property
    def need(self) -> Need | None:
        if self.stuck or self.health.phase in (*BLOCKED, "unrecorded"):
            return "urgent"
        return "waiting" if self.health.phase in ("finished", "interrupted") else None


class Overlap(NamedTuple):
    worktrees: tuple[Path, ...]
    files: tuple[str, ...]


class Group(NamedTuple):
    repository: Path
    rows: list[SessionRow]
    overlaps: list[Overlap]


def _marks(steps: Iterable[Event]) -> tuple[Mark, ...]:
    marks: list[Mark] = []
    for step in steps:
        if step.kind == "check":
            marks.append(step.result or "unknown")
        elif marks[-_EDITS_IN_A_ROW:] != ["edit"] * _EDITS_IN_A_ROW:  # or they would push the checks out
            marks.append("edit")
    return tuple(marks)


def _repository(session: FollowedSession, project: Project) -> Path:
    """A removed worktree no longer says whose it was, but the place where the session began does."""
    if project.repository is None:
        linked_to = session.journal.linked_to
        project = project._replace(repository=linked_to) if linked_to else find_project(session.root or "/")
    return repository_root(project)


def row_of(
    session: FollowedSession, worktree: Path, verdict: Verdict | None, freshness: Freshness
) -> SessionRow:
    journal, now, project = session.journal, time.time(), find_project(worktree)
    tracker = journal.tracker
    health = health_of(
        tracker,
        now=now,
        running=session.running,
        damaged=journal.damaged,
        loss=session.loss,
        verdict=verdict or judge([], [], Tree("")),
        session=session.id,
    )
    branch = (project.branch() if session.running and project.root == worktree else None) or health.branch
    seconds = health.activity_seconds if session.running else now - journal.written
    return SessionRow(
        session.id,
        _repository(session, project),
        worktree,
        health._replace(branch=branch),
        freshness,
        seconds,
        _marks(journal.recent),
        frozenset(tracker.edited),
        None if session.running else verdict_at_end(tracker, loss=session.loss),
    )


def _rank(row: SessionRow) -> int:
    phase = row.health.phase
    if row.health.activity == "permission":
        return 0
    if row.need:
        return 1 if row.need == "urgent" else 2
    return 3 + ("working", "unprompted", "ended").index(phase)


def _order(row: SessionRow) -> tuple[int, float]:
    """Who has waited longest comes first. The others keep their places while they work."""
    since = row.health.now - row.seconds
    started = row.health.now - row.health.seconds
    return _rank(row), round(since if row.need else started if row.health.running else -since, 3)


def _overlaps(rows: Sequence[SessionRow]) -> list[Overlap]:
    """Work that has ended may still be unmerged, but it is news only beside work that goes on."""
    editors: dict[str, dict[Path, bool]] = defaultdict(dict)
    for row in rows:
        for path in row.edited:
            editors[path][row.worktree] = editors[path].get(row.worktree) or row.health.running
    shared: dict[tuple[Path, ...], list[str]] = defaultdict(list)
    for path, worktrees in sorted(editors.items()):
        if len(worktrees) > 1 and any(worktrees.values()):
            shared[tuple(worktrees)].append(path)
    return [Overlap(worktrees, tuple(files)) for worktrees, files in shared.items()]


def grouped(rows: Iterable[SessionRow]) -> list[Group]:
    """By repository and then by worktree, each in the place of its most pressing session."""
    repositories: dict[Path, dict[Path, list[SessionRow]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=_order):
        repositories[row.repository][row.worktree].append(row)
    ordered = {
        place: [row for rows in trees.values() for row in rows] for place, trees in repositories.items()
    }
    return [Group(place, rows, _overlaps(rows)) for place, rows in ordered.items()]
