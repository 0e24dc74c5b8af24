"""Ask Git about the work tree when something may have changed it, never on a hook's path."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.config import ProjectConfig, load_config
from cully.fingerprint import changed_since, file_clock, fingerprint, touched_since
from cully.git import GitState, read_state
from cully.insight.tracker import Tracker
from cully.journal.event import TREE_MOVED, Event
from cully.session.background import Background

CHANGED_NAMES_LIMIT = 1000
_CHANGED_BYTES_LIMIT = 100_000

# Pauses between looks: the least, and a multiple of what the last look took, for large repositories.
_BUSY_PAUSE = (1.0, 5)
_IDLE_PAUSE = (30.0, 2000)


class CheckSeen(NamedTuple):
    call: str | None
    moment: int


class Look(NamedTuple):
    state: GitState | None
    config: ProjectConfig
    tree: str | None = None


def opening_facts(root: Path, launched: int, *, names: bool) -> Event | None:
    """What completes a session's start. The agent is already running, so its own work is left out."""
    state = read_state(root)
    if state is None:
        return None
    paths = [change.path for change in state.changes if not touched_since(root / change.path, launched)]
    kept = paths[:CHANGED_NAMES_LIMIT]
    while sum(map(len, kept)) > _CHANGED_BYTES_LIMIT:
        del kept[len(kept) // 2 :]
    changed = tuple(kept) if names else None
    return Event(
        0, "start", amends=True, branch=state.position, head=state.head, changed=changed, count=len(paths)
    )


def _look(worktree: Path, key: bytes, check: CheckSeen | None, with_tree: bool) -> Look:
    state, config = read_state(worktree), load_config(worktree)
    if state is None or not with_tree:
        return Look(state, config)
    tree = fingerprint(worktree, state, key, config.is_prose)
    if check and changed_since(worktree, state, check.moment, config.is_prose):
        tree = TREE_MOVED
    return Look(state, config, tree)


class GitWatch:
    def __init__(
        self,
        root: Path,
        key: bytes,
        tracker: Tracker,
        background: Background,
        on_look: Callable[[Look, Event | None], None],
    ) -> None:
        self.states: dict[str, GitState | None] = {}
        self._root = root
        self._key = key
        self._tracker = tracker
        self._background = background
        self._on_look = on_look
        self._checks: dict[str, CheckSeen] = {}
        self._wanted: set[str] = {tracker.worktree}
        self._urgent = True
        self._looking = False
        self._last_end = self._last_seconds = 0.0

    def see(self, event: Event) -> None:
        worktree = event.worktree or ""
        if event.kind == "check" and not event.amends:
            self._checks[worktree] = CheckSeen(event.call, file_clock())  # in a burst, only the last one
        elif event.kind in ("edit", "check") or (event.kind == "other" and event.hash):
            self._wanted.add(worktree)
        elif event.state == "waiting":
            self._wanted |= {self._tracker.worktree, self._tracker.verifying}
            self._urgent = True
        if self._tracker.worktree not in self.states:
            self._wanted.add(self._tracker.worktree)

    def hurry(self) -> None:
        self._urgent = True

    @property
    def settled(self) -> bool:
        return not (self._looking or self._checks or self._wanted)

    def due(self) -> float:
        """When to look next, by the monotonic clock. People edit too, so there is always a next time."""
        if self._looking:
            return math.inf
        if self._checks or (self._wanted and self._urgent):
            return 0.0
        least, multiple = _BUSY_PAUSE if self._wanted else _IDLE_PAUSE
        return self._last_end + max(least, multiple * self._last_seconds)

    def look_if_due(self) -> None:
        began = time.monotonic()
        if began < self.due():
            return
        worktree = next(iter(self._checks or self._wanted), self._tracker.verifying)
        check = self._checks.pop(worktree, None)
        self._wanted.discard(worktree)
        self._urgent, self._looking = self._urgent and bool(self._wanted), True
        verifier = self._tracker.verifiers.get(worktree)
        with_tree = bool(check or (verifier and verifier.last and verifier.last.tree))
        folder = Path(worktree) if worktree else self._root

        def done(look: Look | None) -> None:
            self._looking, self._last_end = False, time.monotonic()
            self._last_seconds = self._last_end - began
            self.states[worktree] = look.state if look else None
            if look is None:
                return
            news = look.tree and verifier and (check or look.tree != verifier.tree)
            record = Event(0, "tree", call=check and check.call, worktree=worktree or None, tree=look.tree)
            self._on_look(look, record if news else None)

        self._background.run(lambda: _look(folder, self._key, check, with_tree), done)
