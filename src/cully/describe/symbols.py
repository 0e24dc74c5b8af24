"""A sign for each tone, so that colour is never the only one."""

from cully.describe.tones import Tone

SYMBOLS: dict[Tone | None, str] = {"good": "✓", "bad": "✕", "caution": "!", None: "•"}
