"""The tests that a source file declares, read from its text. It goes by indentation, and parses nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cully.tree.file_kinds import language_of, may_hold_tests

SIZE_LIMIT = 1 << 20
_LINE_LIMIT = 400

_TITLE = r"""\s*(?P<quote>["'`])(?P<name>(?:\\.|(?!(?P=quote)).)+)(?P=quote)"""
_MODIFIER = "public|internal|private|protected|static|async|suspend|override|final"
_METHOD = rf"(?:(?:@\w+(?:\([^)]*\))?|\[[^\]]*\]|{_MODIFIER}) )*"
_CALL = r"[xf]?(?:it|test|specify)(?:\.(?!describe|step|extend|use|before|after|slow|set|info)\w+)*"
_DECLARED = {
    "python": r"(?:async )?def (?P<name>test\w*)\(",
    "javascript": rf"(?:await |Deno\.|t\.)?{_CALL}(?:\(.*\))?\({_TITLE}",
    "go": r"func (?:\([^)]*\) )?(?P<name>(?:Test(?!Main\()|Fuzz|Example)\w*)\(",
    "rust": r"(?:pub )?(?:async )?fn (?P<name>\w+)",
    "java": rf"{_METHOD}(?:void|fun|def) (?P<name>\w+|`[^`]+`)\(",
    "dotnet": rf"{_METHOD}(?:void|Task|ValueTask) (?P<name>\w+)(?:<.*>)?\(",
    "swift": rf"{_METHOD}func (?P<name>\w+)\(",
    "php": rf"{_METHOD}function (?P<name>\w+)\(",
    "ruby": rf"(?:def |it (?=\{{))(?P<method>test_\w+|\{{.*)|x?(?:it|test|specify|scenario)\(?{_TITLE}",
    "c": rf"(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(?P<method>\w+)|(?:TEST_CASE|SCENARIO)\({_TITLE}",
    "dart": rf"test(?:Widgets)?\({_TITLE}",
    "elixir": rf"test{_TITLE}",
    "zig": rf"test{_TITLE}",
}
_MARKED = {
    "rust": r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b",
    "java": r"@\w*Test\b|void test[A-Z_]",
    "dotnet": r"\[\w*(?:Fact|Theory|Test|TestMethod|TestCase)\b",
    "swift": r"@Test\b|func test",
    "php": r"function test|@test\b|#\[Test\]",
}
"""Where a test is a function like any other, what tells it from a helper."""
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure)|@(?:skip|expectedFailure)|\.skipTest\("
    r"|\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w+)?\.(?:skip(?:If)?|todo|fixme)\b|SkipTest\b"
    r"|\b(?:it|test)\.fail(?:s|ing)?\b|^\s*x(?:it|test|describe|context|specify)\b"
    r"|[{,] *skip: *(?:true|['\"])|\.Skip(?:f|Now)?\((?!\w+\))"
    r"|#\[ignore|@(?:Disabled|Ignore)|\[Ignore|\bSkip *= *\"|markTest(?:Skipped|Incomplete)|XCTSkip"
    r"|GTEST_SKIP|\bDISABLED_|^\s*(?:skip|pending)(?: *$|[ (]+['\"])|@tag :skip|//go:build ignore",
    re.MULTILINE,
)
_MAY_FAIL = re.compile(r"xfail|expectedFailure|\.fail|todo|pending")
_ASSERTION = re.compile(
    r"(?:\b|_)(?:[aA]ssert|ASSERT|EXPECT|XCTAssert|refute)\w*(?:[ (!.<]|::)"
    r"|\b(?:[eE]xpect\w*|REQUIRE\w*|CHECK\w*)[(<]|\bexpect[ .]"
    r"|\b(?:raises|warns)\(|\b[sS]hould[.( ]|\.Should|\.must_"
    r"|\b(?:require|t)\.(?:Error|Fatal|Fail|No|Equal|True|False|Nil|Len|Contains|Empty|is|ok|equal"
    r"|deepEqual|true|false|throws)\w*\("
)
_COMMENT = r"(?m)^[ \t]*(?:#(?!\[|expect|require)|//(?!go:)).*"
_INERT = {"python": r"""(?s)\"\"\".*?\"\"\"|'''.*?'''""", "php": r"(?!)"}
_BLOCK_COMMENT = r"(?ms)^[ \t]*/\*.*?\*/"


class Case(NamedTuple):
    name: str
    body: str
    """Without its name, comments and white space."""
    skips: int
    """Marks that may keep it from running: its own, and those of what holds it."""
    may_fail: bool
    """One of them lets it fail, and a runner does not count that as a skip."""
    assertions: tuple[str, ...]
    """The first line of each."""

    @property
    def shape(self) -> str:
        """What is left of its body after any renaming, and any change of a value."""
        return re.sub(r"""\w+|"[^"]*"|'[^']*'""", "w", self.body)


def can_read(path: str) -> bool:
    return may_hold_tests(path) and language_of(path) in _DECLARED


def _assertions(lines: list[str]) -> tuple[str, ...]:
    return tuple("".join(line.split()) for line in lines if _ASSERTION.search(line))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _goes_on(line: str) -> bool:
    return line.lstrip().startswith((")", "]", "{"))


def _start(lines: list[str], place: int) -> int:
    """Of the decorators and attributes above a line."""
    start, depth = place, _depth(lines[place])
    for above in range(place - 1, max(place - 200, -1), -1):
        line = lines[above]
        if _depth(line) == depth and line.lstrip().startswith(("@", "#[", "[", "/**")):
            start = above
        elif _depth(line) < depth or (_depth(line) == depth and not _goes_on(line)):
            break
    return start


def _end(lines: list[str], place: int) -> int:
    depth = _depth(lines[place])
    rest = (n for n in range(place + 1, len(lines)) if _depth(lines[n]) <= depth and not _goes_on(lines[n]))
    return next(rest, len(lines))


def _lines(text: str, language: str) -> list[str]:
    """Those that hold code. A long string is one word, since the tests in it are only data."""
    text = re.sub(_INERT.get(language, _BLOCK_COMMENT), '""' if language == "python" else "", text)
    if language == "javascript":  # a formatter puts a long title on a line of its own
        text = re.sub(r"""\(\s*\n\s*(?=["'`])""", "(", text)
    return [line[:_LINE_LIMIT].rstrip() for line in re.sub(_COMMENT, "", text).split("\n") if line.strip()]


def cases_in(path: str, data: bytes | None) -> Iterator[Case]:
    if not data or len(data) > SIZE_LIMIT or not can_read(path):
        return
    language = language_of(path) or ""
    lines, declared = _lines(data.decode("utf-8-sig", "replace"), language), re.compile(_DECLARED[language])
    whole_file = [line for line in lines if line.startswith(("pytestmark", "pytest.", "//go:"))]
    around: list[int] = []
    for place, line in enumerate(lines):
        while around and _depth(lines[around[-1]]) >= _depth(line) and not _goes_on(line):
            around.pop()
        if found := declared.match(line.lstrip()):
            head = lines[_start(lines, place) : place + 1]
            if re.search(_MARKED.get(language, ""), "\n".join(head)):
                name = found["name"] or found["method"]
                body = [line.lstrip()[found.end() :], *lines[place + 1 : _end(lines, place)]]
                outer = [each for n in around for each in lines[_start(lines, n) : n + 1]]
                marks = _SKIP.findall("\n".join([*whole_file, *outer, *head, *body[1:]]))
                yield Case(
                    name.strip("`").removeprefix("DISABLED_"),
                    " ".join(" ".join(body).split()),
                    len(marks),
                    any(map(_MAY_FAIL.search, marks)),
                    _assertions(body),
                )
        if not _goes_on(line):
            around.append(place)
