"""How a shell command ended. Gemini CLI says so only in the text that it writes for its model."""

import re
from typing import NamedTuple

from cully.agents.fields import at, list_at, text_at

_WRAPPER = r"(?:<untrusted_context[^>\n]*>\n)?"
_OPENING = re.compile(f"{_WRAPPER}Output: ")
_CANCELLED = re.compile(f"{_WRAPPER}Command was cancelled by user")
_FOOTER = re.compile(
    r"(?:\n(?P<line>Exit Code: (?P<code>-?\d{1,9})))?(?P<signal>\nSignal: .*)?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \d+(?:\n</untrusted_context>)?(?:\n\n\[System\] .*)?\Z"
)
_FOOTER_CHARACTERS = 4000


class ShellResult(NamedTuple):
    exit_code: int | None
    output: str | None
    """None if the text does not hold it."""


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()


def _last_line_shown(response: object) -> str:
    """What the user saw: a string in print mode, rows of styled cells in the interactive one."""
    for row in reversed(list_at(response, "returnDisplay")):
        if isinstance(row, list) and (line := "".join(text_at(cell, "text") for cell in row).strip()):
            return line
    return _last_line(text_at(response, "returnDisplay"))


def read_result(response: object) -> ShellResult:
    """A command that was cancelled, moved to the background or summarised has no known end."""
    content = text_at(response, "llmContent")
    opening = _OPENING.match(content)
    footer = opening and _FOOTER.search(content, max(opening.end(), len(content) - _FOOTER_CHARACTERS))
    if not opening or not footer:
        return ShellResult(None, None)
    output = content[opening.end() : footer.start()]
    line = footer["line"]
    if line and _last_line_shown(response) == line != _last_line(output):
        output, line = f"{output}\n{line}", None  # the command printed that line itself
    if output == "(empty)":
        output = ""
    if line:
        return ShellResult(int(footer["code"]), output)
    return ShellResult(None if footer["signal"] or at(response, "error") else 0, output)


def was_cancelled(response: object) -> bool:
    return _CANCELLED.match(text_at(response, "llmContent")) is not None
