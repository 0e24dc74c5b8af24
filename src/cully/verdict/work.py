"""What one session did in one worktree: its edits, its runs, and the looks at the tree between them."""

import dataclasses
from dataclasses import dataclass, field

from cully.base.bounded import remember
from cully.journal.event import TREE_MOVED, Blindness, Check, Event, Result, TestCounts, VerdictName
from cully.tree.file_kinds import language_of
from cully.verdict.failures import is_cleared, uncleared
from cully.verdict.model import Run

_REMEMBERED = 200
_NEWEST_LINES = 16
_TICK = 1e-6


@dataclass(slots=True)
class Line:
    """One shell call that ran checks."""

    call: str | None
    started: float
    recorded: float
    """When it was first reported."""
    edits: int
    """How many of the worktree's edits were made before it started."""
    result: Result = "unknown"
    command: str | None = None
    pending: bool = False
    tests: TestCounts | None = None
    runs: list[Run] = field(default_factory=list)
    blamed: Run | None = None
    """The line failed, and nothing tells which of its checks did. This one stands for it."""
    tree: str | None = None
    """The fingerprint that it saw, or TREE_MOVED."""

    def saw_older_code_than(self, other: "Line") -> bool:
        if self.edits != other.edits:
            return self.edits < other.edits
        return self.started < other.started and bool(self.tree and other.tree) and self.tree != other.tree

    def saw_the_same_as(self, other: "Line") -> bool:
        return self.edits == other.edits and (self.tree == other.tree or not (self.tree and other.tree))


@dataclass(slots=True)
class Work:
    lines: list[Line] = field(default_factory=list)
    """In the order of their latest reports. Old ones that no longer matter are dropped."""
    edits: int = 0
    edit_times: list[float] = field(default_factory=list)
    edited: float = 0.0
    edited_path: str | None = None
    sources: dict[tuple[str, str], str] = field(default_factory=dict)
    """By language and folder, a source file that was edited."""
    unseen_edit: float = 0.0
    formatted: dict[str, float] = field(default_factory=dict)
    """When each formatter last ran."""
    tree: str | None = None
    """The fingerprint at the last look."""
    moved: bool = False
    """That look found the tree changed, since the launch or while a check ran."""
    blind: Blindness | None = None
    """Why the last look gave no fingerprint."""
    changed: float = 0.0
    """When a look last found other content than the one before."""
    recorded: tuple[VerdictName, tuple[int, ...], str | None] | None = None
    """The verdict and the tally that the recorder reached, with the project's checks, after the last step."""

    @property
    def runs(self) -> list[Run]:
        formatters = (
            Run(Check(tool, "lint", "passed", tool=tool), time, formatter=True)
            for tool, time in self.formatted.items()
        )
        return [*(run for line in self.lines for run in line.runs), *formatters]

    @property
    def last(self) -> Line | None:
        """The latest line, unless that is a slow one which saw older code."""
        last = None
        for line in self.lines:
            last = last if last and line.saw_older_code_than(last) else line
        return last

    @property
    def running(self) -> list[Line]:
        return [line for line in self.lines if line.pending]

    def failures(self) -> list[Run]:
        """Those that stand, the newest first."""
        runs = self.runs
        return uncleared(runs, [run for run in runs if run.passed])

    def see_edit(self, event: Event, moment: float) -> None:
        path, count = event.to or event.path, event.count or 1
        self.edits += count
        self.edit_times = [*self.edit_times[-_REMEMBERED:], *[event.time] * min(count, _REMEMBERED)]
        self.edited, self.edited_path, self.recorded = moment, path, None
        if path and (language := language_of(path)):
            remember(self.sources, (language, path.rpartition("/")[0]), path, _REMEMBERED)

    def see_formatter(self, tool: str, moment: float) -> None:
        remember(self.formatted, tool, moment, _NEWEST_LINES)

    def see_check(self, event: Event, moment: float) -> Line:
        line = next((line for line in self.running if event.amends and line.call == event.call), None)
        if line:
            self.lines.remove(line)
        else:
            started = moment if event.started is None else event.started
            edits = self.edits - sum(time > started for time in self.edit_times)
            line = Line(event.call, started, started if event.amends else event.time, edits)
        line.result, line.pending, line.tests = event.result or "unknown", event.pending, event.tests
        line.command = next((c.command for c in event.checks if c.result == line.result), event.command)
        line.runs = [
            Run(check, line.started + place * _TICK / 100, call=event.call, pending=event.pending)
            for place, check in enumerate(event.checks)
        ]
        if line.result == "failed" and line.runs and not any(run.failed for run in line.runs):
            line.blamed = line.runs[-1]
            line.blamed.check = dataclasses.replace(line.blamed.check, result="failed")
        self.lines.append(line)
        self.recorded = None
        if len(self.lines) % _NEWEST_LINES == 0:
            self.lines = self.lines_that_matter(_NEWEST_LINES - 1)
        return line

    def lines_that_matter(self, newest: int = 0) -> list[Line]:
        """Without the others, all that is derived from the lines stays the same."""
        last, standing = self.last, {id(run) for run in self.failures()}
        counted = next((line for line in reversed(self.lines) if line.tests), None)
        kept: list[Line] = []
        seen: set[tuple[str, bool]] = set()
        for age, line in enumerate(reversed(self.lines)):
            says = {(run.check.hash, run.passed) for run in line.runs}
            if (
                age < newest
                or line is last
                or line is counted
                or line.pending
                or any(id(run) in standing for run in line.runs)
                or (last and line.saw_the_same_as(last) and not says <= seen)
            ):
                kept.append(line)
                seen |= says
        kept = kept[:_REMEMBERED]
        # A failure that stays for its line's sake must stay cleared.
        cleared = [run for line in kept for run in line.runs if run.failed and id(run) not in standing]
        chosen = {id(line) for line in kept}
        for failed in cleared:
            for line in reversed(self.lines):
                if is_cleared(failed, [run for run in line.runs if run.passed and run.time > failed.time]):
                    chosen.add(id(line))
                    break
        return [line for line in self.lines if id(line) in chosen]

    def see_look(self, event: Event, moment: float) -> None:
        tree = event.content or (None if event.tree == TREE_MOVED else event.tree)
        if self.tree and tree and tree != self.tree:
            self.changed = moment
        self.tree, self.blind = tree or self.tree, event.blind
        self.moved = event.tree == TREE_MOVED if event.tree else self.moved
        self.unseen_edit = self.edited if event.unseen else self.unseen_edit
        self.recorded = (event.verdict, event.tally, event.rule) if event.verdict else None
        for line in self.lines if event.call and event.tree else ():
            if line.call == event.call:
                line.tree = event.tree
                for run in line.runs:
                    _saw(run, event, tree)


def _saw(run: Run, look: Event, tree: str | None) -> None:
    # 0.2.0 gave `code`. It did not compare, so only `untouched` shows that the line changed nothing.
    doubted = look.code and run.check.then_changed and not look.untouched
    run.content, run.void = tree, "moved" if look.tree == TREE_MOVED or doubted else None
    if look.partly:
        run.check = dataclasses.replace(run.check, narrowed=True)
