"""One row of the table of runners."""

from dataclasses import dataclass
from typing import Literal

from cully.journal.event import Family

SignKind = Literal["summary", "part", "failure", "trouble", "unstarted"]
SIGN_KINDS: tuple[SignKind, ...] = ("summary", "part", "failure", "trouble", "unstarted")


@dataclass(frozen=True, eq=False)
class Runner:
    """How a runner is called, and the lines by which it tells its verdict.

    A pattern is matched at the first visible character of a line, with colours removed. It needs some plain
    text outside any group in its first line, by which candidate lines are found. In `summary` and `part`,
    the groups `passed`, `failed`, `errors`, `skipped` and `total` hold numbers of tests, `tally` holds a list
    like "1 failed, 2 passed", and `bad` marks a failure by matching at all.
    """

    name: str
    language: str | None
    family: Family | None
    """None for a task runner, whose family depends on the task."""
    commands: str = ""
    """Comma-separated: the program, any subcommands, and any options that must be present."""

    summary: tuple[str, ...] = ()
    """Closes a run and speaks for all of it."""
    part: tuple[str, ...] = ()
    """Speaks for one package or suite. It shows a pass only if a failure elsewhere would be visible too."""
    failure: tuple[str, ...] = ()
    """Only a failing run prints it."""
    trouble: tuple[str, ...] = ()
    """A failure, unless a passing summary follows: a passing test may log such a line."""
    unstarted: tuple[str, ...] = ()
    """The run ended before it checked anything."""

    last_word: str = ""
    """A `part` too plain to be known among other lines. It counts only as the runner's own last line."""

    alarm: tuple[str, ...] = ()
    """For each way to fail, lines to try on a `grep`: would it have shown one? The last comes late."""
    fails_last: bool = False
    """A failure anywhere is told after the last passing `part`, so the end of the output is enough."""
    part_per_operand: bool = False
    """A `part` speaks for one project, and so for the whole run when the command names just one."""
    silent: bool = False
    """It prints nothing when it passes."""
    reports_every_failure: bool = False
    """Every failure ends in an error message of its own, so a whole output without one is a pass."""
    quiet: str = ""
    """Options that make it silent."""
    chatter: str = ""
    """Lines that a silent pass may print all the same."""
    borrows: str = ""
    """Comma-separated names of runners whose lines appear in this one's output."""

    unless: str = ""
    """Options and subcommands with which it checks nothing."""
    valued: str = ""
    """Options that take a value, beyond the usual ones."""
    narrowing: str = ""
    """Options that select some tests or files. Operands do so too."""
    verbs: str = ""
    """Operands that select nothing."""
    tolerant: str = ""
    """Options with which it may pass in spite of its `failure` lines."""
    always_zero: str = ""
    """Options with which it exits 0 whatever it finds."""

    @property
    def delegates(self) -> bool:
        """Any runner may be at work inside it."""
        return self.family is None and self.language != "java"
