import os
from pathlib import Path

import click

from cully.agents import registry
from cully.base.errors import CullyError
from cully.base.text import counted, printable
from cully.config import settings
from cully.config.home import cully_home


@click.command("uninstall")
@click.argument(
    "name", metavar="[AGENT]", type=click.Choice(registry.NAMES, case_sensitive=False), required=False
)
@click.option("--purge", is_flag=True, help="Also delete journals, memory and your guidance.")
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
def command(name: str | None, purge: bool, dry_run: bool) -> None:
    """Remove what setup installed, and keep your data.

    With AGENT, disconnect only that agent. Your own hooks and settings stay as they are.
    """
    from cully.improve.daemon.control import stop
    from cully.install import uninstall as removal
    from cully.install.wording import describe, shorten
    from cully.journal.live import running_sessions
    from cully.session.conversations import end_conversations

    if name and purge:
        raise click.UsageError("--purge deletes the data of every agent, so it takes no AGENT.")
    user_home, home, shared = Path.home(), cully_home(), settings.MEMORY_URL.unless_off()
    place = shorten(str(home), user_home)
    if purge and (running := sum(not session.conversation for session in running_sessions(home))):
        raise CullyError(
            f"Cully is recording {counted(running, 'session')}. Nothing was removed.",
            "End them and try again.",
        )
    agent = registry.adapter(name) if name else None
    if not dry_run:  # first, or their recorders would take the loss of their hooks for a fault
        end_conversations(home, [name] if name else registry.NAMES)
    actions = removal.uninstall(user_home, home, agent, os.environ, dry_run=dry_run)
    for action in actions:
        print(describe(action, user_home, dry_run=dry_run))
    if not actions and not purge:
        print(f"Nothing was installed{f' for {agent.TITLE}' if agent else ''}.")
    if dry_run:
        print(f"would delete Cully's data in {place}\n" * purge + "Dry run: nothing was removed.")
        return
    if agent:
        return
    if stop(home):
        print("Stopped the daemon.")
    if purge:
        left = removal.purge(user_home, home)
        print(f"Deleted Cully's data in {place}.")
        if shared:
            print("The notes in the shared database were kept.")
        if left:
            print(
                printable(
                    f"Left there, as they may be yours: {', '.join(left[:10])}{', …' * (len(left) > 10)}"
                )
            )
    elif home.is_dir() and any(home.iterdir()):
        print(f"Kept your data in {place}. `cully uninstall --purge` deletes it.")
