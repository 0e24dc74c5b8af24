"""Find the lines of an output by which runners tell their verdicts, and read the counts in them."""

import re
from collections import Counter
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from cully.journal.event import TestCounts
from cully.shell.judge.cues import cue_of
from cully.shell.judge.output import LINE_CHARS, lines_with
from cully.shell.runners import BY_NAME
from cully.shell.runners.row import LINE_KINDS, LineKind, Runner
from cully.shell.runners.shared import REWORDED

_PAIR = re.compile(r"(\d+) ([a-z]+)|([A-Za-z][a-z ]*)(?:: |=)(\d+)")
_TALLY_WORDS = {
    **dict.fromkeys(("passed", "passes"), "passed"),
    **dict.fromkeys(("failed", "failure", "failures", "error", "errors", "timed", "invalid"), "failed"),
    "unexpected successes": "failed",
    **dict.fromkeys(("test", "tests", "doctest", "doctests", "property", "properties"), "total"),
    **dict.fromkeys(("skipped", "excluded", "incomplete", "ignored", "todo"), "skipped"),
    **dict.fromkeys(("xfailed", "expected failures"), "expected"),
    "xpassed": "unexpected",
}

Work = Literal["some", "idle", "vacant"]
_WORK: tuple[Work, ...] = ("some", "idle", "vacant")
_WORK_BY_KIND: dict[LineKind, Work] = {"empty": "idle", "passing": "some"}


class RunnerLine(NamedTuple):
    start: int
    end: int
    runner: Runner
    kind: LineKind
    failed: bool
    tests: TestCounts | None = None
    name: str = ""
    skipped: int = 0
    work: Work | None = None

    @property
    def closes(self) -> bool:
        return self.kind in ("summary", "part")


@cache
def compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.MULTILINE | re.ASCII)


@lru_cache(64)
def _patterns(runners: tuple[Runner, ...]) -> list[tuple[str, str, Runner, LineKind]]:
    return [
        (cue_of(source), source, runner, kind)
        for runner in runners
        for kind in LINE_KINDS
        for source in getattr(runner, kind)
    ]


def find_runner_lines(text: str, runners: tuple[Runner, ...]) -> list[RunnerLine]:
    """In the order of the runners, and for each in the order of the lines."""
    found: dict[Runner, list[RunnerLine]] = {}
    closings: set[tuple[Runner, int]] = set()
    for cue, source, runner, kind in _patterns(runners):
        if cue not in text:
            continue
        pattern = compiled(source)
        for start in lines_with(cue, text):
            match = pattern.match(text, start, start + LINE_CHARS)
            if not match or match.end() == start + LINE_CHARS or not (line := _read(match, runner, kind)):
                continue
            if line.closes:
                # The last line of a long summary may also be a short one.
                ends = _line_ends(text, start, line.end)
                if (runner, ends[0]) in closings:
                    continue
                closings.update((runner, end) for end in ends)
            found.setdefault(line.runner, []).append(line)
    return [line for lines in found.values() for line in sorted(lines, key=lambda line: line.start)]


def _line_ends(text: str, start: int, end: int) -> list[int]:
    ends = [text.find("\n", start)]
    while 0 <= ends[-1] < end:
        ends.append(text.find("\n", ends[-1] + 1))
    return ends


def _read(match: re.Match[str], runner: Runner, kind: LineKind) -> RunnerLine | None:
    groups = {name: value for name, value in match.groupdict().items() if value is not None}
    name = groups.get("name", "")
    if runner is REWORDED:
        if not (named := BY_NAME.get(name.lower().replace("typescript", "tsc"))):
            return None
        runner = named
    if kind not in ("summary", "part"):
        failed = kind in ("failure", "trouble", "unstarted")
        return RunnerLine(*match.span(), runner, kind, failed, name=name, work=_WORK_BY_KIND.get(kind))
    sums = _tap_sums(match) if "plan" in groups else _sums(groups)
    work = next((each for each in _WORK if each in groups), None)
    if not sums:
        return (
            None if "plan" in groups else RunnerLine(*match.span(), runner, kind, "bad" in groups, work=work)
        )
    failures = sums["failed"] + sums["errors"]
    rest = sums["total"] - failures - sums["skipped"] - sums["expected"]
    tests = TestCounts(sums.get("passed", max(rest, 0)), failures)
    work = "some" if any(tests) or sums["unexpected"] else "vacant" if work == "vacant" else "idle"
    return RunnerLine(
        *match.span(), runner, kind, "bad" in groups or bool(failures), tests, "", sums["skipped"], work
    )


def _sums(groups: dict[str, str]) -> Counter[str]:
    pairs: list[tuple[str, str]] = [
        (name, groups[name]) for name in ("passed", "failed", "errors", "total", "skipped") if name in groups
    ]
    for number, word, key, value in _PAIR.findall(groups.get("tally", "")):
        pairs.append((_TALLY_WORDS.get(word or key.lower(), ""), number or value))
    sums: Counter[str] = Counter()
    if all(len(number) <= 9 for _, number in pairs):
        for name, number in pairs:
            sums[name] += int(number)
    return sums


def _tap_sums(plan: re.Match[str]) -> Counter[str]:
    """Empty unless every test of the plan has its line."""
    text = plan.string
    end = text.find("\n1..", plan.end())
    rest = text[plan.end() : end if end >= 0 else None]
    passed, failed, skipped = rest.count("\nok "), rest.count("\nnot ok "), rest.count(" # skip")
    whole = str(passed + failed) == plan["plan"]
    return Counter(passed=max(passed - skipped, 0), failed=failed, skipped=skipped) if whole else Counter()
