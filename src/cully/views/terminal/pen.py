"""The colours, attributes and character set that the next character will be written with."""

import re
from typing import NamedTuple

_SHADE = rb"(?:8(?:;5;[0-9]++|;2;[0-9]++;[0-9]++;[0-9]++|:[0-9:]++)|[0-79])"
# With the escape outside the group, `re` skips back from one escape to the next.
_LAST_COLOURS = {
    b"foreground": re.compile(rb".*\x1b(\[(?:3%b|9[0-7])m)" % _SHADE, re.DOTALL),
    b"background": re.compile(rb".*\x1b(\[(?:4%b|10[0-7])m)" % _SHADE, re.DOTALL),
}
_NO_COLOUR = rb"\x1b(?!\[(?:[34]%b|9[0-7]|10[0-7])m)" % _SHADE
"""The start of any sequence but a change of one colour alone."""
_ATTRIBUTES = re.compile(_NO_COLOUR + rb"\[[0-9;:]*+m")
_MORE_THAN_COLOUR = re.compile(_NO_COLOUR + rb"(?:[78c(]|\[(?:[0-9;:]*+m|[su]|!p|\?1049))")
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
        if not _MORE_THAN_COLOUR.search(output):  # one scan, where the rest takes several
            return self._with_last_uses(output, [])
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
        """Most changes are undone by a reset or by the next of their kind, and those are never looked at."""
        pen = self
        if chosen := _CHARACTER_SET.match(output, max(output.rfind(b"\x1b("), 0)):
            pen = pen._replace(character_set=chosen[0])
        if (plain := max(map(output.rfind, _PLAIN))) >= 0:
            pen, output = pen._replace(changes=()), output[plain + 1 :]
        latest = list(dict.fromkeys(reversed(_ATTRIBUTES.findall(output))))[:_MOST_CHANGES]
        return pen._with_last_uses(output, [(output.rfind(change), change, change) for change in latest])

    def _with_last_uses(self, output: bytes, uses: list[tuple[int, bytes, bytes]]) -> "Pen":
        """`uses` are the attributes in `output`, each as its place, what it sets and its sequence."""
        for setting, pattern in _LAST_COLOURS.items():
            if colour := pattern.match(output):
                uses.append((colour.start(1), setting, b"\x1b" + colour[1]))
        changes = dict(self.changes)
        for _, setting, sequence in sorted(uses):
            changes.pop(setting, None)
            changes[setting] = sequence
        return Pen(tuple(changes.items())[-_MOST_CHANGES:], self.character_set, self.saved)
