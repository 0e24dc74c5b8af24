"""The specification's `verification`: how one session's last check ended, and whether edits followed."""

from typing import Literal, NamedTuple

from cully.journal.event import TREE_MOVED, Check, Family, TestCounts
from cully.verdict.work import Line, Work

Status = Literal["passed", "failed", "unchecked", "unknown"]


class Verification(NamedTuple):
    status: Status
    unchecked_edits: int
    stale: bool
    """The work tree differs from the one that the last check saw; before any check, it has changed."""
    last: Line | None
    passed: tuple[Family, ...]
    """The families that have passed since the last change."""
    in_part: frozenset[Family]
    """Those of them that have had only narrowed passes."""
    failing: tuple[Check, ...]
    """Failures that nothing has cleared, the newest first."""
    tests: TestCounts | None
    """The last counts that a runner gave."""

    # What is the session's own doing, which `insight/blame.py` fills in
    real_change: bool = True
    """What is unchecked is more than a few lines, or of unknown size."""
    inherited: frozenset[str] = frozenset()
    """The failures, by hash, that were there before the session's first change."""
    rerun: frozenset[str] = frozenset()
    """The failures whose check has run again, with its result unseen."""
    mended: frozenset[str] = frozenset()
    """The failures that a like check's pass speaks against, though it does not clear them."""
    new: frozenset[str] = frozenset()
    """The failures of the last line, and those on the same code whose check had passed before."""
    worked: bool = False
    """The session has changed something."""

    @property
    def caused(self) -> tuple[Check, ...]:
        """The failures that are known to stand, and that the session's work may have brought about."""
        excused = self.inherited | self.rerun | self.mended
        return tuple(check for check in self.failing if not check.unstarted and check.hash not in excused)

    @property
    def only_inherited(self) -> bool:
        """Work was done, and all that fails is known by name from before it."""
        old = [check.failures and check.hash in self.inherited for check in self.failing]
        return self.worked and bool(old) and all(old)

    @property
    def only_probes(self) -> bool:
        return bool(self.caused) and all(check.narrowed for check in self.caused)

    @property
    def settled(self) -> bool:
        return self.status == "passed" and not self.failing


def _passes(work: Work, last: Line) -> dict[Family, Check]:
    """By family, the widest pass on the code that the last line saw, with no failure since."""
    passes: dict[Family, Check] = {}
    for check in (run.check for line in work.lines if line.saw_the_same_as(last) for run in line.runs):
        if check.result == "failed":
            passes.pop(check.family, None)
        elif check.result == "passed" and not (check.narrowed and check.family in passes):
            passes[check.family] = check
    return passes


def verification_of(work: Work, live_tree: str | None = None) -> Verification | None:
    """None while there is nothing to verify: no edit and no check. `live_tree` is newer than the journal."""
    last = work.last
    unchecked = work.edits - (last.edits if last else 0)
    stale = work.moved
    if last and (live_tree or work.tree or not stale):  # an import tells of a move with no fingerprint
        stale = TREE_MOVED in (last.tree, live_tree) or last.tree not in (None, live_tree or work.tree)
    status: Status
    if last and (last.result == "failed" or not (unchecked or stale)):
        status = last.result
    elif unchecked or stale:
        status = "unchecked"
    else:
        return None
    passes = _passes(work, last) if last else {}
    blamed = {id(line.blamed) for line in work.lines}
    counted = (line for line in reversed(work.lines) if line.tests and not _overtaken(line, work))
    return Verification(
        status,
        unchecked,
        stale,
        last,
        tuple(passes),
        frozenset(family for family, check in passes.items() if check.narrowed),
        tuple(run.check for run in work.failures() if id(run) not in blamed),
        next((line.tests for line in counted), None),
    )


def _overtaken(line: Line, work: Work) -> bool:
    """A line that was reported before it saw newer code."""
    return any(line.saw_older_code_than(other) for other in work.lines[: work.lines.index(line)])
