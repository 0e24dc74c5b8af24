"""Task scores against worked examples, and the user's own tasks before and after each applied change."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cully.advisor.applied import applied_changes
from cully.base.text import counted, duration, printable
from cully.history.recent import LocalHistory
from cully.improve import proposals
from cully.improve.evals.planting import FAIL, FAILURES, PASS, START, TURN, Step, edit, play, read, shell
from cully.improve.evals.suite import Bench, Checks, Expectation
from cully.improve.measurements import Measurement
from cully.insight import tasks as scoring
from cully.insight.tasks import TASKS_NEEDED, Comparison, Summary, Task


class Score(NamedTuple):
    verified: bool
    seconds: float
    steps: int
    reads_before_edit: int = 0
    failed_checks: int = 0
    loops: int = 0


# Planted steps are ten seconds apart.
EXAMPLES: dict[str, tuple[Sequence[Step], Score | None]] = {
    "a clean fix": ([read(), shell("rg total src"), edit(), read(), PASS], Score(True, 40, 5, 2)),
    "a fix after a loop": ([read(), *[edit(), FAIL] * 3, edit(), PASS], Score(True, 80, 9, 1, 3, 1)),
    "an edit after the last check": ([edit(), PASS, edit()], Score(False, 20, 3)),
    "a failure behind a pipe": ([edit(), shell("pytest | tail", 0, FAILURES)], Score(False, 10, 2, 0, 1)),
    "an unknown result": ([edit(), shell("pytest >/dev/null || true")], Score(False, 10, 2)),
    "an hour's wait for the user": ([edit(), TURN, 3590, PASS, TURN], Score(True, 10, 2)),
    "a session that only read": ([read(), PASS, TURN], None),
    "a session that changed only prose": ([edit("README.md"), TURN], None),
    "a session whose only edit failed": ([edit(ok=False), TURN], None),
}

_HOUR = 3600


def _scores(root: Path, steps: Sequence[Step], expected: Score | None) -> bool:
    task = scoring.score_task(play(root, steps))
    return (task and tuple(getattr(task, field) for field in Score._fields)) == expected


def _lasting(root: Path, minutes: Sequence[int]) -> list[Task]:
    """Tasks of these lengths, begun an hour apart."""
    sessions = (
        play(root, [edit(), length * 60 - 10, PASS], START + hour * _HOUR)
        for hour, length in enumerate(minutes)
    )
    return list(filter(None, map(scoring.score_task, sessions)))


def checks(bench: Bench) -> Checks:
    for name, (steps, expected) in EXAMPLES.items():
        yield Expectation(f"scores {name}", partial(_scores, bench.scratch, steps, expected))

    def around(hour: float, undone: float | None = None) -> Comparison:
        tasks = _lasting(bench.scratch, (10, 50, 12, 4, 5, 30, 40))
        return scoring.compare_around(tasks, START + hour * _HOUR, undone and START + undone * _HOUR)

    def sides(comparison: Comparison) -> list[tuple[int, float | None]]:
        return [(side.tasks, side.seconds) for side in comparison]

    yield Expectation(
        "takes medians before and after a change", lambda: sides(around(2.9)) == [(3, 720), (4, 1050)]
    )
    yield Expectation(
        "leaves out a task that spans the change", lambda: sides(around(3.02)) == [(3, 720), (3, 1800)]
    )
    yield Expectation(
        "leaves out tasks after a change was undone", lambda: sides(around(2.9, 5.9))[1] == (3, 300)
    )
    yield Expectation(
        "compares only with three tasks on each side",
        lambda: [around(hour).enough for hour in (1.9, 2.9, 3.9, 4.9)] == [False, True, True, False],
    )


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    minutes, rest = divmod(round(seconds), 60)
    return f"{rest}s" if not minutes else f"{minutes}m {rest:02}s" if minutes < 60 else duration(seconds)


def medians(*summaries: Summary) -> str:
    def figures(field: str) -> str:
        values = (getattr(summary, field) for summary in summaries)
        return " → ".join("unknown" if value is None else f"{value:g}" for value in values)

    times = " → ".join(_time(summary.seconds) for summary in summaries)
    return (
        f"median time {times}, steps {figures('steps')}, "
        f"reads before the first edit {figures('reads_before_edit')}, "
        f"failed checks {figures('failed_checks')}, loops {figures('loops')}"
    )


def _change(label: str, tasks: Sequence[Task], made: float, undone: float | None) -> Measurement:
    before, after = comparison = scoring.compare_around(tasks, made, undone)
    text = f"{label}, {time.strftime('%Y-%m-%d', time.localtime(made))}: "
    values: dict[str, object] = {"change": label, "time": made, "uncontrolled": True}
    if comparison.enough:
        text += f"verified {before.verified} of {before.tasks} → {after.verified} of {after.tasks}; "
        text += f"{medians(before, after)} (uncontrolled)"
        values |= {"before": before._asdict(), "after": after._asdict()}
    else:
        text += f"{counted(before.tasks, 'task')} before and {after.tasks} after; "
        text += f"a comparison needs {TASKS_NEEDED} on each side"
    return Measurement("change", text, values)


def measure(local: LocalHistory) -> Iterator[Measurement]:
    tasks, left_out = local.tasks()
    summary, text = scoring.summarise_tasks(tasks), "no finished session has changed code yet"
    if tasks:
        text = f"{counted(summary.tasks, 'task')}{' (the newest)' * left_out}, "
        text += f"{summary.verified} verified; {medians(summary)}"
    known = {name: value for name, value in summary._asdict().items() if value is not None}
    yield Measurement("tasks", text, {**known, "partial": left_out})
    for proposal in proposals.load(local.home):
        for change in proposal.changes:
            if change.written:
                yield _change(f"proposal {proposal.number}", tasks, change.time, change.reverted)
    for applied in applied_changes(local.home):
        label = printable(f"{applied.fix} in {Path(applied.project).name}")
        there = [task for task in tasks if task.project == applied.project]
        yield _change(label, there, applied.time, applied.undone)
