"""Tell from outside that an agent was given a prompt, so that its silence means it was not recorded."""

import os
import re
from collections.abc import Sequence

from cully.agents.adapter import Launch

ENTER = rb"\r|\x1b\[13(?:;1(?::1)?)?u"
"""In any keyboard protocol."""

_ENTER = re.compile(ENTER)
_PASTE = b"\x1b[200~"
# Words, unlike a slash command, a menu's key or `exit`. Ctrl+C and Ctrl+U begin the line again.
_SENTENCE = re.compile(rb"(?:\A|[\r\x03\x15])[A-Za-z\x80-\xff][^\r\x03\x15 ]* [^\r\x03\x15]+\r")
_KEPT = 4096


def starts_with_prompt(arguments: Sequence[str], launch: Launch) -> bool:
    """The adapter says so, or the first argument is a sentence, or the input is piped to no subcommand."""
    if launch.prompted or not launch.interactive:
        return launch.prompted
    first = arguments[0] if arguments else "-"
    return not os.isatty(0) if first.startswith("-") else " " in first


class PromptWatch:
    """Holds the line being typed, in memory, until one has been a prompt."""

    def __init__(self, seen: bool) -> None:
        self.seen = seen
        self._line = b""

    def typed(self, keys: bytes) -> None:
        if self.seen:
            return
        keys = _ENTER.sub(b"\r", keys).removeprefix(_PASTE)
        if not keys.startswith(b"\x1b"):
            self._line = self._line[:_KEPT] + keys
        if b"\r" in keys:
            self.seen = _SENTENCE.search(self._line) is not None
            self._line = b"" if self.seen else self._line.rpartition(b"\r")[2]
