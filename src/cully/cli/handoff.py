"""`cully handoff`: let another agent carry on."""

import os
import sys
from pathlib import Path

import click

from cully.cli.common import cwd_option, has_terminal, session_option


def _start(agent: str, arguments: tuple[str, ...], handoff: str, cwd: Path, worktree: Path) -> int:
    from cully.run.launch import find_program, run_agent
    from cully.tree.project import find_project

    program = find_program(agent)
    command = os.path.abspath(agent) if os.sep in agent else agent
    os.chdir(cwd if find_project(cwd).root == worktree else worktree)
    os.environ["PWD"] = os.getcwd()  # some agents trust it over their real folder
    prompt = program.adapter.first_prompt(handoff) if program.adapter else [handoff]
    return run_agent(command, [*arguments, *prompt])


@click.command()
@click.argument("agent", required=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- AGENT-ARGS...]")
@click.option(
    "-m", "--message", "task", metavar="TEXT", help="The task, which Cully does not know. It is not stored."
)
@click.option("--print", "print_only", is_flag=True, help="Print the handoff and start nothing.")
@session_option
@cwd_option
def command(
    agent: str | None,
    arguments: tuple[str, ...],
    task: str | None,
    print_only: bool,
    session_id: str | None,
    cwd: Path,
) -> None:
    """Start another agent where the last one stopped.

    AGENT starts in the Cully terminal, with the Git state, verification and open problems as its first
    prompt, and AGENT-ARGS as its own arguments. Without an AGENT or a terminal, the handoff is printed.
    """
    from cully.cli.common import exit_as
    from cully.handoff.prompt import write_handoff
    from cully.handoff.situation import read_situation

    situation = read_situation(cwd, session_id)
    handoff = write_handoff(situation, task)
    if agent and not print_only and has_terminal():
        exit_as(_start(agent, arguments, handoff, cwd, situation.worktree))
    print(handoff)
    if agent and not print_only:
        print("cully: no agent was started, because that needs an interactive terminal.", file=sys.stderr)
