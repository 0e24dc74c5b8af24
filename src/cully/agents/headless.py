"""What an adapter does to put one question to its agent: without tools, hooks or MCP servers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cully.base.errors import CullyError

Reason = Literal["not installed", "not logged in", "timed out", "cancelled", "failed"]

ROLE = "Answer the question from its own text. You have no tools and no files."


class HeadlessError(CullyError):
    """The model gave no answer. `message` is a whole sentence that names the agent and the reason."""

    def __init__(self, reason: Reason, message: str, next_step: str = "") -> None:
        super().__init__(message, next_step)
        self.reason = reason


class Finished(NamedTuple):
    status: int
    output: str
    errors: str


class Call(Protocol):
    """One question's means, which `ask/` supplies: the agent's program and a place to run it."""

    @property
    def executable(self) -> str: ...

    @property
    def scratch(self) -> Path:
        """For files that the agent must be pointed to. Removed afterwards."""

    @property
    def folder(self) -> Path:
        """Where the agent runs."""

    def run(
        self, arguments: Sequence[str], *, feed: str = "", environment: Mapping[str, str] | None = None
    ) -> Finished:
        """Run the agent's program to its end. When this returns or raises, all that it started is gone."""

    def failure(self, words: str, *, logged_out: bool = False) -> HeadlessError:
        """The error for a run that ended badly, from the agent's own words about it."""


class Headless(Protocol):
    def answer(self, prompt: str, call: Call) -> str:
        """The model's reply, through `call.run`. Raises `call.failure(...)` when there is none."""


def escape_mentions(prompt: str) -> str:
    """Agents replace `@name` in a prompt with that file's contents, unless a backslash comes first."""
    return re.sub(r"(?<!\\)@", r"\\@", prompt)
