"""The colours, attributes and character set that the next character will be written with."""

import re
from typing import NamedTuple

_SHADE = rb"8(?:;5;[0-9]++|;2;[0-9]++;[0-9]++;[0-9]++|:[0-9:]++)"
_LAST_COLOURS = {
    b"foreground": re.compile(rb".*(\x1b\[(?:3%b|3[0-79]|9[0-7])m)" % _SHADE, re.DOTALL),
    b"background": re.compile(rb".*(\x1b\[(?:4%b|4[0-79]|10[0-7])m)" % _SHADE, re.DOTALL),
}
_ATTRIBUTES = re.compile(rb"\x1b\[(?![34]%bm|[349][0-79]m|10[0-7]m)[0-9;:]*+m" % _SHADE)
"""Every change that is not of one colour alone."""
_CHARACTER_SET = re.compile(rb"\x1b\([0-~]")
_SAVE_RESTORE_OR_RESET = re.compile(rb"\x1b(?:[78c]|\[(?:[su]|!p|\?1049[hl]))")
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
        pen, at = self, 0
        for found in _SAVE_RESTORE_OR_RESET.finditer(output):
            pen, at = pen._changed_by(output[at : found.start()]), found.end()
            if found[0] in _SAVES:
                pen = pen._replace(saved=pen._replace(saved=None))
            elif found[0] in _RESTORES:
                pen = (pen.saved or Pen())._replace(saved=pen.saved)
            else:
                pen = Pen()
        return pen._changed_by(output[at:])

    def _changed_by(self, output: bytes) -> "Pen":
        """Most changes are undone by a reset or by the next colour, and those are never looked at."""
        reset = max(map(output.rfind, _PLAIN))
        start = max(reset, 0)
        latest = list(dict.fromkeys(reversed(_ATTRIBUTES.findall(output, start))))[:_MOST_CHANGES]
        last_uses = [(output.rfind(change), change, change) for change in latest if change not in _PLAIN]
        for setting, pattern in _LAST_COLOURS.items():
            if colour := pattern.match(output, start):
                last_uses.append((colour.start(1), setting, colour[1]))
        changes = dict(self.changes if reset < 0 else ())
        for _, setting, sequence in sorted(last_uses):
            changes.pop(setting, None)
            changes[setting] = sequence
        chosen = _CHARACTER_SET.match(output, max(output.rfind(b"\x1b("), 0))
        character_set = chosen[0] if chosen else self.character_set
        return Pen(tuple(changes.items())[-_MOST_CHANGES:], character_set, self.saved)
