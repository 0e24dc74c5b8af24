"""JSON as agents' settings are saved: with a BOM, CRLF, comments or trailing commas.

`Document` edits such a file in place. Removing what was added gives back the same bytes.
"""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.errors import CullyError

MAX_BYTES = 4 * 1024 * 1024
NOTHING_WRITTEN = ". Nothing was written."

KeyPath = Sequence[str | int]

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = rf"({_STRING})|//[^\r\n]*|/\*(?s:.*?)(?:\*/|(\Z))|\A\ufeff"
_TRAILING_COMMA = rf"({_STRING})|(?<![\s\[{{,])\s*+,(?=\s*[\]}}])"
_WHITESPACE = " \t\r\n"


def _blank(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"[^\r\n]", " ", match[0])


def _without_comments(text: str) -> str:
    """Spaces take their place, so that positions stay. An unclosed comment is left to fail the parse."""
    return re.sub(_COMMENT, lambda match: _blank(match) if match[2] is None else match[0], text)


def _strict(text: str) -> str:
    return re.sub(_TRAILING_COMMA, _blank, _without_comments(text))


def loads(text: str) -> Any:
    """Raises `json.JSONDecodeError` with the line in the original text."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(_strict(text))


def refusal(path: Path, problem: str) -> CullyError:
    return CullyError(f"{path}{problem}{NOTHING_WRITTEN}", "Correct that file and try again.")


def read_text(path: Path) -> str | None:
    """The text of a settings file that is blank or holds an object, or None if there is no file."""
    if not os.path.exists(path):
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise refusal(path, f" is not a file of at most {MAX_BYTES >> 20} MiB")
    data = path.read_bytes()
    try:
        text = data.decode()
        if not is_blank(text) and not isinstance(loads(text), dict):
            raise refusal(path, ", line 1: not a JSON object")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise refusal(path, f", line {line}: not UTF-8") from None
    except json.JSONDecodeError as error:
        raise refusal(
            path, f", line {error.lineno}, column {error.colno}: broken JSON ({error.msg})"
        ) from None
    except (ValueError, RecursionError):
        raise refusal(path, ": a value is too long or too deeply nested") from None
    return text


def is_blank(text: str) -> bool:
    return not _without_comments(text).strip(_WHITESPACE)


def read_settings(path: Path) -> dict[str, Any]:
    """For callers that only look: a missing, unreadable or broken file has no settings."""
    try:
        text = read_text(path)
    except (CullyError, OSError):
        return {}
    return {} if text is None or is_blank(text) else dict(loads(text))


class _Item(NamedTuple):
    key: str | int
    start: int
    """Of the key, in an object."""
    value_start: int
    end: int


class Document:
    """The text of a valid document, changed only where an entry is added or removed."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'(?m)^([ \t]+)"', text)
        self._unit = indented[1] if indented else "  "
        self._set(text)

    def _set(self, text: str) -> None:
        self.text = text
        self._plain = _strict(text)

    def get(self, path: KeyPath) -> Any:
        """The value there, or None."""
        item = self._find(path)
        return json.loads(self._plain[item.value_start : item.end]) if item else None

    def has(self, path: KeyPath) -> bool:
        return self._find(path) is not None

    def line(self, path: KeyPath) -> int:
        return self.text.count("\n", 0, self._existing(path).start) + 1

    def interior(self, path: KeyPath) -> str:
        """The text between a container's brackets."""
        item = self._existing(path)
        return self.text[item.value_start + 1 : item.end - 1]

    def set_interior(self, path: KeyPath, text: str) -> None:
        item = self._existing(path)
        self._splice(item.value_start + 1, item.end - 1, text)

    def add(self, path: KeyPath, value: object, key: str | None = None) -> None:
        """Append to the list at `path`, or with `key` to the object there."""
        container = self._existing(path)
        items = self._items(container)
        interior = self.interior(path)
        label = "" if key is None else f"{json.dumps(key)}: "
        if interior.strip() and "\n" not in interior:
            entry = f" {label}{json.dumps(value)}"
        else:
            outer = self._indent(container.start)
            inner = self._indent(items[-1].start) if items else outer + self._unit
            entry = f"\n{label}{json.dumps(value, indent=self._unit)}".replace("\n", self._newline + inner)
            entry += "" if "\n" in interior else self._newline + outer
        trailing = bool(items) and self._comma_after(items[-1]) is not None
        place = container.value_start + 1 + len(interior.rstrip(_WHITESPACE))  # after any comment
        self._splice(place, place, entry + ("," if trailing else ""))
        if items and not trailing:
            self._splice(items[-1].end, items[-1].end, ",")

    def remove(self, path: KeyPath) -> None:
        item = self._existing(path)
        items = self._items(self._existing(path[:-1]))
        start = len(self.text[: item.start].rstrip(_WHITESPACE))
        comma = self._comma_after(item)
        rest = self.text[item.end : comma] if comma is not None else ""
        end = item.end if comma is None else comma + 1
        after_comment = _without_comments(f"{self.text[:start]}x").endswith(" ")
        if after_comment and (rest + self.text[end:]).partition("\n")[0].strip():
            start = item.start  # or the rest of the line would join the comment
        before = self._comma_after(items[-2]) if comma is None and len(items) > 1 else None
        self._splice(start, end, rest)
        if before is not None:
            self._splice(before, before + 1, "")

    def _splice(self, start: int, end: int, text: str) -> None:
        self._set(self.text[:start] + text + self.text[end:])

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _comma_after(self, item: _Item) -> int | None:
        gap = re.match(r"\s*,", _without_comments(self.text[item.end :]))
        return item.end + gap.end() - 1 if gap else None

    def _skip(self, position: int) -> int:
        while self._plain[position] in f"{_WHITESPACE},:":
            position += 1
        return position

    def _items(self, container: _Item) -> list[_Item]:
        opener = self._plain[container.value_start]
        decode = json.JSONDecoder().raw_decode
        items: list[_Item] = []
        end = container.value_start + 1
        while opener in "{[" and self._plain[start := self._skip(end)] not in "]}":
            key, end = decode(self._plain, start) if opener == "{" else (len(items), start)
            value_start = self._skip(end)
            end = decode(self._plain, value_start)[1]
            items.append(_Item(key, start, value_start, end))
        return items

    def _find(self, path: KeyPath) -> _Item | None:
        start = self._skip(0)
        item = _Item("", start, start, len(self._plain.rstrip(_WHITESPACE)))
        for key in path:
            matches = [child for child in self._items(item) if child.key == key]
            if not matches:
                return None
            item = matches[-1]  # of a repeated key, the last one counts
        return item

    def _existing(self, path: KeyPath) -> _Item:
        if (item := self._find(path)) is None:
            raise KeyError(path)
        return item
