import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.cli.common import can_open_window, cwd_option, json_option, paint, print_json, session_option
from cully.cli.looking_back import html_option, write_page

if TYPE_CHECKING:
    from cully.views.replay.model import Replay
    from cully.views.replay.transcript import Row


def _open(cwd: Path, session_id: str | None) -> "Replay":
    from cully.session.current import current_session
    from cully.views.replay.model import replay_of

    return replay_of(current_session(cwd, session_id))


def _print_rows(rows: Iterable["Row"]) -> None:
    from cully.views.replay.transcript import wrapped

    if not sys.stdout.isatty():
        sys.stdout.writelines("".join(text for text, _ in row).rstrip() + "\n" for row in rows)
        return
    columns = shutil.get_terminal_size().columns
    for row in rows:
        for line in wrapped(row, columns):
            print("".join(paint(text, tone) for text, tone in line).rstrip())


def _write_page(replay: "Replay", target: str) -> None:
    from cully.views.replay.model import PAGE_NAME
    from cully.views.replay.page import has_names, render_page

    write_page(render_page(replay), target, PAGE_NAME.format(replay.id), names=has_names(replay))


def _show(replay: "Replay", *, files_only: bool, instant: bool) -> None:
    from cully.views.replay.overview import overview_of
    from cully.views.replay.transcript import files_transcript, full_transcript

    if files_only:
        _print_rows(files_transcript(replay))
    elif instant or not can_open_window() or not replay.steps:
        _print_rows(full_transcript(replay, overview_of(replay)))
    else:
        from cully.views.replay.player import play

        play(replay)


@click.command()
@click.option("--instant", is_flag=True, help="Print the transcript, with no animation.")
@click.option("--files", "files_only", is_flag=True, help="Print only file activity, compared with Git.")
@json_option
@html_option("cully-replay-<session>.html")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of --json.")
@session_option
@cwd_option
def command(
    instant: bool,
    files_only: bool,
    as_json: bool,
    html: str | None,
    schema: bool,
    session_id: str | None,
    cwd: Path,
) -> None:
    """Replay what the agent did, what broke and what is unverified.

    In a terminal it plays the newest session of this project, step by step. Piped, it prints plain text.
    """
    if as_json and html is not None:
        raise click.UsageError("--json and --html cannot be used together.")
    if schema:
        from cully.views.replay.document import schema_text

        print(schema_text(), end="")
    elif as_json:
        from cully.views.replay.document import replay_document

        print_json(replay_document(_open(cwd, session_id)))
    elif html is not None:
        _write_page(_open(cwd, session_id), html)
    else:
        _show(_open(cwd, session_id), files_only=files_only, instant=instant)
