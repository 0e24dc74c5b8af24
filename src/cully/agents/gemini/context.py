"""Context use, from the token counts at the end of Gemini CLI's transcript."""

import json
import os

from cully.agents.loose import integer_at, text_at

_WINDOWS = {"gemini-": 1_048_576, "gemma-4": 256_000}
"""No window is reported. These are the sizes that Gemini CLI itself measures against."""

_TAIL_BYTES = 512 * 1024


def _tail(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return file.read(_TAIL_BYTES).split(b"\n")
    except OSError:
        return []


def latest_use(transcript: str) -> tuple[int, float | None] | None:
    """The tokens in the newest request, and their share of the window if that is known."""
    for line in reversed(_tail(transcript) if os.path.isfile(transcript) else []):
        if b'"tokens"' not in line:
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        tokens = integer_at(row, "tokens", "input")
        if text_at(row, "type") == "gemini" and tokens and tokens > 0:
            model = text_at(row, "model")
            window = next((size for family, size in _WINDOWS.items() if model.startswith(family)), 0)
            return tokens, 100 * tokens / window if tokens <= window else None
    return None
