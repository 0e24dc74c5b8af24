"""One session's status. Scripts and prompts ask for it often, so this loads no command-line library."""

from pathlib import Path

from cully.agents import registry
from cully.cli.common import paint, print_json, print_wrapped
from cully.describe.status import StatusRow, status_rows
from cully.home import cully_home
from cully.session.current import Session, current_session
from cully.session.listing import running_beside
from cully.text import printable


def _side_rows(session: Session) -> list[StatusRow]:
    others = running_beside(cully_home(), session)
    rows = [StatusRow("Also running", f"{', '.join(others)} (choose with --session)")] if others else []
    return (
        [*rows, StatusRow("Configuration", session.config.problem, "caution")]
        if session.config.problem
        else rows
    )


def show_status(session: Session) -> None:
    rows = status_rows(session.health, registry.title(session.health.agent), session.id)
    print(paint("CULLY", "strong"), end="\n\n")
    for row in (*rows, *_side_rows(session)):
        print_wrapped(f"  {row.label:<15}", printable(row.value), row.tone)


def report_status(cwd: Path = Path(), session_id: str | None = None, *, as_json: bool) -> None:
    session = current_session(cwd, session_id)
    if as_json:
        print_json(session.document())
    else:
        show_status(session)
