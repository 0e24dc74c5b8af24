import os

import click

from cully.agents import registry
from cully.cli.common import exit_as
from cully.config.home import cully_home

_HELP = f"""Run an agent with a health bar, and keep its journal.

AGENT is {", ".join(registry.NAMES)}, or any other program. ARGS go to it unchanged, and
Cully exits as it does. Without a terminal, or in the agent's print mode, Cully only records.
An agent's subcommands, and flags such as --version, run untouched and make no session.
"""


def _start_daemon() -> None:
    from cully.improve.daemon.control import ensure_running

    if os.environ.get("CI", "").lower() in ("", "0", "false"):  # a job must leave nothing running
        ensure_running(cully_home())


@click.command(
    help=_HELP, context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.option(
    "--gate/--no-gate",
    default=None,
    help="Send the agent back, twice a turn at most, when its changes are not verified.",
)
@click.option(
    "--nudge/--no-nudge", default=None, help="Also tell the agent when it loops or misses a failure."
)
@click.option(
    "--as",
    "adapter",
    type=click.Choice(registry.NAMES),
    help="Record a program of your own as this agent. It must pass its arguments on.",
)
@click.argument("agent")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
def command(
    gate: bool | None, nudge: bool | None, adapter: str | None, agent: str, arguments: tuple[str, ...]
) -> None:
    if agent.startswith("-"):
        raise click.UsageError(f"No such option: {agent}. The agent's own options go after its name.")
    from cully.run.launch import run_agent

    exit_as(run_agent(agent, arguments, gate=gate, nudge=nudge, agent=adapter, when_attended=_start_daemon))
