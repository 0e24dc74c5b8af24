"""Pass the agent's output on, changing only what would reach the footer.

What `feed` returns depends on the stream alone, never on where reads cut it.
"""

import re
from collections.abc import Iterable, Sequence

from cully.terminal import patterns
from cully.terminal.footer import RESTORE, Footer, move
from cully.terminal.modes import ALTERNATE_SCREENS, ORIGIN, Modes
from cully.terminal.trail import Trail

_FRAMES_UNTIL_ABANDONED = 8
"""OpenCode saves the cursor and never restores it. A program that draws in frames restores within one."""
_RESTORES = (RESTORE, b"\x1b[u")
_HOMES = (b"\x1b[H", b"\x1b[1;1H", b"\x1b[0;0H", b"\x1b[;H", b"\x1b[1H", b"\x1b[0f")
_SAVED_ONLY_TO_SET_REGION = re.compile(rb"\x1b(?:7|\[s)\x1b\[[0-9;]*r\Z")
_ESCAPE, _LINE_FEED = 0x1B, 0x0A
_COLUMN_MODE, _SAVE_MODE = 3, 1048


def guarded(pieces: Iterable[bytes], height: int = 31, bar: bytes = b"bar") -> bytes:
    """All that a terminal is sent for this output, from the first bar on. For tests and fuzzers."""
    guard = Guard(height, [bar])
    return guard.footer.paint() + b"".join(map(guard.feed, pieces)) + guard.unfinished


class Guard:
    def __init__(self, height: int, lines: Sequence[bytes]) -> None:
        self.footer = Footer(height, lines)
        self.trail = Trail()
        self.unfinished = b""
        """The start of a sequence, kept until its end shows what it is."""
        self.damaged = False
        """The footer needs painting, and it could not be done on the spot."""
        self.position_queries = 0
        """How many the agent has sent that the terminal has yet to answer."""
        self._frames_to_keep_save = 0
        self._row_below_region: int | None = None
        self._saved_row: int | None = None
        self._in_passthrough = self._escaped = False
        self._place = 0
        self._choose_pattern()

    def lay_out(self, height: int, lines: Sequence[bytes]) -> None:
        self.footer.lay_out(height, lines)
        self._row_below_region = self._saved_row = None
        self._choose_pattern()

    def at_boundary(self) -> bool:
        return not self._in_passthrough and self.trail.at_boundary()

    def may_save_cursor(self, place: int | None = None) -> bool:
        """A terminal has one saved cursor. Straight after the agent restores it, saving changes nothing."""
        return not self._frames_to_keep_save or self.trail.before(place).endswith(_RESTORES)

    def feed(self, output: bytes) -> bytes:
        if _ESCAPE not in output and _LINE_FEED not in output and not (self.unfinished or self._escaped):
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
            elif len(sequence) <= patterns.MAX_PARAMETER_BYTES + 3:
                self._place = start + found.start()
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
        if self._escaped and at < len(output):  # the last read ended between two doubled escapes
            self._escaped, at = False, at + 1
        for escape in patterns.ANY_ESCAPE.finditer(output, at):
            self._escaped = escape[0] == b"\x1b"
            if escape[0] == b"\x1b\\":
                self._in_passthrough = False
                return escape.end()
        return len(output)

    def _choose_pattern(self) -> None:
        footer = self.footer
        self._pattern = patterns.watched(
            footer.rows,
            vertical_moves=footer.region[1] < footer.rows,
            frame_ends=self._frames_to_keep_save > 0,
        )

    def _escape(self, sequence: bytes) -> bytes:
        modes = self.footer.modes
        match sequence[1:]:
            case b"7":
                modes.save_cursor()
                self._saved()
            case b"8":
                modes.restore_cursor()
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
        prefix = sequence[2:3] if sequence[2] in b"<=>?!" else b""
        final = sequence[-1:]
        numbers = [int(number or 0) for number in sequence[2 + len(prefix) : -1].rstrip().split(b";")]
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

    def _note(self, sequence: bytes, prefix: bytes, numbers: list[int]) -> None:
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

    def _move(self, sequence: bytes, final: bytes, numbers: list[int]) -> bytes:
        footer, count = self.footer, numbers[0] or 1
        if final in b"Hfd":
            row = min(count, footer.rows)
            below = row > footer.region[1] and not footer.modes.is_on(ORIGIN)
            self._row_below_region = row if below else None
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
        """How far the cursor may move. Only below the agent's own region does nothing else stop it."""
        row = self._row_below_region
        if row is None:
            return count
        count = min(count, self.footer.rows - row)
        self._row_below_region = row + count if row + count > self.footer.region[1] else None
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
        self.damaged = True
        if self.trail.before(self._place).endswith(_HOMES):
            return footer.blank(move(1) + self.trail.pen(self._place)) + sequence
        return b"\x1b[J" + sequence if extent == 2 else sequence

    def _private_modes(self, sequence: bytes, numbers: list[int]) -> bytes:
        if sequence == patterns.FRAME_END:
            self._keep_save(self._frames_to_keep_save - 1)
            return sequence
        on = sequence.endswith(b"h")
        before = after = b""
        for mode in numbers:
            self.footer.modes.note_private(mode, on)
            if mode in ALTERNATE_SCREENS and on != bool(self.footer.modes.alternate_screen):
                before, after = self._switch_screen(mode, on)
            elif mode == _COLUMN_MODE:
                before, after = self.footer.blank(), self._reset()
            elif mode == _SAVE_MODE:
                self._keep_save(_FRAMES_UNTIL_ABANDONED)
        return before + sequence + after

    def _switch_screen(self, mode: int, entering: bool) -> tuple[bytes, bytes]:
        footer = self.footer
        footer.modes.alternate_screen = mode if entering else 0
        if mode == 1049:  # it saves the cursor itself, over the agent's
            self._keep_save(0)
        may_draw = self.may_save_cursor(self._place)
        blank = footer.blank() if may_draw else b""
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
        self._saved_row = self._row_below_region
        self._keep_save(_FRAMES_UNTIL_ABANDONED)

    def _restored(self) -> bytes:
        """The agent may restore the same save again, unless it was only stepping over a region change."""
        spent = _SAVED_ONLY_TO_SET_REGION.search(self.trail.before(self._place))
        self._row_below_region = self._saved_row if (self._saved_row or 0) > self.footer.region[1] else None
        self._keep_save(0 if spent else _FRAMES_UNTIL_ABANDONED)
        return self._paint() if self.damaged else b""

    def _reset(self) -> bytes:
        self._frames_to_keep_save = 0
        self.lay_out(self.footer.height, self.footer.lines)
        return self._paint()

    def _paint(self) -> bytes:
        self.damaged = False
        return self.footer.paint()
