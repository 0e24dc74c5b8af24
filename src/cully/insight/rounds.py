"""How often each file was edited and then failed a check, while that failure has stood."""

from collections.abc import Container
from dataclasses import dataclass, field

from cully.journal.event import Event

_FILES_LIMIT = 200


@dataclass(slots=True)
class Rounds:
    """A round is some edits and then a failed check."""

    by_file: dict[str, int] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    """The files of the round that is open."""
    failures: list[str] = field(default_factory=list)
    """Hashes of the checks that ended these rounds and have not cleared."""

    def see_edit(self, event: Event) -> None:
        path = event.to or event.path
        if path and len(self.edited) < _FILES_LIMIT and path not in self.edited:
            self.edited.append(path)

    def see_check(self, event: Event, standing: Container[str]) -> None:
        self.failures = [failure for failure in self.failures if failure in standing]
        if event.result == "failed" and self.edited:
            for path in self.edited:
                if path in self.by_file or len(self.by_file) < _FILES_LIMIT:
                    self.by_file[path] = self.by_file.get(path, 0) + 1
            self.edited = []
            failed = (check.hash for check in event.checks if check.result == "failed")
            self.failures = list(dict.fromkeys([*self.failures, *failed]))
        elif event.result == "passed" and not self.failures:
            # After a linter alone, the round is still open.
            if self.by_file or any(check.family == "test" for check in event.checks):
                self.edited = []
            self.by_file = {}
