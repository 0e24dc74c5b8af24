"""What the reader says about one shell call. Identities hold arguments, so they stay in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from cully.journal.event import Family, Result, Shipment, TestCounts

Recipes = Callable[[str, str, str], str | None]
"""From a runner's name, a task's name or a script's path, and a folder, to the commands that it runs.

The empty name asks for the default task. In place of a name may stand one of the questions below, whose
answer is the file that says yes.
"""
CHECKS_NOTHING, DESELECTS = "?checks nothing", "?deselects"


@dataclass(frozen=True, slots=True)
class Reach:
    """What one runner or task was asked to check. It holds arguments, so it stays in memory."""

    runner: str
    """`Runner.name`, after launchers such as `npx`, `uv run` and `python -m` are taken off."""
    family: Family
    language: str | None
    folder: str
    """Absolute, after `cd` and options such as `-C`. It may be one that cannot be known, such as `$DIR`."""
    task: str = ""
    """The task's name or the script's path, for a runner that delegates."""
    words: tuple[str, ...] = ()
    """The command's own words."""
    paths: tuple[str, ...] = ()
    """Operands that name files or folders, made absolute. Go's `./x/...` keeps its `/...`."""
    packages: tuple[str, ...] = ()
    """Members of a workspace that are asked for by name or path."""
    all_packages: bool = False
    filtered: bool = False
    """An option, operand or variable is not known to be harmless. Paths and packages alone do not set it."""
    inside: tuple["Reach", ...] = ()
    """The checks that must pass for a task to pass, as far as its recipe could be read. Tasks nest."""
    opaque: bool = False
    """A task with commands that could not be read, or are no known checks. One inside speaks for itself."""
    tool: str = ""
    """Such as `ruff check` or `ruff format`. A format check has its formatter's. Empty for a mixed task."""
    filters: tuple[str, ...] = ()
    """What makes it `filtered`. A run with the words of a check is that check only if it adds none."""
    before: tuple[str, ...] = field(default=(), compare=False)
    """The words that were taken off before its own, such as `uv run` or `/main/.venv/bin/python -m`."""
    variables: tuple[tuple[str, str | None], ...] = field(default=(), compare=False)
    """Those that the line set for it, in order. None stands for `unset`."""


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
    """For where no project files are at hand: filtered, or aimed at what is not plainly the whole."""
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
    reach: Reach | None = field(default=None, repr=False)
    proven: bool = False
    """For a pass: the exit code showed it, or all of the closing section of a runner called directly."""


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
    exports: tuple[tuple[str, bool], ...] = ()
    """The variables that the line exports or unsets in its own shell, and whether each now narrows a run."""
    formatted: tuple[str, ...] = ()
    """The tools, as in `Reach.tool`, whose rewriting run succeeded."""
