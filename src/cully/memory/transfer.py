"""The export format: JSON Lines, a header and then a note a line. See docs/reference/formats.md."""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO, cast

from cully.base.encoding import encoding_of
from cully.base.errors import CullyError
from cully.base.text import clip, printable
from cully.memory.note import PARTS, Note, checked_parts, storable

FORMAT = "cully-memory"
VERSION = 1
FILE_LIMIT = 1024**3

_GIVE_AN_EXPORT = "Give a file written by `cully memory export`."
_SPLIT_IT = "Split it between lines."
_LINE_LIMIT = 1 << 20  # no note is that long, so a part of such a line is no JSON
_LABEL_LIMIT = 1000
_IDS = ("id", "supersedes", "superseded_by")
_LABELS = ("project", "branch", "head", "agent", "session")


def export_lines(notes: Iterable[Note]) -> Iterator[str]:
    yield json.dumps({"format": FORMAT, "version": VERSION}) + "\n"
    for note in notes:
        yield json.dumps(note.document(), ensure_ascii=False) + "\n"


def _time(value: object) -> float:
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise CullyError("time must be a date such as 2026-01-31T09:30:00Z.") from None


def _note(fields: dict[str, Any]) -> Note:
    if unknown := fields.keys() - {"time", *PARTS, *_IDS, *_LABELS}:
        raise CullyError(f"{clip(printable(min(unknown)), 40)} is not a field of a note.")
    labels = {name: value for name in (*_IDS, *_LABELS) if (value := fields.get(name)) not in (None, "")}
    for name, value in labels.items():
        if not isinstance(value, str) or len(value) > _LABEL_LIMIT:
            raise CullyError(f"{name} must be text of at most {_LABEL_LIMIT:,} characters.")
        if name in _IDS and not re.fullmatch("[0-9a-fA-F]{12}", value):
            raise CullyError(f"{name} must be 12 hexadecimal digits.")
        labels[name] = value.lower() if name in _IDS else storable(value)
    if missing := [name for name in ("id", "project") if name not in labels]:
        raise CullyError(f"{missing[0]} is required.")
    return Note(time=_time(fields.get("time")), **labels, **checked_parts(fields, new=False))


def _parse_line(line: str) -> Note | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise CullyError("it is not one JSON object.", _GIVE_AN_EXPORT)
    if "format" not in fields:
        return _note(fields)
    if fields["format"] != FORMAT or not isinstance(fields.get("version"), int):
        raise CullyError("it is not the header of a memory export.")
    if fields["version"] > VERSION:
        raise CullyError(f"the export has version {fields['version']}, which is too new.", "Upgrade Cully.")
    return None


def _refusal(why: str, next_step: str = _GIVE_AN_EXPORT) -> CullyError:
    return CullyError(f"Nothing was imported: {why}.", next_step)


def _lines(file: BinaryIO) -> Iterator[str]:
    """One at a time, so that what is no export is refused before it has filled the memory."""
    too_large = _refusal("the file is larger than 1 GiB", _SPLIT_IT)
    with contextlib.suppress(OSError):
        if os.fstat(file.fileno()).st_size > FILE_LIMIT:
            raise too_large
    buffered, size = io.BufferedReader(cast("io.RawIOBase", file)), 0
    text = io.TextIOWrapper(buffered, encoding_of(buffered.peek(4)[:4]))
    while line := text.readline(_LINE_LIMIT):
        if (size := size + len(line)) > FILE_LIMIT:
            raise too_large
        yield line


def read_export(file: BinaryIO) -> list[Note]:
    """Every note, or an error that names the line. Exports that were joined together are fine."""
    notes: list[Note] = []
    empty = True
    try:
        for number, whole in enumerate(_lines(file), 1):
            try:
                if (line := whole.strip().lstrip("\ufeff")) and (note := _parse_line(line)):
                    notes.append(note)
            except CullyError as error:
                message = f"Nothing was imported. Line {number}: {error.message}"
                raise CullyError(message, error.next_step) from None
            empty = empty and not line
    except UnicodeError:
        raise _refusal("the file is not UTF-8 text") from None
    except MemoryError:
        notes.clear()
        raise _refusal("its notes do not fit in memory", _SPLIT_IT) from None
    if empty:
        raise _refusal("the file is empty")
    return notes
