"""What a recorder is told."""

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
    launched: int = 0
    """By the clock that stamps files: what changed after this is the session's own work."""
    opening: str | None = None
    """The fingerprint from just before the launch, for a program that has no hook before its first step."""
    shim_socket: int = -1
    nudge: bool = False
    silenced: bool = False
    drawing: bool = False
    """Whether there is a bar to keep up to date."""
    restarted: bool = False
    gate: bool = False
    claim: int | None = None
    """The locked file that says that the session runs, if the recorder is given it."""
    conversation: dict[str, str] | None = None
    """What that file says of the conversation whose hook started the session."""
