import shutil
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import click

from cully.agents import registry
from cully.base.text import clip, printable, width
from cully.cli.common import (
    cwd_option,
    json_option,
    paint,
    print_json,
    print_table,
    print_wrapped,
    session_option,
)
from cully.cli.looking_back import since_option
from cully.config.home import cully_home
from cully.describe.timeline import summary_text, timeline
from cully.describe.tones import VERDICT_TONES
from cully.insight.steps import steps_of
from cully.session.current import Session, find_session, no_session, open_session
from cully.session.listing import Unreadable, recent_sessions
from cully.session.period import ALL_TIME, Period, utc_time
from cully.session.scope import Scope, repository_scope
from cully.tree.project import find_project

RECENT_SESSIONS = 20
_BRANCH_CELLS = 28
_HEADINGS = ("SESSION", "STARTED", "AGENT", "BRANCH", "VERDICT", "SUMMARY")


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
        print(f"{_when(entry.time, '%H:%M')}  {paint(printable(entry.text), entry.tone)}{detail}")
    print(f"\nSummary: {summary_text(session.health)}")
    for reason in session.health.partial:
        print_wrapped("Partial data: ", reason, "caution")


def _place(session: Session, scope: Scope) -> str:
    """The branch, and the worktree unless it is the main one."""
    project = Path(session.tracker.project or scope.root or "")
    worktree = f"(in {project.name})" if project != scope.root else None
    return (
        " ".join(
            filter(
                None,
                (session.health.branch and clip(printable(session.health.branch), _BRANCH_CELLS), worktree),
            )
        )
        or "-"
    )


def _row(session: Session | Unreadable, scope: Scope) -> tuple[str, ...]:
    about = (
        (_agent(session), _place(session, scope), session.health.verdict.name, summary_text(session.health))
        if isinstance(session, Session)
        else ("", "", "", session.problem)
    )
    return session.file.id, _when(session.file.started, "%Y-%m-%d %H:%M"), *about


def _print_rows(rows: list[tuple[str, ...]]) -> None:
    """In a window too narrow for the table, a session takes two lines."""
    needed = sum(max(map(width, column)) + 2 for column in zip(_HEADINGS, *rows, strict=True)) - 2
    if not sys.stdout.isatty() or needed <= shutil.get_terminal_size().columns:
        print_table(_HEADINGS, [(row, None) for row in rows])
        return
    for session, started, agent, place, verdict, summary in (map(printable, row) for row in rows):
        print(f"{session}  {started}  {paint(verdict.ljust(10), VERDICT_TONES.get(verdict))}  {place}")
        print_wrapped("  ", " · ".join(filter(None, (agent, summary))), "quiet")


def _entry(session: Session) -> dict[str, Any]:
    entry = session.document()
    del entry["version"]
    entry["checks"]["hidden"] = session.health.totals.hidden
    return {**entry, "started": utc_time(session.file.started), "steps": session.health.totals.steps}


def _list_sessions(cwd: Path, period: Period, limit: int, as_json: bool) -> None:
    home, project = cully_home(), find_project(cwd)
    scope = repository_scope(home, project)
    for folder in scope.closed():
        click.echo(f"cully: {printable(str(folder))} cannot be read, and is left out.", err=True)
    found = recent_sessions(home, scope, period.start)
    sessions, more = list(islice(found, min(limit, sys.maxsize) or None)), next(found, None) is not None
    if as_json:
        entries = [_entry(each) for each in sessions if isinstance(each, Session)]
        problems = [
            {"session": each.file.id, "problem": each.problem}
            for each in sessions
            if isinstance(each, Unreadable)
        ]
        print_json(
            {"version": 1, "sessions": entries, "more": more} | ({"unreadable": problems} if problems else {})
        )
    elif sessions:
        _print_rows([_row(session, scope) for session in sessions])
        if more:
            print(f"These are the newest {limit:,}. For all of them, add --limit 0.")
    elif any(scope.sessions()):
        print(f"No session {period.words}. There are earlier ones: add --since all.")
    else:
        raise no_session(project.root)


@click.command()
@click.option(
    "--all", "show_all", is_flag=True, help="List the sessions of this repository and its worktrees."
)
@since_option()
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"List at most N; 0 lists all. Without --since or --json it is {RECENT_SESSIONS}.",
)
@json_option
@session_option
@cwd_option
def command(
    show_all: bool, period: Period | None, limit: int | None, as_json: bool, session_id: str | None, cwd: Path
) -> None:
    """Show a session's history, grouped."""
    if show_all and session_id:
        raise click.UsageError("--all and --session cannot be used together.")
    if show_all:
        usual = 0 if period or as_json else RECENT_SESSIONS
        _list_sessions(cwd, period or ALL_TIME, usual if limit is None else limit, as_json)
    elif period or limit is not None or as_json:
        raise click.UsageError(
            "--since, --limit and --json go with --all. For one session: cully replay --json"
        )
    else:
        home, root = cully_home(), find_project(cwd).root
        show_timeline(open_session(home, find_session(home, root, session_id), root, with_git=False))
