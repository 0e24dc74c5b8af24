"""What the commands that run checks in a scratch copy share."""

import os
import sys
from pathlib import Path

import click

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.home import installation_key
from cully.journal import live
from cully.verdict.filing import Aside, aside_as_line, file_aside

timeout_option = click.option(
    "--timeout",
    "limit",
    type=click.IntRange(1, 86_400),
    default=1800,
    metavar="SECONDS",
    help="End a check in the scratch copy after so long. The default is 1800.",
)


def say(text: str) -> None:
    """Standard output is the result's, or the checks' own."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr, flush=True)


def key_of(home: Path) -> bytes:
    try:
        return installation_key(home)
    except (OSError, CullyError):  # nothing can be kept, but the answer can still be had
        return os.urandom(32)


def keep(home: Path, aside: Aside, key: bytes) -> None:
    """From a sandbox, the output is the only way out."""
    try:
        file_aside(home, aside)
    except OSError as error:
        heard = live.running_sessions(home)
        say(aside_as_line(aside, key) if heard else f"cully: nothing was recorded: {error}")
