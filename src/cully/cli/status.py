from pathlib import Path

import click

from cully.agents import registry
from cully.base.text import printable
from cully.cli.common import (
    cwd_option,
    json_option,
    print_json,
    print_table,
    session_option,
)
from cully.cli.status_line import report_line
from cully.cli.status_report import report_status
from cully.config.home import cully_home
from cully.describe.status import RISK_TONES, state_text
from cully.session.current import Session, how_to_start
from cully.session.listing import running_sessions


def _running_sessions() -> list[Session]:
    sessions, unreadable = running_sessions(cully_home())
    for file, problem in unreadable:
        click.echo(f"cully: left out session {file.id}: {printable(problem)}", err=True)
    return sessions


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


@click.command()
@click.option("--all", "show_all", is_flag=True, help="A row for each running session, in any project.")
@click.option("--line", is_flag=True, help="The bar's text on one line, for a prompt or a status line.")
@click.option(
    "--from",
    "agent",
    type=click.Choice(registry.NAMES, case_sensitive=False),
    help="With --line: standard input is this agent's status-line payload, and names the session.",
)
@session_option
@cwd_option
@json_option
def command(
    show_all: bool, line: bool, agent: str | None, session_id: str | None, cwd: Path, as_json: bool
) -> None:
    """Show a session's checks, loops and risk.

    It shows the newest session of this project. With --all it shows which running session needs you: the
    waiting and the risky ones come first.
    """
    if show_all and session_id:
        raise click.UsageError("--all and --session cannot be used together.")
    if line and (show_all or as_json):
        raise click.UsageError("--line cannot be used with --all or --json.")
    if agent and not line:
        raise click.UsageError("--from needs --line.")
    if line:
        report_line(cwd, session_id, agent)
    elif show_all and as_json:
        print_json({"version": 1, "sessions": [session.document() for session in _running_sessions()]})
    elif show_all:
        _show_running(_running_sessions())
    else:
        report_status(cwd, session_id, as_json=as_json)
