"""What a recorder keeps of one worktree between looks, and the work of the next look."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.base.bounded import remember
from cully.config.project import ProjectConfig, load_config
from cully.insight.evidence import Run, SessionEvidence
from cully.journal.event import Event
from cully.recorder.looks import (
    Unmatched,
    changed_by_other_means,
    check_records,
    holds_work,
    runs_in_subfolders,
    tree_record,
    unmatched,
)
from cully.session.work_tree import git_state
from cully.tree.git import GitState
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot, take_snapshot

_UNMATCHED_LIMIT = 8
_EDITED_LIMIT = 1000


class Look(NamedTuple):
    config: ProjectConfig
    snapshot: Snapshot | Incomparable
    records: list[Event]
    state: GitState | None = None
    others: list[SessionEvidence] | None = None
    """The evidence of the worktree's other sessions, if a verdict was wanted."""


class WatchedTree:
    def __init__(
        self, home: Path, folder: Path, key: bytes, launched: int, keyed: Callable[[str, str], str]
    ) -> None:
        self.folder = folder
        self._home, self._key, self._launched, self._keyed = home, key, launched, keyed
        self.look: Look | None = None
        self.opening: Snapshot | None = None
        """The tree as the session found it, if the first look came before any change."""
        self.commanded = False
        """The agent has used a tool here that could have changed files without saying so."""
        self.unmatched: list[Unmatched] = []
        self._after_step: Snapshot | None = None
        self._earlier: Snapshot | None = None
        """The look before that one."""
        self._after_check: Snapshot | None = None
        self._edited: set[str | None] = set()
        """What file tools have changed since the last check."""
        self._last_step = 0.0
        self._in_background: dict[str | None, Snapshot | None] = {}
        """For each check that is still running, the tree as it found it."""

    def see_step(self, event: Event) -> None:
        self._last_step = event.time
        self.commanded |= event.kind != "edit"
        if event.changed_file and len(self._edited) < _EDITED_LIMIT:
            self._edited.update((event.path, event.to))

    def see_check(self, event: Event) -> None:
        at_start = self._in_background.pop(event.call, None)
        if event.pending:
            remember(self._in_background, event.call, None, _UNMATCHED_LIMIT)
        before = at_start or self._after_step
        if before and event.started and not before.predates(event.started, self._earlier):
            check = unmatched(event, self._earlier, undisturbed=False)
        else:
            undisturbed = self._last_step < (event.started or math.inf)
            check = unmatched(event, before, undisturbed=undisturbed, fresh=bool(at_start))
        others = [other for other in self.unmatched if other.call != event.call]
        self.unmatched = [*others[1 - _UNMATCHED_LIMIT :], check]

    def prepare(self, runs: list[Run], *, may_hold_work: bool, with_git: bool) -> Callable[[], Look]:
        """The next look, for a thread. It takes what it needs now, since the session moves on meanwhile."""
        checks, opening, checked, edited = (
            list(self.unmatched),
            self.opening,
            self._after_check,
            set(self._edited),
        )

        def look() -> Look:
            config = load_config(self.folder)
            snapshot = take_snapshot(self.folder, self._home, self._key, config)
            state = git_state(self.folder) if with_git or may_hold_work else None
            if isinstance(snapshot, Incomparable):
                return Look(config, snapshot, [tree_record(snapshot, config)], state)
            if checks:
                earlier = [*runs, *runs_in_subfolders(self._home, self.folder, checks)]
                records = check_records(checks, snapshot, config, earlier, self._keyed)
            else:
                moved = may_hold_work and holds_work(snapshot, state, self._launched, opening)
                records = [tree_record(snapshot, config, moved=moved)]
            if checked and not changed_by_other_means(snapshot, checked, edited):
                records[-1].lines = 0
            return Look(config, snapshot, records, state)

        return look

    def keep(self, look: Look, matched: list[Unmatched], *, stepped: bool) -> None:
        """`matched` are the checks that waited when the look began. An idle look has not `stepped`."""
        self.look, snapshot = look, look.snapshot
        if isinstance(snapshot, Incomparable):
            return
        self.unmatched = [check for check in self.unmatched if not any(check is done for done in matched)]
        if not self.opening and snapshot.changed < self._launched:
            self.opening = snapshot
        if matched:
            self._after_check, self._edited = snapshot, set()
        self._after_check = self._after_check or self.opening
        if stepped or not self._after_step:  # an idle look may fall in the middle of a long check
            self._earlier, self._after_step = self._after_step, snapshot
        self._in_background.update(
            (check.call, snapshot) for check in matched if check.call in self._in_background
        )
