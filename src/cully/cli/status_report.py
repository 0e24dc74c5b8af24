"""One session's status, and the table of those that are running."""

import os
import sys
from pathlib import Path

from cully.agents import registry
from cully.base.text import printable
from cully.cli.common import paint, print_json, print_table, print_wrapped
from cully.config.home import cully_home
from cully.describe.status import RISK_TONES, StatusRow, state_text
from cully.history.unseen import agents_unseen
from cully.session.current import NoSession, Session, current_session, how_to_start
from cully.session.listing import running_beside, running_sessions
from cully.tree.project import find_project


def _side_rows(session: Session) -> list[StatusRow]:
    others = running_beside(cully_home(), session)
    rows = [StatusRow("Also running", f"{', '.join(others)} (choose with --session)")] if others else []
    return (
        [*rows, StatusRow("Configuration", session.config.problem, "caution")]
        if session.config.problem
        else rows
    )


def _unseen(cwd: Path, since: float) -> str:
    titles = agents_unseen(cully_home(), find_project(cwd).root, since, Path.home(), os.environ)
    if not titles:
        return ""
    who = f"{' and '.join(titles)} {'have' if titles[1:] else 'has'}"
    return (
        f"{who} a {'newer ' if since else ''}conversation here that Cully did not see. "
        "`cully import` reads it, and `cully setup --always` records the next."
    )


def show_status(session: Session, unseen: str = "") -> None:
    rows = session.rows(registry.title(session.health.agent))
    print(paint("CULLY", "strong"), end="\n\n")
    pointer = [StatusRow("Not seen", unseen, "caution")] if unseen else []
    for row in (*rows, *_side_rows(session), *pointer):
        print_wrapped(f"  {row.label:<15}", printable(row.value), row.tone)


def report_status(cwd: Path, session_id: str | None, *, as_json: bool) -> None:
    try:
        session = current_session(cwd, session_id)
    except NoSession as error:
        error.next_step = f"{_unseen(cwd, 0)}\n{error.next_step}".lstrip()
        raise
    if as_json:
        print_json(session.document())
    else:
        show_status(session, "" if session_id else _unseen(cwd, session.file.started))


def _show_running(sessions: list[Session]) -> None:
    if not sessions:
        print(f"No session is running. {how_to_start()}")
        return
    rows = []
    for session in sessions:
        health = session.health
        place = f"{session.worktree.name}:{health.branch}" if health.branch else session.worktree.name
        risk = (
            health.risk.level if health.risk.level == "LOW" else f"{health.risk.level} · {health.risk.reason}"
        )
        cells = (session.id[:8], place, registry.title(health.agent), state_text(health), risk)
        rows.append((cells, RISK_TONES[health.risk.level]))
    print_table(("SESSION", "PROJECT", "AGENT", "STATE", "RISK"), rows)


def report_running(*, as_json: bool) -> None:
    sessions, unreadable = running_sessions(cully_home())
    for file, problem in unreadable:
        print(f"cully: left out session {file.id}: {printable(problem)}", file=sys.stderr)
    if as_json:
        print_json({"version": 1, "sessions": [session.document() for session in sessions]})
    else:
        _show_running(sessions)
