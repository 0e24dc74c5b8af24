"""The colours, attributes and character set that the next character will be written with."""

import re

_CHANGE = re.compile(
    rb"(\x1b(?:\[(?:([345]8)[;:](?:5[;:][0-9]++|2[;:]++[0-9]++[;:][0-9]++[;:][0-9]++)m"
    rb"|[0-9;:]*+m|!p|[su]|\?1049[hl])|[78c]|(\()[0-~]))"
)
_PLAIN = frozenset((b"\x1b[m", b"\x1b[0m"))
_RESETS = frozenset((b"\x1b[!p", b"\x1bc"))
_SAVES = frozenset((b"\x1b7", b"\x1b[s", b"\x1b[?1049h"))
_RESTORES = frozenset((b"\x1b8", b"\x1b[u", b"\x1b[?1049l"))
_SPECIAL = _PLAIN | _RESETS | _SAVES | _RESTORES
_CHARACTER_SET = b"("
_MOST_CHANGES = 64


class Pen:
    def __init__(self) -> None:
        self._changes: dict[bytes, bytes] = {}
        """In order, each under what it sets. A change only assigns, so its last use is all that counts."""
        self._saved: dict[bytes, bytes] = {}

    def after(self, output: bytearray) -> "Pen":
        changes, saved = self._changes.copy(), self._saved
        for change, colour, character_set in _CHANGE.findall(bytes(output)):
            if change not in _SPECIAL:
                setting = colour or character_set or change
                changes.pop(setting, None)
                changes[setting] = change
            elif change in _PLAIN:
                changes = {_CHARACTER_SET: changes[_CHARACTER_SET]} if _CHARACTER_SET in changes else {}
            elif change in _SAVES:
                saved = _latest(changes)
            else:
                changes = saved.copy() if change in _RESTORES else {}
        pen = Pen()
        pen._changes, pen._saved = _latest(changes), saved
        return pen

    def __bytes__(self) -> bytes:
        return b"\x1b[0m\x1b(B" + b"".join(self._changes.values())


def _latest(changes: dict[bytes, bytes]) -> dict[bytes, bytes]:
    return changes.copy() if len(changes) <= _MOST_CHANGES else dict(list(changes.items())[-_MOST_CHANGES:])
