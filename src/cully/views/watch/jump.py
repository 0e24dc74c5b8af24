"""Go to the tmux pane in which a session runs."""

import os
import subprocess

from cully.session.pane import Pane, pane_in

_TIME_LIMIT = 3


def _tmux(pane: Pane, *words: str) -> list[str]:
    return ["tmux", "-S", pane.socket, *words, "-t", pane.id]


def select(pane: Pane) -> bool:
    """Make it the current one of its tmux session. False if it is gone."""
    command = _tmux(pane, "select-window", "-t", pane.id, ";", "select-pane")
    try:
        if subprocess.run(command, capture_output=True, timeout=_TIME_LIMIT).returncode:
            return False
        if is_beside(pane):
            subprocess.run(_tmux(pane, "switch-client"), capture_output=True, timeout=_TIME_LIMIT)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return True


def is_beside(pane: Pane) -> bool:
    """Whether this program runs under the same tmux server."""
    own = pane_in(os.environ)
    return own is not None and own.socket == pane.socket


def attach(pane: Pane) -> None:
    """Give it this terminal, until the user detaches."""
    environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
    subprocess.run(_tmux(pane, "attach-session"), env=environment)
