"""What the adapters share to put one question to an agent."""

import re
from typing import Literal

from cully.base.errors import CullyError

Reason = Literal["not installed", "not logged in", "timed out", "cancelled", "failed"]

ROLE = "Answer the question from its own text. You have no tools and no files."


class HeadlessError(CullyError):
    """The model gave no answer. `message` is a whole sentence that names the agent and the reason."""

    def __init__(self, reason: Reason, message: str, next_step: str = "") -> None:
        super().__init__(message, next_step)
        self.reason = reason


def escape_mentions(prompt: str) -> str:
    """Agents replace `@name` in a prompt with that file's contents, unless a backslash comes first."""
    return re.sub(r"(?<!\\)@", r"\\@", prompt)
