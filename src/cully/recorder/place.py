"""What a recorder keeps of one worktree between its readings."""

import math
import os
import time
from collections import deque
from pathlib import Path

from cully.config.project import DEFAULT_REQUIRED
from cully.journal.event import Event
from cully.recorder.spec import SessionSpec
from cully.tree.clock import file_moment, touched_since
from cully.tree.listing import Incomparable, would_list
from cully.tree.snapshot import Snapshot, differences
from cully.verdict.needs import asks_for_a_check

_STAND_INS_KEPT = 3
_EDITED_LIMIT = 1000


def tree_record(content: Snapshot | Incomparable) -> Event:
    if isinstance(content, Incomparable):
        return Event(0, "tree", blind=content.why)
    required = content.config.require
    return Event(
        0, "tree", tree=content.fingerprint, required=() if required == DEFAULT_REQUIRED else required
    )


def _is_passed_over(path: str, content: Snapshot) -> bool:
    """A file that is there and not in the reading, unless it has only come since."""
    file = content.root / path
    if path in content.files or path in content.outputs or path in content.prose or not os.path.isfile(file):
        return False
    began = file_moment(time.time() - (time.monotonic() - content.began))
    return not (touched_since(file, began) and would_list(content.root, path))


class Place:
    def __init__(self, root: Path, spec: SessionSpec) -> None:
        self.root, self._spec = root, spec
        self.latest: Snapshot | None = None
        self.opening: Snapshot | None = None
        """The tree as the session found it, if the first reading came before any change."""
        self.seconds = 0.0
        """How long the last reading that a hook waited for took."""
        self.edited_since_look: set[str] = set()
        self._stand_ins: deque[tuple[float, Snapshot]] = deque(maxlen=_STAND_INS_KEPT)
        self._checked: Snapshot | None = None
        self._edited_since_check: set[str] = set()

    def keep(self, content: Snapshot) -> None:
        if self.latest is None and content.fingerprint == self._spec.opening:
            self.stand_in(-math.inf, content)
        if self.latest is None or content.began > self.latest.began:
            self.latest = content
        if not self.opening and content.changed < self._spec.launched:
            self.opening = content

    def stand_in(self, moment: float, content: Snapshot) -> None:
        """The agent waited for this reading, after its step of that moment. What it does next comes later."""
        self._stand_ins.append((moment, content))

    def before(self, started: float) -> Snapshot | None:
        """For a run whose start was not heard."""
        return next((content for moment, content in reversed(self._stand_ins) if moment <= started), None)

    def see_edit(self, path: str) -> None:
        if len(self._edited_since_check) < _EDITED_LIMIT:
            self._edited_since_check.add(path)
        self.edited_since_look.add(path)

    def describe(self, record: Event, content: Snapshot, edited: set[str]) -> None:
        """Say what became of the agent's edits. `edited` are those that were reported before the reading."""
        record.unseen = any(_is_passed_over(path, content) for path in edited)
        if checked := self._checked or self.opening:
            others = differences(content.files, checked.files) - self._edited_since_check
            record.lines = None if any(map(asks_for_a_check, others)) else 0
        if record.call:
            self._checked, self._edited_since_check = content, set()


class Places:
    def __init__(self, spec: SessionSpec, key: bytes) -> None:
        self._spec, self.key = spec, key
        self._places: dict[Path, Place] = {}
        self.filing = 0
        """How many threads are filing runs."""

    def within(self, root: Path) -> set[Path]:
        """This worktree, and the repositories below it in which the session has run checks."""
        return {root, *(each for each in self._places if each.is_relative_to(root))}

    def at(self, root: Path) -> Place:
        if root not in self._places:
            self._places[root] = Place(root, self._spec)
        return self._places[root]
