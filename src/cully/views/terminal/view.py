"""The plain data that the terminal draws, and the session's side of the pump. All text is untrusted."""

from typing import Literal, NamedTuple, Protocol

NOT_UPDATING = "not updating"
"""A problem that may pass without a word from the recorder."""


class Advice(NamedTuple):
    key: str
    """Names the cause, for dismissal."""
    severity: Literal["info", "caution", "warning"]
    text: str
    evidence: str
    prompt: str
    """What Enter pastes into the agent's input."""


class View(NamedTuple):
    agent: str
    project: str
    started: float
    """Seconds since the epoch."""
    branch: str | None = None
    context_percent: int | None = None
    loop_count: int = 0
    """Repeats in the worst active loop; 0 without one."""
    unchecked_edits: int = 0
    stale: bool = False
    """Files changed after the last check, whether or not an edit was counted."""
    last_check: Literal["passed", "failed", "unknown"] | None = None
    last_check_label: str | None = None
    problem: str | None = None
    """Why nothing is being recorded, in a few words."""
    announced: int = 0
    """How much of the advice the bar should point to."""
    advice: tuple[Advice, ...] = ()
    status: tuple[tuple[str, str], ...] = ()
    """The rows of `cully status`, for the panel."""
    verified: bool = False
    doubt: str | None = None
    """What keeps the work from being verified, in a few words, where the rest of the bar does not show it."""
    loop_moving_on: bool = False
    low_limit: str | None = None
    """The fullest usage limit, if it runs low."""
    nearly_out: bool = False


class Companion(Protocol):
    """Whatever feeds the bar. None of these calls may block."""

    @property
    def view(self) -> View: ...

    def fileno(self) -> int | None:
        """Readable when `refresh` has work. It may change after any `refresh`."""

    def refresh(self) -> list[str]:
        """Bring `view` up to date, and return any new alerts for the bell or a notification."""

    def dismiss(self, key: str) -> None: ...

    def typed(self, keys: bytes) -> None:
        """Told of the user's input after it was passed on."""
