"""Options, printing and endings that commands share."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn

import click

from cully.base.errors import CullyError
from cully.base.text import printable, width
from cully.config.settings import colour_allowed

Tone = Literal["good", "caution", "bad", "quiet", "strong"]
_SGR: dict[Tone, str] = {"good": "32", "caution": "33", "bad": "31", "quiet": "2", "strong": "1"}

cwd_option = click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="Use the project that holds this folder.",
)
session_option = click.option(
    "--session", "session_id", metavar="ID", help="Use this session; a unique prefix is enough."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def paint(text: str, tone: Tone | None) -> str:
    """Colour for a terminal that wants it. `text` must already be printable."""
    if tone and sys.stdout.isatty() and colour_allowed():
        return f"\x1b[{_SGR[tone]}m{text}\x1b[0m"
    return text


def print_wrapped(lead: str, text: str, tone: Tone | None = None) -> None:
    """Printable text after `lead`. In a narrow window it wraps under itself; in a pipe it stays one line."""
    room = max(shutil.get_terminal_size().columns - len(lead), 16)
    lines = [text]
    if sys.stdout.isatty() and width(text) > room:
        import textwrap

        lines = textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False)
    print(lead + f"\n{' ' * len(lead)}".join(paint(line, tone) for line in lines))


def print_table(headings: Sequence[str], rows: Sequence[tuple[Sequence[str], Tone | None]]) -> None:
    """Cells may be untrusted. A row's tone colours its last cell."""
    table = [(list(headings), None), *((list(map(printable, cells)), tone) for cells, tone in rows)]
    widths = [max(width(cells[column]) for cells, _ in table) for column in range(len(headings) - 1)]
    for number, (cells, tone) in enumerate(table):
        lead = "".join(
            cell + " " * (room - width(cell) + 2) for cell, room in zip(cells, widths, strict=False)
        )
        print(lead + paint(cells[-1], tone) if number else paint(lead + cells[-1], "quiet"))


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def can_open_window() -> bool:
    """Textual draws on standard error, with symbols that need UTF-8."""
    capable = os.environ.get("TERM") != "dumb" and sys.stderr.encoding.lower() == "utf-8"
    return capable and has_terminal() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    """Ask on standard input; only `y` or `yes` agrees. With nothing to read, point to `--yes`."""
    print(f"{question} [y/N] ", end="", flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty() or not answer:
        print()
    if not answer and not sys.stdin.isatty():
        raise CullyError("Nothing was written: there was nobody to ask.", "Pass --yes to approve it.")
    return answer.strip().lower() in ("y", "yes")


def exit_as(code: int) -> NoReturn:
    """End the way the agent did, so that a shell or a parent process cannot tell the difference."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the crash was not ours, and our memory is private
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code if code >= 0 else 128 - code)
