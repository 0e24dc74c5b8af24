"""A project's own checks, required families and prose files, from `.cully.toml`: see docs/verify.md."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from cully.base.encoding import decode_text
from cully.base.text import as_typed, clip, printable
from cully.config.documentation import Readers, is_documentation

FILE_NAME = ".cully.toml"
MAX_BYTES = 64 * 1024
MAX_STARS = 4
"""In one pattern. Each further star multiplies the time that a path can take to match."""

Family = Literal["test", "lint", "types", "build"]
Matcher = Callable[[str], bool]
FAMILIES: tuple[Family, ...] = get_args(Family)
DEFAULT_REQUIRED: tuple[Family, ...] = ("test",)

# Each of these would be read without complaint, and then never match. First match wins.
_NO_COMMAND = (
    (r"[\r\n]", "a check is one command, on one line"),
    (r"[‘’“”„]", "this command has curly quotes; type \" or ' instead"),
    (r"(?:^| )-?[‐-―−]", "this command has a long dash; type - or -- instead"),
    (r"^\S*\\\w", "write a path with /, not \\"),
    (r"^[$%] ", "leave the shell's prompt out of the command"),
    (r"`|\s#", "a check is the command alone, with no backquotes or comment"),
    (r"^(?:\w+=\S*\s*)+$", "this sets a variable, but names no command"),
)
_NO_PATTERN = (
    (r"[\\\x00-\x1f]", "write a path with /, not \\"),
    (r"\{[^}]*,|[,;] ?\*|\.\w+[,;]? \S*\*|/[,;]", 'give each pattern by itself, such as "*.tex", "*.txt"'),
    (r"^~/|(?:^|/)\.\.(?:/|$)|/\./|//|^\./?$", "a pattern is a path inside the project, from its root"),
)


class OwnCheck(NamedTuple):
    words: tuple[str, ...]
    """How the command begins. A path in the first word is relative to `folder`."""
    family: Family = "test"
    name: str = ""
    folder: str = ""
    """Where it runs, relative to the project's root."""
    paths: tuple[str, ...] = ()
    """Its inputs, as patterns from the root."""


@dataclass(frozen=True)
class ProjectConfig:
    """The defaults, unless the project's file says otherwise."""

    checks: tuple[OwnCheck, ...] = ()
    prose: tuple[str, ...] = ()
    """Patterns added to the defaults; one that starts with `!` takes files out."""
    problem: str | None = None
    require: tuple[Family, ...] = DEFAULT_REQUIRED
    allow_old_failures: bool = False
    readers: Readers = field(default_factory=Readers, compare=False, repr=False)

    def is_prose(self, path: str) -> bool:
        """Whether a file is left out of the content. `path` is relative to the root."""
        if not self.prose and not is_documentation(path):
            return False
        added, removed, inputs = self._patterns
        if path == FILE_NAME or removed(path) or any(reads(path) for reads in inputs):
            return False
        return added(path) or (is_documentation(path) and not self.readers.may_read(path))

    @cached_property
    def _patterns(self) -> tuple[Matcher, Matcher, list[Matcher]]:
        return (
            matcher(tuple(glob for glob in self.prose if not glob.startswith("!"))),
            matcher(tuple(glob[1:] for glob in self.prose if glob.startswith("!"))),
            [matcher(check.paths) for check in self.checks if check.paths],
        )


@lru_cache(256)
def matcher(patterns: tuple[str, ...]) -> Matcher:
    """As in .gitignore."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    # `[id]` is also a folder's name in many web projects.
    lines = [line for glob in patterns for line in dict.fromkeys((glob, re.sub(r"(?<!\\)\[", r"\\[", glob)))]
    spec = GitIgnoreSpec.from_lines(re.sub("^#", r"\\#", line) for line in lines)
    return lambda path: spec.match_file(on_one_line(path))


def on_one_line(path: str) -> str:
    """For pathspec, whose wildcards stop at a line break in a name. Git's do not."""
    return path.replace("\n", "\0")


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
    return replace(_load(root), readers=Readers(lambda name: _small_file(root / name)))


def config_from(read: Callable[[str], bytes | None]) -> ProjectConfig:
    """The same from files that are not on disk, such as a commit's."""
    data = read(FILE_NAME)
    config = ProjectConfig() if data is None else _from_bytes(data)
    return replace(config, readers=Readers(read))


def _small_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size < 1 << 20 else None
    except OSError:
        return None


def _load(root: Path) -> ProjectConfig:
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
    return _from_bytes(data)


def _from_bytes(data: bytes) -> ProjectConfig:
    if len(data) > MAX_BYTES:
        return _problem(f"it is larger than {MAX_BYTES // 1024} KiB")
    try:
        return _parse(decode_text(data))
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
        _only(table, ("checks", "prose", "require", "allow_old_failures"))
        return ProjectConfig(
            _own_checks(table),
            tuple(_glob(entry, "prose") for entry in _list(table, "prose")),
            require=_required(table),
            allow_old_failures=_switch(table, "allow_old_failures"),
        )
    except _Mistake as mistake:
        return _problem(str(mistake), mistake.line_in(text))
    except RecursionError:
        return _problem("it is nested too deeply")
    except ValueError as error:
        what, _, place = str(error).partition(" (at ")
        if not (found := re.match(r"line (\d+), column (\d+)", place)):
            return _problem(what[:1].lower() + what[1:], text.rstrip().count("\n") + 1)
        line, column = map(int, found.groups())
        if not (there := text.split("\n")[line - 1][column - 1 : column]).isascii():
            what += f", at a {unicodedata.name(there, 'strange character').lower()}"  # it may look right
        return _problem(what[:1].lower() + what[1:], line)


def _only(table: dict[str, Any], keys: tuple[str, ...]) -> None:
    for key in table:
        if key not in keys:
            hint = (
                "put it above the first [[checks]]"
                if key in ("prose", "require", "allow_old_failures")
                else f"use {' or '.join(keys)}"
            )
            raise _Mistake(f"`{key}` is not a setting here; {hint}", key)


def _list(table: dict[str, Any], key: str) -> list[object]:
    value = table.get(key, [])
    if not isinstance(value, list):
        raise _Mistake(f'`{key}` must be a list, such as {key} = ["..."]', key)
    return value


def _switch(table: dict[str, Any], key: str) -> bool:
    if not isinstance(value := table.get(key, False), bool):
        raise _Mistake(f"`{key}` is true or false, without quotes", key)
    return value


def _first_fault(text: str, faults: tuple[tuple[str, str], ...]) -> str | None:
    return next((message for pattern, message in faults if re.search(pattern, text)), None)


def _words(command: str) -> tuple[str, ...]:
    """Raises ValueError, which says why no shell line could start so."""
    import shlex

    line = as_typed(re.sub(r"\\\r?\n", "", command))
    if fault := _first_fault(re.sub(r"""'[^']*'|"[^"]*\"""", "''", line), _NO_COMMAND):
        raise ValueError(fault)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = tuple(lexer)
    except ValueError:
        raise ValueError("this command has an unclosed quote") from None
    if any(not word.strip("|&;<>()") for word in words):
        raise ValueError("a check is one command, with no |, &&, ; or redirection")
    if not words:
        raise ValueError('a check needs a command, such as "./scripts/ci"')
    return words


def _folder(entry: object) -> str:
    folder = as_typed(entry) if isinstance(entry, str) else ".."
    if (
        folder.startswith(("/", "~"))
        or ".." in folder.split("/")
        or "\\" in folder
        or not folder.isprintable()
    ):
        raise _Mistake("`folder` is a path inside the project, from its root, written with /", "folder")
    return "" if (folder := os.path.normpath(folder)) == "." else folder


def _check_from(table: dict[str, Any]) -> OwnCheck:
    _only(table, ("command", "family", "name", "folder", "paths"))
    command, given, name = table.get("command"), str(table.get("family", "test")), table.get("name", "")
    if (family := as_typed(given).lower()) not in FAMILIES:
        raise _Mistake("`family` must be test, lint, types or build", "family", given)
    if not isinstance(name, str) or not as_typed(name).isprintable():
        raise _Mistake('`name` is a short text, such as "api"', "name")
    paths = tuple(_glob(entry, "paths") for entry in _list(table, "paths"))
    if "paths" in table and all(path.startswith("!") for path in paths):
        raise _Mistake("`paths` names no file; leave it out for a check of the whole project", "paths")
    try:
        words = _words(command if isinstance(command, str) else "")
    except ValueError as error:
        raise _Mistake(str(error), str(command)) from None
    return OwnCheck(words, family, as_typed(name), _folder(table.get("folder", ".")), paths)


def _own_checks(table: dict[str, Any]) -> tuple[OwnCheck, ...]:
    checks: list[OwnCheck] = []
    for index, entry in enumerate(_list(table, "checks")):
        try:
            check = _check_from(entry if isinstance(entry, dict) else {"command": entry})
            for other in checks:
                if (other.words, other.folder) == (
                    check.words,
                    check.folder,
                ) and other.family != check.family:
                    message = f"this command is a {other.family} check already, and can be of one family only"
                    raise _Mistake(message, check.family)
                if check.name and other.name.casefold() == check.name.casefold():
                    raise _Mistake("another check has this name", "name")
        except _Mistake as mistake:
            raise _Mistake(str(mistake), "checks", *mistake.trail, skip=index) from None
        checks.append(check)
    return tuple(checks)


def _required(table: dict[str, Any]) -> tuple[Family, ...]:
    if "require" not in table:
        return DEFAULT_REQUIRED
    named = {as_typed(str(entry)).lower() for entry in _list(table, "require")}
    if not named or not named <= set(FAMILIES):
        raise _Mistake("`require` holds one or more of test, lint, types and build", "require")
    return tuple(family for family in FAMILIES if family in named)


def _glob(entry: object, key: str) -> str:
    glob = as_typed(entry) if isinstance(entry, str) else ""
    if not glob.strip("!/ "):
        raise _Mistake(f'`{key}` holds patterns, such as "docs/**"', key, str(entry))
    sign, path = ("!", glob[1:].lstrip()) if glob.startswith("!") else ("", glob)
    if len(re.findall(r"\*\*?", path)) > MAX_STARS:
        raise _Mistake(f"a pattern may have at most {MAX_STARS} wildcards", key, str(entry))
    if fault := _first_fault(path, _NO_PATTERN):
        raise _Mistake(fault, key, str(entry))
    if any(low > high for low, high in re.findall(r"(.)-([^\]])", "".join(re.findall(r"\[.*?\]", path)))):
        path = path.replace("[", r"\[")  # no range, so a name
    return sign + re.sub(r"^\./", "/", path)
