"""An agent's folder that several machines share, each with a Cully directory of its own.

Its hooks then list every machine's directory. `$HOME` only chooses among those, since a project can set it.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from cully import guidance


def own_line(programs: Sequence[Path], *words: str) -> str:
    """A shell line that runs this machine's program, and nothing if it has none.

    It has no variable, because Gemini CLI would fill that in from the project's environment.
    """
    paths = [shlex.quote(str(program)) for program in programs]
    runs = [" ".join([f"[ ! -x {path} ] || exec {path}", *map(shlex.quote, words)]) for path in paths]
    at_home = [f"case {path} in ~/*) {run} ;; esac" for path, run in zip(paths, runs, strict=True)]
    return " ; ".join([*at_home, *runs] if paths[1:] else runs)


def is_always_hook(command: str) -> bool:
    """Whichever Cully directory it points to."""
    return bool(re.search(r"""/bin/always['"]* \w+ id=""", command))


def _shims_in(text: str) -> Iterator[str]:
    """In the strings of a JSON file or a plugin: each is a path, or a shell line."""
    for literal in re.findall(r'"(?:[^"\\\n]|\\.)*"', text):
        with contextlib.suppress(ValueError):
            value = json.loads(literal)
            words = shlex.split(value) if is_always_hook(value) else [value]
            inner = shlex.split(words[-1]) if words[:2] == ["/bin/sh", "-c"] else words
            yield from (word for word in inner if re.fullmatch("/.*/bin/always", word))


def other_homes(hooks: Path, home: Path, user_home: Path) -> tuple[Path, ...]:
    """The Cully directories in a file of hooks, without this one and any that it replaces on this machine."""

    def is_replaced(other: Path) -> bool:
        return other.is_relative_to(user_home) or (other.name != ".cully" and other.exists())

    named = {Path(shim).parents[1] for shim in _shims_in(guidance.read_text(hooks))}
    return tuple(sorted(other for other in named - {home} if not is_replaced(other)))
