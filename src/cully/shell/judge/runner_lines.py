"""Find the lines of an output by which runners tell their verdicts, and read the counts in them."""

import re
from functools import cache
from typing import NamedTuple

from cully.journal.event import TestCounts
from cully.shell.judge.output import LINE_CHARS, lines_with
from cully.shell.judge.pattern_index import candidates
from cully.shell.runners.row import Runner, SignKind

_PAIR = re.compile(r"(\d+) ([a-z]+)|([A-Za-z][a-z ]*)(?:: |=)(\d+)")
_TALLY_WORDS = {
    **dict.fromkeys(("passed", "passes"), "passed"),
    **dict.fromkeys(("failed", "failure", "failures", "error", "errors", "timed", "invalid"), "failed"),
    "unexpected successes": "failed",
    **dict.fromkeys(("test", "tests", "doctest", "doctests", "property", "properties"), "total"),
    **dict.fromkeys(("skipped", "excluded", "incomplete", "expected failures"), "skipped"),
}


class RunnerLine(NamedTuple):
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


@cache
def _compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.MULTILINE | re.ASCII)


def find_runner_lines(text: str, runners: tuple[Runner, ...]) -> list[RunnerLine]:
    """In the order of the runners, and for each in the order of the lines."""
    found: dict[Runner, list[RunnerLine]] = {}
    closings: set[tuple[Runner, int]] = set()
    for _, cue, source, runner, kind in candidates(text, runners):
        pattern = _compiled(source)
        for start in lines_with(cue, text):
            match = pattern.match(text, start, start + LINE_CHARS)
            if not match or match.end() == start + LINE_CHARS or not (sign := _sign(match, runner, kind)):
                continue
            if sign.closes:
                # The last line of a long summary may also be a short one.
                ends = _line_ends(text, start, sign.end)
                if (runner, ends[0]) in closings:
                    continue
                closings.update((runner, end) for end in ends)
            found.setdefault(runner, []).append(sign)
    return [sign for signs in found.values() for sign in sorted(signs, key=lambda sign: sign.start)]


def _line_ends(text: str, start: int, end: int) -> list[int]:
    ends = [text.find("\n", start)]
    while 0 <= ends[-1] < end:
        ends.append(text.find("\n", ends[-1] + 1))
    return ends


def _sign(match: re.Match[str], runner: Runner, kind: SignKind) -> RunnerLine | None:
    groups = {name: value for name, value in match.groupdict().items() if value is not None}
    if kind not in ("summary", "part"):
        return RunnerLine(*match.span(), runner, kind, True, name=groups.get("name", ""))
    tests = _tap_counts(match) if "plan" in groups else _counts(groups)
    if "plan" in groups and not tests:
        return None
    return RunnerLine(*match.span(), runner, kind, "bad" in groups or bool(tests and tests.failed), tests)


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
