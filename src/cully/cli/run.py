import click

from cully.agents import registry
from cully.cli.hosting import host

_HELP = f"""Run an agent with a health bar, and keep its journal.

AGENT is {", ".join(registry.NAMES)}, or any other program. ARGS go to it unchanged, and
Cully exits as it does. Without a terminal, or in the agent's print mode, Cully only records.
An agent's subcommands, and flags such as --version, run untouched and make no session.
"""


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
    host(agent, arguments, gate=gate, nudge=nudge, adapter=adapter)
