"""The agent's latest output, kept in memory to answer questions that are seldom asked.

Following every colour and cursor move as it passes would cost most of the guard's speed.
"""

import re

from cully.text import width

_KEEP = 32 * 1024
_TRIM_AT = 8 * _KEEP
_RECENT = 2048

_OPEN_SEQUENCE = re.compile(rb"\x1b(?:\][^\x07\x18\x1a]*+|[PX^_][^\x18\x1a]*+|\[[^@-~\x18\x1a]*+|[ -/]*+)\Z")
_OPEN_CHARACTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
_MOVES_NOTHING = re.compile(rb"\x1b(?:\[[0-?]*[ -/]?[mhlKJqnpct]|\][^\x07\x1b]*\x07?|[\\7]|\(B)|\x07")
_ENDS_IN_MOVE = re.compile(rb"(?:[\n\b]|\x1b\[[0-9;]*[A-Hdfr])\Z")
_PEN_CHANGE = re.compile(rb"\x1b(?:\[[0-9;:]*m|\[!p|[78c])")
_PLAIN_PEN = (b"\x1b[m", b"\x1b[0m", b"\x1b[!p", b"\x1bc")


class Trail:
    def __init__(self) -> None:
        self._bytes = bytearray(b"\r")
        self._hidden_earlier = False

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
        still_open = 0 <= escape < cut - 2 and self._in_sequence()
        self._bytes[:cut] = self._bytes[escape : escape + 2] if still_open else b""

    def before(self, place: int | None = None) -> bytes:
        """The few bytes that lead up to a place, or to the end."""
        end = len(self._bytes) if place is None else place
        return bytes(self._bytes[max(end - 32, 0) : end])

    def _in_sequence(self) -> bool:
        return bool(_OPEN_SEQUENCE.match(self._bytes, max(self._bytes.rfind(b"\x1b"), 0)))

    def at_boundary(self) -> bool:
        """Between whole sequences and characters."""
        return not (self._in_sequence() or _OPEN_CHARACTER.search(self._bytes[-3:]))

    def may_be_about_to_wrap(self, columns: int) -> bool:
        """False only if the last thing written cannot have filled the last column."""
        written = _MOVES_NOTHING.sub(b"", self._bytes[-_RECENT:])
        _, returned, line = written.rpartition(b"\r")
        if returned and len(line) < columns and b"\x1b" not in line and b"\t" not in line:
            return False
        return not _ENDS_IN_MOVE.search(line[-16:])

    def last_character(self) -> tuple[bytes, int]:
        """The character written last, with the colour changes around it, and its width; or nothing."""
        recent = bytes(self._bytes[-_RECENT:])
        end = len(recent)
        for inert in reversed(list(_MOVES_NOTHING.finditer(recent))):
            if inert.end() == end:
                end = inert.start()
        text = recent[:end].decode(errors="replace")
        start = len(text) - 1
        while start > 0 and width(text[start]) == 0:
            start -= 1
        character = text[start:]
        if not character.isprintable() or re.search(r"\x1b(\[[0-?]*)?[ -/]*\Z", text[:start][-32:]):
            return b"", 0
        pen = self.pen(len(self._bytes) - len(recent) + end)
        return pen + character.encode() + self.pen(), width(character)

    def pen(self, place: int | None = None) -> bytes:
        """Sequences that set the colours and attributes in force."""
        changes: dict[bytes, None] = {}
        saved = changes.copy()
        for change in _PEN_CHANGE.findall(bytes(self._bytes[:place])):
            if change == b"\x1b7":
                saved = changes.copy()
            elif change == b"\x1b8":
                changes = saved.copy()
            elif change in _PLAIN_PEN:
                changes = {}
            else:  # each one only assigns, so its last use is the one that counts
                changes.pop(change, None)
                changes[change] = None
        return b"\x1b[0m" + b"".join(changes)

    def cursor_hidden(self) -> bool:
        hidden = self._bytes.rfind(b"\x1b[?25l")
        if hidden < 0 and not self._hidden_earlier:
            return False
        return all(self._bytes.find(shows, max(hidden, 0)) < 0 for shows in (b"\x1b[?25h", b"\x1bc"))
