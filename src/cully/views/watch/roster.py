"""Which sessions are watched: those that run, and those that ended a short while ago."""

import time
from collections import Counter, defaultdict
from pathlib import Path

from cully.base.errors import CullyError
from cully.journal import live, store
from cully.session.following import FollowedSession
from cully.session.scope import whole_machine
from cully.verdict.model import SessionFacts

RECENT_SECONDS = 3600
ENDED_IN_A_WORKTREE = 2


def worktree_of(session: FollowedSession) -> Path:
    """The one whose verdict its status gives."""
    return Path(session.journal.tracker.verifying or session.root or "/")


class Roster:
    def __init__(self, home: Path) -> None:
        self._home, self._run = home, home / "run"
        self.sessions: dict[str, FollowedSession] = {}
        self.unreadable: dict[str, str] = {}
        """Why, for each running session whose journal will not open."""
        self._dropped: set[str] = set()
        """Those that have written their end, but are still claimed. One that only died may be revived."""
        self._find_running()
        ended = Counter[Path]()
        recent = whole_machine(home).sessions(since=time.time() - RECENT_SECONDS)
        for file in sorted(recent, key=lambda file: store.last_written(file.path), reverse=True):
            if file.id not in self.sessions and ended[file.path.parent] < ENDED_IN_A_WORKTREE:
                ended[file.path.parent] += self._add(file)
        self.thin_out()

    def _add(self, file: store.SessionFile) -> bool:
        try:
            session = FollowedSession(self._home, file)
        except FileNotFoundError:  # a session is claimed just before its journal is begun
            return False
        except (OSError, CullyError) as error:
            self.unreadable[file.id] = str(error)
            return False
        if session.root is None or session.journal.tracker.imported:
            return False
        self.sessions[file.id] = session
        return True

    def _find_running(self) -> set[str]:
        names = set(store.readable_names_in(self._run))
        self._dropped &= names
        self.unreadable = {name: why for name, why in self.unreadable.items() if name in names}
        unknown = names.difference(self.sessions, self.unreadable, self._dropped)
        running = filter(None, (live.find_running(self._home, name) for name in unknown))
        files = filter(None, (store.describe(session.journal) for session in running))
        return {file.id for file in files if self._add(file)}

    def step(self, *, thorough: bool) -> set[str]:
        """The sessions that changed, came or went. Only a `thorough` step sees one die without a word."""
        changed = self._find_running()
        for name, session in list(self.sessions.items()):
            if not (thorough or session.running):
                continue
            try:
                if (thorough and session.check_alive()) | session.journal.catch_up():
                    changed.add(name)
            except (OSError, CullyError):  # if it still runs, the next step opens it again
                del self.sessions[name]
                changed.add(name)
        return changed

    def thin_out(self) -> None:
        ended = (session for session in self.sessions.values() if not session.running)
        kept, oldest = Counter[Path](), time.time() - RECENT_SECONDS
        for session in sorted(ended, key=lambda session: -session.journal.written):
            kept[worktree_of(session)] += 1
            if session.journal.written < oldest or kept[worktree_of(session)] > ENDED_IN_A_WORKTREE:
                del self.sessions[session.id]
                if session.journal.tracker.ended:
                    self._dropped.add(session.id)


def evidence_by_worktree(session: FollowedSession) -> dict[Path, SessionFacts]:
    tracker = session.journal.tracker
    names = {"", tracker.verifying, *tracker.worktrees}
    return {Path(name or session.root or "/"): session.evidence(name) for name in names}


def gathered(evidence: dict[str, dict[Path, SessionFacts]]) -> dict[Path, list[SessionFacts]]:
    found = defaultdict(list)
    for said in evidence.values():
        for worktree, part in said.items():
            found[worktree].append(part)
    return found
