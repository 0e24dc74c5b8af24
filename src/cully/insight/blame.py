"""What of an unchecked or failing state is a session's own doing, and so worth speaking of.

The verdict takes no notice of this: it only decides when advice is given.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cully.base.bounded import remember
from cully.journal.event import REAL_CHANGE_LINES, Check, Event

_REMEMBERED = 50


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
    failed_at: dict[str, int] = field(default_factory=dict)
    """For each failure that nothing like it has passed since, how many edits had been made."""
    this_turn: list[str] = field(default_factory=list)
    """The checks that have failed since the user's last prompt."""
    changed_this_turn: bool = False

    @property
    def real_change(self) -> bool:
        return self.lines >= REAL_CHANGE_LINES or (self.by_command and not self.hooked)

    def begin_turn(self) -> None:
        self.this_turn, self.changed_this_turn = [], False

    def see_edit(self, event: Event) -> None:
        self.changed_this_turn |= event.lines != 0
        self.lines = min(
            self.lines + (REAL_CHANGE_LINES if event.lines is None else event.lines), REAL_CHANGE_LINES
        )

    def see_covered(self, *, by_hook: bool = False) -> None:
        self.lines, self.by_command, self.hooked = 0, False, by_hook

    def see_result(self, check: Check, *, changed: bool) -> None:
        self.unseen = [key for key in self.unseen[-_REMEMBERED:] if key != check.hash]
        if check.result == "unknown":
            self.unseen.append(check.hash)
        elif check.result == "passed":
            self.before.pop(check.hash, None)
        elif not changed and not check.unstarted:
            remember(self.before, check.hash, check, _REMEMBERED)

    def see_failure(self, check: Check, edits: int) -> None:
        remember(self.failed_at, check.hash, edits, _REMEMBERED)
        self.this_turn = [*self.this_turn[-_REMEMBERED:], check.hash]

    def see_pass(self, passed: Check, standing: Iterable[Check], edits: int) -> None:
        """An edit and then a narrower pass does not clear a failure, but it is how most are mended."""
        for failed in standing:
            alike = failed.family == passed.family or (failed.family, passed.family) == ("build", "test")
            one_language = not (failed.language and passed.language) or failed.language == passed.language
            if alike and one_language and edits > self.failed_at.get(failed.hash, edits):
                del self.failed_at[failed.hash]

    def was_there_before(self, failed: Check) -> bool:
        """Unless something fails now that did not then."""
        known = {name for check in self.before.values() for name in check.failures}
        earlier = self.before.get(failed.hash)
        if earlier and failed.tests and earlier.tests and failed.tests.failed > earlier.tests.failed:
            return False
        if failed.failures and known:
            return known.issuperset(failed.failures)
        return earlier is not None
