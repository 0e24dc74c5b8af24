"""The rows of every session: once, or kept up to date."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cully.session.work_tree import gather
from cully.verdict.model import SessionFacts
from cully.views.watch.roster import Roster, evidence_by_worktree, gathered, worktree_of
from cully.views.watch.rows import Group, SessionRow, grouped, row_of

if TYPE_CHECKING:
    from cully.views.watch.trees import Trees

STEP_SECONDS = 0.25
_THOROUGH_SECONDS = 1.0
_AGEING_SECONDS = 30.0  # times are shown in minutes


class Board(NamedTuple):
    groups: list[Group]
    unreadable: dict[str, str]

    @property
    def rows(self) -> list[SessionRow]:
        return [row for group in self.groups for row in group.rows]


def board_now(home: Path) -> Board:
    roster = Roster(home)
    followed = gathered({name: evidence_by_worktree(session) for name, session in roster.sessions.items()})
    roots = set(map(worktree_of, roster.sessions.values()))
    with ThreadPoolExecutor(8) as pool:  # each waits for its own Git
        looks = pool.map(lambda root: gather(home, root, own=followed[root]), roots)
        verdicts = {look.root: look.verdict() for look in looks}
    rows = (
        row_of(session, root := worktree_of(session), verdicts[root], "current")
        for session in roster.sessions.values()
    )
    return Board(grouped(rows), roster.unreadable)


class LiveBoard:
    """Call `step` every STEP_SECONDS. While nothing happens it asks only for the times of a few files."""

    def __init__(self, home: Path, trees: "Trees") -> None:
        self._roster, self._trees = Roster(home), trees
        self._evidence: dict[str, dict[Path, SessionFacts]] = {}
        self._followed: dict[Path, list[SessionFacts]] = {}
        self._rows: dict[str, SessionRow] = {}
        self._unreadable: dict[str, str] = {}
        self._next_thorough = self._next_ageing = 0.0

    def step(self) -> Board | None:
        """The board, if it may have changed."""
        roster, now = self._roster, time.monotonic()
        if thorough := now >= self._next_thorough:
            self._next_thorough = now + _THOROUGH_SECONDS
        changed = roster.step(thorough=thorough)
        if ageing := now >= self._next_ageing:
            self._next_ageing = now + _AGEING_SECONDS
            changed |= roster.sessions.keys() - self._rows.keys()  # those found at the start
        touched = self._take_in(changed) if changed or ageing else set()
        touched |= self._trees.step(self._followed)
        if not (touched or changed or ageing) and roster.unreadable == self._unreadable:
            return None
        verdicts = {}
        for name, session in roster.sessions.items():
            if (root := worktree_of(session)) in touched or ageing:
                if root not in verdicts:
                    verdicts[root] = self._trees.verdict(root, self._followed[root])
                self._rows[name] = row_of(session, root, *verdicts[root])
        self._unreadable = dict(roster.unreadable)
        return Board(grouped(self._rows.values()), self._unreadable)

    def _take_in(self, changed: set[str]) -> set[Path]:
        """Returns the work trees that these sessions speak of."""
        self._roster.thin_out()
        sessions, touched = self._roster.sessions, set[Path]()
        for name in self._evidence.keys() - sessions.keys():
            self._rows.pop(name, None)
            for root in self._evidence.pop(name):
                self._trees.forget(root)  # from now on its evidence comes from the store
        for name in changed & sessions.keys():
            self._evidence[name] = evidence_by_worktree(sessions[name])
            touched.update(self._evidence[name])
        self._followed = gathered(self._evidence)
        self._trees.keep(map(worktree_of, sessions.values()))
        return touched
