"""What the readers of agents' transcripts share."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from cully.agents.adapter import History, Row, Transcript
from cully.agents.reports import Gap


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
