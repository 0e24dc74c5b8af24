import os
import signal
import sys
from typing import NoReturn

import click

from cully.agents import registry

_HELP = f"""Run an agent with a health bar, and keep its journal.

AGENT is {", ".join(registry.NAMES)}, or any other program. ARGS go to it unchanged, and
Cully exits as it does. Without a terminal, or in the agent's print mode, Cully only records.
"""


def exit_as(code: int) -> NoReturn:
    """End the way the agent did, so that a shell or a parent process cannot tell the difference."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the crash was not ours, and our memory is private
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code if code >= 0 else 128 - code)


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
@click.argument("agent")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
def command(gate: bool | None, nudge: bool | None, agent: str, arguments: tuple[str, ...]) -> None:
    from cully.daemon.control import ensure_running
    from cully.home import cully_home
    from cully.run.launch import run_agent

    if agent.startswith("-"):
        raise click.UsageError(f"No such option: {agent}. The agent's own options go after its name.")
    ensure_running(cully_home())
    exit_as(run_agent(agent, arguments, gate=gate, nudge=nudge))
