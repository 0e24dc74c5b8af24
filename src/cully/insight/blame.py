"""What of an unchecked or failing state is a session's own doing, and so worth speaking of.

The verdict takes no notice of this: it only decides when advice is given.
"""

from dataclasses import dataclass, field

from cully.base.bounded import remember
from cully.journal.event import REAL_CHANGE_LINES, Check, Event
from cully.verdict.needs import asks_for_a_check

_REMEMBERED = 50
UNCHECKED = "unchecked"


@dataclass(slots=True)
class Blame:
    """One for each worktree."""

    lines: int = 0
    """Source lines that file tools changed since the last check, up to REAL_CHANGE_LINES."""
    by_command: bool = False
    """Source code has changed since then by other means, and so by an unknown amount."""
    hooked: bool = False
    """A Git hook has run checks since the last look that found such a change."""
    before: dict[str, Check] = field(default_factory=dict)
    """The checks that failed before the first change."""
    unseen: list[str] = field(default_factory=list)
    """Checks that have run since they failed, with their result unseen."""
    passed: dict[str, None] = field(default_factory=dict)
    """The checks that have passed, so that a failure of theirs is new."""
    told: set[str] = field(default_factory=set)
    """What an earlier turn ended on and still stands: UNCHECKED, and failing checks by hash."""
    changed_this_turn: bool = False
    failed_this_turn: bool = False

    @property
    def real_change(self) -> bool:
        return self.lines >= REAL_CHANGE_LINES or (self.by_command and not self.hooked)

    def see_edit(self, event: Event) -> None:
        path = event.to or event.path
        if event.lines != 0 and (not path or asks_for_a_check(path)):
            self.changed_this_turn = True
            self.lines = min(self.lines + (event.lines or REAL_CHANGE_LINES), REAL_CHANGE_LINES)

    def see_covered(self, *, by_hook: bool = False) -> None:
        self.lines, self.by_command, self.hooked = 0, False, by_hook
        self.told.discard(UNCHECKED)

    def see_result(self, check: Check, *, changed: bool) -> None:
        self.unseen = [key for key in self.unseen[-_REMEMBERED:] if key != check.hash]
        if check.result == "unknown":
            self.unseen.append(check.hash)
        elif check.result == "passed":
            self.before.pop(check.hash, None)
            remember(self.passed, check.hash, None, _REMEMBERED)
        elif not changed and not check.unstarted:
            remember(self.before, check.hash, check, _REMEMBERED)

    def was_there_before(self, failed: Check) -> bool:
        """Unless something fails now that did not then."""
        known = {name for check in self.before.values() for name in check.failures}
        earlier = self.before.get(failed.hash)
        if earlier and failed.tests and earlier.tests and failed.tests.failed > earlier.tests.failed:
            return False
        if failed.failures and known:
            return known.issuperset(failed.failures)
        return earlier is not None
