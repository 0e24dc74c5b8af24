from pathlib import Path

import click

from cully.agents import registry
from cully.cli.common import cwd_option, json_option, session_option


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
        from cully.cli.status_line import report_line

        report_line(cwd, session_id, agent)
        return
    from cully.cli.status_report import report_running, report_status

    if show_all:
        report_running(as_json=as_json)
    else:
        report_status(cwd, session_id, as_json=as_json)
