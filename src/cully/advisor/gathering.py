"""The advice for a project, gathered for a command."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from cully.advisor.listing import Item, Seen, numbered, with_dismissals
from cully.advisor.rules import Facts, advise
from cully.install.harness import audit
from cully.session.current import NoSession, Session, find_session, open_session
from cully.session.surroundings import read_habit, read_neighbours


class Listing(NamedTuple):
    session: Session | None
    items: list[Item]

    @property
    def seen(self) -> Seen:
        return Seen(self.session.health.agent if self.session else None, [item.fix for item in self.items])


def _facts(home: Path, root: Path, session: Session) -> Facts:
    now = time.time()
    habit = read_habit(home, Path(session.tracker.project or root), session.id)
    neighbours = read_neighbours(home, session.worktree, session.id, now)
    if session.ending:
        return Facts(session.ending, session.tracker, now, habit, neighbours)
    return Facts(session.health, session.tracker, now, habit, neighbours, session.live_tree)


def gather(home: Path, root: Path, prefix: str | None = None) -> Listing:
    try:
        session = open_session(home, find_session(home, root, prefix), root)
    except NoSession:
        session = None
    suggestions = advise(_facts(home, root, session)) if session else []
    items = numbered(suggestions, audit(root, Path.home(), home, os.environ))
    return Listing(session, with_dismissals(home, root, items))
