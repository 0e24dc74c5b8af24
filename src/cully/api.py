"""Cully's Python API. `cully` offers these names, and docs/reference/json.md describes them."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.errors import CullyError
from cully.config.home import cully_home
from cully.journal import live, store
from cully.tree.project import find_project

Folder = str | os.PathLike[str]


class SessionInfo(NamedTuple):
    """One recorded session. Later releases may add fields, so read them by name."""

    id: str
    started: datetime
    running: bool


def _folder(cwd: Folder) -> Path:
    if not os.path.isdir(cwd):
        raise CullyError(f"{os.fspath(cwd)!r} is not a folder.", "Name a folder of the project.")
    return Path(cwd)


def list_sessions(cwd: Folder = ".", *, all_projects: bool = False) -> list[SessionInfo]:
    """The sessions of the project that holds `cwd`, or of every project, newest first."""
    live.await_endings(home := cully_home())
    running = {session.id for session in live.running_sessions(home)}
    files = (
        store.all_sessions(home)
        if all_projects
        else store.project_sessions(home, find_project(_folder(cwd)).root)
    )
    return [
        SessionInfo(file.id, datetime.fromtimestamp(file.started, UTC), file.id in running) for file in files
    ]


def session_status(session: str | None = None, *, cwd: Folder = ".") -> dict[str, Any]:
    """What `cully status --json` prints: of the session with this id or prefix, else the project's newest."""
    from cully.session.current import current_session

    live.await_endings(cully_home())
    return current_session(_folder(cwd), session).document()


def session_replay(session: str | None = None, *, cwd: Folder = ".") -> dict[str, Any]:
    """What `cully replay --json` prints: of the session with this id or prefix, else the project's newest."""
    from cully.session.current import current_session
    from cully.views.replay.document import replay_document
    from cully.views.replay.model import replay_of

    live.await_endings(cully_home())
    return replay_document(replay_of(current_session(_folder(cwd), session)))


def read_shell_call(
    command: str, exit_code: int | None, output: str | None = None, *, cwd: Folder = "."
) -> dict[str, Any]:
    """What `cully explain --json` prints for a command line that has run. Pass None for what was not seen."""
    import json

    from cully.capture.explanation import explain_call, explanation_document

    document: dict[str, Any] = json.loads(  # so that it holds lists where the command's JSON does
        json.dumps(explanation_document(explain_call(command, exit_code, output, _folder(cwd))))
    )
    return document
