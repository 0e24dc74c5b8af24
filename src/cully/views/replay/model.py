"""Everything that a replay shows, gathered once for the transcript, the player, the page and JSON."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cully.agents import registry
from cully.base.text import counted
from cully.describe.health import Health
from cully.insight.files import FileActivity, file_activity, unchecked_steps
from cully.insight.reconcile import Reconciliation, Span, names_all_changes, reconcile, waits_in
from cully.insight.steps import steps_of
from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.session.current import Session
from cully.tree.git import GitState
from cully.views.replay.git_facts import gather_facts

PAGE_NAME = "cully-replay-{}.html"


class GitComparison(NamedTuple):
    result: Reconciliation | None
    """None if the journal could not be compared with Git."""
    caveats: list[str]
    """Why not, or what the comparison cannot tell."""


class Replay(NamedTuple):
    id: str
    project: str
    """The folder's name alone, since a page is made to be shared."""
    tracker: Tracker
    health: Health
    steps: list[Event]
    unchecked: set[int]
    """The steps that are edits made after the last check started."""
    files: list[FileActivity]
    comparison: GitComparison
    partial: list[str]
    today: Health | None = None
    """For a past session, whose `health` is how it ended: its health beside today's tree."""
    ended: Health | None = None
    """How it ended, if it has."""

    @property
    def agent_title(self) -> str:
        return registry.title(self.health.agent)


def _partial(steps: list[Event], health: Health) -> Iterator[str]:
    yield from health.partial
    if not health.heard and not health.silenced:
        yield "the agent has reported nothing yet" if health.running else "the agent reported nothing"
    if health.imported:
        yield "imported from a transcript, which holds no state of the work tree"
    if outside := sum(step.outside and step.changed_file for step in steps):
        yield f"{counted(outside, 'edit')} outside the project, where Cully records no names"
    if not health.running and (pending := sum(step.pending for step in steps)):
        yield f"{counted(pending, 'command')} never reported a result"


def _caveats(tracker: Tracker, opening: Event | None, elsewhere: int) -> Iterator[str]:
    if not names_all_changes(opening):
        lack = "The start of the session does not say what was already changed in this work tree"
        if opening and opening.count:
            lack = f"{counted(opening.count, 'file')} had changes at the start, too many to name"
        yield f"{lack}, so files are told apart by their dates."
    if elsewhere:
        yield f"Not compared: {counted(elsewhere, 'file')} changed in another worktree."
    if tracker.folded_steps:
        yield "The oldest steps were folded away, and may have changed files that are listed as unseen."


def _compare(
    steps: list[Event],
    files: list[FileActivity],
    tracker: Tracker,
    running: bool,
    root: Path,
    git: GitState | None,
    waits: list[Span],
) -> GitComparison:
    if tracker.nameless:
        return GitComparison(None, ["Not compared with Git: the journal holds no file names."])
    if git is None:
        why = "this is no Git work tree, or Git did not answer" if root.is_dir() else "the folder is gone"
        return GitComparison(None, [f"Not compared with Git: {why}."])
    pages = PAGE_NAME.format("*")
    git = git._replace(
        changes=tuple(c for c in git.changes if not fnmatchcase(PurePosixPath(c.path).name, pages))
    )
    here = [file for file in files if (file.worktree or "") == tracker.worktree]
    opening = None if tracker.worktree else next((step for step in steps if step.kind == "start"), None)
    start, end = tracker.started or 0, None if running else tracker.latest
    deleted = (file.path for file in here if file.gone)
    facts = gather_facts(root, git, opening=opening, start=start, end=end, deleted=deleted)
    folded = tracker.edited if tracker.folded_steps else ()
    result = reconcile(here, facts, opening=opening, start=start, end=end, also_seen=folded, waits=waits)
    elsewhere = sum(file.changed for file in files) - sum(file.changed for file in here)
    return GitComparison(result, list(_caveats(tracker, opening, elsewhere)))


def build_replay(
    session_id: str,
    events: Sequence[Event],
    tracker: Tracker,
    health: Health,
    worktree: Path,
    git: GitState | None,
) -> Replay:
    """`worktree` is where the agent is or was last, and `git` is its live state."""
    steps = steps_of(events)
    unchecked = unchecked_steps(steps, tracker)
    files = file_activity(steps, unchecked)
    comparison = _compare(steps, files, tracker, health.running, worktree, git, list(waits_in(events)))
    project = Path(tracker.project or worktree).name
    partial = list(_partial(steps, health))
    return Replay(session_id, project, tracker, health, steps, unchecked, files, comparison, partial)


def replay_of(session: Session) -> Replay:
    health = session.ending or session.health
    replay = build_replay(session.id, session.events, session.tracker, health, session.worktree, session.git)
    return replay._replace(today=session.health if session.ending else None, ended=session.ended)
