"""A call's output as plain lines. Nothing here is kept."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HEAD_CHARS, TAIL_CHARS = 64 * 1024, 256 * 1024
"""How much of a long output is read, at its start and at its end."""
LINE_CHARS = 600
"""How much of a line, or of a summary of several lines, a pattern sees."""
MAX_LINES_PER_PATTERN = 2000
SHORT_OUTPUT = 24
"""Lines. Whoever reports a longer output may have sent only its end."""

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\([AB0])?")
_GAP = re.compile(
    r"\d (?:lines|characters|chars|tokens|bytes)(?: were)? truncated|truncated output|output truncated"
)
_HOST_NOTES = re.compile(r"^(?:\(\w+ completed with no output\)|Shell cwd was reset to .*)$\n?", re.MULTILINE)
_TASK_PREFIX = re.compile(
    r"\n(?:\[(?!warn\]|error\]|info\]|success\]|doctest\])[a-z\d@][\w:@/.-]{0,60}\]"  # mise, task
    r"|[a-z@][\w@/.-]{0,60}[: ](?:test|lint|build|check|type)[\w:-]{0,30}:) ?",  # turbo, pnpm, bun
)
_GREP_PREFIX = re.compile(r"^\d{1,7}[:-](?!\d\d \+)", re.MULTILINE)


class Output(NamedTuple):
    text: str
    gapped: bool
    """Some of the middle is missing."""


def clean(raw: str, *, tasks: bool, numbered: bool) -> Output:
    """`tasks` takes off the names that task runners put before lines, and `numbered` those of `grep -n`."""
    gapped = len(raw) > HEAD_CHARS + TAIL_CHARS
    if gapped:
        raw = raw[:HEAD_CHARS].rpartition("\n")[0] + "\n" + raw[-TAIL_CHARS:].partition("\n")[2]
    text = _ESCAPE.sub("", raw) if "\x1b" in raw else raw
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\u2009", " ")
    if "no output)" in text or "Shell cwd" in text:
        text = _HOST_NOTES.sub("", text)
    if numbered:
        text = _GREP_PREFIX.sub("", text)
    if tasks:
        text = _TASK_PREFIX.sub("\n", "\n" + text)[1:]
    return Output(text, gapped or ("truncated" in text and _GAP.search(text) is not None))


def lines_with(cue: str, text: str) -> Iterator[int]:
    """Where the visible text starts, in each line that holds `cue`. From the last line up."""
    end = len(text)
    for _ in range(MAX_LINES_PER_PATTERN):
        found = text.rfind(cue, 0, end)
        if found < 0:
            return
        start = end = text.rfind("\n", 0, found) + 1
        if text[start : start + 1] in " \t":
            lead = text[start : start + LINE_CHARS]
            start += len(lead) - len(lead.lstrip(" \t"))
        yield start
