"""The files in one of Codex's patches, from its text or from Codex's record of applying it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cully.journal.event import FileOp

_HEADER = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)(?:\r?\n\*\*\* Move to: ([^\r\n]+))?", re.MULTILINE
)
_OPS: dict[str, FileOp] = {"add": "create", "update": "edit", "delete": "delete"}


class PatchedFile(NamedTuple):
    op: FileOp
    path: str
    to: str | None = None


def from_text(patch: str) -> list[PatchedFile]:
    return [_file(kind.lower(), path.strip(), to.strip()) for kind, path, to in _HEADER.findall(patch)]


def from_changes(changes: dict[str, Any]) -> Iterator[PatchedFile]:
    for path, change in sorted(changes.items()):
        yield _file(change.get("type"), path, change.get("move_path"))


def _file(kind: str, path: str, to: str | None) -> PatchedFile:
    return PatchedFile("move", path, str(to)) if to else PatchedFile(_OPS.get(kind, "edit"), path)
