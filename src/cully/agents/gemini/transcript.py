"""What no hook tells and Gemini CLI's transcript does: context use, and a turn that the user cancelled."""

import json
from typing import NamedTuple

from cully.agents.fields import integer_at, text_at
from cully.agents.tail import Tail

_WINDOWS = {"gemini-": 1_048_576, "gemma-4": 256_000}
"""No window is reported. These are the sizes that Gemini CLI itself measures against."""

_CANCELLED = "Request cancelled."


class News(NamedTuple):
    tokens: int = 0
    """In the newest request; 0 if there was none."""
    percent: float | None = None
    cancelled: bool = False


def read_news(transcript: Tail) -> News:
    """From the rows added since the last call."""
    news = News()
    for line in transcript.lines():
        if b'"tokens"' not in line and _CANCELLED.encode() not in line:
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        tokens, model = integer_at(row, "tokens", "input") or 0, text_at(row, "model")
        if text_at(row, "type") == "gemini" and tokens > 0:
            window = next((size for family, size in _WINDOWS.items() if model.startswith(family)), 0)
            news = news._replace(tokens=tokens, percent=100 * tokens / window if tokens <= window else None)
        elif text_at(row, "type") == "info" and text_at(row, "content") == _CANCELLED:
            news = news._replace(cancelled=True)
    return news
