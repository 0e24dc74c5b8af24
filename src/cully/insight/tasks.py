"""A session that changed code, scored as one task."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from cully.insight.digest import Retrospect
from cully.insight.ending import verdict_at_end
from cully.journal.event import Event

TASKS_NEEDED = 3
"""On each side of a change, before their medians are compared."""


class Task(NamedTuple):
    project: str | None
    started: float
    ended: float
    verified: bool
    """It ended on that verdict, in each worktree where it changed code."""
    seconds: float | None
    """From the first tool call to the last, without the waits for the user. None if the start was folded."""
    steps: int
    reads_before_edit: int | None
    failed_checks: int
    loops: int


class Summary(NamedTuple):
    """Every figure after `verified` is a median."""

    tasks: int
    verified: int
    seconds: float | None
    steps: float | None
    reads_before_edit: float | None
    failed_checks: float | None
    loops: float | None


class Comparison(NamedTuple):
    before: Summary
    after: Summary

    @property
    def enough(self) -> bool:
        return min(self.before.tasks, self.after.tasks) >= TASKS_NEEDED


def score_task(events: Iterable[Event]) -> Task | None:
    """None for a session that changed no code in its project."""
    past = Retrospect(events)
    tracker, clock = past.tracker, past.clock
    changed = [worktree for worktree, tracked in tracker.worktrees.items() if tracked.work.edits]
    if not changed:
        return None
    whole = not tracker.folded_steps
    return Task(
        project=tracker.project,
        started=clock.first if whole and clock.first is not None else tracker.started or 0,
        ended=clock.last or tracker.latest or 0,
        verified=all(verdict_at_end(tracker, worktree).name == "verified" for worktree in changed),
        seconds=clock.working if whole else None,
        steps=tracker.totals.steps,
        reads_before_edit=past.reads_before_edit if whole else None,
        failed_checks=tracker.totals.failed,
        loops=tracker.loops.total,
    )


def summarise_tasks(tasks: Sequence[Task]) -> Summary:
    def middle(field: str) -> float | None:
        known = [value for task in tasks if (value := getattr(task, field)) is not None]
        return median(known) if known else None

    return Summary(len(tasks), sum(task.verified for task in tasks), *map(middle, Summary._fields[2:]))


def compare_around(tasks: Sequence[Task], time: float, undone: float | None = None) -> Comparison:
    """A task that was under way when the change was made or undone belongs to neither side."""
    before = [task for task in tasks if task.ended <= time]
    after = [task for task in tasks if task.started > time and (undone is None or task.ended <= undone)]
    return Comparison(summarise_tasks(before), summarise_tasks(after))
