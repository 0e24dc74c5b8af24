"""The agent's latest output, kept in memory to answer questions that are seldom asked.

Following every colour and cursor move as it passes would cost most of the guard's speed.
"""

import re

from cully.base.text import printable, width
from cully.views.terminal.column import column_after
from cully.views.terminal.modes import ALTERNATE_SCREENS
from cully.views.terminal.pen import Pen

_KEEP = 32 * 1024
_TRIM_AT = 8 * _KEEP
_RECENT = 2048
_JUST_NOW = 512

_OPEN_SEQUENCE = re.compile(rb"\x1b(?:\][^\x07\x18\x1a]*+|[PX^_][^\x18\x1a]*+|\[[^@-~\x18\x1a]*+|[ -/]*+)\Z")
_OPEN_CHARACTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
_MOVES_NOTHING = re.compile(
    rb"\x1b(?:\[(?!\?(?:[36][hl]|104[89]l))[0-?]*[ -/]?[mhlKJqnpcst]|\][^\x07\x1b]*\x07?|[\\7]|\([0-~])|\x07"
)
_KEEPS_WRAP = re.compile(_MOVES_NOTHING.pattern + rb"|\t|\x1b\[[0-9;]*r")
"""Given that a wrap is still pending: a tab has nowhere to go, and the region was refused."""
_IN_SEQUENCE = re.compile(r"\x1b(\[[0-?]*)?[ -/]*\Z")
_ENDS_IN_MOVE = re.compile(rb"(?:[\n\b]|\x1b\[[0-9;]*[A-Hdf])\Z")
_PEN_OR_ERASE = re.compile(rb"\x1b(?:\[(?:[0-9;:]*m|[012]?[JK]|!p|\?(?:47|104[79])h)|\([0-~])")
_LAST_DRAWING = re.compile(rb".*\x1b\[(?:[0-9;]*+[A-FHJdfr]|\?(?:2026l|47h|104[79]h))", re.DOTALL)
_ANY_SEQUENCE = re.compile(
    rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b]*+|[ -/]*+[0-~])?|[\x07\x0e\x0f]"
)
_ON_ONE_ROW = {
    b"\x1b[!p": bytes(Pen()),
    **{b"\x1b[%sJ" % extent: b"\x1b[%sK" % extent for extent in (b"", b"0", b"1", b"2")},
    **{b"\x1b[?%dh" % screen: b"\x1b[2K" for screen in ALTERNATE_SCREENS},
}


class Trail:
    def __init__(self) -> None:
        self._bytes = bytearray(b"\r")
        self._hidden_earlier = False
        self._pen, self._pen_at = Pen(), 0

    def add(self, output: bytes) -> int:
        """Returns where `output` starts, for `before`."""
        if len(self._bytes) > _TRIM_AT:
            self._trim()
        self._bytes += output
        return len(self._bytes) - len(output)

    def _trim(self) -> None:
        self._hidden_earlier = self.cursor_hidden()
        escape = self._bytes.rfind(b"\x1b")
        cut = len(self._bytes) - _KEEP
        still_open = 0 <= escape < cut - 2 and self.in_sequence()
        kept = self._bytes[escape : escape + 2] if still_open else b""
        self._bytes[:cut] = kept
        if self._pen_at < cut:  # reading all that is dropped would cost most of the guard's speed
            self._pen, self._pen_at = Pen(), cut
        self._pen_at -= cut - len(kept)

    def before(self, place: int | None = None, count: int = 32) -> bytes:
        """The bytes that lead up to a place, or to the end."""
        end = len(self._bytes) if place is None else place
        return bytes(self._bytes[max(end - count, 0) : end])

    def in_sequence(self, place: int | None = None) -> bool:
        end = len(self._bytes) if place is None else place
        return bool(_OPEN_SEQUENCE.match(self._bytes, max(self._bytes.rfind(b"\x1b", 0, end), 0), end))

    def at_boundary(self) -> bool:
        """Between whole sequences and characters."""
        return not (self.in_sequence() or _OPEN_CHARACTER.search(self._bytes[-3:]))

    def may_be_about_to_wrap(self, columns: int) -> bool:
        """False only if the last thing written cannot have filled the last column."""
        written = _MOVES_NOTHING.sub(b"", self._bytes[-_RECENT:])
        _, returned, line = written.rpartition(b"\r")
        if returned and len(line) < columns and b"\x1b" not in line and b"\t" not in line:
            return False
        return not _ENDS_IN_MOVE.search(line[-16:])

    def column(self, place: int | None, columns: int, wraps: bool) -> int | None:
        return column_after(self.before(place, _RECENT), columns, wraps)

    def wrap_again(self, columns: int, place: int | None = None) -> bytes:
        """What makes a wrap pending again: the row's last character, and what has been done to it since."""
        place = len(self._bytes) if place is None else place
        recent = self.before(place, _JUST_NOW)
        end = len(recent)
        for inert in reversed(list(_KEEPS_WRAP.finditer(recent))):
            if inert.end() == end:
                end = inert.start()
        text = recent[:end].decode(errors="replace")
        start = len(text) - 1
        while start > 0 and width(text[start]) == 0:
            start -= 1
        character = text[start:]
        if not (character and character.isprintable()) or _IN_SEQUENCE.search(text[:start][-32:]):
            return b""
        since = b"".join(_ON_ONE_ROW.get(done, done) for done in _PEN_OR_ERASE.findall(recent, end))
        pen = self.pen(place - len(recent) + end)
        return b"\x1b[%dG" % (columns - width(character) + 1) + pen + character.encode() + since

    def pen(self, place: int | None = None) -> bytes:
        """Sequences that set the pen. Output is read once, so no place may lie before an earlier one."""
        if place is None:  # `wrap_again` may still ask about the last character
            self.pen(self._bytes.rfind(b"\x1b", self._pen_at, max(len(self._bytes) - _JUST_NOW, 0)))
            return bytes(self._pen.after(bytes(self._bytes[self._pen_at :])))
        if place > self._pen_at:
            self._pen, self._pen_at = self._pen.after(bytes(self._bytes[self._pen_at : place])), place
        return bytes(self._pen)

    def last_lines(self) -> bytes:
        """The lines printed since the screen was last drawn on, as plain text."""
        recent = self.before(count=_KEEP)
        drawn = _LAST_DRAWING.match(recent)
        text = _ANY_SEQUENCE.sub(b"", recent[drawn.end() if drawn else 0 :]).decode(errors="replace")
        if "\n" not in text or not text.strip():
            return b""
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.strip("\r\n").split("\n")]
        return "".join(printable(line.expandtabs()) + "\r\n" for line in lines).encode()

    def cursor_hidden(self) -> bool:
        hidden = self._bytes.rfind(b"\x1b[?25l")
        if hidden < 0 and not self._hidden_earlier:
            return False
        return all(self._bytes.find(shows, max(hidden, 0)) < 0 for shows in (b"\x1b[?25h", b"\x1bc"))
