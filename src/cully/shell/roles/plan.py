"""What a line would do, before anything is known of how it ended: its steps, and the paths between them."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.filters import SCREEN, Route
from cully.shell.roles.launchers import FAITHFUL, Invocation
from cully.shell.roles.programs import SILENT, Role

Variables = tuple[tuple[str, str | None], ...]
"""Names and values. None stands for `unset`."""


@dataclass(slots=True, eq=False)
class Step:
    index: int
    call: Invocation
    role: Role
    identity: str
    out: Route
    errors: Route
    check: CheckCall | None = None
    rounds: int | None = 1
    """How often it runs, if that is known."""
    over_a_list: bool = False
    """It is in a `for` loop over a variable or a command's output, which may be empty."""
    background: bool = False
    ships: str = ""
    """`commit` or `push`, if that is what it does."""
    folder: str = ""
    writes: bool = False
    """It sends its output to a file."""
    only_prints: bool = False
    """But for that, it is a search or an `echo`."""
    in_bash: bool = False
    """It runs inside `bash -c`. The agent's own shell may be any."""
    variables: Variables = ()
    """Those that the line has put in its environment, in order."""
    other_code: bool = False
    views: list[tuple[Route, Route, int]] = field(default_factory=list)
    """Each way in which its output and its errors reach the screen, with the step that shows them."""

    @property
    def reworded(self) -> bool:
        """A launcher before it may change its output, and need not pass its exit code on."""
        return not FAITHFUL.issuperset(self.call.launchers)

    @property
    def prints(self) -> bool:
        return self.out.target == SCREEN and bool(self.call.words) and self.call.program not in SILENT


@dataclass(slots=True)
class PlannedPipeline:
    """One pipeline of a sequence."""

    stages: list["Node"]
    after: str = ";"
    negated: bool = False
    background: bool = False
    pipefail: bool = False
    errexit: bool | None = False
    """None for `set -e` in the agent's own shell, where it is void if the agent runs `eval LINE && ...`."""
    steps: int = 0
    """A bit for each step inside, unless it is in a loop."""


@dataclass(slots=True)
class Block:
    links: list[PlannedPipeline]
    subshell: bool = False


@dataclass(slots=True)
class Fork:
    condition: Block
    then: Block
    otherwise: Block


@dataclass(slots=True)
class Repeat:
    body: Block
    counted: bool
    """A `for` loop: it runs at least once and ends as its last round did."""
    once: bool = False


Node = Step | Block | Fork | Repeat


@dataclass(slots=True)
class LinePlan:
    steps: list[Step]
    block: Block
    understood: bool
    identity: str
    filters: str
    guessed: bool = False
    """Some command was taken for a launcher by its shape."""
    exports: Variables = ()
    """What it leaves behind in its own shell."""
    ends_in: str = ""
    """The folder in which it leaves its own shell, if all of it runs."""
    shape: Hashable = None
    """Kept here by `flow`: all that it needs to know of the line."""
