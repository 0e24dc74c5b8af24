"""Several sessions at once: those that are running, and a repository's recent ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.journal import live, store
from cully.session.current import Session, open_session
from cully.session.scope import Scope

_RISK_ORDER = {"HIGH": 0, "MEDIUM": 1, "LOW": 2}


class Unreadable(NamedTuple):
    file: store.SessionFile
    problem: str


def _urgency(session: Session) -> tuple[bool, bool, int, float]:
    health = session.health
    working = health.activity == "working"
    return (
        working and health.risk.level != "HIGH",
        working,
        _RISK_ORDER[health.risk.level],
        -health.activity_seconds,
    )


def _try_open(home: Path, file: store.SessionFile, root: Path, *, with_git: bool) -> Session | Unreadable:
    try:
        return open_session(home, file, root, with_git=with_git)
    except (CullyError, OSError) as error:
        return Unreadable(file, str(error))


def running_sessions(home: Path) -> tuple[list[Session], list[Unreadable]]:
    """In every project, with those that need the user first."""
    from concurrent.futures import ThreadPoolExecutor

    def read(running: live.Running) -> Session | Unreadable | None:
        file = store.describe(running.journal)
        return file and _try_open(home, file, running.root, with_git=True)

    with ThreadPoolExecutor(8) as pool:  # each waits for its own Git
        found = list(pool.map(read, live.running_sessions(home)))
    sessions = [session for session in found if isinstance(session, Session) and session.health.running]
    return sorted(sessions, key=_urgency), [session for session in found if isinstance(session, Unreadable)]


def running_beside(home: Path, session: Session) -> list[str]:
    """The ids of the other sessions that are running in its worktree."""
    running = live.running_sessions(home)
    return [other.id for other in running if other.id != session.id and other.worktree == session.worktree]


def recent_sessions(home: Path, scope: Scope, since: float = 0) -> Iterator[Session | Unreadable]:
    """Newest first, as their journals alone tell them."""
    for file in scope.sessions(since):
        session = _try_open(home, file, scope.root or Path("/"), with_git=False)
        if (
            isinstance(session, Unreadable)
            or session.health.running
            or (session.tracker.latest or file.started) >= since
        ):
            yield session
