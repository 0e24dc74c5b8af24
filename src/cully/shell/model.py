"""What the reader says about one shell call. Identities hold arguments, so they stay in memory."""

from dataclasses import dataclass, field
from typing import Literal

from cully.journal.event import Family, Result, Shipment, TestCounts


# Not frozen, which makes each several times as slow to build.
@dataclass(slots=True, unsafe_hash=True)
class CheckReading:
    label: str
    identity: str
    """The check's own words and folder, without filters or redirections."""
    family: Family
    result: Result
    language: str | None = None
    narrowed: bool = False
    unstarted: bool = False
    tests: TestCounts | None = None
    why: str = ""
    """How the result was decided, for `cully explain`. It is never stored."""
    folder: str = ""
    """Where it ran. It may be one that cannot be known, such as `$DIR`."""
    rule: str = ""
    """The name of the rule that decided the result."""
    skipped: int | None = None
    failures: tuple[str, ...] = field(default=(), repr=False)
    """A few of the tests or errors that failed. They are content, like the identity."""
    after_changes: bool = False
    """An earlier command of the line, or the check itself, may have changed files."""
    then_changed: bool = False
    """A later command of the line may have changed files."""


@dataclass(slots=True, unsafe_hash=True)
class Reading:
    kind: Literal["check", "search", "other"]
    label: str | None
    """A program's base name and perhaps a subcommand from a fixed list. Never an argument."""
    identity: str
    """Every command of the line that does something, with its folder; no filters or redirections."""
    filters: str
    """The filters and redirections that `identity` leaves out."""
    result: Result
    checks: tuple[CheckReading, ...] = ()
    hidden: bool = False
    """A check failed although the exit code was 0."""
    ships: Shipment | None = None
    """The line committed or pushed, as far as can be told. A push outranks a commit."""
    folder: str = ""
    """Where the commit or push was made."""
