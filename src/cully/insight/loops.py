"""The two loop rules. They state what repeated, never why."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cully.base.bounded import remember
from cully.journal.event import TREE_MOVED, Check, Event, TestCounts
from cully.verdict.failures import alike

REPEATS = 3
WINDOW_STEPS = 20
WINDOW_SECONDS = 15 * 60

SAME_COMMAND = "same-command"
EDIT_CYCLES = "edit-cycles"

_TRACKED_LIMIT = 200
_COUNTS_SHOWN = 5
FAILURES_KEPT = 8
"""A check with this many hashes may have had more."""


class Loop(NamedTuple):
    number: int
    """Which of the session's loops this is, from 1."""
    rule: str
    repeats: int
    after_edits: bool
    command: str | None = None
    failing: tuple[int, ...] = ()
    """Failing tests in the latest runs, where the runner counted them."""
    is_check: bool = True
    same_failure: bool | None = None
    """Whether one failing test or error is common to its last three runs. None if Cully cannot tell."""
    old: bool = False
    """Nothing fails now but what fails on the base too, or did before the first edit. `Health` knows that."""
    varies: bool = False
    """Its last three runs did not name just the same failures."""

    @property
    def moving_on(self) -> bool:
        """Such a loop is a fact to show, and no reason to interrupt anyone."""
        return self.same_failure is False or self.varies or self.old


@dataclass(slots=True)
class Failure:
    """One failed run in a streak."""

    step: int
    time: float
    edits: int
    """How many edits the session had made by then."""
    failing: int | None
    names: tuple[str, ...] = ()
    """Keyed hashes of what failed."""


def _same_failure(runs: list[Failure]) -> bool | None:
    known = [set(run.names) for run in runs if run.names]
    if len(known) == len(runs) and set.intersection(*known):
        return True
    # Only a run whose failures are all named can show that one of them is gone.
    whole = [
        set(run.names)
        for run in runs
        if 0 < len(run.names) < FAILURES_KEPT and len(run.names) >= (run.failing or 0)
    ]
    return False if len(whole) > 1 and not set.intersection(*whole) else None


def ends_streak(passed: Check, failed: Check) -> bool:
    """Less strict than what clears a failure: an agent that gets a like check to pass is not stuck."""
    covers_it = not passed.narrowed and passed.folder in (None, failed.folder)
    return passed.hash == failed.hash or (
        alike(passed, failed) and (covers_it or failed.narrowed or failed.unstarted)
    )


@dataclass(slots=True)
class Streak:
    """One actor's failures under one rule."""

    recent: list[Failure] = field(default_factory=list)
    repeats: int = 0
    loop: int | None = None
    first_edits: int = 0
    command: str | None = None
    check: Check | None = None
    line: str | None = None
    """This and the rest describe the latest run, to tell a new failure from another look at it."""
    view: str | None = None
    call: str | None = None
    changes: int = 0

    def add(self, failure: Failure) -> None:
        self.recent = [*self.recent[1 - _COUNTS_SHOWN :], failure]
        self.repeats += 1

    def is_newer_than(self, run: Event) -> bool:
        """A late result says nothing of failures that came after its run had started."""
        return bool(run.amends and self.recent and run.started and self.recent[-1].time > run.started)

    def ended_by(self, event: Event, passed: list[Check]) -> bool:
        if self.is_newer_than(event):
            return False
        if self.check is None:
            return self.line == event.hash and event.result == "passed"
        return any(
            check.hash == self.check.hash if event.outside else ends_streak(check, self.check)
            for check in passed
        )

    def as_loop(self, rule: str) -> Loop:
        counts = [failure.failing for failure in self.recent[-self.repeats :]]
        failing = tuple(count for count in counts if count)
        after_edits = rule == EDIT_CYCLES or self.recent[-1].edits > self.first_edits
        is_check = rule == EDIT_CYCLES or self.check is not None
        same = _same_failure(self.recent[-REPEATS:])
        loop = Loop(self.loop or 0, rule, self.repeats, after_edits, self.command, failing, is_check, same)
        return loop._replace(varies=len({frozenset(run.names) for run in self.recent[-REPEATS:]}) > 1)


def _within_a_window(earlier: Failure, step: int, time: float) -> bool:
    return step - earlier.step < WINDOW_STEPS or time - earlier.time <= WINDOW_SECONDS


@dataclass(slots=True)
class LoopWatch:
    """The streaks of one session."""

    total: int = 0
    step: int = 0
    edits: int = 0
    changes: int = 0
    """Edits, and changes to the work tree that no file tool made."""
    commands: dict[str, Streak] = field(default_factory=dict)
    """By actor and command hash."""
    cycles: dict[str, Streak] = field(default_factory=dict)
    """By actor."""
    edited: list[str] = field(default_factory=list)
    """Actors that have edited since their last passed or failed check."""

    def see_edit(self, event: Event) -> None:
        self.edits += 1
        self.changes += 1
        if (event.actor or "") not in self.edited:
            self.edited = [*self.edited[-_TRACKED_LIMIT:], event.actor or ""]

    def see_change(self, tree: Event) -> None:
        """What a check's own fingerprint shows happened before that check ended, not after."""
        for streak in self.commands.values() if tree.call and tree.tree != TREE_MOVED else ():
            streak.changes += streak.call == tree.call
        self.changes += 1

    def see_command(self, event: Event) -> Loop | None:
        """Returns the loop that this shell call starts, if it does."""
        if self.commands:
            self._reset(event)
        own_check = event.kind == "check" and not event.outside
        if own_check and event.result == "passed":
            self.cycles = {
                actor: streak for actor, streak in self.cycles.items() if streak.is_newer_than(event)
            }
            self.edited.clear()
        if event.result != "failed":
            return None
        failed: list[Check | None] = [check for check in event.checks if check.result == "failed"]
        # Where nothing tells which check of a chain failed, a pass of its last one ends the loop.
        failed = failed or [*event.checks[-1:]]
        streaks = [(SAME_COMMAND, self._fail_command(event, check)) for check in failed or [None]]
        if own_check and (cycle := self._fail_cycle(event)):
            streaks.append((EDIT_CYCLES, cycle))
        return self._join([(rule, streak) for rule, streak in streaks if streak.repeats >= REPEATS])

    def _reset(self, event: Event) -> None:
        passed = [check for check in event.checks if check.result == "passed"]
        if passed or event.result == "passed":
            self.commands = {
                key: old for key, old in self.commands.items() if not old.ended_by(event, passed)
            }

    def _failure(self, event: Event, tests: TestCounts | None, checks: Sequence[Check]) -> Failure:
        names = tuple(name for check in checks if check.result == "failed" for name in check.failures)
        return Failure(self.step, event.time, self.edits, tests.failed if tests else None, names)

    def _fail_command(self, event: Event, check: Check | None) -> Streak:
        key = f"{event.actor or ''}/{check.hash if check else event.hash}"
        streak = self.commands.get(key)
        if streak is None or self._lapsed(streak, event.time):
            streak = Streak()
        nothing_changed = streak.line == event.hash and streak.changes == self.changes
        another_look = nothing_changed and streak.view != event.view
        if not another_look:
            streak.add(self._failure(event, check.tests if check else None, [check] if check else []))
        if streak.loop is None:
            near = [old for old in streak.recent if _within_a_window(old, self.step, event.time)]
            near = near or streak.recent[-1:]
            streak.repeats, streak.first_edits = len(near), near[0].edits
        streak.check, streak.command = check, check.command if check else event.command
        streak.line, streak.view, streak.changes = event.hash, event.view, self.changes
        streak.call = event.call
        remember(self.commands, key, streak, _TRACKED_LIMIT)
        return streak

    def _fail_cycle(self, event: Event) -> Streak | None:
        actor = event.actor or ""
        streak = self.cycles.get(actor)
        if actor in self.edited:
            self.edited.remove(actor)
            streak = streak or Streak()
            streak.add(self._failure(event, event.tests, event.checks))
            streak.command = event.command
            remember(self.cycles, actor, streak, _TRACKED_LIMIT)
        return streak

    def _join(self, fired: list[tuple[str, Streak]]) -> Loop | None:
        """Rules that fire on the same failure are one loop."""
        if not fired:
            return None
        known = next((streak.loop for _, streak in fired if streak.loop), None)
        if not known:
            self.total += 1
        for _, streak in fired:
            streak.loop = streak.loop or known or self.total
        return None if known else fired[0][1].as_loop(fired[0][0])

    def _lapsed(self, streak: Streak, now: float) -> bool:
        """Nothing clears a command that is no check, so its loop ends by being left behind."""
        return not streak.recent or not (streak.check or _within_a_window(streak.recent[-1], self.step, now))

    def active(self, now: float) -> tuple[Loop, ...]:
        """The loops that have not ended, the most repeated first, and last those that are moving on."""
        candidates = [
            *(s.as_loop(SAME_COMMAND) for s in self.commands.values() if s.loop and not self._lapsed(s, now)),
            *(s.as_loop(EDIT_CYCLES) for s in self.cycles.values() if s.loop and s.recent),
        ]
        loops: dict[int, Loop] = {}
        for loop in sorted(candidates, key=lambda loop: -loop.repeats):
            loops.setdefault(loop.number, loop)
        return tuple(sorted(loops.values(), key=lambda loop: loop.moving_on))


class StuckLoops:
    """Tells of each loop once: when it starts, or later if at first it was moving on."""

    def __init__(self, watch: LoopWatch, now: float) -> None:
        self._told = {loop.number for loop in watch.active(now) if not loop.moving_on}

    def new(self, watch: LoopWatch, step: Event) -> list[Loop]:
        if step.result != "failed":
            return []
        found = [
            loop for loop in watch.active(step.time) if not loop.moving_on and loop.number not in self._told
        ]
        self._told.update(loop.number for loop in found)
        return found
