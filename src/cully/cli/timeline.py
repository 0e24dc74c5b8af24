import time
from itertools import islice
from pathlib import Path

import click

from cully.agents import registry
from cully.cli.common import cwd_option, paint, print_table, print_wrapped, session_option
from cully.describe.timeline import summary_text, timeline
from cully.home import cully_home
from cully.insight.steps import steps_of
from cully.project import find_project
from cully.session.current import Session, find_session, no_session, open_session
from cully.session.listing import Unreadable, recent_sessions
from cully.text import printable

RECENT_SESSIONS = 20


def _when(moment: float, pattern: str) -> str:
    return time.strftime(pattern, time.localtime(moment))


def _agent(session: Session) -> str:
    mark = " (running)" if session.health.running else " (imported)" if session.health.imported else ""
    return registry.title(session.health.agent) + mark


def show_timeline(session: Session) -> None:
    day = _when(session.tracker.started or session.file.started, "%Y-%m-%d")
    print(paint(printable(f"{_agent(session)} · {day} · {session.id}"), "strong"), end="\n\n")
    for entry in timeline(steps_of(session.events)):
        if day != (day := _when(entry.time, "%Y-%m-%d")):
            print(paint(day, "strong"))
        detail = f"  {paint(printable(entry.detail), 'quiet')}" if entry.detail else ""
        print(f"{_when(entry.time, '%H:%M')}  {paint(entry.text, entry.tone)}{detail}")
    print(f"\nSummary: {summary_text(session.health)}")
    for reason in session.health.partial:
        print_wrapped("Partial data: ", reason, "caution")


def _row(session: Session | Unreadable) -> tuple[str, ...]:
    about = (
        (_agent(session), summary_text(session.health))
        if isinstance(session, Session)
        else ("", session.problem)
    )
    return session.file.id, _when(session.file.started, "%Y-%m-%d %H:%M"), *about


def _list_sessions(home: Path, root: Path) -> None:
    sessions = list(islice(recent_sessions(home, root), RECENT_SESSIONS + 1))
    if not sessions:
        raise no_session(root)
    rows = [(_row(session), None) for session in sessions[:RECENT_SESSIONS]]
    print_table(("SESSION", "STARTED", "AGENT", "SUMMARY"), rows)
    if len(sessions) > RECENT_SESSIONS:
        folder = printable(str(sessions[0].file.path.parent))
        print(f"These are the newest {RECENT_SESSIONS}. All are in {folder}.")


@click.command()
@click.option("--all", "show_all", is_flag=True, help="List this project's recent sessions.")
@session_option
@cwd_option
def command(show_all: bool, session_id: str | None, cwd: Path) -> None:
    """Show a session's history, grouped."""
    if show_all and session_id:
        raise click.UsageError("--all and --session cannot be used together.")
    home, root = cully_home(), find_project(cwd).root
    if show_all:
        _list_sessions(home, root)
    else:
        show_timeline(open_session(home, find_session(home, root, session_id), root, with_git=False))
