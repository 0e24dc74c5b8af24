"""How much of a change to source code an edit is. Only the count is kept, and none of the text."""

import re
from collections import Counter

from cully.journal.event import REAL_CHANGE_LINES
from cully.tree.file_kinds import is_configuration

_TEXT_LIMIT = 1 << 20
_BLOCK_COMMENT = re.compile(r'(?ms)^[ \t]*(?:/\*.{0,4000}?\*/|""".{0,4000}?"""|<!--.{0,4000}?-->)[ \t\r]*$')
_LINE_COMMENT = re.compile(
    r"//|/\*|\*(?:/|\s|$)|--(?:\s|$)|#(?![\[!]|(?:include|define|if|else|endif|pragma))"
)


def _lines(text: str) -> Counter[str]:
    if "/*" in text or '"""' in text or "<!--" in text:
        text = _BLOCK_COMMENT.sub("", text)
    return Counter(map(str.strip, text.split("\n")))


def _code_only_in(lines: Counter[str], other: Counter[str]) -> int:
    """It stops counting at a real change."""
    total = 0
    for line, count in lines.items():
        if (more := count - other.get(line, 0)) > 0 and line and not _LINE_COMMENT.match(line):
            total += more
            if total >= REAL_CHANGE_LINES:
                return REAL_CHANGE_LINES
    return total


def changed_lines(path: str, change: tuple[str, str] | None) -> int | None:
    """A line that is replaced counts once. None if the size is unknown."""
    if is_configuration(path):
        return 0
    if change is None or sum(map(len, change)) > _TEXT_LIMIT:
        return None
    old, new = map(_lines, change)
    return max(_code_only_in(old, new), _code_only_in(new, old))
