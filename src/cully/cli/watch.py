import os
import shutil
import sys

import click

from cully.base.errors import CullyError
from cully.cli.common import can_open_window
from cully.config import settings
from cully.config.home import cully_home

_UNBOUNDED_COLUMNS = 1000


def _print_once() -> None:
    from rich.console import Console

    from cully.session.current import how_to_start
    from cully.views.watch import table
    from cully.views.watch.board import board_now

    board = board_now(cully_home())
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNBOUNDED_COLUMNS
    names, lines = table.table(board, columns)
    if not lines:
        print(f"No session is running. {how_to_start()}")
        return
    console = Console(width=columns, force_terminal=sys.stdout.isatty() and settings.colour_allowed())
    head = [text for text in (table.summary(board), table.usage(board)) if text]
    for text in (*head, names, *(line.text for line in lines)):
        text.rstrip()
        console.print(text, no_wrap=True, overflow="ellipsis")


def _try_notify_command() -> None:
    from cully.recorder.notify_command import message, run_command

    setting = settings.NOTIFY_COMMAND
    if not setting.value():
        how = f"Set `{setting.key}` in {cully_home() / settings.FILE_NAME} to a command that tells you."
        raise CullyError(f"{setting.name} is not set.", how)
    sample = message("test", "Cully will tell you here when a session needs you.")
    source = setting.name if setting.variable() else settings.FILE_NAME
    if problem := run_command(setting.value(), sample, os.environ, quiet=False):
        raise CullyError(
            f"The command in {source} {problem}.", "It runs without a shell, in your home folder."
        )
    print(f"The command in {source} took a test message.")


@click.command()
@click.option("--once", is_flag=True, help="Print the rows and exit, as without a terminal.")
@click.option("--test-notify", is_flag=True, help="Send a test message to the notify command, and exit.")
def command(once: bool, test_notify: bool) -> None:
    """Watch every session live, with what needs you first.

    It shows the sessions that run on this machine, and those that ended in the last hour, by repository and
    worktree. Keys open a session's status, advice, replay or tmux pane.
    """
    if test_notify:
        _try_notify_command()
    elif once or not can_open_window():
        _print_once()
    else:
        from cully.views.watch.window import open_window

        open_window(cully_home())
