"""The terminal modes that the agent has changed, and the sequences that undo and redo them."""

from collections.abc import Sequence

ORIGIN, AUTOWRAP, BRACKETED_PASTE, IN_BAND_RESIZE = 6, 7, 2004, 2048
ALTERNATE_SCREENS = (47, 1047, 1049)

_ON_BY_DEFAULT = (AUTOWRAP,)
_MOUSE = (9, 1000, 1001, 1002, 1003, 1005, 1006, 1007, 1015, 1016)
# Cursor keys, reverse video, blink, reverse wrap, keypad, side margins, focus, graphemes, theme reports...
_SWITCHES = (1, 5, 12, 45, 66, 69, 1004, 2027, 2031, 9001, ORIGIN, BRACKETED_PASTE, IN_BAND_RESIZE)
_FOLLOWED = frozenset((*_ON_BY_DEFAULT, *_MOUSE, *_SWITCHES))
_KEYBOARD_STACK_LIMIT = 64
_G0, _G1 = b"\x1b(B", b"\x1b)B"
_CURSOR_STATE = (b"\x1b[?6l", _G0, _G1)
"""A saved cursor includes the origin mode and the character sets."""
_WRAP, _FOR_DRAWING = b"\x1b[?7h", b"\x1b[?7l\x1b[0m"
_AFFECT_DRAWING = (*_CURSOR_STATE, _WRAP)


class Modes:
    def __init__(self) -> None:
        self.alternate_screen = 0
        """The mode by which the alternate screen was entered, or 0."""
        self._changed: dict[bytes, bytes] = {}
        """The sequence in force, under the sequence that undoes it."""
        self._keyboard: tuple[list[int], list[int]] = ([0], [0])
        """The kitty keyboard flags of the main and the alternate screen: the base, then each push."""
        self._saved: dict[bytes, bytes] = {}
        self._saved_on_main: dict[bytes, bytes] = {}

    def note(self, sequence: bytes, default: bytes) -> None:
        """Record a setting, given the sequence that would put it back."""
        self._changed.pop(default, None)
        if sequence != default:
            self._changed[default] = sequence

    def note_private(self, mode: int, on: bool) -> None:
        if mode in _FOLLOWED:
            self.note(_private(mode, on), _private(mode, mode in _ON_BY_DEFAULT))

    def is_on(self, mode: int) -> bool:
        default = mode in _ON_BY_DEFAULT
        return (_private(mode, default) in self._changed) != default

    def note_keyboard(self, operation: bytes, numbers: Sequence[int]) -> None:
        stack = self._keyboard[bool(self.alternate_screen)]
        flags, how, *_ = *numbers, 0
        if operation == b">":
            if len(stack) <= _KEYBOARD_STACK_LIMIT:
                stack.append(flags)
        elif operation == b"<":
            del stack[-(flags or 1) :]
            if not stack:
                stack.append(0)
        else:
            stack[-1] = {2: stack[-1] | flags, 3: stack[-1] & ~flags}.get(how, flags)

    def save_cursor(self) -> None:
        self._saved = self._changed.copy()

    def restore_cursor(self) -> None:
        self._restore(self._saved, _CURSOR_STATE)

    def switch_with_cursor(self, entering: bool) -> None:
        """Mode 1049 saves the main screen's cursor, out of reach of saves on the alternate screen."""
        if entering:
            self._saved_on_main = self._changed.copy()
        else:
            self._restore(self._saved_on_main, (_G0, _G1))  # not every terminal restores origin mode here

    def _restore(self, saved: dict[bytes, bytes], defaults: Sequence[bytes]) -> None:
        for default in defaults:
            self.note(saved.get(default, default), default)

    def soft_reset(self) -> None:
        for default in _AFFECT_DRAWING:
            self.note(default, default)

    def around_drawing(self) -> tuple[bytes, bytes]:
        """What makes the terminal fit to draw on, and what gives it back. Both may move the cursor."""
        if self._changed.keys().isdisjoint(_AFFECT_DRAWING):
            return _FOR_DRAWING, _WRAP
        in_the_way = [default for default in _CURSOR_STATE if default in self._changed]
        before = b"".join(in_the_way) + _FOR_DRAWING
        after = b"".join(self._changed[default] for default in in_the_way)
        return before, after + (_WRAP if self.is_on(AUTOWRAP) else b"")

    def undo(self) -> bytes:
        main, alternate = self._keyboard
        leave = b""
        if self.alternate_screen:
            leave = _pop(alternate) + _private(self.alternate_screen, False)
        shift_in = b"\x0f" if _G1 in self._changed else b""
        # Leaving origin mode moves the cursor, and restoring the cursor brings the mode back.
        origin = b"\x1b[?6l\x1b[9999H" if self.is_on(ORIGIN) else b""
        rest = b"".join(default for default in self._changed if default != _private(ORIGIN, False))
        return leave + _pop(main) + origin + rest + shift_in

    def redo(self) -> bytes:
        main, alternate = self._keyboard
        enter = _private(self.alternate_screen, True) + _push(alternate) if self.alternate_screen else b""
        return _push(main) + enter + b"".join(self._changed.values())


def _private(mode: int, on: bool) -> bytes:
    return b"\x1b[?%d%s" % (mode, b"h" if on else b"l")


def _pop(stack: list[int]) -> bytes:
    return b"\x1b[<u" * (len(stack) - 1) + (b"\x1b[=0u" if stack[0] else b"")


def _push(stack: list[int]) -> bytes:
    base, *pushed = stack
    return (b"\x1b[=%du" % base if base else b"") + b"".join(b"\x1b[>%du" % flags for flags in pushed)
