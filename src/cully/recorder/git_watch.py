"""Ask Git about the work tree when something may have changed it, never on a hook's path."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.config import ProjectConfig, load_config
from cully.fingerprint import any_touched, changed_since, file_moment, fingerprint, touched_since
from cully.git import GitState, read_state
from cully.insight.tracker import Tracker
from cully.journal.event import TREE_MOVED, Event
from cully.recorder.background import Background

CHANGED_NAMES_LIMIT = 1000
_CHANGED_BYTES_LIMIT = 100_000

# Pauses between looks: the least, and a multiple of what the last look took, for large repositories.
_BUSY_PAUSE = (1.0, 5)
_IDLE_PAUSE = (30.0, 2000)


class Question(NamedTuple):
    """What one look is to find out, besides Git's state."""

    folder: Path
    earlier: GitState | None
    call: str | None = None
    """The check that still lacks its fingerprint."""
    since: int | None = None
    """When that check ended; before any check, when the session began."""
    compare: bool = False
    """There is a fingerprint to compare with."""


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


def _look(question: Question, key: bytes) -> Look:
    folder, since = question.folder, question.since
    state, config = read_state(folder), load_config(folder)
    if state is None:
        return Look(state, config)
    tree = fingerprint(folder, state, key, config.is_prose) if question.call or question.compare else None
    if since is None:
        moved = False
    elif question.call:
        moved = changed_since(folder, state, since, config.is_prose, question.earlier)
    else:  # only uncommitted changes, because switching branches is no work to check
        moved = any_touched(folder, (change.path for change in state.changes), since, config.is_prose)
    return Look(state, config, TREE_MOVED if moved else tree)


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
        self._commanded: set[str] = set()
        """Worktrees where the agent has run a command that could have changed files."""
        self._wanted: set[str] = {tracker.worktree, tracker.verifying}
        self._urgent = True
        self._looking = False
        self._last_end = self._last_seconds = 0.0

    def see(self, event: Event) -> None:
        worktree = event.worktree or ""
        commanded = event.kind == "other" and event.hash is not None
        if (commanded or event.kind in ("edit", "check")) and not event.outside:
            self._wanted.add(worktree)
            self._urgent |= event.kind == "check" or event.ships is not None
            if commanded:
                self._commanded.add(worktree)
        elif event.state == "waiting":
            self._wanted |= {self._tracker.worktree, self._tracker.verifying}
            self._urgent = True
        if self._tracker.worktree not in self.states:
            self._wanted.add(self._tracker.worktree)

    def hurry(self) -> None:
        self._urgent = True

    @property
    def settled(self) -> bool:
        return not (self._looking or self._wanted)

    def due(self) -> float:
        """When to look next, by the monotonic clock. People edit too, so there is always a next time."""
        if self._looking:
            return math.inf
        if self._wanted and self._urgent:
            return 0.0
        least, multiple = _BUSY_PAUSE if self._wanted else _IDLE_PAUSE
        return self._last_end + max(least, multiple * self._last_seconds)

    def _question(self, worktree: str) -> Question:
        question = Question(Path(worktree) if worktree else self._root, self.states.get(worktree))
        verifier = self._tracker.verifiers.get(worktree)
        last = verifier.last if verifier else None
        if last and last.tree:
            return question._replace(compare=True)
        if last:  # in a burst of checks, only the last one gets a fingerprint
            return question._replace(call=last.call, since=file_moment(last.recorded))
        if worktree in self._commanded:
            return question._replace(since=file_moment(self._tracker.started or 0))
        return question

    def look_if_due(self) -> None:
        began = time.monotonic()
        if began < self.due():
            return
        worktree = self._wanted.pop() if self._wanted else self._tracker.verifying
        self._urgent, self._looking = self._urgent and bool(self._wanted), True
        question = self._question(worktree)

        def done(look: Look | None) -> None:
            self._looking, self._last_end = False, time.monotonic()
            self._last_seconds = self._last_end - began
            self.states[worktree] = look.state if look else None
            if look is None:
                return
            known = self._tracker.verifiers.get(worktree)
            # A commit is judged by a look that began after it, so one that began before says nothing.
            overtaken = known and known.shipping and not question.call and worktree in self._wanted
            news = question.call or known is None or known.shipping or look.tree != known.tree
            record = Event(0, "tree", call=question.call, worktree=worktree or None, tree=look.tree)
            self._on_look(look, record if look.tree and news and not overtaken else None)

        self._background.run(lambda: _look(question, self._key), done)
