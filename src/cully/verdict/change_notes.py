"""What a change does to its tests and checks, read from the two sides of its files."""

import configparser
import contextlib
import json
import posixpath
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cully.config.checks import ProjectCheck
from cully.journal.schema import DAMAGE
from cully.tree.cases import Case, cases_in
from cully.tree.diff import Sides
from cully.tree.file_kinds import is_source, is_test, language_of
from cully.verdict.needs import product_language

ChangeKind = Literal[
    "more-tests", "fewer-tests", "more-skips", "assertions-removed", "suppressions-added",
    "check-settings-changed", "no-test-changed", "new-without-test", "not-compared",
]  # fmt: skip
Change = Mapping[str, Sides]

_SUPPRESSION = re.compile(
    r"""(?:[^"'`]|"[^"]*"|'[^']*')*?(?:#|//|/\*) *(?:noqa|(?:ruff|flake8): *noqa|nosec|NOLINT|nolint"""
    r"|(?:type|pyright|ty|mypy): *ignore|pylint: *disable|(?:es|ox)lint-disable|biome-ignore|lint:ignore"
    r"|@ts-(?:ignore|expect-error|nocheck)|(?:rubocop|swiftlint): *disable|@phpstan-ignore"
    r"|shellcheck disable)"
    r"|\s*(?:#!?\[(?:allow|expect)\(|@(?:file:)?Suppress|#pragma warning disable|\[SuppressMessage)"
)
_SETTINGS = re.compile(
    r"(?:^|/)(?:\.cully\.toml|\.?(?:pytest|tox|mypy|ruff|clippy|nextest)\.(?:ini|toml)|\.flake8|\.?pylintrc"
    r"|\.coveragerc|pyrightconfig\.json|noxfile\.py|(?:jest|vitest|eslint|playwright|ava)\.(?:config|workspace)\.\w+"
    r"|\.(?:eslintrc|mocharc|oxlintrc|golangci|rubocop|swiftlint)(?:\.\w+)?|\.eslintignore|biome\.jsonc?|\.rspec"
    r"|tsconfig[\w.-]*\.json|(?:phpunit\.xml|phpstan\.neon)(?:\.dist)?)$"
)
_TOOLS = re.compile(r"(?:tool:)?(?:pytest|tox|mypy|ruff|flake8|pylint|coverage|(?:based)?pyright|ty)\b")
_CHECK_SCRIPT = re.compile(r"(?:pre)?(?:test|lint|type-?check|types|check)\b")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")
_TABLE = re.compile(r"parametrize|\.each\b|macro_rules!|\[Theory|@Parameterized|[dD]ataProvider|\bt\.Run\(")
_REMARK = re.compile(r"""(?ms)^[ \t]*(?:/\*.*?\*/|r?\"\"\".*?\"\"\"|(?://|#(?![\[a-z]))[^\n]*)""")
_NO_PRODUCT = re.compile(
    r"(?i)(?:^|/)(?:_examples?|bench\w*|scripts?|tools|playgrounds?|www|website|\w*test\w*)/|[.-]d\.ts$|(?:^|/)(?:setup|noxfile)\.py$"
)


class ChangeNote(NamedTuple):
    kind: ChangeKind
    number: int = 0
    paths: tuple[str, ...] = ()


class _Placed(NamedTuple):
    path: str
    case: Case


def _scripts(checks: Sequence[ProjectCheck]) -> set[str]:
    """The project's own programs that are checks, such as `./scripts/ci`."""
    programs = ((check.folder, shlex.split(check.command)[0]) for check in checks if check.named)
    return {posixpath.normpath(posixpath.join(*each)) for each in programs if "/" in each[1]}


def worth_reading(paths: Collection[str], checks: Sequence[ProjectCheck]) -> list[str]:
    scripts = _scripts(checks)
    return [
        path
        for path in paths
        if is_source(path) or path in scripts or path.endswith(_MANIFESTS) or _SETTINGS.search(path)
    ]


def _pair(
    old: list[_Placed], new: list[_Placed]
) -> tuple[list[tuple[_Placed, _Placed]], list[_Placed], list[_Placed]]:
    """The tests on both sides, even if moved or renamed; then those that went, and those that came."""
    pairs = []
    keys: tuple[Callable[[_Placed], object], ...] = (
        lambda each: each,
        lambda each: (each.path, each.case.name, each.case.body),
        lambda each: (each.path, each.case.name),
        lambda each: re.sub(r"^test|[\W_]", "", each.case.name.lower()) or each.case.name,
        lambda each: each.case.body,
    )
    for key in keys:
        waiting: dict[object, list[_Placed]] = {}
        for each in reversed(new):
            waiting.setdefault(key(each), []).append(each)
        left = []
        for each in old:
            pairs.append((each, waiting[key(each)].pop())) if waiting.get(key(each)) else left.append(each)
        old, new = left, [each for same in waiting.values() for each in same]
    return pairs, old, new


def _note(kind: ChangeKind, counts: Mapping[str, int]) -> Iterator[ChangeNote]:
    """Nothing if what some files gained, others lost."""
    if (total := sum(counts.values())) > 0:
        yield ChangeNote(kind, total, tuple(sorted(path for path, count in counts.items() if count > 0)))


def _cases(path: str, text: str | None) -> list[_Placed]:
    return [_Placed(path, case) for case in cases_in(path, (text or "").encode())]


def _assertions_lost(was: Case, now: Case, elsewhere: Collection[str]) -> int:
    """None if the test gained anything, since several are often rewritten as one. Some only move."""
    old, new = Counter(was.assertions), Counter(now.assertions)
    if new - old or Counter(now.body.split()) - Counter([*was.body.split(), "pass"]):
        return 0
    return sum(line not in elsewhere for line in (old - new).elements())


def _gained_a_table(sides: Sides) -> bool:
    return len(_TABLE.findall(sides.new or "")) > len(_TABLE.findall(sides.old or ""))


def _about_tests(change: Change, old: list[_Placed], new: list[_Placed]) -> Iterator[ChangeNote]:
    pairs, gone, come = _pair(old, new)
    # In one file, a test that goes and one that comes are mostly the same, renamed and rewritten.
    lost, gained = Counter(each.path for each in gone), Counter(each.path for each in come)
    lost, gained = lost - gained, gained - lost
    # So are those of a file that is gone, and those that other files gain.
    emptied = Counter({path: count for path, count in lost.items() if change[path].new is None})
    # Several tests are often folded into one table of cases.
    lost = Counter({path: count for path, count in lost.items() if not _gained_a_table(change[path])})
    moved = min(emptied.total(), gained.total())
    yield from _note("more-tests", {**gained, "": -moved})
    yield from _note("fewer-tests", lost - emptied if moved == emptied.total() else {**lost, "": -moved})
    yield from _note("more-skips", Counter(now.path for was, now in pairs if now.case.skips > was.case.skips))
    kept = _kept_lines(change)
    removed: Counter[str] = Counter()
    for was, now in pairs:
        removed[now.path] += _assertions_lost(was.case, now.case, kept)
    yield from _note("assertions-removed", removed)


def _lines(text: str | None) -> Counter[str]:
    return Counter("".join(line.split()) for line in (text or "").split("\n"))


def _kept_lines(change: Change) -> set[str]:
    """Lines of code that some file gained, or that the change has as often as before, wherever they stand."""
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    gained: set[str] = set()
    for sides in change.values():
        old, new = _lines(sides.old), _lines(_REMARK.sub("", sides.new or ""))
        before.update(old)
        after.update(new)
        gained.update(new - old)
    return gained | {line for line, count in after.items() if count >= before[line]}


def _suppressions(text: str | None) -> int:
    return sum(bool(_SUPPRESSION.match(line[:400])) for line in (text or "").split("\n"))


def _check_settings(name: str, text: str) -> object:
    """The part of a manifest that tells checks what to do."""
    with contextlib.suppress(configparser.Error, RecursionError, *DAMAGE):
        if name == "package.json":
            package = json.loads(text or "{}")
            scripts = {
                key: line for key, line in package.get("scripts", {}).items() if _CHECK_SCRIPT.match(key)
            }
            return scripts, [package.get(key) for key in ("jest", "mocha", "ava", "eslintConfig", "xo")]
        if name == "setup.cfg":
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser if _TOOLS.match(section)}
        table = tomllib.loads(text)
        tools = {tool: settings for tool, settings in table.get("tool", {}).items() if _TOOLS.match(tool)}
        return tools, table.get("lints"), table.get("workspace", {}).get("lints")
    return None


def _code(text: str | None) -> str:
    """Without comments, and what a formatter changes."""
    return re.sub(r"""[\s,;"']+""", "", _REMARK.sub("", text or ""))


def _inline_tests(text: str | None) -> list[str]:
    """Rust's, also those that macros declare, and those in documentation."""
    return re.findall(r"(?s)#\[cfg\(test\)\].*|//[/!] ```.*?//[/!] ```", text or "")


def _sets_checks(path: str, sides: Sides, scripts: Collection[str]) -> bool:
    if re.search(r"fixture|testdata", path):
        return False
    if (name := path.rpartition("/")[2]) in _MANIFESTS:  # a new package's settings change no check
        return None not in sides and len({repr(_check_settings(name, text or "")) for text in sides}) > 1
    return (path in scripts or bool(_SETTINGS.search(path))) and _code(sides.old) != _code(sides.new)


def _untested(change: Change, tests: Collection[str], checks: Sequence[ProjectCheck]) -> Iterator[ChangeNote]:
    """`tests` are the changed files that are tests, hold some, or are their data."""
    own, moved = (
        [check for check in checks if check.family == "test"],
        {_code(each.old) for each in change.values()},
    )
    words = " ".join(f"{path} {change[path].new or ''}" if path in change else path for path in tests).lower()
    untested, unnamed = [], []
    for path, sides in change.items():
        language = product_language(path)
        if (
            not language
            or path in tests
            or _NO_PRODUCT.search(path)
            or not _code(sides.new)
            or _code(sides.new) in moved
        ):
            continue
        near = [check for check in own if check.inputs.holds(path)]
        beside = [test for test in tests if language_of(test) in (None, language)]
        if not any(not near or any(check.inputs.holds(test) for check in near) for test in beside):
            untested.append(path)
        elif sides.old is None and not any(
            name.lower() in words for name in _names_in(path, sides.new or "")
        ):
            unnamed.append(path)
    yield from _note("no-test-changed", Counter(untested))
    yield from _note("new-without-test", Counter(unnamed))


def _names_in(path: str, text: str) -> list[str]:
    """By which a test might call on a file."""
    declared = (
        r"\b(?:def|class|func|fn|function|const|struct|enum|interface|type) +(?:\([^)\n]*\) *)?(\w{3,})"
    )
    return [path.rpartition("/")[2].partition(".")[0], *re.findall(declared, text)]


def change_notes(change: Change, paths: Collection[str], checks: Sequence[ProjectCheck]) -> list[ChangeNote]:
    """`paths` are all that changed, and `change` those of them that were read."""
    old = [each for path, sides in change.items() for each in _cases(path, sides.old)]
    new = [each for path, sides in change.items() for each in _cases(path, sides.new)]
    added = {
        path: _suppressions(new) - _suppressions(old)
        for path, (old, new) in change.items()
        if is_source(path)
    }
    scripts = _scripts(checks)
    settings = Counter(path for path, sides in change.items() if _sets_checks(path, sides, scripts))
    tests = {*filter(is_test, paths), *(each.path for each in set(old) ^ set(new))}
    tests |= {
        p
        for p, sides in change.items()
        if p.endswith(".rs") and _inline_tests(sides.old) != _inline_tests(sides.new)
    }
    return [
        *_about_tests(change, old, new),
        *_note("suppressions-added", added),
        *_note("check-settings-changed", settings),
        *_untested(change, tests, checks),
    ]
