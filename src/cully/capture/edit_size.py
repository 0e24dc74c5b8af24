"""How much of a change to source code an edit is. Only the count is kept, and none of the text."""

import re
from collections import Counter

from cully.file_kinds import is_configuration
from cully.journal.event import REAL_CHANGE_LINES

_TEXT_LIMIT = 1 << 20
_BLOCK_COMMENT = re.compile(r'(?ms)^[ \t]*(?:/\*.{0,4000}?\*/|""".{0,4000}?"""|<!--.{0,4000}?-->)[ \t\r]*$')
_LINE_COMMENT = re.compile(
    r"//|/\*|\*(?:/|\s|$)|--(?:\s|$)|#(?![\[!]|(?:include|define|if|else|endif|pragma))"
)


def _code_lines(text: str) -> Counter[str]:
    lines = map(str.strip, _BLOCK_COMMENT.sub("", text).split("\n"))
    return Counter(line for line in lines if line and not _LINE_COMMENT.match(line))


def changed_lines(path: str, change: tuple[str, str] | None) -> int | None:
    """A line that is replaced counts once. None if the size is unknown."""
    if is_configuration(path):
        return 0
    if change is None or sum(map(len, change)) > _TEXT_LIMIT:
        return None
    old, new = map(_code_lines, change)
    return min(max((old - new).total(), (new - old).total()), REAL_CHANGE_LINES)
