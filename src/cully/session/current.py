"""Find the session that a command means, and read it beside the live state of its work tree."""

import os
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config import settings
from cully.config.home import cully_home
from cully.config.project import ProjectConfig
from cully.describe.document import ending_document, status_document
from cully.describe.health import Health, health_of
from cully.describe.status import StatusRow, ended_rows, status_rows
from cully.insight.ending import facts_of
from cully.insight.tracker import Tracker
from cully.journal import live, store
from cully.journal.event import FINGERPRINT_DIGITS, TREE_MOVED, Event
from cully.journal.store import SessionFile
from cully.session.checkpoints import OpenJournal
from cully.session.facts import not_after, untold_loss
from cully.session.work_tree import Evidence, gather, git_state
from cully.tree.clock import file_moment
from cully.tree.git import GitState
from cully.tree.project import find_project

HOW_TO_START = "Start one with `cully run AGENT` (such as {}), or try `cully demo`."


class NoSession(CullyError):
    """The project has no session yet."""


class Session(NamedTuple):
    file: SessionFile
    journal: OpenJournal
    tracker: Tracker
    health: Health
    worktree: Path
    """Where the agent is, or was last."""
    git: GitState | None
    live_tree: str | None
    config: ProjectConfig
    ending: Health | None = None
    """For a past session, how it ended. Its replay and advice rest on that, and not on today's tree."""
    ended: Health | None = None
    """How it ended, also for the newest session. None while it runs."""

    @property
    def id(self) -> str:
        return self.file.id

    @property
    def events(self) -> list[Event]:
        return self.journal.whole.events

    def document(self) -> dict[str, Any]:
        """What `cully status --json` prints."""
        document = status_document(self.health, self.id, str(self.worktree))
        return document | (ending_document(self.ended, self.git) if self.ended else {})

    def rows(self, title: str) -> list[StatusRow]:
        """What `cully status` prints. The newest session needs one verdict, while that still holds."""
        branch = self.git and self.git.position
        moved = branch if branch != self.health.branch else None
        if self.ended and (self.ending or moved or self.ended.verdict.name != self.health.verdict.name):
            verdicts = ended_rows(self.ended, self.health, moved)
            return status_rows(self.ending or self.health, title, self.id, verdicts)
        return status_rows(self.health, title, self.id)


def how_to_start() -> str:
    from cully.agents.registry import NAMES

    return HOW_TO_START.format(f"`cully run {NAMES[0]}`")


def no_session(root: Path) -> NoSession:
    return NoSession(f"No session yet in {printable(str(root))}.", how_to_start())


def _by_prefix(home: Path, root: Path, prefix: str) -> SessionFile:
    wanted = prefix.strip().lower()
    for sessions in (store.project_sessions(home, root), store.all_sessions(home)):
        matches = [session for session in sessions if wanted and session.id.startswith(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            ids = ", ".join(session.id for session in matches[:5]) + (", …" if len(matches) > 5 else "")
            raise CullyError(
                f"{len(matches)} sessions begin with {printable(prefix)}: {ids}.", "Give more of the id."
            )
    raise CullyError(f"No session begins with `{printable(prefix)}`.", "`cully timeline --all` lists them.")


def find_session(home: Path, root: Path, prefix: str | None = None) -> SessionFile:
    """The named session; else the one that this command runs inside; else the project's newest."""
    if prefix is not None:
        return _by_prefix(home, root, prefix)
    inside = live.find_running(home, os.environ.get(settings.SESSION_VARIABLE, ""))
    if inside and root in (inside.root, inside.worktree) and (own := store.describe(inside.journal)):
        return own
    newest = next(store.project_sessions(home, root), None)
    if newest is None:
        raise no_session(root)
    return newest


def _live_tree(tracker: Tracker, evidence: Evidence) -> str | None:
    last, tree = tracker.current.work.last, evidence.tree
    if not last or not tree.fingerprint or tracker.imported:
        return None
    if len(last.tree or "") == FINGERPRINT_DIGITS:
        return tree.fingerprint
    # Its fingerprint was never taken, or is one of an earlier release.
    runs = (run for session in evidence.sessions for run in session.runs)
    if any(run.call == last.call and run.content == tree.fingerprint for run in runs):
        return None
    return TREE_MOVED if tree.changed * 1e9 >= file_moment(last.recorded) else None


def open_session(home: Path, file: SessionFile, fallback_root: Path, *, with_git: bool = True) -> Session:
    """`fallback_root` serves a journal whose first lines are damaged.

    Without `with_git` the work tree is not looked at, and the verdict is the one that the session ended on.
    """
    alive = live.find_running(home, file.id)  # first, so that an ending session shows its end
    journal = OpenJournal(home, file)
    tracker, damaged = journal.tracked()
    running, loss = bool(alive) and not tracker.ended, untold_loss(tracker, journal, damaged, alive)
    root = Path(tracker.project or fallback_root)
    worktree = Path(tracker.worktree or root)
    ending = health_of(tracker, now=time.time(), running=running, damaged=damaged, loss=loss)
    ended = None if running else ending
    if not with_git:
        return Session(file, journal, tracker, ending, worktree, None, None, ProjectConfig(), ending, ended)
    states: list[GitState | None] = []
    asking = threading.Thread(target=lambda: states.append(git_state(worktree)))  # while the files are read
    asking.start()
    own = facts_of(tracker, tracker.verifying, file.id, running=running, loss=loss)
    evidence = gather(home, Path(tracker.verifying or root), own=[not_after(own, journal.written)])
    verdict = evidence.verdict()
    asking.join()
    git = states[0] if states else None
    live_tree = _live_tree(tracker, evidence)
    health = health_of(
        tracker,
        now=time.time(),
        running=running,
        git=git,
        live_tree=live_tree,
        damaged=damaged,
        loss=loss,
        verdict=verdict,
        session=file.id,
    )
    newest = running or next(store.project_sessions(home, root), file).id == file.id
    past = tracker.imported or not newest
    return Session(
        file,
        journal,
        tracker,
        health,
        worktree,
        git,
        live_tree,
        evidence.config,
        ending if past else None,
        ended,
    )


def current_session(cwd: Path, prefix: str | None = None) -> Session:
    """Raises NoSession, which says how to start one, if the project of `cwd` has none."""
    home, root = cully_home(), find_project(cwd).root
    return open_session(home, find_session(home, root, prefix), root)
