"""Cully's entries in a JSON file that belongs to the user, added so that removing them restores it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cully.agents import jsonc

Receipt = dict[str, str]
"""What was there before Cully's first entry: the key paths, and the text of those that were blank."""

_FILE = "file"
_SKELETON = "{}\n"


class SharedFile:
    def __init__(self, path: Path, receipt: Receipt) -> None:
        self._path = path
        self._original = jsonc.read_text(path)
        text = self._original or ""
        self._blank = jsonc.is_blank(text)
        if self._blank:
            start = int(text.startswith("\ufeff"))
            text = text[:start] + _SKELETON + text[start:]
        self.document = jsonc.Document(text)
        self.receipt = dict(receipt)

    def start_receipt(self, *paths: tuple[str, ...]) -> None:
        """Note which of the keys that Cully may need are the user's own."""
        self.receipt = {}
        if self._original is not None:
            self.receipt[_FILE] = "blank" if self._blank else "object"
        for path in ((), *paths):
            if not self._blank and self.document.has(path):
                container = isinstance(self.document.get(path), dict | list)
                interior = self.document.interior(path) if container else ""
                self.receipt[_name(path)] = "" if interior.strip() else interior

    def ensure(self, path: tuple[str, ...], default: Any) -> None:
        """Add a key if it is missing. Refuses a list or an object that the user has as something else."""
        if not self.document.has(path):
            self.document.add(path[:-1], default, path[-1])
        elif isinstance(default, dict | list) and not isinstance(self.document.get(path), type(default)):
            shape = "a list" if isinstance(default, list) else "an object"
            raise jsonc.refusal(
                self._path, f', line {self.document.line(path)}: "{path[-1]}" must be {shape}'
            )

    def remove_where(self, path: tuple[str, ...], unwanted: Callable[[Any], bool]) -> bool:
        """Take entries out of the list at `path`. Returns whether there were any."""
        entries = self.document.get(path)
        found = [
            index
            for index, entry in enumerate(entries if isinstance(entries, list) else ())
            if unwanted(entry)
        ]
        for index in reversed(found):
            self.document.remove((*path, index))
        return bool(found)

    def tidy(self, path: tuple[str, ...]) -> None:
        """If the container at `path` is now empty, remove it, or leave it as the user had it."""
        if self.document.get(path) not in ({}, []) or self.document.interior(path).strip():
            return
        if self.was_there(path) or not path:
            self.document.set_interior(path, self.receipt.get(_name(path), ""))
        else:
            self.document.remove(path)

    def was_there(self, path: tuple[str, ...]) -> bool:
        return _name(path) in self.receipt

    def content(self) -> bytes:
        return self.document.text.encode()

    def remainder(self) -> bytes | None:
        """The content once Cully's entries are gone: None if the file was Cully's alone."""
        self.tidy(())
        text = self.document.text
        if self.receipt.get(_FILE) == "blank":
            text = re.sub(f"\\A(\ufeff?){re.escape(_SKELETON)}", r"\1", text)
        if _FILE not in self.receipt and text == _SKELETON and not self._path.is_symlink():
            return None
        return text.encode()


def _name(path: tuple[str, ...]) -> str:
    return "/" + "/".join(path)
