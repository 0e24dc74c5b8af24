"""Begin a session, whoever starts it: its claim to be running, and its journal."""

import contextlib
import os
from pathlib import Path

from cully import settings
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.project import Project


def open_journal(
    home: Path,
    session: str,
    agent: str,
    project: Project,
    started: float,
    held: int | None = None,
    **more: str,
) -> tuple[Path, int]:
    """Returns the journal and the claim. `held` and `more` are for `live.claim`."""
    # The newest session is found by its name, so a clock that was set back must not make this one older.
    newest = next(store.project_sessions(home, project.root), None)
    order = max(started, newest.started + 0.001) if newest else started
    journal = store.session_file(home, project.root, session, order).path
    claim = live.claim(home, session, agent, project.root, journal, held, **more)
    start = Event(started, "start", agent, project=str(project.root), branch=project.branch())
    start.repository = project.linked_to
    start.nameless = not settings.JOURNAL_PATHS.enabled()
    try:
        with contextlib.closing(JournalWriter(journal)) as writer:
            writer.append([start])
    except OSError:
        os.close(claim)
        raise
    return journal, claim
