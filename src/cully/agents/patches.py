"""The files in an `apply_patch` call, from its text or from Codex's record of applying it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cully.journal.event import FileOp

_HEADER = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)(?:\r?\n\*\*\* Move to: ([^\r\n]+))?", re.MULTILINE
)
_GONE, _CAME = re.compile(r"\n-(.*)"), re.compile(r"\n\+(.*)")  # many times quicker than `^`
_OPS: dict[str, FileOp] = {"add": "create", "update": "edit", "delete": "delete"}


class PatchedFile(NamedTuple):
    op: FileOp
    path: str
    to: str | None = None
    change: tuple[str, str] | None = None


def from_text(patch: str) -> list[PatchedFile]:
    parts = _HEADER.split(patch)[1:]
    return [
        _file(kind.lower(), path.strip(), (to or "").strip(), diff)
        for kind, path, to, diff in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True)
    ]


def from_changes(changes: dict[str, Any]) -> Iterator[PatchedFile]:
    for path, change in sorted(changes.items()):
        file = _file(change.get("type"), path, change.get("move_path"), change.get("unified_diff"))
        content = change.get("content")
        yield (
            file._replace(change=("", content)) if file.op == "create" and isinstance(content, str) else file
        )


def _file(kind: str, path: str, to: str | None, diff: object) -> PatchedFile:
    if to:
        return PatchedFile("move", path, str(to))
    op, text = _OPS.get(kind, "edit"), "\n" + diff if isinstance(diff, str) else ""
    gone, came = _GONE.findall(text), _CAME.findall(text)
    known = op != "delete" and (gone or came)  # a heading alone says nothing of the size
    return PatchedFile(op, path, change=("\n".join(gone), "\n".join(came)) if known else None)
