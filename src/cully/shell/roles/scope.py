"""How much a runner's words and variables leave of a run. What is not known to be harmless is a filter."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase, translate
from functools import cache
from typing import NamedTuple

from cully.shell.parse.syntax import MARK
from cully.shell.parse.words import ASSIGNMENT, Words, names
from cully.shell.runners import RUNNERS
from cully.shell.runners.row import Runner
from cully.shell.runners.variables import ORDINARY

_HARMLESS = (
    "-- -v -q --verbose --quiet --silent --color --color=always|never|auto|yes|no --colors --no-color "
    "--no-colors --no-progress --json --reporter= --format= --output-format= --log-level= --timeout= --jobs= "
    "--parallel --cache --no-cache --cache-dir= --coverage --no-coverage --bail --fail-fast --strict --ci "
    "--offline --locked --frozen --fix"
)
"""For every runner. `Runner.harmless` says how to read it."""
_VALUED = names("--config --output --project --exclude --shard --coverage-reporters --maxWorkers")
_COUNTS = names("-j --jobs --parallel --bail")
_ONLY_JOINED = names("--watch --watchAll")
"""They take a value only after `=`."""
_ONE_TEST = re.compile(r"::|:\d+$|\[.*\]$|^@")
"""Such as `a.py::test_adds` and `a_spec.rb:12`."""
_PACKAGE_QUERY = re.compile(r"[\0\[^]")
"""Such as `...[main]` and `web^...`, whose packages cannot be told from their names."""


class Scope(NamedTuple):
    filters: Words = ()
    paths: Words = ()
    """As they were typed."""
    packages: Words = ()
    all_packages: bool = False
    forwarded: Words = ()
    """What a task or a script hands on to its commands."""


WHOLE = Scope()


class _Known(NamedTuple):
    switches: frozenset[str]
    values: dict[str, list[str]]
    patterns: list[str]
    joins_letters: bool
    """`-xq` is `-x -q`, and `-n4` is `-n 4`. Not so for a runner that has options like `-race`."""


@cache
def _known(runner: Runner) -> _Known:
    switches, patterns = set(), []
    values: dict[str, list[str]] = {}
    required = [word for word in runner.commands.replace(",", "").split() if word.startswith("-")]
    for entry in [*_HARMLESS.split(), *runner.harmless.split(), *required]:
        name, equals, allowed = entry.partition("=")
        if "*" in name or allowed == "*":
            patterns.append(entry)
        elif equals:
            values[name] = allowed.split("|") if allowed else ["*"]
        else:
            switches.add(name)
    long_names = any(re.fullmatch(r"-[a-z]{3,}", name) for name in (*switches, *values))
    return _Known(frozenset(switches), values, patterns, not long_names)


@cache
def valued_options(runner: Runner) -> frozenset[str]:
    known = _known(runner)
    always = {name for name in known.values if name not in known.switches and name not in _ONLY_JOINED}
    listed = names(f"{runner.valued} {runner.package_options} {runner.path_options}")
    return _VALUED | always | listed | {"--color"}


def read_words(runner: Runner, words: Sequence[str], skipped: Iterable[str] = ()) -> tuple[Scope, list[str]]:
    """What the options say, and the operands. `skipped` are options with a value that the caller reads."""
    known, valued, skipped = _known(runner), valued_options(runner), set(skipped)
    filters: list[str] = []
    paths: list[str] = []
    packages: list[str] = []
    operands: list[str] = []
    every = False
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        if not word.startswith("-"):
            if not re.fullmatch(r"\+[\w.-]+", word):  # Rust's toolchain
                operands.append(word)
            continue
        name, joined, value = word.partition("=")
        if known.joins_letters and (letters := _split_letters(word, runner)):
            rest += reversed(letters)
            continue
        has_next = bool(rest) and (not rest[-1].startswith("-") or " " in rest[-1])
        if not joined and has_next and _takes(name, rest[-1], known, valued, skipped):
            value = rest.pop()
            word = f"{word} {value}"
        if name in names(runner.all_packages):
            every = value != "false"
        elif name in names(runner.package_options):
            packages += value.split(",")
        elif name in names(runner.path_options):
            paths.append(value)
        elif name not in skipped and not _is_harmless(word, name, value, known):
            filters.append(word)
    return with_packages(Scope(tuple(filters), tuple(paths), (), every), packages), operands


def _split_letters(word: str, runner: Runner) -> list[str]:
    known, first = _known(runner), word[:2]
    name = word.partition("=")[0]
    is_listed = name in known.switches or name in valued_options(runner) or name in names(runner.all_packages)
    if len(name) <= 2 or first == "--" or is_listed or len(word) > 100:
        return []
    if any(fnmatchcase(word, pattern) for pattern in known.patterns):
        return []
    if first in valued_options(runner):
        return [f"{first}={word[2:]}"]
    return [first, "-" + word[2:]] if first in known.switches else []


def _takes(name: str, following: str, known: _Known, valued: frozenset[str], skipped: set[str]) -> bool:
    if name in known.switches:  # such as `-j 4` and `--color never`, whose value may be left out
        is_setting = following.isdigit() if name in _COUNTS else following in ("true", "false")
        return name != "--" and (is_setting or _fits(following, known.values.get(name, ())))
    return name in valued or name in skipped


def _is_harmless(word: str, name: str, value: str, known: _Known) -> bool:
    if name in known.switches or (name in known.values and _fits(value, known.values[name])):
        return True
    return any(fnmatchcase(word.replace(" ", "=", 1), pattern) for pattern in known.patterns)


def _fits(value: str, patterns: Iterable[str]) -> bool:
    """A file is known by its base name."""
    return any(fnmatchcase(value.rpartition("/")[2], pattern) for pattern in patterns)


def with_packages(scope: Scope, packages: Sequence[str]) -> Scope:
    if not packages:
        return scope
    if set(packages) <= {"*", "**"} and not scope.packages:
        return scope._replace(all_packages=True)
    queries = tuple(name for name in packages if _PACKAGE_QUERY.search(name))
    return Scope(scope.filters + queries, scope.paths, (*scope.packages, *packages), False, scope.forwarded)


def with_filters(scope: Scope, filters: Iterable[str]) -> Scope:
    return scope._replace(filters=(*scope.filters, *filters))


def with_operands(scope: Scope, runner: Runner, operands: Sequence[str]) -> Scope:
    """For a runner that is called directly, whose operands are paths unless they pick single tests."""
    filters, paths = list(scope.filters), list(scope.paths)
    for word in operands:
        if word in names(runner.verbs):
            continue
        if ASSIGNMENT.match(word):  # as `xcodebuild` takes its settings
            filters += [word] if narrows(*word.split("=", 1)) else []
        elif runner.picks_by_name or MARK in word or _is_import_path(runner, word):
            filters.append(word)
        elif single := _ONE_TEST.search(word):
            filters.append(word)
            paths += filter(None, [word[: single.start()]])
        else:
            paths.append(word)
    return scope._replace(filters=tuple(filters), paths=tuple(paths or runner.default_path.split()))


def _is_import_path(runner: Runner, word: str) -> bool:
    return bool(runner.default_path) and not word.startswith((".", "/")) and not word.endswith(".go")


@cache
def readers() -> dict[str, list[Runner]]:
    """The runners that take options, or a choice of tests, from each variable."""
    found: dict[str, list[Runner]] = {}
    for runner in RUNNERS:
        for name in runner.variables.split():
            found.setdefault(name, []).append(runner)
    return found


@cache
def _ordinary() -> tuple[re.Pattern[str], dict[str, list[str]]]:
    entries = [entry.partition("=") for entry in ORDINARY.split()]
    any_value = "|".join(translate(name) for name, equals, _ in entries if not equals)
    return re.compile(any_value), {name: allowed.split("|") for name, equals, allowed in entries if equals}


def narrows(name: str, value: str) -> bool:
    """Whether a variable with this value may take something out of a run."""
    if runners := readers().get(name):
        return read_words(runners[0], value.split()) != (WHOLE, [])
    any_value, limited = _ordinary()
    if name in limited:
        return not all(_fits(word, limited[name]) for word in value.split())
    return not any_value.match(name)
