"""Which of the table's hundreds of patterns are worth compiling and trying on an output.

A pattern is tried only if some line opens as it does, and the output holds its cue.
"""

import re
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from cully.shell.runners.row import LINE_KINDS, LineKind, Runner

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]])*\]|\{\d*,?\d*\}|.", re.DOTALL)
_OPENING = re.compile(
    r"(\\d\+|\[1-9\]|\(\?P<\w+>\\d\+\)(?![?*]))|(?! )((?:(?:\\[^\w ]|[^\\\[(.^$+])(?![?*{])){1,3})"
)
_FIRST_CHARACTERS = re.compile(r"\n[ \t]*+(\S.{0,2})")
_DIGITS = frozenset("0123456789")
ANYTHING, NUMBER = "", "0"


class Candidate(NamedTuple):
    rank: int
    cue: str
    source: str
    runner: Runner
    kind: LineKind


class _Shelf:
    """The patterns that open alike. Their cues are worked out when a line first opens that way."""

    def __init__(self) -> None:
        self.patterns: list[tuple[int, str, Runner, LineKind]] = []

    @cached_property
    def by_cue(self) -> dict[str, list[Candidate]]:
        found: dict[str, list[Candidate]] = {}
        for rank, source, runner, kind in self.patterns:
            cue = cue_of(source)
            found.setdefault(cue, []).append(Candidate(rank, cue, source, runner, kind))
        return found


def candidates(text: str, runners: tuple[Runner, ...]) -> list[Candidate]:
    """In the order of the runners and of their patterns."""
    shelves = _shelves(runners)
    starts = set(_FIRST_CHARACTERS.findall("\n" + text))
    openings = {ANYTHING, *starts, *[start[:2] for start in starts], *[start[0] for start in starts]}
    if not _DIGITS.isdisjoint(openings):
        openings.add(NUMBER)
    found: list[Candidate] = []
    for opening in openings & shelves.keys():
        by_cue = shelves[opening].by_cue
        for cue in filter(text.__contains__, by_cue):
            found += by_cue[cue]
    return sorted(found)


@lru_cache(64)
def _shelves(runners: tuple[Runner, ...]) -> dict[str, _Shelf]:
    shelves: dict[str, _Shelf] = {}
    patterns = [
        (source, runner, kind)
        for runner in runners
        for kind in LINE_KINDS
        for source in getattr(runner, kind)
    ]
    for rank, (source, runner, kind) in enumerate(patterns):
        shelves.setdefault(opening_of(source), _Shelf()).patterns.append((rank, source, runner, kind))
    return shelves


@cache
def opening_of(pattern: str) -> str:
    """Up to three first characters of any match, or `NUMBER` for a digit, or else `ANYTHING`."""
    found = _OPENING.match(pattern)
    if not found:
        return ANYTHING
    return NUMBER if found[1] else re.sub(r"\\(.)", r"\1", found[2])


@cache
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
