"""A project's files, from a list of paths and a way to read one, so that a commit serves too."""

import json
import os
import posixpath
import re
import stat
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from cully.base.encoding import decode_text

Read = Callable[[str], bytes | None]
Table = dict[str, Any]
MAX_BYTES = 2 << 20

NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:\.[^/]+|_?(?:examples?|samples?)|(?:[\w.]+[-_])?_*fixtures?_*|test[-_]?data|node_modules"
    r"|_?vendor(?:ed)?|(?:third|3rd)[-_]?party|site-packages|venv|bower_components|Pods)(?:/|$)"
)
"""Folders of examples, fixtures and other people's code."""
ASIDE = re.compile(
    r"(?i)(?:^|/)(?:(?:_*tests?_*|specs?|__mocks__|deps|external)/"
    r"|(?:[\w-]*(?:template|example)s?|demos?|playgrounds?|dist)(?:/|$))"
)
"""A manifest in one of these is a package only if a workspace lists it."""


def reader_of(root: Path) -> Read:
    def read(path: str) -> bytes | None:
        try:
            # Not blocking, in case the name is a pipe's.
            with open(os.open(root / path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(MAX_BYTES + 1) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
        except (OSError, ValueError):
            return None

    return read


def join(folder: str, path: str) -> str:
    """A path from the root, which is itself ""."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def upwards(folder: str) -> Iterator[str]:
    """A folder, and each above it as far as the root."""
    yield folder
    while folder:
        yield (folder := parent(folder))


def _starting(ordered: list[str], prefix: str) -> list[str]:
    start = bisect_left(ordered, prefix)
    return ordered[start : bisect_left(ordered, prefix + "\U0010ffff", start)]


def folders_below(ordered: list[str], folder: str) -> list[str]:
    return _starting(ordered, f"{folder}/") if folder else [each for each in ordered if each]


def table_at(table: object, *keys: str) -> Table:
    """What is missing, or is no table, reads as an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def matches_folder(patterns: Collection[str], folder: str) -> bool:
    """Whether a workspace's patterns, such as `packages/*` and `!packages/old`, take in a folder."""

    def fits(pattern: str) -> bool:
        pattern = pattern.removeprefix("./").rstrip("/")
        parts = re.split(r"(/\*\*$|\*\*/|\*+|\{[^{}]*\})", pattern, maxsplit=6)
        return re.fullmatch("".join(map(_wildcard, parts)), folder) is not None

    wanted = any(fits(each) for each in patterns if not each.startswith("!"))
    return wanted and not any(fits(each[1:]) for each in patterns if each.startswith("!"))


def _wildcard(part: str) -> str:
    if part.startswith("{"):
        return f"(?:{'|'.join(map(re.escape, part[1:-1].split(',')))})"
    return {"/**": "(?:/.*)?", "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}.get(part) or re.escape(part)


class Files:
    def __init__(self, paths: Collection[str], read: Read) -> None:
        self.paths = sorted(paths)
        self.problems: dict[str, str] = {}
        self._read = read
        self._texts: dict[str, str] = {}
        self._tables: dict[str, Table] = {}
        self._known = set(paths) if isinstance(paths, list | tuple) else paths

    def has(self, folder: str, *names: str) -> str | None:
        """The first of these names that is a file in the folder."""
        prefix = f"{folder}/" if folder else ""
        for name in names:
            if prefix + name in self._known:
                return name
        return None

    def above(self, folder: str, *names: str) -> str | None:
        """The path of the nearest file of one of these names, in the folder or above it."""
        return next((join(each, name) for each in upwards(folder) if (name := self.has(each, *names))), None)

    def starting(self, prefix: str) -> list[str]:
        return _starting(self.paths, prefix)

    def under(self, folder: str) -> list[str]:
        return self.starting(f"{folder}/") if folder else self.paths

    def text(self, folder: str, name: str) -> str:
        """Empty for a file that is not there."""
        path = f"{folder}/{name}" if folder else name
        if path not in self._known:
            return ""
        if path not in self._texts:
            data = self._read(path)
            if data is None or len(data) > MAX_BYTES:
                self.problems[path] = (
                    f"it is larger than {MAX_BYTES >> 20} MiB" if data else "it cannot be read"
                )
                data = b""
            self._texts[path] = decode_text(data, "replace")
        return self._texts[path]

    def table(self, folder: str, name: str) -> Table:
        """JSON, TOML, YAML or INI. A file that cannot be understood is empty, and is among the problems."""
        path = f"{folder}/{name}" if folder else name
        if path not in self._tables:
            text = self.text(folder, name)
            try:
                table = _parse(name, text) if text else {}
                if not isinstance(table, dict):
                    raise ValueError("it holds no table of settings")
            except (ValueError, RecursionError) as error:
                self.problems[path], table = _reason(name, error), {}
            self._tables[path] = table
        return self._tables[path]


def _parse(name: str, text: str) -> object:
    if name.endswith(".json"):
        return json.loads(text)
    if name.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    if name.endswith((".yaml", ".yml")):
        import yaml

        try:
            return yaml.load(text, yaml.BaseLoader) or {}  # builds only strings, lists and tables
        except yaml.YAMLError as error:
            raise ValueError(str(error)) from None
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:
        raise ValueError(str(error)) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def _reason(name: str, error: Exception) -> str:
    """A parser's own message may quote the file."""
    kind = {"cfg": "INI", "yml": "YAML"}.get(ending := name.rpartition(".")[2], ending.upper())
    line = re.search(r"\bline:? +(\d+)", str(error))
    return f"it is not valid {kind}" + (f", at line {line[1]}" if line else "")
