"""What an adapter tells `cully import` about the conversations that its agent has kept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from cully.agents.reports import Gap, Report

Row = dict[str, Any]


class Transcript(NamedTuple):
    """One file of JSON lines, as its first rows describe it."""

    path: Path
    conversation: str
    """The id that the agent's hooks report for it. A subagent has its parent's."""
    started: float
    """When the file was begun. A fork may go on to copy rows that are older."""
    cwd: str
    actor: str | None = None
    """Set if the file is a subagent's."""
    branch: str | None = None
    head: str | None = None
    size: int = 0
    """In bytes. The importer fills it in."""


class History(Protocol):
    def candidates(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        """The files that may hold conversations begun in this project, subagents' included."""

    def identify(self, path: Path, rows: Iterable[Row]) -> Transcript | None:
        """Read no more rows than needed. None if the file is not this agent's."""

    def companions(self, *transcripts: Transcript) -> Iterable[Path]:
        """The files that may hold the subagents of the transcripts that the user named."""

    def reports(self, transcript: Transcript, rows: Iterable[Row]) -> Iterator[Report]:
        """What the live decoder would have reported, each with its time."""


class Thread(NamedTuple):
    """A conversation with its subagents: what becomes one session."""

    agent: str
    history: History
    files: Sequence[Transcript]
    """The main agent's comes first."""

    @property
    def main(self) -> Transcript:
        return self.files[0]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def unread(time: float | None = None, count: int = 1) -> Gap:
    """Stands for a call or a result in a form that Cully does not know."""
    return Gap(reason="unreadable", count=count, time=time)


def row_time(row: Row) -> float | None:
    try:
        moment = datetime.fromisoformat(row["timestamp"])
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (KeyError, TypeError, ValueError):
        return None
    return seconds if 0 < seconds < 1e11 else None
