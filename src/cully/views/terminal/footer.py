"""The rows at the bottom of the window that are Cully's, and the sequences that draw them."""

from collections.abc import Sequence
from functools import lru_cache

from cully.views.terminal.modes import Modes

SAVE, RESTORE = b"\x1b7", b"\x1b8"
RESTORES = (RESTORE, b"\x1b[u")
END_SEQUENCE = b"\x1b\\"
"""Ends a string, a sequence or a character that was left open, and otherwise does nothing."""
_WHOLE_WINDOW = SAVE + b"\x1b[r" + RESTORE
# Down a row and back: this scrolls only if the cursor is on the last row.
_OFF_THE_LAST_ROW = _WHOLE_WINDOW + b"\x1bD\x1b[A"


def move(row: int, column: int = 1) -> bytes:
    return b"\x1b[%d;%dH" % (row, column)


def draw(lines: Sequence[bytes], first_row: int) -> bytes:
    return b"".join(move(row) + b"\x1b[2K" + line for row, line in enumerate(lines, first_row))


_drawn = lru_cache(maxsize=8)(draw)
"""An agent may clear the screen, and with it the footer, for every frame."""


class Footer:
    def __init__(self, height: int, lines: Sequence[bytes]) -> None:
        self.modes = Modes()
        self.lay_out(height, lines)

    def lay_out(self, height: int, lines: Sequence[bytes]) -> None:
        """Like a resize, this resets the agent's scroll region."""
        self.height = height
        self.lines = lines
        self.rows = height - len(lines)
        """How many are the agent's."""
        self.region = (1, self.rows)

    def set_region(self) -> bytes:
        return b"\x1b[%d;%dr" % self.region if self.lines else b""

    def _visit(self, drawing: bytes, way_back: bytes) -> bytes:
        if not self.lines:
            return b""
        before, after = self.modes.around_drawing()
        visit = before + drawing + self.set_region() + after
        return visit + way_back if way_back else SAVE + visit + RESTORE

    def paint(self, way_back: bytes = b"") -> bytes:
        """The cursor returns by `way_back`, or else through the terminal's one saved cursor."""
        return self._visit(_drawn(tuple(self.lines), self.rows + 1), way_back)

    def blank(self, way_back: bytes = b"") -> bytes:
        return self._visit(_drawn((b"",) * len(self.lines), self.rows + 1), way_back)

    def make_room(self) -> bytes:
        return _OFF_THE_LAST_ROW if self.lines else b""

    def sweep(self) -> bytes:
        """Erase below the cursor's row, which is where a resize leaves the old bar."""
        return SAVE + b"\x1b[B\r\x1b[0m\x1b[J" + RESTORE if self.lines else b""

    def remove(self) -> bytes:
        """Give the whole window back, with its modes as they were."""
        return (
            self.blank() + _WHOLE_WINDOW + self.modes.undo() + _WHOLE_WINDOW + b"\x1b[0m\x1b[?25h\x1b[?2026l"
        )
