"""Where a command's output goes, and how much of it is left after `| grep | tail`."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cully.shell.parse.syntax import MARK, Redirect
from cully.shell.parse.words import Words, names, operands, options

_GREPS = names("grep egrep fgrep rg")
_COPIES = names("cat tee less more bat xcpretty xcbeautify")
FILTERS = _GREPS | _COPIES | names("head tail sed awk cut sort uniq wc tr jq column nl tac fold strings")
_GREP_VALUED = names("-A -B -C -m -e --regexp --color")
_LINE_COUNT = re.compile(r"(?:^| )(?:-n ?|--lines[= ]|-)(\d{1,9})(?: |$)")
_HARMLESS_PATTERNS = ("^#", "^$", r"^\s*$")
_HARMLESS_LINES = (
    "Found 0 errors.",
    "0 errors, 0 warnings",
    "src/errors.ts",
    "3 passed, 0 failed",
    "FAIL: 0",
)
_POSIX_CLASSES = {"[:space:]": r"\s", "[:digit:]": r"\d", "[:alpha:]": "a-zA-Z", "[:alnum:]": r"\w"}

SCREEN, NOWHERE = "", "/dev/null"


class Filter(NamedTuple):
    """With nothing set, it passes everything on."""

    head: int | None = None
    """It keeps this many lines at the start; 0 stands for an unknown number."""
    tail: int | None = None
    pattern: re.Pattern[str] | None = None
    inverted: bool = False
    opaque: bool = False
    """It may drop any line."""
    copies: Words = ()
    """The files that `tee` writes."""
    counts: bool = False
    """It prints only how many lines there were, of those that match its pattern if it has one."""
    looped: bool = False
    """It takes the output of all rounds of a loop together."""


OPAQUE = Filter(opaque=True)


class Route(NamedTuple):
    filters: tuple[Filter, ...] = ()
    target: str = SCREEN

    def behind(self, first: Filter) -> "Route":
        return Route((first, *self.filters), self.target)

    @property
    def selects(self) -> bool:
        return any(each.pattern or each.opaque for each in self.filters)

    @property
    def keeps_the_end(self) -> bool:
        return not self.selects and all(each.head is None for each in self.filters)

    @property
    def hides_nothing(self) -> bool:
        """Whatever was printed, some of it would be seen."""
        return self.target == SCREEN and all(
            not each.opaque
            and (not each.pattern or (each.inverted and each.pattern.pattern in _HARMLESS_PATTERNS))
            and all(limit is None or limit >= 3 for limit in (each.head, each.tail))
            for each in self.filters
        )

    @property
    def keeps_any_count(self) -> bool:
        """For a summary with the same words whether it passed or not: `grep` must not ask for a number."""
        return not any(
            each.opaque or (each.pattern and re.search(r"0|\bok\b|OK", each.pattern.pattern))
            for each in self.filters
        )

    def counts_failures(self, *, tests: bool) -> bool:
        """It ends by counting lines that only a failure has: its pattern asks for one, and fits no pass."""
        if not self.filters or not self.filters[-1].counts:
            return False
        word = "FAIL" if tests else "error"
        return any(
            all(word in branch for branch in each.pattern.pattern.split("|"))
            and not any(map(each.pattern.search, _HARMLESS_LINES))
            for each in self.filters
            if each.pattern and not each.inverted
        )

    def lets_through(self, line: str) -> bool:
        return not any(
            each.opaque or (each.pattern and bool(each.pattern.search(line)) == each.inverted)
            for each in self.filters
        )

    def cuts(self, lines: int) -> tuple[bool, bool]:
        """Whether the start and the end may be missing, when this many lines came out."""
        start = end = False
        room = None
        for each in reversed(self.filters):
            if each.pattern or each.opaque:
                room = 0
            for limit in (each.head, each.tail):
                if limit is not None:
                    room = limit if room is None else min(room, limit)
            # Agents trim blank lines off both ends, so a few more may have come out than are there.
            full = room is not None and lines + 3 > room
            start |= full and each.tail is not None
            end |= full and each.head is not None
        return start, end


def redirected(out: Route, errors: Route, redirects: list[Redirect]) -> tuple[Route, Route]:
    """The routes of standard output and standard error."""
    for descriptor, operator, target in redirects:
        if ">" not in operator:
            continue
        if target in ("/dev/stdout", "/dev/stderr") or (operator == ">&" and target in ("1", "2")):
            route = out if target in ("1", "/dev/stdout") else errors
        else:
            route = Route((), NOWHERE if operator == ">&-" or not target else target.removeprefix("./"))
        if operator.startswith("&") or (operator == ">&" and not descriptor and not target.isdigit()):
            out = errors = route
        elif descriptor == "2":
            errors = route
        elif descriptor in ("", "1"):
            out = route
    return out, errors


@lru_cache(256)
def filter_of(program: str, arguments: Words) -> Filter:
    if program in _COPIES:
        files = operands(arguments) if program == "tee" else ()
        return Filter(copies=tuple(file.removeprefix("./") for file in files))
    if program in ("head", "tail"):
        count = _LINE_COUNT.search(" ".join(arguments))
        lines = int(count[1]) if count else 0 if options(arguments) or "+" in "".join(arguments) else 10
        return Filter(head=lines) if program == "head" else Filter(tail=lines)
    if program in _GREPS:
        return _grep(program, arguments)
    if program == "wc" and arguments == ("-l",):
        return Filter(opaque=True, counts=True)
    script = "".join(operands(arguments)[:1])
    if program == "sed" and "-n" in arguments and (first := re.fullmatch(r"1,(\d{1,9})p", script)):
        return Filter(head=int(first[1]))
    if program == "sed" and "-n" not in arguments and re.match(r"s.(?:\\x1[bB]|\\033|\\e|\x1b)", script):
        return Filter()  # it only takes the colours out
    return OPAQUE


def _grep(program: str, arguments: Words) -> Filter:
    letters = "".join(word for word in arguments if re.fullmatch(r"-[a-zA-Z]+\d*", word))
    long_options = {word for word in options(arguments) if word.startswith("--")}
    patterns = [after for word, after in pairwise(arguments) if word == "-e"]
    patterns = patterns or operands(arguments, _GREP_VALUED - {"--color"})[:1]
    if set(letters) & set("oqlLmfwx") or long_options - {"--", "--color", "--line-buffered"} or not patterns:
        return OPAQUE
    if program == "fgrep" or "F" in letters:
        patterns = [re.escape(pattern) for pattern in patterns]
    elif program == "grep" and not set(letters) & set("EP"):
        # In a basic expression, the backslash is what makes these special.
        patterns = [re.sub(r"\\?[|(){}+?]", lambda m: m[0][1:] or "\\" + m[0], each) for each in patterns]
    source = "|".join(patterns)
    for name, members in _POSIX_CLASSES.items():
        source = source.replace(name, members)
    if not _is_tame(source):
        return OPAQUE
    try:
        pattern = re.compile(source, re.I if "i" in letters else 0)
        return Filter(pattern=pattern, inverted="v" in letters, opaque="c" in letters, counts="c" in letters)
    except re.error:
        return OPAQUE


def _is_tame(source: str) -> bool:
    """Whether an agent's pattern is safe to run on a short line: no repeated group, and few repeats."""
    if (
        len(source) > 300
        or MARK in source
        or re.search(r"\)[*+{]|\(\?|\[\[|\{\d{3}|\[[^]]*(?:--|&&|\|\||~~)", source)
    ):
        return False
    branches = [source] if "(" in source else source.split("|")
    return source.count("(") <= 4 and all(len(re.findall(r"[*+?{]", branch)) <= 3 for branch in branches)
