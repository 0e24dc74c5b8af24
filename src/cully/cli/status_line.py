"""`cully status --line`. Prompts ask for it at every command, so without a session it loads little."""

import os
import sys
import time
from pathlib import Path

from cully.agents import registry
from cully.config.home import cully_home
from cully.journal import live, store
from cully.tree.project import find_project

_WIDEST = 1000


def _hear_status_line(home: Path, agent: str) -> live.Running | None:
    """Pass an agent's status-line payload on to its conversation's recorder, for the context in use."""
    from cully.capture import hook_client
    from cully.capture.conversation_client import conversation_name, field, session_of
    from cully.capture.payloads import parse_payload
    from cully.session.conversations import enter

    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(hook_client.PAYLOAD_LIMIT)
    payload, adapter = parse_payload(data), registry.adapter(agent)
    if not adapter or not isinstance(payload, dict):
        return None
    name = conversation_name(agent, field(payload, adapter.make_installer().always.id_fields))
    if session := live.find_running(home, session_of(home, name)):
        enter(session)
        if "context_window" in payload:
            hook_client.send(agent, data)
    return session


def _text(cwd: Path, prefix: str | None) -> str:
    from cully.advisor.rules import Facts
    from cully.recorder.display import view_of
    from cully.recorder.spec import SessionSpec
    from cully.session.current import current_session
    from cully.session.surroundings import read_habit, read_neighbours
    from cully.views.terminal import bar
    from cully.views.terminal.options import Options

    home, session, now = cully_home(), current_session(cwd, prefix), time.time()
    health, root = session.health, Path(session.tracker.project or session.worktree)
    title = registry.title(health.agent) + ("" if health.running else " (ended)")
    spec = SessionSpec(str(home), session.id, health.agent, title, str(root), "", now - health.seconds)
    habit, neighbours = (
        read_habit(home, root, session.id),
        read_neighbours(home, session.worktree, session.id, now),
    )
    facts = Facts(health, session.tracker, now, habit, neighbours, session.live_tree)
    view = view_of(spec, session.worktree.name, facts, stopped=False)
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() and len(columns) < 5 and int(columns) else _WIDEST
    return bar.render(view, width, Options(panel_key=None, colour=False), now).decode().strip()


def report_line(cwd: Path, prefix: str | None, agent: str | None) -> None:
    """Prints nothing where the project has no session."""
    home = cully_home()
    if agent and (speaker := _hear_status_line(home, agent)):
        cwd, prefix = speaker.worktree, prefix or speaker.id
    if prefix is not None or next(store.project_sessions(home, find_project(cwd).root), None):
        print(_text(cwd, prefix))
