"""Read `config.toml`. A mistake costs its own line alone, and no message quotes a value: it may be secret."""

import functools
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from cully.base.encoding import decode_text
from cully.base.text import as_typed, printable

if TYPE_CHECKING:
    from cully.config.settings import Setting

MAX_BYTES = 64 * 1024


class Mistake(NamedTuple):
    path: str
    line: int | None
    what: str
    key: str | None
    """The setting that was meant: empty if none, and None if it could be any."""

    def __str__(self) -> str:
        return printable(f"{self.path}{f', line {self.line}' if self.line else ''}: {self.what}.")


class UserFile(NamedTuple):
    values: dict[str, str]
    """By key, as a variable would give them."""
    mistakes: list[Mistake]


class _Wrong(Exception):
    """Its argument says what is wrong with a line."""


def read(path: str, settings: "tuple[Setting, ...]") -> UserFile:
    """Never raises."""
    try:
        if not stat.S_ISREG((about := os.stat(path)).st_mode):
            what = "it is not a regular file"
        elif about.st_size > MAX_BYTES:
            what = f"it is larger than {MAX_BYTES // 1024} KiB"
        else:
            with open(path, "rb") as file:
                return _parse(path, file.read(MAX_BYTES), settings)
    except OSError as error:
        what = f"it cannot be read ({error.strerror})"
    return UserFile({}, [Mistake(path, None, what, None)])


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its line. Only a string in three quotes goes over several."""
    for found in re.finditer(r"""(?:[^\n#"']*(\"{3}|'{3})[\s\S]*?\1)?[^\n]*""", text):
        if (statement := as_typed(found[0])) and not statement.startswith("#"):
            yield text.count("\n", 0, found.start()) + 1, statement


def _key(written: str) -> str:
    return written.lower().replace("-", "_").removeprefix("cully_")


def _meant(statement: str, known: "dict[str, Setting]") -> str:
    import difflib

    word = re.search(r"(?:export |\[?cully\.)?([\w.-]+)", statement)
    return "".join(difflib.get_close_matches(_key(word[1])[:40], known, 1, 0.7)) if word else ""


def _entry(statement: str, known: "dict[str, Setting]") -> tuple[str, str]:
    if statement.startswith("["):
        raise _Wrong("this file has no [sections], so take the line out")
    if "\ufffd" in statement.partition("#")[0]:
        raise _Wrong("it is not UTF-8 text")
    try:
        [(written, value)] = tomllib.loads(statement).items()
    except (ValueError, RecursionError):
        if re.search("[‘’“”„]", statement):
            raise _Wrong('it has curly quotes; type " instead') from None
        if "\\" in statement:
            raise _Wrong("put a value that has a \\ in single quotes") from None
        raise _Wrong('write one setting a line, as in gate = true or notify = "bell"') from None
    if not (setting := known.get(_key(written))):
        meant = _meant(statement, known)
        hint = f"the nearest is `{meant}`" if meant else f"use one of {', '.join(known)}"
        raise _Wrong(f"there is no such setting; {hint}")
    text = (
        str(value).lower() if isinstance(value, int) else as_typed(value) if isinstance(value, str) else "\n"
    )
    if text and not (re.fullmatch(setting.form.pattern, text, re.IGNORECASE) and "\0" not in text):
        raise _Wrong(f"`{setting.key}` must be {setting.form.words}")
    return setting.key, text


@functools.lru_cache(4)
def _parse(path: str, data: bytes, settings: "tuple[Setting, ...]") -> UserFile:
    known, file = {setting.key: setting for setting in settings}, UserFile({}, [])
    for line, statement in _statements(decode_text(data, "replace")):
        try:
            key, value = _entry(statement, known)
            if file.values.get(key, value) != value:
                del file.values[key]
                raise _Wrong(f"`{key}` is set twice")
            file.values.update({key: value} if value else {})
        except _Wrong as wrong:
            file.mistakes.append(Mistake(path, line, str(wrong), _meant(statement, known)))
    return file
