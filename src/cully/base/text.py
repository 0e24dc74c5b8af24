"""Small pieces of wording, and untrusted text made safe to print."""

import re
import unicodedata

# Controls, line separators, bidirectional overrides, and the surrogates that stand for non-UTF-8 bytes.
_ACTIVE = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return _NAMED.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def printable(text: str) -> str:
    """One line in which nothing can act on a terminal: such characters are spelled out."""
    return text if text.isprintable() else re.sub(_ACTIVE, _spell, text)


def printable_lines(text: str) -> str:
    """Like `printable`, for prose whose line breaks should stay."""
    return "\n".join(printable(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n"))


def as_typed(text: str) -> str:
    """Without padding, and without what copying from a page adds unseen, such as no-break spaces."""
    if not text.isascii():
        text = re.sub("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]", "", text)
        text = re.sub("[\xa0\u2000-\u200a\u202f\u205f\u3000]", " ", text)
    return text.strip()


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def width(text: str) -> int:
    """Terminal cells that printable text takes. wcwidth would cost more to import than Cully does."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def clip(text: str, cells: int) -> str:
    """Printable text cut to fit, with an ellipsis where it was cut."""
    if width(text) <= cells:
        return text
    used = 0
    for index, character in enumerate(text):
        used += _cells(character)
        if used > cells - 1:
            return text[:index] + "…" if cells > 0 else ""
    return text


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 edit`, `3 edits`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    """`<1m`, `27m`, `3h 05m`, `2d 4h`."""
    minutes = int(max(seconds, 0) // 60)
    if minutes < 60:
        return f"{minutes}m" if minutes else "<1m"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours < 48 else f"{hours // 24}d {hours % 24}h"
