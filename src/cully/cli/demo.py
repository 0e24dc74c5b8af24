import contextlib
import os
import sys
import tempfile
from pathlib import Path

import click

from cully.agents import registry
from cully.cli.common import exit_as, paint
from cully.cli.status_report import show_status
from cully.cli.timeline import show_timeline
from cully.cli.verify import show_receipt
from cully.config import settings
from cully.config.home import cully_home
from cully.demo import project
from cully.session.current import current_session
from cully.session.receipt import receipt_for


def _next_steps() -> None:
    installed = [agent.NAME for agent in registry.adapters() if registry.find_executable(agent)]
    agent, *others = dict.fromkeys([*installed, *registry.NAMES])
    print(paint("\nTry it on a real agent, in one of your projects:\n", "strong"))
    print(f"  {f'cully run {agent}':<21}or {', '.join(others)}")
    print(f"  {'cully status':<21}from another terminal, or afterwards")
    print(f"  {'cully import':<21}to look at the sessions that you have had already")
    print(f"  {'cully verify':<21}before you ship: is this code, as it is now, checked?")


@click.command()
def command() -> None:
    """Watch a scripted stand-in agent loop and recover.

    It works in a scratch project with a scratch Cully directory, and both are removed afterwards.
    """
    from cully.run.launch import run_agent

    with tempfile.TemporaryDirectory(prefix="cully-demo-") as scratch:
        root = Path(scratch, "demo")
        project.create(root)
        os.environ[settings.HOME.name] = str(Path(scratch, "cully"))
        os.environ.pop(settings.NOTIFY_COMMAND.name, None)
        with contextlib.chdir(root):
            code = run_agent(
                sys.executable, ["-P", "-m", "cully.demo.stand_in"], gate=False, nudge=False, title="stand-in"
            )
        if code == 0:
            session = current_session(root)
            print(paint("$ cully status", "quiet"))
            show_status(session)
            print(paint("\n$ cully timeline", "quiet"))
            show_timeline(session)
            print(paint("\n$ cully verify", "quiet"))
            show_receipt(receipt_for(cully_home(), session.worktree))
            _next_steps()
    if code:
        exit_as(code)
