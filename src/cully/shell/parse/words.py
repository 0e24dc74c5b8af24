"""Reading a command's words: its program, options and operands."""

import re
from collections.abc import Collection, Sequence
from functools import cache, lru_cache

from cully.shell.parse.syntax import MARK

Words = tuple[str, ...]

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_VERSIONED = re.compile(
    r"(python|pypy|pip|pytest|php|ruby|gcc|g\+\+|clang|clang\+\+|clang-tidy|clang-format)-?[\d.]+"
)
_ALIASES = {"pypy": "python", "py": "python", "py.test": "pytest", "gmake": "make", "nodejs": "node"}
_ALIASES |= {"g" + name: name for name in ("head", "tail", "grep", "sed", "awk", "cat", "tee")}  # Homebrew's


@cache
def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def base_name(word: str) -> str:
    """The last part of a path; empty where an expansion supplies any of it."""
    literal = word.rpartition(MARK)[2]
    if MARK in word and "/" not in literal:
        return ""
    return literal.rpartition("/")[2]


@lru_cache(512)
def program_of(word: str) -> str:
    """The name that tables know a program by: `python` for `.venv/bin/python3.12`."""
    if word.isalpha():
        return _ALIASES.get(word, word)
    if MARK in word and re.fullmatch(r"\0\$\{?(?i:py|python)(?:_?BIN)?(?::-[\w./]+)?\}?\0", word):
        return "python"
    name = base_name(word).partition("@")[0].removesuffix(".exe").removesuffix(".phar")
    if versioned := _VERSIONED.fullmatch(name):
        name = versioned[1]
    return _ALIASES.get(name, name)


def operands(arguments: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """The words that are neither options nor the values of the options in `valued`."""
    found, skip = [], False
    for word in arguments:
        if not skip and not word.startswith(("-", "+")):
            found.append(word)
        skip = not skip and word in valued
    return found


def first_operand(arguments: Sequence[str], valued: Collection[str] = ()) -> int:
    """Where the options end."""
    index = 0
    while index < len(arguments) and arguments[index].startswith(("-", "+")):
        index += 2 if arguments[index] in valued else 1
    return min(index, len(arguments))


def options(arguments: Sequence[str]) -> set[str]:
    """The options' names, without `=value`."""
    return {word.partition("=")[0] for word in arguments if word.startswith("-")}


def value_of(arguments: Sequence[str], wanted: Collection[str]) -> str | None:
    for index, word in enumerate(arguments):
        name, equals, value = word.partition("=")
        if name in wanted:
            return value if equals else "".join(arguments[index + 1 : index + 2])
    return None
