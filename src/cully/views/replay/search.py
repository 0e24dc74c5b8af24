"""The filter by file or command. The page's `matcher` follows the same rule."""

import re
from collections.abc import Callable, Iterable

from cully.base.text import printable
from cully.describe.steps import commands_of
from cully.views.replay.model import Replay


def search_texts(replay: Replay) -> list[str]:
    """What a filter looks in, for each step. A file answers to every name that it has had."""
    names = [
        [step.path, step.to, *commands_of(step), *(check.path for check in step.checks)]
        for step in replay.steps
    ]
    for file in replay.files:
        for index in file.steps if file.former else ():
            names[index] += [file.path, *file.former]
    return [printable(" ".join(dict.fromkeys(filter(None, each)))).lower() for each in names]


def matcher(text: str, commands: Iterable[str]) -> Callable[[str], object]:
    """A word of one of the session's commands matches only whole, so that `ls` does not find `utils.py`."""
    wanted = text.lower()
    if any(f" {wanted} " in f" {command.lower()} " for command in commands):
        return re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])").search
    return lambda haystack: wanted in haystack
