"""`cully handoff`: let another agent carry on."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.cli.common import cwd_option, has_terminal, session_option

if TYPE_CHECKING:
    from cully.advisor.handoff_facts import Situation


def read_situation(cwd: Path, session_id: str | None) -> Situation:
    """A project without a session, or whose session's worktree is gone, still has its own Git state."""
    from cully.advisor.handoff_facts import Situation
    from cully.git import read_state
    from cully.insight.files import file_activity
    from cully.project import find_project
    from cully.session.current import NoSession, current_session

    try:
        session = current_session(cwd, session_id)
    except NoSession:
        session = None
    if not session or not session.worktree.is_dir():
        here = find_project(cwd)
        git = read_state(here.root) if here.git_dir else None
        return Situation(here.root, git, session.health if session else None)
    activity = file_activity([event for event in session.events if event.is_step])
    files = [file for file in activity if file.changed and (file.worktree or "") == session.tracker.worktree]
    return Situation(session.worktree, session.git, session.health, files)


def _start(agent: str, handoff: str, cwd: Path, worktree: Path) -> int:
    from cully.project import find_project
    from cully.session.launch import find_program, run_agent

    program = find_program(agent)
    command = os.path.abspath(agent) if os.sep in agent else agent
    os.chdir(cwd if find_project(cwd).root == worktree else worktree)
    os.environ["PWD"] = os.getcwd()  # some agents trust it over their real folder
    return run_agent(command, program.adapter.first_prompt(handoff) if program.adapter else [handoff])


@click.command()
@click.argument("agent", required=False)
@click.option("--print", "print_only", is_flag=True, help="Print the handoff and start nothing.")
@session_option
@cwd_option
def command(agent: str | None, print_only: bool, session_id: str | None, cwd: Path) -> None:
    """Start another agent where the last one stopped.

    AGENT starts in the Cully terminal, with the Git state, verification and open problems as its first
    prompt. Without an AGENT or a terminal, the handoff is printed.
    """
    from cully.advisor.handoff import write_handoff
    from cully.cli.run import exit_as

    situation = read_situation(cwd, session_id)
    handoff = write_handoff(situation)
    if agent and not print_only and has_terminal():
        exit_as(_start(agent, handoff, cwd, situation.worktree))
    print(handoff)
    if agent and not print_only:
        print("cully: no agent was started, because that needs an interactive terminal.", file=sys.stderr)
