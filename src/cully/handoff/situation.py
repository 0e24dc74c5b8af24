"""What a handoff and a rescue start from: a session, and its work tree as it is now."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cully.describe.health import Health
from cully.insight.files import FileActivity, file_activity
from cully.journal.event import Check
from cully.session.current import NoSession, current_session
from cully.tree.git import GitState, read_state
from cully.tree.project import find_project
from cully.verdict.model import Verdict


class Situation(NamedTuple):
    worktree: Path
    git: GitState | None
    health: Health | None = None
    """None when the project has no recorded session."""
    files: Sequence[FileActivity] = ()
    """What the session changed in this worktree, the most edited first."""

    @property
    def verdict(self) -> Verdict | None:
        return self.health.verdict if self.health else None

    @property
    def failing(self) -> list[Check]:
        """The failures that stand, whichever session met them; else those that the session left open."""
        if not self.health or self.health.verdict.name == "verified":
            return []
        own = self.health.verification.failing if self.health.verification else ()
        return [run.check for run in self.health.verdict.failing] or list(own)


def read_situation(cwd: Path, session_id: str | None) -> Situation:
    """A project without a session, or whose session's worktree is gone, still has its own Git state."""
    try:
        session = current_session(cwd, session_id)
    except NoSession:
        session = None
    if not session or not session.worktree.is_dir():
        here = find_project(cwd)
        git = read_state(here.root) if here.git_dir else None
        return Situation(here.root, git, session.health if session else None)
    activity = file_activity([event for event in session.events if event.is_step])
    files = [file for file in activity if file.changed and (file.worktree or "") == session.tracker.worktree]
    return Situation(session.worktree, session.git, session.health, files)
