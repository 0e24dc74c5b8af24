"""Where an agent keeps its files, and where it is told to work."""

import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path


def own_folder(user_home: Path, environment: Mapping[str, str], name: str, variable: str) -> Path:
    moved = environment.get(variable)
    return Path(os.path.abspath(moved)) if moved else user_home / name


def option_value(arguments: Sequence[str], *names: str) -> str:
    """The last that is given, as `-C x`, `-Cx`, `--cd x` or `--cd=x`. Empty if none is."""
    options, value = list(takewhile("--".__ne__, arguments)), ""
    for word, following in zip(options, [*options[1:], ""], strict=False):
        for name in names:
            if word == name:
                value = following
            elif word.startswith(name if len(name) == 2 else f"{name}="):
                value = word[len(name) :].removeprefix("=")
    return value
