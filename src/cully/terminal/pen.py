"""The colours, attributes and character set that the next character will be written with."""

import re
from typing import NamedTuple

_SHADE = rb"8(?:;5;[0-9]++|;2;[0-9]++;[0-9]++;[0-9]++|:[0-9:]++)"
_LAST_COLOURS = {
    b"foreground": re.compile(rb".*(\x1b\[(?:3%b|3[0-79]|9[0-7])m)" % _SHADE, re.DOTALL),
    b"background": re.compile(rb".*(\x1b\[(?:4%b|4[0-79]|10[0-7])m)" % _SHADE, re.DOTALL),
}
_ATTRIBUTE = rb"\[(?![34]%bm|[349][0-79]m|10[0-7]m)[0-9;:]*+m" % _SHADE
_NO_ATTRIBUTE = rb"[78c]|\([0-~]|\[(?:[su]|!p|\?1049[hl])"
_BEFORE_RESET = re.compile(rb"\x1b(?:%b)" % _NO_ATTRIBUTE)
_AFTER_RESET = re.compile(rb"\x1b(?:%b|%b)" % (_ATTRIBUTE, _NO_ATTRIBUTE))
_SAVES = (b"\x1b7", b"\x1b[s", b"\x1b[?1049h")
_RESTORES = (b"\x1b8", b"\x1b[u", b"\x1b[?1049l")
_PLAIN = (b"\x1b[m", b"\x1b[0m")
_ASCII = b"\x1b(B"
_MOST_CHANGES = 64


class Pen(NamedTuple):
    changes: tuple[tuple[bytes, bytes], ...] = ()
    """In order, each with what it sets. A change only assigns, so its last use is all that counts."""
    character_set: bytes = _ASCII
    saved: "Pen | None" = None

    def __bytes__(self) -> bytes:
        return b"\x1b[0m" + self.character_set + b"".join([sequence for _, sequence in self.changes])

    def after(self, output: bytes) -> "Pen":
        """Most changes are undone by a reset or by the next colour, and those are never looked at."""
        pen, at = self, 0
        reset = max(map(output.rfind, _PLAIN))
        for found in _BEFORE_RESET.finditer(output, 0, max(reset, 0)):
            pen, at = pen.after(output[at : found.start()])._with(found[0]), found.end()
        at = max(reset, 0)
        for found in _AFTER_RESET.finditer(output, at):
            pen, at = pen._coloured(output, at, found.start())._with(found[0]), found.end()
        return pen._coloured(output, at, len(output))

    def _coloured(self, output: bytes, start: int, end: int) -> "Pen":
        pen = self
        for setting, pattern in _LAST_COLOURS.items():
            if colour := pattern.match(output, start, end):
                pen = pen._assigned(setting, colour[1])
        return pen

    def _assigned(self, setting: bytes, sequence: bytes) -> "Pen":
        others = [change for change in self.changes[-_MOST_CHANGES:] if change[0] != setting]
        return Pen((*others, (setting, sequence)), self.character_set, self.saved)

    def _with(self, sequence: bytes) -> "Pen":
        if sequence in _PLAIN:
            return self._replace(changes=())
        if sequence.startswith(b"\x1b("):
            return self._replace(character_set=sequence)
        if sequence in _SAVES:
            return self._replace(saved=self._replace(saved=None))
        if sequence in _RESTORES:
            return (self.saved or Pen())._replace(saved=self.saved)
        return self._assigned(sequence, sequence) if sequence.endswith(b"m") else Pen()
