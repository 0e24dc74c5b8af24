"""Find the session that a command means, and read it beside the live state of its work tree."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from cully import settings
from cully.config import ProjectConfig, load_config
from cully.describe.document import status_document
from cully.describe.health import Health, health_of
from cully.errors import CullyError
from cully.fingerprint import changed_since, file_moment, fingerprint
from cully.git import GitState, read_state
from cully.home import cully_home, installation_key
from cully.insight.tracker import Tracker
from cully.journal import live, store
from cully.journal.event import TREE_MOVED, Event
from cully.journal.store import SessionFile
from cully.project import find_project
from cully.session.checkpoints import OpenJournal
from cully.text import printable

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

    @property
    def id(self) -> str:
        return self.file.id

    @property
    def events(self) -> list[Event]:
        return self.journal.whole.events

    def document(self) -> dict[str, Any]:
        """What `cully status --json` prints."""
        return status_document(self.health, self.id, str(self.worktree))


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


def _live_tree(
    home: Path, tracker: Tracker, folder: Path, git: GitState | None, config: ProjectConfig
) -> str | None:
    last = tracker.verifier.last
    if not last or not git or tracker.imported:
        return None
    if not last.tree:  # Git was too slow for the recorder, or has not answered yet
        return TREE_MOVED if changed_since(folder, git, file_moment(last.recorded), config.is_prose) else None
    try:
        return fingerprint(folder, git, installation_key(home), config.is_prose)
    except OSError:
        return None


def open_session(home: Path, file: SessionFile, fallback_root: Path, *, with_git: bool = True) -> Session:
    """`fallback_root` serves a journal whose first lines are damaged."""
    running = live.find_running(home, file.id) is not None  # first, so that an ending session shows its end
    journal = OpenJournal(home, file)
    tracker, damaged = journal.tracked()
    root = Path(tracker.project or fallback_root)
    worktree, verifying = Path(tracker.worktree or root), Path(tracker.verifying or root)
    git, live_tree, config = None, None, ProjectConfig()
    if with_git:
        git, config = _state_of(worktree), load_config(verifying)
        live_tree = _live_tree(
            home, tracker, verifying, git if verifying == worktree else _state_of(verifying), config
        )
    running = running and not tracker.ended
    health = health_of(
        tracker, now=time.time(), running=running, git=git, live_tree=live_tree, damaged=damaged
    )
    return Session(file, journal, tracker, health, worktree, git, live_tree, config)


def _state_of(worktree: Path) -> GitState | None:
    """Nothing for a worktree that was removed, although a repository around it would answer."""
    try:
        project = find_project(worktree)
    except ValueError:
        return None
    return read_state(worktree) if project.git_dir and project.root == worktree else None


def current_session(cwd: Path, prefix: str | None = None) -> Session:
    """Raises NoSession, which says how to start one, if the project of `cwd` has none."""
    home, root = cully_home(), find_project(cwd).root
    return open_session(home, find_session(home, root, prefix), root)
