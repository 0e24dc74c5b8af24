"""Sort what the terminal sends: the panel key, pastes and reports from everything else."""

import re
from typing import Literal

Kind = Literal["keys", "paste", "panel key", "report"]

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
PLAIN_KEYS = frozenset(bytes([code]) for code in (*b"\t\r", *range(0x20, 0x80)))
CUT_SEQUENCE_SECONDS = 0.05
TWICE_SECONDS = 1.0
"""The panel key, pressed again within this time, goes to the agent."""
_TYPED_AT_ONCE = 4
"""More characters than this in one read are a paste that the terminal did not mark."""
_PASTE_GAP_SECONDS = 0.05
_UNENDED_PASTE_SECONDS = 10.0

_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|[\]P_][^\x07\x1b]*\x07?|\\)")
_CUT = re.compile(rb"\x1b\[(?:[0-9][0-9;:]{0,31})?\Z")
_NOTABLE = (
    rb"\x1b\[(?:200~|(?P<report>\d{1,5};\d{1,5}R|(?:4|8|48)(?:;\d{1,5}(?::[\d:]*)?){2,4}t)"
    rb"|(?P<key>[\d:]{1,24};[\d:;]{1,24}u|27;\d{1,3};\d{1,7}~))"
)
_KITTY = re.compile(rb"\x1b\[(\d{1,7})(?::\d*(?::(\d{1,7}))?)?(?:;(\d{0,3})(?::(\d))?(?:;[\d:]*)?)?u")
_MODIFY_OTHER_KEYS = re.compile(rb"\x1b\[27;(\d{1,3});(\d{1,7})~")
CTRL, _LOCKS = 4, 64 | 128
PRESS = 1


def decode_key(sequence: bytes) -> tuple[int, int, int] | None:
    """The code point, modifiers and event type of a key in the kitty or the modifyOtherKeys encoding."""
    if found := _KITTY.fullmatch(sequence):
        code, on_us_layout, modifiers, event = (int(group or 0) for group in found.groups())
        if code > 127 and on_us_layout:
            code = on_us_layout
        return code, ((modifiers or 1) - 1) & ~_LOCKS, event or PRESS
    if found := _MODIFY_OTHER_KEYS.fullmatch(sequence):
        return int(found[2]), int(found[1]) - 1, PRESS
    return None


class Keyboard:
    def __init__(self, panel_key: str | None) -> None:
        self._code = ord(panel_key) if panel_key else None
        legacy = b"" if self._code is None else rb"|\x%02x" % (self._code & 0x1F)
        self._notable = re.compile(_NOTABLE + legacy)
        self.cut = b""
        """The start of a sequence, kept for a moment. A lone Escape is never kept."""
        self._earlier = b""
        self._in_paste = False
        self._last_read_at = self._unmarked_paste_until = 0.0

    @property
    def calm(self) -> bool:
        """Nothing is half read, so that `PLAIN_KEYS` need not be fed."""
        return not (self.cut or self._earlier or self._in_paste)

    def feed(self, received: bytes, now: float) -> list[tuple[Kind, bytes]]:
        if now - self._last_read_at > _UNENDED_PASTE_SECONDS:
            self._in_paste = False
        self._last_read_at = now
        if len(received) > _TYPED_AT_ONCE and len(_SEQUENCE.sub(b"", received)) > _TYPED_AT_ONCE:
            self._unmarked_paste_until = now + _PASTE_GAP_SECONDS
        received, self.cut = self.cut + received, b""
        if cut := _CUT.search(received, max(len(received) - 40, 0)):
            received, self.cut = received[: cut.start()], cut[0]
        return self._sort(received, now)

    def give_up_on_cut(self, now: float) -> list[tuple[Kind, bytes]]:
        received, self.cut = self.cut, b""
        return self._sort(received, now)

    def _sort(self, received: bytes, now: float) -> list[tuple[Kind, bytes]]:
        # A paste marker may have begun in bytes that were already passed on.
        stream, passed = self._earlier + received, len(self._earlier)
        self._earlier = _marker_start(stream)
        parts: list[tuple[Kind, bytes]] = []
        at = 0
        while at < len(stream):
            if self._in_paste:
                end = stream.find(PASTE_END, at)
                self._in_paste = end < 0
                at = len(stream) if end < 0 else end + len(PASTE_END)
                parts.append(("paste", stream[passed:at]))
                passed = at
                continue
            if not (found := self._notable.search(stream, at)):
                break
            at = found.end()
            if found[0] == PASTE_START:
                self._in_paste = True
                start = max(found.start(), passed)
                parts += [("keys", stream[passed:start]), ("paste", stream[start:at])]
                passed = at
            elif found.start() > passed and stream[found.start() - 1] == 0x1B and len(found[0]) == 1:
                continue  # the same key with Alt
            elif found.start() >= passed and (meaning := self._meaning(found, now)):
                parts += [("keys", stream[passed : found.start()]), meaning]
                passed = at
        parts.append(("keys", stream[passed:]))
        return [part for part in parts if part[1]]

    def _meaning(self, found: re.Match[bytes], now: float) -> tuple[Kind, bytes] | None:
        if found["report"]:
            return "report", found[0]
        if now < self._unmarked_paste_until:
            return None
        if not found["key"]:
            return "panel key", found[0]
        key = decode_key(found[0])
        if key is None or key[:2] != (self._code, CTRL):
            return None
        return "panel key", found[0] if key[2] == PRESS else b""


def _marker_start(stream: bytes) -> bytes:
    _, escape, rest = stream[-5:].rpartition(b"\x1b")
    start = escape + rest
    return start if escape and (PASTE_START.startswith(start) or PASTE_END.startswith(start)) else b""
