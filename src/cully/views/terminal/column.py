"""The cursor's column, worked out from the output that led up to it.

Columns count from 0. One past the last means that the next character wraps.
"""

import re

from cully.base.text import width
from cully.views.terminal.footer import RESTORES

_LAST_FIXED_COLUMN = re.compile(
    rb".*(?=\r|\x1b\[[0-9;]*+[HfGEF`u]|\x1b[cE8]|\x1b\[\?(?:6[hl]|1049l))", re.DOTALL
)
_LAST_SAVE = re.compile(rb".*(?=\x1b7|\x1b\[s)", re.DOTALL)
_LAST_SWITCH = re.compile(rb".*(?=\x1b\[\?1049[hl])", re.DOTALL)
_ENTERING, _LEAVING = b"\x1b[?1049h", b"\x1b[?1049l"
"""The alternate screen. They save and restore the cursor too."""
_LAST_WRAP_SETTING = re.compile(rb".*\x1b(?:\[\?7([hl])|c|\[!p)", re.DOTALL)
_TOKEN = re.compile(
    rb"(?P<text>[^\x00-\x1f\x7f]++)|\x1b\[(?P<numbers>[0-9;]*+)(?P<final>[@-~])"
    rb"|\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b]*+|[ -/]*+[0-~])|.",
    re.DOTALL,
)
_TO_FIRST = (b"\r", b"\x1bE", b"\x1bc", b"\x1b[?6h", b"\x1b[?6l")
_ENDS_WRAP = (b"\n", b"\v", b"\f", b"\x1bD", b"\x1bM")
_UNFOLLOWED = re.compile(rb"\x1b(?:\[\?(?:[0-9;]*;)?(?:[36](?:;[0-9;]*)?[hl]|104[89](?:;[0-9;]*)?l)|#8)")
_TAB_STOP = 8
_NEAR = 256


def column_after(output: bytes, columns: int, wraps: bool) -> int | None:
    """None where that cannot be told. `wraps` is the autowrap mode, unless the output sets it."""
    fixed = _LAST_FIXED_COLUMN.match(output)
    start = fixed.end() if fixed else 0
    if b"?7" in output:
        wraps = not ((setting := _LAST_WRAP_SETTING.match(output, 0, start)) and setting[1] == b"l")
    column = None
    if output.startswith(RESTORES, start):
        column = _saved(output[:start], _LAST_SAVE, columns, wraps)
    elif output.startswith(_LEAVING, start):
        if output.count(_ENTERING, max(output.rfind(_LEAVING, 0, start), 0), start) == 1:
            column = _saved(output[:start], _LAST_SWITCH, columns, wraps)
        start += len(_LEAVING)
    for token in _TOKEN.finditer(output, start):
        if token["final"]:
            column = _after_control(column, token["numbers"], token["final"], columns)
        elif token[0] in _TO_FIRST:
            column, wraps = 0, wraps or token[0] == b"\x1bc"
        elif setting := _LAST_WRAP_SETTING.match(token[0]):
            wraps = setting[1] != b"l"
        elif column is not None:
            column = _after_other(column, token, columns, wraps)
    return column


def _saved(output: bytes, last_save: re.Pattern[bytes], columns: int, wraps: bool) -> int | None:
    save = last_save.match(output)
    # Half as far back each time, so that a long chain of saves and restores ends soon.
    before = output[: save.end()][-max(len(output) // 2, _NEAR) :] if save else b""
    column = column_after(before, columns, wraps) if before else None
    return None if column is None else min(column, columns - 1)


def _after_control(column: int | None, numbers: bytes, final: bytes, columns: int) -> int | None:
    first, second, *_ = *(int(number[:9] or 0) for number in numbers.split(b";")), 0
    count, last = first or 1, columns - 1
    if final in b"Hf":
        return min(max(second - 1, 0), last)
    if final in b"G`":
        return min(count - 1, last)
    if final in b"EF" or (final == b"r" and not first >= second > 0):
        return 0
    if column is None or final in b"bIZ" or (final in b"LM" and column):  # terminals differ
        return None
    if final in b"Ca":
        return min(column + count, last)
    if final == b"D":
        return max(min(column, last) - count, 0)
    return min(column, last) if final in b"ABdePX@" else column


def _after_other(column: int, token: re.Match[bytes], columns: int, wraps: bool) -> int | None:
    last = columns - 1
    if text := token["text"]:
        if column + len(text) <= columns:
            return column + width(text.decode(errors="replace"))
        for cells in map(width, text.decode(errors="replace")):
            if column + cells <= columns:
                column += cells
            else:
                column = cells if wraps else columns - (cells - 1)
        return column
    if token[0] in _ENDS_WRAP:
        return min(column, last)
    if token[0] == b"\b":
        return max(min(column, last) - 1, 0)
    if token[0] == b"\t":
        return max(min(column - column % _TAB_STOP + _TAB_STOP, last), column)
    return None if _UNFOLLOWED.match(token[0]) else column


def cells_by_first_byte(byte: int) -> int:
    """A character's likely width, when the rest of it may not have come yet."""
    if 0x80 <= byte < 0xC2 or byte in (0xCC, 0xCD):  # the rest of a character, or an accent
        return 0
    return 2 if 0xE3 <= byte <= 0xED or byte == 0xF0 else 1
