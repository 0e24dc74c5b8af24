"""Read a journal file, whole or from its end."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.journal.event import Event
from cully.journal.format import event_from
from cully.journal.lines import VERSION, VERSION_KEY, parse_line, parse_lines

SIZE_LIMIT = 64 << 20  # sixteen times what Cully lets a journal reach


class Journal(NamedTuple):
    events: list[Event]
    damaged: int = 0
    """Lines that could not be read."""


class UnreadableJournal(CullyError):
    """The file as a whole is not one that this release can read."""


def _body(data: bytes, name: str) -> bytes:
    """What follows the header. Without one, the first line is judged like any other."""
    first, _, rest = data.lstrip().partition(b"\n")
    header = parse_line(first)
    version = header.get(VERSION_KEY) if isinstance(header, dict) else None
    if not isinstance(version, int):
        return data
    if version > VERSION:
        raise UnreadableJournal(
            f"{name} was written by a newer Cully (journal format {version}; this one reads {VERSION}).",
            "Upgrade Cully to open it. The file was left as it is.",
        )
    return rest


def load(path: Path) -> bytes:
    if path.stat().st_size > SIZE_LIMIT:
        raise UnreadableJournal(
            f"{path} is larger than {SIZE_LIMIT >> 20} MiB, which no journal of Cully's reaches.",
            "Move the file away, or pick another session with --session.",
        )
    return path.read_bytes()


def parse_journal(data: bytes, name: str = "This journal") -> Journal:
    lines = parse_lines(_body(data, name))
    events = list(filter(None, map(event_from, lines)))
    return Journal(events, len(lines) - len(events))


def read_journal(path: Path) -> Journal:
    return parse_journal(load(path), str(path))


def read_backwards(path: Path, *kinds: str) -> Iterator[Event]:
    """Events of these kinds, newest first, decoding only as far as the caller reads."""
    marks = [f'"{kind}"'.encode() for kind in kinds]
    for line in reversed(_body(load(path), str(path)).split(b"\n")):
        event = event_from(parse_line(line)) if any(mark in line for mark in marks) else None
        if event and event.kind in kinds:
            yield event
