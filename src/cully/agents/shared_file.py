"""Cully's entries in a JSON file that belongs to the user, added so that removing them restores it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cully.agents import jsonc
from cully.agents.adapter import Change, Places
from cully.agents.fields import at, text_at

Receipt = dict[str, str]
"""What was there before Cully's first entry: the key paths, and the text of those that were blank."""

_FILE = "file"
_SKELETON = "{}\n"


class Receipts:
    """One agent's, by the name of each file. They are kept in `installed/`."""

    _PURPOSE = "what uninstall must restore"

    def __init__(self, places: Places, agent: str) -> None:
        self._path = places.wiring.home / "installed" / f"{agent}.json"

    def of(self, name: str) -> Receipt:
        stored = at(jsonc.read_settings(self._path), name)
        return {key: text_at(stored, key) for key in stored} if isinstance(stored, dict) else {}

    def keeping(self, receipts: dict[str, Receipt]) -> Change:
        return Change(self._path, json.dumps({"version": 1, **receipts}).encode(), self._PURPOSE)

    def removal(self) -> list[Change]:
        return [Change(self._path, None, self._PURPOSE)] if self._path.exists() else []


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
                self.note(path)

    def note(self, path: tuple[str, ...]) -> None:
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
        if found and not self.document.interior(path).strip():
            self.document.set_interior(path, self.receipt.get(_name(path), ""))
        return bool(found)

    def put(self, path: tuple[str, str], entry: dict[str, Any], is_ours: Callable[[Any], bool]) -> None:
        """Give a server its place. One that the user gave this name stays theirs."""
        present = self.document.get(path)
        if not self.document.has(path):
            self.start_receipt(path[:1])
        elif is_ours(present) and any(at(present, key) != entry[key] for key in ("command", "args")):
            self.document.remove(path)
        self.ensure(path[:1], {})
        if not self.document.has(path):
            self.document.add(path[:1], entry, path[1])

    def take(self, path: tuple[str, str], is_ours: Callable[[Any], bool]) -> bool:
        """Undo `put`. Returns whether the entry was there."""
        if not is_ours(self.document.get(path)):
            return False
        self.document.remove(path)
        self.tidy(path[:1])
        return True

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
