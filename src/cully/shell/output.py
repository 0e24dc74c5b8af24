"""A call's output as plain lines, and the signs of a verdict in it. Nothing here is kept."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cully.journal.event import TestCounts
from cully.shell.runners.row import SIGN_KINDS, Runner, SignKind

HEAD_CHARS, TAIL_CHARS = 64 * 1024, 256 * 1024
"""How much of a long output is read, at its start and at its end."""
LINE_CHARS = 600
"""How much of a line, or of a summary of several lines, a pattern sees."""
MAX_LINES_PER_PATTERN = 2000

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\([AB0])?")
_GAP = re.compile(r"\d (?:lines|characters|chars|tokens|bytes)(?: were)? truncated|truncated output")
_HOST_NOTES = re.compile(r"^(?:\(\w+ completed with no output\)|Shell cwd was reset to .*)$\n?", re.MULTILINE)
_TASK_PREFIX = re.compile(
    r"^(?:\[(?!warn\]|error\]|info\]|success\]|doctest\])[a-z\d@][\w:@/.-]{0,60}\]"  # mise, task
    r"|[a-z@][\w@/.-]{0,60}[: ](?:test|lint|build|check|type)[\w:-]{0,30}:) ?",  # turbo, pnpm, bun
    re.MULTILINE,
)
_GREP_PREFIX = re.compile(r"^\d{1,7}[:-](?!\d\d \+)", re.MULTILINE)
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]])*\]|\{\d*,?\d*\}|.", re.DOTALL)
_PAIR = re.compile(r"(\d+) ([a-z]+)|([A-Za-z][a-z ]*)(?:: |=)(\d+)")
_TALLY_WORDS = {
    **dict.fromkeys(("passed", "passes"), "passed"),
    **dict.fromkeys(("failed", "failure", "failures", "error", "errors", "timed", "invalid"), "failed"),
    "unexpected successes": "failed",
    **dict.fromkeys(("test", "tests", "doctest", "doctests", "property", "properties"), "total"),
    **dict.fromkeys(("skipped", "excluded", "incomplete", "expected failures"), "skipped"),
}


class Output(NamedTuple):
    text: str
    gapped: bool
    """Some of the middle is missing."""


class Sign(NamedTuple):
    start: int
    end: int
    runner: Runner
    kind: SignKind
    failed: bool
    tests: TestCounts | None = None
    name: str = ""

    @property
    def closes(self) -> bool:
        return self.kind in ("summary", "part")


def clean(raw: str, *, tasks: bool, numbered: bool) -> Output:
    """`tasks` takes off the names that task runners put before lines, and `numbered` those of `grep -n`."""
    gapped = len(raw) > HEAD_CHARS + TAIL_CHARS
    if gapped:
        raw = raw[:HEAD_CHARS].rpartition("\n")[0] + "\n" + raw[-TAIL_CHARS:].partition("\n")[2]
    text = _ESCAPE.sub("", raw) if "\x1b" in raw else raw
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\u2009", " ")
    if "no output)" in text or "Shell cwd" in text:
        text = _HOST_NOTES.sub("", text)
    if numbered:
        text = _GREP_PREFIX.sub("", text)
    if tasks:
        text = _TASK_PREFIX.sub("", text)
    return Output(text, gapped or ("truncated" in text and _GAP.search(text) is not None))


def lines_with(cue: str, text: str) -> Iterator[int]:
    """Where the visible text starts, in each line that holds `cue`. From the last line up."""
    end = len(text)
    for _ in range(MAX_LINES_PER_PATTERN):
        found = text.rfind(cue, 0, end)
        if found < 0:
            return
        start = end = text.rfind("\n", 0, found) + 1
        lead = text[start : start + LINE_CHARS]
        yield start + len(lead) - len(lead.lstrip(" \t"))


def cue_of(pattern: str) -> str:
    """The longest plain text that the first line of any match must hold."""
    runs, depth = [""], 0
    for token in _TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        if token == r"\n" and not depth:
            break
        if token[0] in "?*{" and not depth:
            runs[-1] = runs[-1][:-1]
        plain = token not in ".^$*+?|()" if len(token) == 1 else token[0] == "\\" and not token[1].isalnum()
        if plain and not depth:
            runs[-1] += token[-1]
        else:
            runs.append("")
    return max(runs, key=len)


@cache
def _patterns(runner: Runner) -> tuple[tuple[str, SignKind, str], ...]:
    return tuple((cue_of(source), kind, source) for kind in SIGN_KINDS for source in getattr(runner, kind))


@cache
def _compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.MULTILINE | re.ASCII)


def find_signs(text: str, runners: Iterable[Runner]) -> list[Sign]:
    signs = []
    for runner in runners:
        closings: set[int] = set()
        for cue, kind, source in _patterns(runner):
            if cue not in text:
                continue
            pattern = _compiled(source)
            for start in lines_with(cue, text):
                match = pattern.match(text, start, start + LINE_CHARS)
                if not match or match.end() == start + LINE_CHARS:
                    continue
                sign = _sign(match, runner, kind)
                # The last line of a long summary may also be a short one.
                line_end = text.find("\n", start)
                if sign and not (sign.closes and line_end in closings):
                    signs.append(sign)
                    if sign.closes:
                        closings.update(i for i in range(start, sign.end) if text[i] == "\n")
                        closings.add(text.find("\n", sign.end))
    return sorted(signs, key=lambda sign: sign.start)


def _sign(match: re.Match[str], runner: Runner, kind: SignKind) -> Sign | None:
    groups = {name: value for name, value in match.groupdict().items() if value is not None}
    if kind not in ("summary", "part"):
        return Sign(*match.span(), runner, kind, True, name=groups.get("name", ""))
    tests = _tap_counts(match) if "plan" in groups else _counts(groups)
    if "plan" in groups and not tests:
        return None
    return Sign(*match.span(), runner, kind, "bad" in groups or bool(tests and tests.failed), tests)


def _counts(groups: dict[str, str]) -> TestCounts | None:
    pairs: list[tuple[str, str]] = [
        (name, groups[name]) for name in ("passed", "failed", "errors", "total", "skipped") if name in groups
    ]
    for number, word, key, value in _PAIR.findall(groups.get("tally", "")):
        pairs.append((_TALLY_WORDS.get(word or key.lower(), ""), number or value))
    if not pairs or any(len(number) > 9 for _, number in pairs):
        return None
    sums: dict[str, int] = {}
    for name, number in pairs:
        sums[name] = sums.get(name, 0) + int(number)
    failed = sums.get("failed", 0) + sums.get("errors", 0)
    return TestCounts(
        sums.get("passed", max(sums.get("total", 0) - failed - sums.get("skipped", 0), 0)), failed
    )


def _tap_counts(plan: re.Match[str]) -> TestCounts | None:
    """None unless every test of the plan has its line."""
    text = plan.string
    end = text.find("\n1..", plan.end())
    rest = text[plan.end() : end if end >= 0 else None]
    passed, failed = rest.count("\nok "), rest.count("\nnot ok ")
    return (
        TestCounts(passed - rest.count(" # skip"), failed) if str(passed + failed) == plan["plan"] else None
    )
