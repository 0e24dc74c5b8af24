"""Pass the agent's output on, changing only what would reach the footer.

What `feed` returns depends on the stream alone, never on where reads cut it.

Moves and scroll regions are clamped to the agent's rows. What wipes the footer all the same, such as a
clear or a switch of screens, is followed by a fresh painting. The cursor then needs a way back, and the
guard takes the first that works:

1. The terminal's one saved cursor, unless the agent may still restore it (`may_save_cursor`).
2. The agent's own last move, with the pen worked out from the trail.
3. None: the footer is marked `damaged`, and `Screen` asks the terminal where the cursor is.
"""

import re
from collections.abc import Iterable, Sequence

from cully.views.terminal import patterns
from cully.views.terminal.column import cells_by_first_byte
from cully.views.terminal.footer import END_SEQUENCE, RESTORES, SAVE, Footer
from cully.views.terminal.modes import ALTERNATE_SCREENS, AUTOWRAP, ORIGIN, Modes
from cully.views.terminal.trail import Trail

_FRAMES_UNTIL_ABANDONED = 8
"""OpenCode saves the cursor and never restores it. A program that draws in frames restores within one."""
_JUST_MOVED = re.compile(rb"(?:[\r\n]|\x1b\[[0-9;]*+[A-Hdf])(?:\x1b\[[0-9;]*+[mJK])*+\Z")
_LAST_MOVE = re.compile(rb"\x1b\[([0-9]{0,9})(;[0-9]*)?[Hf]\Z")
_SAVED_ONLY_TO_SET_REGION = re.compile(rb"\x1b(?:7|\[s)\x1b\[[0-9;]*r\Z")
_ESCAPE, _LINE_FEED = 0x1B, 0x0A
_COLUMN_MODE, _SAVE_MODE, _SCREEN_WITH_CURSOR = 3, 1048, 1049


def guarded(pieces: Iterable[bytes], height: int = 31, bar: bytes = b"bar") -> bytes:
    """All that a terminal is sent for this output, from the first bar on. For tests and fuzzers."""
    guard = Guard(height, [bar])
    return guard.footer.paint() + b"".join(map(guard.feed, pieces)) + guard.unfinished


class Guard:
    def __init__(self, height: int, lines: Sequence[bytes], columns: int = 100) -> None:
        self.footer = Footer(height, lines)
        self.columns = columns
        self.trail = Trail()
        self.unfinished = b""
        """The start of a sequence, kept until its end shows what it is."""
        self.damaged = False
        """The footer needs painting, and it could not be done on the spot."""
        self.position_queries = 0
        """How many the agent has sent that the terminal has yet to answer."""
        self._frames_to_keep_save = 0
        """Above 0, the saved cursor is the agent's."""
        self._row_below_region: int | None = None
        self._saved_row: int | None = None
        self._in_passthrough = False
        self._escaped = False
        """In a passthrough, the last read ended between two doubled escapes."""
        self._place = self._end = 0
        """Where the sequence at hand lies in the trail."""
        self._choose_pattern()

    def lay_out(self, height: int, lines: Sequence[bytes]) -> None:
        self.footer.lay_out(height, lines)
        self._row_below_region = self._saved_row = None
        self._choose_pattern()

    def at_boundary(self) -> bool:
        return not self._in_passthrough and self.trail.at_boundary()

    def break_off(self) -> bytes:
        """What brings the terminal to a boundary, at the cost of whatever the agent left open."""
        if not self.at_boundary():
            self._in_passthrough = self._escaped = False
            self.trail.add(END_SEQUENCE)
        # Always, because tmux stays in a string past the escapes that end it in other terminals.
        # Twice, because there an escape that came last would pair with the first.
        return END_SEQUENCE * 2

    def may_save_cursor(self, place: int | None = None) -> bool:
        """A terminal has one saved cursor. Straight after the agent restores it, saving changes nothing."""
        return not self._frames_to_keep_save or self.trail.before(place).endswith(RESTORES)

    def feed(self, output: bytes) -> bytes:
        watchful = self.unfinished or self._escaped or self._row_below_region
        if not (watchful or _ESCAPE in output or _LINE_FEED in output):
            self.trail.add(output)
            return output
        output = self._whole_sequences(self.unfinished + output)
        start = self.trail.add(output)
        pieces: list[bytes] = []
        copied = 0
        at = self._skip_passthrough(output, 0) if self._in_passthrough else 0
        while found := self._pattern.search(output, at):
            sequence, at = found[0], found.end()
            if sequence == patterns.PASSTHROUGH:
                at = self._skip_passthrough(output, at)
                continue
            self._place, self._end = start + found.start(), start + at
            if found.lastgroup == "text":
                replacement = self._text_below_region(sequence)
            elif found.lastgroup or len(sequence) > patterns.MAX_PARAMETER_BYTES + 3:
                continue
            else:
                replacement = self._control(sequence) if sequence[1:2] == b"[" else self._escape(sequence)
            if replacement != sequence and self.footer.lines:
                pieces += (output[copied : found.start()], replacement)
                copied = at
        return b"".join((*pieces, output[copied:])) if pieces else output

    def _whole_sequences(self, output: bytes) -> bytes:
        last = output.rfind(b"\x1b")
        if last < 0 or not patterns.UNFINISHED.match(output, last):
            self.unfinished = b""
            return output
        self.unfinished = output[last:]
        return output[:last]

    def _skip_passthrough(self, output: bytes, at: int) -> int:
        self._in_passthrough = True
        if self._escaped and at < len(output):
            self._escaped, at = False, at + 1
        for escape in patterns.ANY_ESCAPE.finditer(output, at):
            self._escaped = escape[0] == b"\x1b"
            if escape[0] == b"\x1b\\":
                self._in_passthrough = False
                return escape.end()
        return len(output)

    def _choose_pattern(self) -> None:
        last_row = None if self._row_below_region else self.footer.region[1]
        self._pattern = patterns.watched(last_row, frame_ends=self._frames_to_keep_save > 0)

    def _now_on_row(self, row: int | None) -> None:
        """The cursor's row is followed only below the agent's own region, where nothing else stops it."""
        earlier = self._row_below_region
        self._row_below_region = row if row and row > self.footer.region[1] else None
        if (earlier is None) != (self._row_below_region is None):
            self._choose_pattern()

    def _text_below_region(self, text: bytes) -> bytes:
        """On the agent's last row, text wraps to the start of the same row."""
        if self.trail.in_sequence(self._place) or not self.footer.modes.is_on(AUTOWRAP):
            return text
        shown, copied, at = b"", 0, 0
        while at < len(text):
            column = self._column(self._place + at) if (cells := cells_by_first_byte(text[at])) else None
            if column is None:
                at += len(text) if cells else 1
                continue
            if column + cells > self.columns and self._step(1) == 0:
                shown, copied = shown + text[copied:at] + b" " * (self.columns - column) + b"\r", at
            at += max(self.columns - column - 1, 1)  # no character has more cells than bytes
        return shown + text[copied:]

    def _escape(self, sequence: bytes) -> bytes:
        modes = self.footer.modes
        match sequence[1:]:
            case b"7":
                self._saved()
            case b"8":
                return sequence + self._restored()
            case b"c":
                blank = self.footer.blank(b"\x1b[H")
                self.footer.modes = Modes()
                return blank + sequence + self._reset()
            case b"#8":  # fills the screen and resets the region
                return sequence + self._reset()
            case b"=" | b">":
                modes.note(sequence, b"\x1b>")
            case b"" | b"D" | b"E":  # line feeds
                return sequence if self._step(1) != 0 else b"\r" * (sequence == b"\x1bE")
            case b"M":
                self._step(-1)
            case _:  # a character set
                modes.note(sequence, sequence[:2] + b"B")
        return sequence

    def _control(self, sequence: bytes) -> bytes:
        prefix, numbers, final = patterns.parts(sequence)
        if final == b"J":
            return self._erase(sequence, numbers[0])
        if prefix == b"?":
            return self._private_modes(sequence, numbers)
        if final in b"HfdABEFe":
            return self._move(sequence, final, numbers)
        if final == b"r":
            return self._set_region(*[*numbers, 0][:2])
        if prefix == b"!":
            self.footer.modes.soft_reset()
            return sequence + self._reset()
        if sequence == b"\x1b[u":
            return sequence + self._restored()
        self._note(sequence, prefix, numbers)
        return sequence

    def _note(self, sequence: bytes, prefix: bytes, numbers: Sequence[int]) -> None:
        modes = self.footer.modes
        match sequence[-1:]:
            case b"s":
                self._saved()
            case b"n":
                self.position_queries += 1
            case b"u":
                modes.note_keyboard(prefix, numbers)
            case b"m" if numbers[0] == 4:
                modes.note(sequence if any(numbers[1:]) else b"\x1b[>4m", b"\x1b[>4m")
            case b"q":
                modes.note(b"\x1b[%d q" % numbers[0], b"\x1b[0 q")
            case b"h" | b"l":
                modes.note(sequence, b"\x1b[4l")

    def _move(self, sequence: bytes, final: bytes, numbers: Sequence[int]) -> bytes:
        footer, count = self.footer, numbers[0] or 1
        if final in b"Hfd":
            row = min(count, footer.rows)
            self._now_on_row(None if footer.modes.is_on(ORIGIN) else row)
            return sequence if row == count else b"\x1b[%d" % row + sequence[2:].lstrip(b"0123456789")
        if final in b"AF":
            self._step(-count)
            return sequence
        room = self._step(count)
        if room == count and final != b"e":
            return sequence
        down = b"\x1b[%dB" % room if room else b""  # unlike `e`, this stops at the region's edge
        return down + b"\r" * (final == b"E")

    def _step(self, count: int) -> int:
        """How far the cursor may move."""
        row = self._row_below_region
        if row is None:
            return count
        count = min(count, self.footer.rows - row)
        self._now_on_row(row + count)
        return count

    def _set_region(self, top: int, bottom: int) -> bytes:
        footer = self.footer
        top, bottom = top or 1, min(bottom or footer.rows, footer.rows)
        if top >= bottom:
            return b""
        footer.region = (top, bottom)
        self._row_below_region = None
        self._choose_pattern()
        return footer.set_region()

    def _erase(self, sequence: bytes, extent: int) -> bytes:
        """Many terminals move an erased screen into scrollback, so the footer is blanked first."""
        footer = self.footer
        if extent == 1:
            return sequence
        if self.may_save_cursor(self._place):
            return footer.blank() + sequence + self._paint()
        if moved := _LAST_MOVE.search(self.trail.before(self._place)):
            row = min(int(moved[1] or 1), footer.rows)
            way_back = b"\x1b[%d%sH" % (row, moved[2] or b"") + self.trail.pen(self._place)
            self.damaged = False
            return footer.blank(way_back) + sequence + footer.paint(way_back)
        self.damaged = True
        return b"\x1b[J" + sequence if extent == 2 else sequence

    def _private_modes(self, sequence: bytes, numbers: Sequence[int]) -> bytes:
        if sequence == patterns.FRAME_END:
            self._keep_save(self._frames_to_keep_save - 1)
            return sequence
        on = sequence.endswith(b"h")
        before = after = b""
        for mode in numbers:
            self.footer.modes.note_private(mode, on)
            if mode == ORIGIN:  # it sends the cursor home
                self._now_on_row(None)
            if mode in ALTERNATE_SCREENS and on != bool(self.footer.modes.alternate_screen):
                before, after = self._switch_screen(mode, on)
            elif mode == _SCREEN_WITH_CURSOR and not on and self.may_save_cursor(self._place):
                before = SAVE  # or the cursor would go back to where the bar was last painted from
            elif mode == _COLUMN_MODE:
                before, after = self.footer.blank(), self._reset()
            elif mode == _SAVE_MODE:
                self._keep_save(_FRAMES_UNTIL_ABANDONED)
        return before + sequence + after

    def _switch_screen(self, mode: int, entering: bool) -> tuple[bytes, bytes]:
        footer = self.footer
        footer.modes.alternate_screen = mode if entering else 0
        if mode == _SCREEN_WITH_CURSOR:  # it saves the cursor itself, over the agent's
            self._keep_save(0)
        may_draw = self.may_save_cursor(self._place)
        blank = footer.blank() if may_draw else b""
        if mode == _SCREEN_WITH_CURSOR:  # after the blanking, which is done in the modes from before
            footer.modes.switch_with_cursor(entering)
        if len(footer.lines) > 1:  # the panel shares only the alternate screen
            self.lay_out(footer.height, footer.lines[-1:])
        if not may_draw:
            self.damaged = True
            return b"", b""
        return blank, (b"" if entering else footer.make_room()) + self._paint()

    def _keep_save(self, frames: int) -> None:
        self._frames_to_keep_save = frames
        self._choose_pattern()

    def _saved(self) -> None:
        self.footer.modes.save_cursor()
        self._saved_row = self._row_below_region
        self._keep_save(_FRAMES_UNTIL_ABANDONED)

    def _restored(self) -> bytes:
        """The agent may restore the same save again, unless it was only stepping over a region change."""
        spent = _SAVED_ONLY_TO_SET_REGION.search(self.trail.before(self._place))
        self.footer.modes.restore_cursor()
        self._now_on_row(self._saved_row)
        self._keep_save(0 if spent else _FRAMES_UNTIL_ABANDONED)
        return self._paint() if self.damaged else b""

    def _reset(self) -> bytes:
        self._frames_to_keep_save = 0
        self.lay_out(self.footer.height, self.footer.lines)
        return self._paint()

    def _paint(self) -> bytes:
        """After the sequence at hand."""
        self.damaged = False
        moved = _JUST_MOVED.search(self.trail.before(self._place, 16))
        return self.footer.paint() + (b"" if moved else self.pending_wrap(self._end))

    def pending_wrap(self, place: int | None = None) -> bytes:
        """What must follow a restoring of the cursor: many terminals do not save a pending wrap with it."""
        return self.trail.wrap_again(self.columns, place) if self._column(place) == self.columns else b""

    def _column(self, place: int | None) -> int | None:
        return self.trail.column(place, self.columns, self.footer.modes.is_on(AUTOWRAP))
