"""What `cully run` tells its recorder. It travels over a socket, so the secret is in no file or argument."""

from typing import NamedTuple

# What the bar says, whichever of the two processes finds out.
STOPPED = "recording stopped"
SILENCED = "not recording: hooks are off"
NO_DISPLAY = "recording, but the bar failed"


class SessionSpec(NamedTuple):
    home: str
    session: str
    agent: str
    title: str
    root: str
    journal: str
    started: float
    launched: int
    """By the clock that stamps files: what changed after this is the session's own work."""
    secret: str
    shim_socket: int
    http_socket: int | None
    nudge: bool
    silenced: bool
    drawing: bool
    """Whether there is a bar to keep up to date."""
    restarted: bool = False
    gate: bool = False
