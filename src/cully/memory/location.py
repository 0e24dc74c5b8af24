"""Which database holds the notes. The user says so, and never a project's variables."""

import contextlib
import json
import os
from pathlib import Path

from cully.capture.hook_client import OWN, Route
from cully.config import settings
from cully.journal.live import find_running
from cully.memory.database import Unavailable

ASKER = "memory"
"""In place of an agent's name, for the question to a recorder."""


def configured_url() -> str:
    """Empty for SQLite, which must not get the notes that were meant for a shared database."""
    if mistake := settings.MEMORY_URL.mistake():
        raise Unavailable(str(mistake), "Correct that, so that Cully knows where the notes are.")
    return settings.MEMORY_URL.unless_off()


def own_variables() -> dict[str, str]:
    """This process's variables that say where the notes are. PostgreSQL's start with PG."""
    names = (name for name in os.environ if name.startswith("PG") or name == settings.MEMORY_URL.name)
    return {name: os.environ[name] for name in names}


def _launch_variables(home: Path) -> dict[str, str]:
    """As `cully run` had them. Its recorder tells, so that a password is in no file."""
    session = find_running(home, os.environ.get(settings.SESSION_VARIABLE, ""))
    if not session or session.conversation:
        return {name: value for name, value in os.environ.items() if name == "PGPASSWORD"}
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(Route(session.id, ASKER, str(home)).exchange(b"{}", prefix=OWN)))
    if configured_url():
        raise Unavailable("This session's recorder did not say where the notes are.", "Try again.")
    return {}


def adopt_launch_variables(home: Path) -> None:
    """For a server that an agent started, with whatever the project added to its environment."""
    given = _launch_variables(home)
    for name in own_variables():
        del os.environ[name]
    os.environ.update(given)
