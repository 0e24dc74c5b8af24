"""Begin a session, whoever starts it: its claim to be running, and its journal."""

import os
from pathlib import Path

from cully.config import settings
from cully.config.home import write_private
from cully.journal import live, store
from cully.journal.lines import HEADER, encode_line
from cully.tree.project import Project


def _start_line(agent: str, project: Project, started: float) -> bytes:
    """Written without `Event`, whose loading would be a tenth of the wait for an agent."""
    fields = {
        "time": started,
        "kind": "start",
        "agent": agent,
        "project": str(project.root),
        "branch": project.branch(),
        "nameless": not settings.JOURNAL_PATHS.enabled(),
        "repository": project.linked_to,
    }
    return encode_line({name: value for name, value in fields.items() if value})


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
    try:
        write_private(journal, HEADER + _start_line(agent, project, started), durable=False)
    except OSError:
        os.close(claim)
        raise
    return journal, claim
