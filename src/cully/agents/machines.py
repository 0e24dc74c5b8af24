"""An agent's folder that several machines share, each with a Cully directory of its own.

Its hooks then list every machine's directory. `$HOME` only chooses among those, since a project can set it.
"""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from cully.agents import jsonc

_CHOICE = (
    'shim=; for each in {}; do [ ! -x "$each" ] || case $shim in "$HOME"/*) ;; *) shim=$each ;; esac; done; '
    '[ -z "$shim" ] || exec "$shim"'
)


def start_of(programs: Sequence[Path]) -> str:
    """A shell line up to the arguments, which runs this machine's program, and nothing if it has none."""
    quoted = shlex.join(map(str, sorted(programs)))
    return _CHOICE.format(quoted) if programs[1:] else f"[ ! -x {quoted} ] || exec {quoted}"


def is_always_hook(command: str) -> bool:
    """Whichever Cully directory it points to."""
    return bool(re.search(r"""(?:/bin/always['"]*|exec "\$shim") \w+ id=""", command))


def _shims_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _shims_in(part)
    elif isinstance(value, str) and is_always_hook(value):
        with contextlib.suppress(ValueError):
            words = shlex.split(value)
            inner = shlex.split(words[-1]) if words[:2] == ["/bin/sh", "-c"] else words
            yield from (word.removesuffix(";") for word in inner if re.search("^/.*/bin/always;?$", word))


def other_homes(hooks: Path, home: Path, user_home: Path) -> tuple[Path, ...]:
    """The Cully directories in a file of hooks, without this one and any that it replaces on this machine."""

    def is_replaced(other: Path) -> bool:
        return other.is_relative_to(user_home) or (other.name != ".cully" and other.exists())

    named = {Path(shim).parents[1] for shim in _shims_in(jsonc.read_settings(hooks))}
    return tuple(sorted(other for other in named - {home} if not is_replaced(other)))
