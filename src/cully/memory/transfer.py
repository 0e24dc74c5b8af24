"""The export format: JSON Lines, a header and then a note a line. See docs/reference/formats.md."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from cully.base.encoding import decode_text
from cully.base.errors import CullyError
from cully.base.text import clip, printable
from cully.memory.note import PARTS, Note, checked_parts, storable

FORMAT = "cully-memory"
VERSION = 1
FILE_LIMIT = 1024**3

_GIVE_AN_EXPORT = "Give a file written by `cully memory export`."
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
    return Note(time=_time(fields.get("time")), **labels, **checked_parts(fields))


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


def parse_export(data: bytes) -> list[Note]:
    """Every note, or an error that names the line. Exports that were joined together are fine."""
    if len(data) > FILE_LIMIT:
        raise CullyError("Nothing was imported: the file is larger than 1 GiB.", "Split it between lines.")
    try:
        text = decode_text(data)
    except UnicodeError:
        raise CullyError("Nothing was imported: the file is not UTF-8 text.", _GIVE_AN_EXPORT) from None
    if not text.strip():
        raise CullyError("Nothing was imported: the file is empty.", _GIVE_AN_EXPORT)
    notes = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if (line := line.strip().lstrip("\ufeff")) and (note := _parse_line(line)):
                notes.append(note)
        except CullyError as error:
            raise CullyError(
                f"Nothing was imported. Line {number}: {error.message}", error.next_step
            ) from None
    return notes
