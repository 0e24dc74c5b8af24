"""Which tmux pane a running session is in. It is kept in the run folder, and goes with it."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cully.config.home import write_private
from cully.journal.live import run_folder


class Pane(NamedTuple):
    id: str
    socket: str


def pane_in(environment: Mapping[str, str]) -> Pane | None:
    socket, pane = environment.get("TMUX", "").rsplit(",", 2)[0], environment.get("TMUX_PANE", "")
    return Pane(pane, socket) if socket and re.fullmatch(r"%\d+", pane) else None


def note_pane(home: Path, session_id: str, environment: Mapping[str, str]) -> None:
    if pane := pane_in(environment):
        with contextlib.suppress(OSError):
            write_private(run_folder(home, session_id) / "pane", os.fsencode(" ".join(pane)), durable=False)


def pane_of(home: Path, session_id: str) -> Pane | None:
    try:
        pane, _, socket = os.fsdecode((run_folder(home, session_id) / "pane").read_bytes()).partition(" ")
    except OSError:
        return None
    return Pane(pane, socket) if socket else None
