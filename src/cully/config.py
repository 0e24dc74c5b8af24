"""A project's own checks, required families and prose files, from `.cully.toml`: see docs/verify.md."""

import json
import os
import re
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from cully.text import clip, printable

FILE_NAME = ".cully.toml"
MAX_BYTES = 64 * 1024
MAX_STARS = 4
"""In one pattern. Each further star multiplies the time that a path can take to match."""

Family = Literal["test", "lint", "types", "build"]
FAMILIES: tuple[Family, ...] = get_args(Family)
DEFAULT_REQUIRED: tuple[Family, ...] = ("test",)
_DEFAULT_PROSE = (
    r"(?i:.*\.(?:md|markdown|mdown|rst|adoc|asciidoc)"
    r"|(?:.*/)?(?:readme|licen[cs]e(?:-(?:mit|apache))?|copying|notice|authors|contributors|contributing"
    r"|changelog|changes|notes|todo)\.txt)"
    r"|(?:.*/)?(?:README|LICEN[CS]E(?:-(?:MIT|APACHE))?|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|TODO)"
)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class OwnCheck(NamedTuple):
    words: tuple[str, ...]
    """How the command begins. A path in the first word is relative to the project's root."""
    family: Family = "test"


@dataclass(frozen=True)
class ProjectConfig:
    """The defaults, unless the project's file says otherwise."""

    checks: tuple[OwnCheck, ...] = ()
    prose: tuple[str, ...] = ()
    """Patterns added to the defaults; one that starts with `!` takes files out."""
    problem: str | None = None
    require: tuple[Family, ...] = DEFAULT_REQUIRED

    def is_prose(self, relative_path: str) -> bool:
        return self._prose.fullmatch(relative_path) is not None and relative_path != FILE_NAME

    @cached_property
    def _prose(self) -> re.Pattern[str]:
        added = [_translate(glob) for glob in self.prose if not glob.startswith("!")]
        removed = [_translate(glob[1:]) for glob in self.prose if glob.startswith("!")]
        unless = rf"(?!(?:{'|'.join(removed)})\Z)" if removed else ""
        return re.compile(f"{unless}(?:{'|'.join([_DEFAULT_PROSE, *added])})", re.DOTALL)


def _translate(glob: str) -> str:
    """As in .gitignore: a name with no inner slash matches at any depth, and a folder covers its files."""
    anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", glob.removeprefix("./").strip("/"))
    return anywhere + "".join(_GLOB.get(part) or re.escape(part) for part in parts) + "(?:/.*)?"


class _Mistake(Exception):
    def __init__(self, message: str, *trail: str, skip: int = 0) -> None:
        """`trail` holds keys and values that lead to the place, after `skip` tables of checks."""
        super().__init__(message)
        self.trail = trail
        self.skip = skip

    def line_in(self, text: str) -> int:
        code = re.sub(r"(?m)^[ \t]*#.*", "", text)
        tables = [found.start() for found in re.finditer(r"\[\[\s*checks\s*\]\]", code)]
        place = tables[self.skip] if self.skip < len(tables) and self.trail[0] == "checks" else 0
        for word in self.trail:
            if found := re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])").search(code, place):
                place = found.start()
        return code.count("\n", 0, place) + 1


def load_config(root: Path) -> ProjectConfig:
    """The project's settings, or the defaults with `problem` set. Never raises."""
    try:
        # Not blocking, in case the name is a pipe's.
        with open(
            root / FILE_NAME, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)
        ) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return _problem("it is not a regular file")
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ProjectConfig()
    except OSError as error:
        return _problem(f"it cannot be read ({error.strerror})")
    if len(data) > MAX_BYTES:
        return _problem(f"it is larger than {MAX_BYTES // 1024} KiB")
    try:
        return _parse(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        return _problem("it is not UTF-8 text", data.count(b"\n", 0, error.start) + 1)


def _problem(what: str, line: int | None = None) -> ProjectConfig:
    place = f"{FILE_NAME}, line {line}" if line else FILE_NAME
    return ProjectConfig(
        problem=f"{place}: {clip(printable(what), 160)}. The defaults apply until it is fixed."
    )


def _parse(text: str) -> ProjectConfig:
    import tomllib

    try:
        table = tomllib.loads(text)
        _only(table, ("checks", "prose", "require"))
        checks = tuple(_own_check(entry, index) for index, entry in enumerate(_list(table, "checks")))
        return ProjectConfig(checks, tuple(map(_glob, _list(table, "prose"))), require=_required(table))
    except _Mistake as mistake:
        return _problem(str(mistake), mistake.line_in(text))
    except RecursionError:
        return _problem("it is nested too deeply")
    except ValueError as error:
        what, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return _problem(what[:1].lower() + what[1:], int(line[1]) if line else text.rstrip().count("\n") + 1)


def _only(table: dict[str, Any], keys: tuple[str, ...], *trail: str, skip: int = 0) -> None:
    for key in table:
        if key not in keys:
            hint = (
                "put it above the first [[checks]]"
                if key in ("prose", "require")
                else f"use {' or '.join(keys)}"
            )
            raise _Mistake(f"`{key}` is not a setting here; {hint}", *trail, key, skip=skip)


def _list(table: dict[str, Any], key: str) -> list[object]:
    value = table.get(key, [])
    if not isinstance(value, list):
        raise _Mistake(f'`{key}` must be a list, such as {key} = ["..."]', key)
    return value


def _own_check(entry: object, index: int) -> OwnCheck:
    import shlex

    table = entry if isinstance(entry, dict) else {"command": entry}
    _only(table, ("command", "family"), "checks", skip=index)
    command, family = table.get("command"), str(table.get("family", "test"))
    if family.lower() not in FAMILIES:
        raise _Mistake("`family` must be test, lint, types or build", "checks", "family", family, skip=index)
    if not isinstance(command, str) or not command.strip():
        raise _Mistake('a check needs a command, such as "./scripts/ci"', "checks", str(command), skip=index)
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = tuple(lexer)
    except ValueError:
        raise _Mistake("this command has an unclosed quote", "checks", command, skip=index) from None
    if any(not word.strip("|&;<>()") for word in words):
        raise _Mistake(
            "a check is one command, with no |, &&, ; or redirection", "checks", command, skip=index
        )
    return OwnCheck(words, family.lower())  # type: ignore[arg-type]


def _required(table: dict[str, Any]) -> tuple[Family, ...]:
    if "require" not in table:
        return DEFAULT_REQUIRED
    named = {str(entry).strip().lower() for entry in _list(table, "require")}
    if not named or not named <= set(FAMILIES):
        raise _Mistake("`require` holds one or more of test, lint, types and build", "require")
    return tuple(family for family in FAMILIES if family in named)


def _glob(entry: object) -> str:
    if not isinstance(entry, str) or not entry.strip("!/ "):
        raise _Mistake('`prose` holds patterns, such as "docs/**"', "prose", str(entry))
    if len(re.findall(r"\*\*?", entry)) > MAX_STARS:
        raise _Mistake(f"a pattern may have at most {MAX_STARS} wildcards", "prose", entry)
    return entry.strip()
