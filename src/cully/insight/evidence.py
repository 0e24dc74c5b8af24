"""What one session knows of one worktree: which checks saw which content, and what it may have missed."""

from dataclasses import dataclass, field

from cully.journal.event import FINGERPRINT_DIGITS, TREE_MOVED, Blindness, Check, CiState, Event

_RUNS_KEPT = 100


def comparable(tree: str | None) -> str | None:
    return tree if tree and len(tree) == FINGERPRINT_DIGITS else None


@dataclass(slots=True)
class Run:
    """One check, as a fact about the content that it saw."""

    check: Check
    time: float
    """When it started."""
    call: str | None = None
    edits: int = 0
    """How many of the session's edits it saw."""
    pending: bool = False
    tree: str | None = None
    """None until its fingerprint is taken, and TREE_MOVED if that came too late."""
    code: str | None = None
    suppressions: int | None = None
    partly: bool = False

    @property
    def narrowed(self) -> bool:
        return self.check.narrowed or self.partly


def _repeats(new: Run, old: Run) -> bool:
    return (new.tree, new.partly, new.check) == (old.tree, old.partly, old.check) and new.time > old.time


@dataclass(slots=True)
class Observed:
    """The tracker keeps one for each worktree."""

    runs: list[Run] = field(default_factory=list)
    """The newest ones, in the order in which they were reported."""
    tree: str | None = None
    """The work tree's fingerprint at the last look."""
    blind: Blindness | None = None
    """Why the last look gave none."""
    changed: float = 0.0
    """When a look last found other content than the one before."""
    edited: float = 0.0
    """When a file tool last changed code."""
    edited_path: str | None = None

    def see_check(self, event: Event, started: float, edits: int) -> None:
        if event.amends and (earlier := [run for run in self.runs if run.call == event.call]):
            started, edits = earlier[0].time, earlier[0].edits
            self.runs = [run for run in self.runs if run.call != event.call]
        self.runs += (Run(check, started, event.call, edits, event.pending) for check in event.checks)
        self._drop_repeats(event.call)

    def _drop_repeats(self, call: str | None) -> None:
        """Earlier runs that say just what this call's say."""
        said = {run.check.hash: run for run in self.runs if run.call == call}
        self.runs = [
            run
            for run in self.runs[-_RUNS_KEPT:]
            if not (new := said.get(run.check.hash)) or run is new or run.pending or not _repeats(new, run)
        ]

    def see_look(self, event: Event, moment: float) -> None:
        tree = comparable(event.content or event.tree)
        if self.tree and tree and tree != self.tree:
            self.changed = moment
        self.tree, self.blind = tree or self.tree, event.blind
        for run in self.runs if event.call and event.tree else ():
            if run.call == event.call and run.tree is None:
                moved = event.tree == TREE_MOVED or (run.check.then_changed and not event.untouched)
                run.tree = TREE_MOVED if moved else tree
                run.code, run.suppressions, run.partly = event.code, event.suppressions, event.partly
        if event.call:
            self._drop_repeats(event.call)


@dataclass(slots=True)
class Loss:
    """Events that never reached a journal. Any of them may have been a failure."""

    time: float
    reason: str
    """A gap's reason, or `damaged`, `no-end`, `no-start`, `unopened` or `undelivered`."""


@dataclass(slots=True)
class CiSeen:
    """What the agent last saw of CI."""

    state: CiState
    time: float
    pushed_since: bool = False


@dataclass(slots=True)
class SessionEvidence:
    """All that the verdict needs of one session, or of one `cully check`."""

    session: str
    ended: float | None
    """None while it runs."""
    runs: list[Run] = field(default_factory=list)
    failing: list[Run] = field(default_factory=list)
    """Failures that it did not clear itself."""
    left: str | None = None
    """The fingerprint at its end, if it has one."""
    unchecked: bool = False
    """It changed code, and saw no result for that code."""
    edited: float = 0.0
    loss: Loss | None = None
    """The latest."""
    imported: bool = False
    conversations: list[str] = field(default_factory=list)
    ci: CiSeen | None = None
    edited_path: str | None = None

    @property
    def open_loss(self) -> Loss | None:
        """Its loss, unless it saw a pass afterwards."""
        passed = max((run.time for run in self.runs if run.check.result == "passed"), default=0)
        return self.loss if self.loss and self.loss.time >= passed else None
