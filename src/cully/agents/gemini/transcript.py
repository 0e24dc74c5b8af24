"""What no hook tells and Gemini CLI's transcript does: context use, and why a turn ended unfinished."""

import json
import re
from typing import NamedTuple

from cully.agents.fields import integer_at, list_at, text_at
from cully.agents.tail import Tail
from cully.journal.event import Stop

_WINDOWS = {"gemini-": 1_048_576, "gemma-4": 256_000}
"""No window is reported. These are the sizes that Gemini CLI itself measures against."""

_WRITING_TOOLS = ("run_shell_command", "write_file", "replace")
_CANCELLED = "Request cancelled."
_API_ERROR = "[API Error"
_TO_THE_MODEL, _HEAD_BYTES = b'"type":"user"', 120
_MARKS = (b'"tokens"', b'"type":"gemini"', _CANCELLED.encode(), _API_ERROR.encode())
_OVER_THE_LIMIT = re.compile(r"\b429\b|RESOURCE_EXHAUSTED|\bquota\b")


class News(NamedTuple):
    tokens: int = 0
    """In the newest request; 0 if there was none."""
    percent: float | None = None
    stop: Stop | None = None
    answered: bool | None = None
    """Whether the newest message is the model's, and calls no tool. None if there was no new one."""
    wrote: bool = False
    """A command ran, or a file was written."""


def read_news(transcript: Tail) -> News:
    """From the rows added since the last call."""
    news = News()
    for line in transcript.lines():
        if _TO_THE_MODEL in line[:_HEAD_BYTES]:  # which may be long
            news = news._replace(answered=False)
        if not any(mark in line for mark in _MARKS):
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        tokens, model = integer_at(row, "tokens", "input") or 0, text_at(row, "model")
        if text_at(row, "type") == "gemini":
            news = news._replace(answered=not row.get("toolCalls"))
            done = {
                text_at(call, "name")
                for call in list_at(row, "toolCalls")
                if text_at(call, "status") == "success"
            }
            news = news._replace(wrote=news.wrote or not done.isdisjoint(_WRITING_TOOLS))
        if text_at(row, "type") == "gemini" and tokens > 0:
            window = next((size for family, size in _WINDOWS.items() if model.startswith(family)), 0)
            news = news._replace(tokens=tokens, percent=100 * tokens / window if tokens <= window else None)
        elif text_at(row, "type") == "info" and text_at(row, "content") == _CANCELLED:
            news = news._replace(stop="interrupted")
        elif text_at(row, "type") == "error" and (words := text_at(row, "content")).startswith(_API_ERROR):
            news = news._replace(stop=news.stop or ("limit" if _OVER_THE_LIMIT.search(words) else "error"))
    return news
