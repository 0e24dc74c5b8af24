"""All that is known of one check in one call, as the rules see it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cully.shell.judge.output import LINE_CHARS, SHORT_OUTPUT, Output
from cully.shell.judge.runner_lines import RunnerLine
from cully.shell.judge.shares import OutputShare
from cully.shell.model import Recipes
from cully.shell.roles.filters import Route

CLOSING_LINES = 5
"""How far above the end of its output a runner's closing line may stand."""


class Setting(NamedTuple):
    """What is known of a call beyond its line and its output."""

    recipes: Recipes | None = None
    exported: Collection[str] = ()
    final: bool = False
    ended: bool = False


class Visibility(NamedTuple):
    """How far the output can be relied on to be all there."""

    output: Output
    finished: bool
    """The line has ended, and the end of its output is there."""
    suspect: bool
    """Something says that a failure is hidden here, so the lack of one proves nothing."""
    cut_short: bool = False
    """The line was stopped, or some of its output is missing."""


@dataclass(eq=False)
class CheckCase:
    share: OutputShare
    seen: Visibility
    exit_code: int | None
    """The whole line's."""
    exited: bool | None
    """Whether it exited 0, if the line's exit code tells."""
    echoed: bool | None
    """The same, if what the commands after it printed tells."""
    surely_ran: bool
    deduced: bool | None = None
    """The same, if the other checks' results tell."""
    final: bool = False
    """The project names it and Cully ran it, so only the exit code counts."""
    flagged: bool = False
    """The agent saw a failure, and no other check accounts for it."""

    def __post_init__(self) -> None:
        self.step, self.check, self.found = self.share.step, self.share.check, self.share.found
        self.text = self.seen.output.text[self.share.start : self.share.end]
        self.passes = self._passes() if self.found else []

    @cached_property
    def lines(self) -> list[str]:
        return self.text.strip("\n").splitlines()

    def _passes(self) -> list[RunnerLine]:
        """Passing summaries of the right kind: a finished compilation says nothing of the tests after it."""
        check = self.check
        closings = [line for line in self.found if line.closes and not line.failed]
        if check.delegates:
            closings = [line for line in closings if line.end - line.start > len("OK")]  # anyone prints that
            needs_tests = check.family == "test" and not check.general
            return [line for line in closings if not needs_tests or line.runner.family in ("test", None)]
        has_its_own = check.runner.summary or check.runner.part
        return [line for line in closings if not has_its_own or line.runner.family == check.runner.family]

    @property
    def own_lines(self) -> list[RunnerLine]:
        """Those of its own runner or family, and not a compiler's, which many checks print."""
        check = self.check
        return [
            line for line in self.found if line.runner is check.runner or line.runner.family == check.family
        ]

    def rest_of(self, line: RunnerLine) -> str:
        return self.seen.output.text[line.end : line.end + LINE_CHARS].partition("\n")[0]

    def after(self, line: RunnerLine) -> str:
        return self.seen.output.text[line.end : self.share.end].partition("\n")[2]

    def filter_cuts(self, route: Route) -> tuple[bool, bool]:
        """Whether `tail` may have cut the start off, and `head` the end."""
        # A package manager sets its banner off with blank lines, so one more than usual may be trimmed.
        framed = self.check.delegates and bool(self.lines) and self.lines[-1].startswith("> ")
        return route.cuts(len(self.lines) + framed)

    def cuts(self, route: Route) -> tuple[bool, bool]:
        """Whether the start and the end may be missing, for any reason."""
        start, end = self.filter_cuts(route)
        if len(self.lines) >= SHORT_OUTPUT and any(each.head is not None for each in route.filters):
            # The lines cannot be counted, if only the last ones were sent. A run that closes has ended.
            end |= not self.passes or self.after(self.passes[-1]).strip().count("\n") >= CLOSING_LINES
        return start or self.seen.output.gapped, end or not self.seen.finished or self.step.background

    @property
    def start_is_shown(self) -> bool:
        return len(self.lines) < SHORT_OUTPUT and any(
            not out.selects and not self.cuts(out)[0] for out, _, _ in self.step.views
        )

    @property
    def all_is_shown(self) -> bool:
        return any(
            out.hides_nothing and errors.hides_nothing and not any(self.cuts(out))
            for out, errors, _ in self.step.views
        )
