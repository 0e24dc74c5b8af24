"""A command line as a small tree, with the shell's own precedence."""

from dataclasses import dataclass, field
from typing import NamedTuple

MARK = "\0"
"""In a word, an expansion stands as its source text between two marks."""


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: str


@dataclass(slots=True)
class SimpleCommand:
    words: list[str]
    """Leading assignments included."""
    redirects: list[Redirect] = field(default_factory=list)
    stdin: str | None = None
    """A heredoc or here-string."""
    captured: "Script | None" = None
    """What `name=$(...)` runs, when that is the whole command."""


@dataclass(slots=True)
class Group:
    body: "Script"
    subshell: bool = False
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(slots=True)
class Branch:
    condition: "Script"
    then: "Script"
    otherwise: "Script"
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(slots=True)
class LoopClause:
    body: "Script"
    header: str
    rounds: int | None = None
    redirects: list[Redirect] = field(default_factory=list)


Stage = SimpleCommand | Group | Branch | LoopClause


@dataclass(slots=True)
class Pipeline:
    stages: list[Stage]
    after: str = ";"
    """How it is joined to the pipeline before: `;`, `&&` or `||`."""
    negated: bool = False
    background: bool = False


Script = list[Pipeline]
