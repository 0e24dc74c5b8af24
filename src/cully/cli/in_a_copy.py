"""What the commands that run checks in a scratch copy share."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.home import installation_key
from cully.describe.verdict import verdict_reason
from cully.journal import live
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot
from cully.verdict.filing import Aside, file_aside
from cully.verdict.model import Tree, Verdict
from cully.verdict.outputs import read_content

TIME_LIMIT = 30.0  # the first look at a large tree reads all of it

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


def work_tree_of(home: Path, root: Path) -> Snapshot:
    content = read_content(home, root, TIME_LIMIT, key_of(home))
    if isinstance(content, Incomparable):
        blind = Verdict("unverified", Tree(None, blind=content.why, detail=content.detail), "incomparable")
        raise CullyError(f"Nothing was run, because {printable(verdict_reason(blind))}.", exit_code=2)
    return content


def stored(home: Path, aside: Aside) -> bool:
    try:
        if aside.runs or aside.proof:
            file_aside(home, aside)
    except OSError:
        return False
    return True


def hand_over(home: Path, lines: Sequence[str], problem: str | None = None) -> bool:
    """From a sandbox, the output is the only way out. False if no recorder will read it."""
    if not (lines and live.running_sessions(home)):
        say(f"cully: nothing was recorded: {problem or 'the Cully directory cannot be written'}")
        return False
    say("cully: this is recorded when the call ends, so run `cully verify` in a later one.")
    say(" ".join(lines))  # one line, which any `tail` leaves whole
    return True
