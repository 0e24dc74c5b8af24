"""Notice that a wrapper which `cully run` started has come back to `cully run`, so that it is not run again.

A wrapper is always run once, since it may add flags or variables that matter. It is told what it was given.
"""

import json
import os
import time
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from cully.agents import wrappers

VARIABLE = "CULLY_WRAPPERS"
DEEPEST = 8
_RETURN_SECONDS = 30


def _digest(arguments: Sequence[str]) -> int:
    return zlib.crc32(os.fsencode("\0".join(arguments)))


def _holds(words: Sequence[str], part: Sequence[str]) -> bool:
    return any(words[at : at + len(part)] == part for at in range(len(words)))


class Trail(NamedTuple):
    """The wrappers that lead to this process, and the arguments that the last was given."""

    wrappers: Sequence[str] = ()
    length: int = 0
    digest: int = 0
    time: float = 0
    depth: int = 0
    """How many wrappers have been started, counting those of outer sessions."""

    @classmethod
    def inherited(cls) -> "Trail":
        try:
            paths, length, digest, then, depth = json.loads(os.environ[VARIABLE])
            return cls([str(path) for path in paths], int(length), int(digest), float(then), int(depth))
        except (LookupError, ValueError, TypeError):
            return cls()

    def through(self, executable: str, arguments: Sequence[str]) -> dict[str, str]:
        """The variable for a program that is about to run."""
        if not wrappers.is_wrapper(executable, os.environ):
            return {}
        paths = [*self.wrappers, os.path.realpath(executable)]
        return {
            VARIABLE: json.dumps(
                Trail(paths, len(arguments), _digest(arguments), time.time(), self.depth + 1)
            )
        }

    @property
    def leads_back(self) -> bool:
        """The last wrapper says `cully run`, and does not look whether it is inside one."""
        last = self.wrappers[-1] if self.wrappers else ""
        return wrappers.runs_cully(last) and "CULLY_SESSION" not in wrappers.text_of(last)

    def passed_on(self, arguments: Sequence[str]) -> list[str] | None:
        """The arguments to go on with, if they hold those that the wrapper was given.

        An agent's own `cully run` inherits the trail too, but comes with other arguments.
        """
        soon = abs(time.time() - self.time) < _RETURN_SECONDS
        if not (self.leads_back or (self.length and soon)):
            return None
        words = list(arguments)
        for at in range(len(words) - self.length + 1):
            before, given, after = words[:at], words[at : at + self.length], words[at + self.length :]
            if _digest(given) == self.digest:
                # Where the user ran the wrapper, it has now added its flags twice, and Codex refuses that.
                return [
                    *([] if _holds(given, before) else before),
                    *given,
                    *([] if _holds(given, after) else after),
                ]
        return None
