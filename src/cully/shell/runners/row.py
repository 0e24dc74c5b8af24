"""One row of the table of runners."""

from dataclasses import dataclass
from typing import Literal, get_args

from cully.journal.event import Family

LineKind = Literal["summary", "part", "failure", "trouble", "unstarted", "empty", "passing", "skipping"]
LINE_KINDS: tuple[LineKind, ...] = get_args(LineKind)


@dataclass(frozen=True, eq=False)
class Runner:
    """How a runner is called, and the lines by which it tells its verdict.

    A pattern is matched at the first visible character of a line, with colours removed. It needs some plain
    text outside any group in its first line, by which candidate lines are found. In `summary` and `part`,
    the groups `passed`, `failed`, `errors`, `skipped` and `total` hold numbers of tests, `tally` holds a list
    like "1 failed, 2 passed", and `bad` marks a failure by matching at all. So do `some` for work that was
    done, `idle` for none, and `vacant` for a part that simply has no tests.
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
    empty: tuple[str, ...] = ()
    """There was nothing to check."""
    passing: tuple[str, ...] = ()
    """One test or suite passed, where the summary has no counts."""
    skipping: tuple[str, ...] = ()
    """One test was skipped, where the summary does not say so."""

    last_word: str = ""
    """A `part` too plain to be known among other lines. It counts only as the runner's own last line."""

    closing_lines: int = 5
    """How many lines from its end a late failure may stand, such as a missed threshold of coverage."""
    appendix: str = ""
    """Lines of a list of any length, which may come after such a failure."""

    alarm: tuple[str, ...] = ()
    """For each way to fail, lines to try on a `grep`: would it have shown one? The last comes late."""
    fails_last: bool = False
    """A failure anywhere is told after the last passing `part`, so the end of the output is enough."""
    needs_context: bool = False
    """Its summary is known by the lines above it, which a `grep` may have taken out."""
    last_part: str = ""
    """What shows that a `part` is a late one, which is often empty after a real pass."""
    picks_by_name: bool = False
    """Its operands are patterns for the names of tests."""
    part_per_operand: bool = False
    """A `part` speaks for one project or package, and so for the whole run when the command names each."""
    empty_per_operand: bool = False
    """An `empty` line speaks for one operand."""
    always_counts: bool = False
    """It exits 0 with nothing to run, and prints its counts whenever it ran a test."""
    silent: bool = False
    """It prints nothing when it passes."""
    reports_every_failure: bool = False
    """A task runner that ends every failure with a line of its own."""
    plain_lines: bool = False
    """Its lines are too plain to be known inside a task."""
    complains_as: str = ""
    """How its own errors start, if not with `error:`."""
    quiet: str = ""
    """Options that make it silent."""
    chatter: str = ""
    """Lines that tell nothing: a silent pass may print them all the same."""
    borrows: str = ""
    """Comma-separated names of runners whose lines appear in this one's output."""

    unless: str = ""
    """Options and subcommands with which it checks nothing."""
    harmless: str = ""
    """Options that leave a run whole, beyond the usual ones. Any other option narrows it.

    `-x` is a switch, `--tb=` takes any value, `-p=a*|b` only these values, and `-W*` is a pattern.
    """
    valued: str = ""
    """Other options that take a value, which is then no operand."""
    path_options: str = ""
    """Options whose value is a path to check."""
    package_options: str = ""
    """Options that name members of a workspace."""
    all_packages: str = ""
    """Options that ask for every member."""
    variables: str = ""
    """Variables from which it takes options or a choice of tests."""
    default_path: str = ""
    """What it checks without an operand, if that is not all of its folder."""
    prebuilt: bool = False
    """It runs programs that were built earlier, and builds none."""
    verbs: str = ""
    """Operands that select nothing."""
    mending: str = ""
    """Options with which it rewrites files, beyond the usual ones."""
    tolerant: str = ""
    """Options with which it may pass in spite of its `failure` lines."""
    always_zero: str = ""
    """Options with which it exits 0 whatever it finds."""

    @property
    def is_about_tests(self) -> bool:
        return self.family == "test" or (self.family is None and self.language == "java")

    @property
    def delegates(self) -> bool:
        """Any runner may be at work inside it."""
        return self.family is None and self.language != "java"
