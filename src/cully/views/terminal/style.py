"""Turn styled, untrusted text into one row of bytes."""

from collections.abc import Iterable

from cully.base.text import clip, printable, width
from cully.views.terminal.options import Options

Span = tuple[str, str]
"""Text, and the SGR parameters that it is drawn with."""

_ASCII = str.maketrans("⚠✓✕●│─…▸·→×↑↓█░–—", "!+x*|-~>->x^v#.--")


def cells(spans: Iterable[Span]) -> int:
    return sum(width(printable(text)) for text, _ in spans)


def row(spans: Iterable[Span], columns: int, options: Options, base: str = "") -> bytes:
    """Cut to fit. `base` lies under every span, and fills the row."""
    drawn = ""
    for text, style in spans:
        fitted = clip(printable(text), columns)
        columns -= width(fitted)
        if fitted and options.colour:
            drawn += f"\x1b[{';'.join(filter(None, ('0', base, style)))}m"
        drawn += fitted
    if options.colour:
        # Erased, not padded: a terminal that narrows would wrap the spaces onto a second row.
        drawn += f"\x1b[0;{base}m\x1b[K\x1b[0m" if base and columns > 0 else "\x1b[0m"
    return drawn.encode() if options.unicode else drawn.translate(_ASCII).encode("ascii", "replace")
