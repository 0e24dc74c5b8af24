import os
from pathlib import Path

import click

from cully.agents import registry
from cully.cli.common import paint, print_wrapped
from cully.config.home import cully_home


@click.command("setup")
@click.option(
    "--agent",
    "names",
    type=click.Choice(registry.NAMES, case_sensitive=False),
    multiple=True,
    help="Set up only this agent, found or not. May be repeated.",
)
@click.option(
    "--always/--no-always",
    default=None,
    help="Record every conversation, also without `cully run`; or stop that. Neither leaves it as it is.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
def command(names: tuple[str, ...], always: bool | None, dry_run: bool) -> None:
    """Connect the coding agents on this machine.

    Installs only what `cully run` cannot pass at launch, and Cully's guidance. Your own settings are
    kept, nothing goes into a project, and `cully uninstall` undoes it.
    """
    from cully.agents.adapter import Places
    from cully.improve.daemon.control import ensure_running
    from cully.install import wiring
    from cully.install.setup import always_agents, detected_agents, set_up
    from cully.install.wording import describe, shorten
    from cully.session.conversations import end_conversations

    user_home, home = Path.home(), cully_home()
    found = detected_agents()
    agents = [agent for agent in registry.adapters() if agent.NAME in names] or found
    if always is False:
        installed = always_agents(Places(user_home, wiring.locate(home), os.environ))
        agents = agents if names else [each for each in registry.adapters() if each in (*found, *installed)]
        end_conversations(home, [] if dry_run else [agent.NAME for agent in agents])
    actions = set_up(user_home, home, agents, os.environ, dry_run=dry_run, always=always)

    def section(title: str, name: str | None, otherwise: str, *notes: str) -> None:
        done = [describe(action, user_home, dry_run=dry_run) for action in actions if action.agent == name]
        print(paint(title, "strong"))
        for line in filter(None, (*(done or [otherwise]), *notes)):
            print_wrapped("  ", shorten(line, user_home))

    section("Cully", None, "up to date")
    places = Places(user_home, wiring.locate(home), os.environ, always=always)
    unlaunched = always_agents(places) if always is None else agents if always else []
    for agent in agents:
        installer = agent.make_installer()
        hooks = installer.always if agent in unlaunched else None
        idle = "up to date" if installer.setup(places) else "nothing to install: connected at each launch"
        absent = "" if agent in found else f"It is not on PATH. To get it: {agent.INSTALL_COMMAND}"
        section(
            agent.TITLE, agent.NAME, idle, installer.after_setup(places), hooks.note if hooks else "", absent
        )

    print()
    if dry_run:
        print("Dry run: nothing was written.")
        return
    if not actions:
        print("Nothing changed.")
    ready = [agent for agent in agents if agent in found]
    if any(agent in unlaunched for agent in ready):
        print("Start your agent as usual: new conversations are recorded. `cully status` shows the newest.")
    elif ready:
        print(f"Start a session with `cully run {ready[0].NAME}`.")
    elif agents:
        print(f"Once it is installed, start a session with `cully run {agents[0].NAME}`.")
    else:
        print("No coding agent was found on PATH. `cully doctor` says how to get each one.")
    ensure_running(home)
