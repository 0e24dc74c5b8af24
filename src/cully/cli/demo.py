import contextlib
import os
import sys
import tempfile
from pathlib import Path

import click

from cully.agents import registry
from cully.cli.common import exit_as, paint
from cully.config import settings
from cully.config.home import cully_home
from cully.demo import project, tour
from cully.journal.live import await_endings


def _next_steps() -> None:
    installed = [agent.NAME for agent in registry.adapters() if registry.find_executable(agent)]
    agent, *others = dict.fromkeys([*installed, *registry.NAMES])
    print(paint("\nTry it on a real agent, in one of your projects:\n", "strong"))
    print(f"  {f'cully run {agent}':<21}or {', '.join(others)}")
    print(f"  {'cully verify':<21}what does the change still need?")
    print(f"  {'cully import':<21}to look at the sessions that you have had already")


def _set_apart(scratch: str) -> None:
    """The demo commits and pushes, so none of the user's Git settings or variables may reach it."""
    for name in [*(name for name in os.environ if name.startswith("GIT_")), settings.NOTIFY_COMMAND.name]:
        if name != "GIT_EXEC_PATH":
            os.environ.pop(name, None)
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", PYTHONDONTWRITEBYTECODE="1")
    os.environ[settings.HOME.name] = str(Path(scratch, "cully"))


@click.command()
def command() -> None:
    """Watch a scripted agent work, then check, prove and push its change.

    It uses a scratch project, remote and Cully directory, which are removed afterwards.
    """
    from cully.run.launch import run_agent

    with tempfile.TemporaryDirectory(prefix="cully-demo-") as scratch:
        _set_apart(scratch)
        project.create(root := Path(scratch, "demo"))
        with contextlib.chdir(root):
            code = run_agent(
                sys.executable, ["-P", "-m", "cully.demo.stand_in"], gate=False, nudge=False, title="stand-in"
            )
        await_endings(cully_home())  # the recorder still writes in the scratch folder
        if code == 0:
            tour.take(root, lambda text: print(paint(text, "strong"), flush=True))
            _next_steps()
    if code:
        exit_as(code)
