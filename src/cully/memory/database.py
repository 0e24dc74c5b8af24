"""What the store needs from a database, and the numbered migrations that both kinds run."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from cully.base.errors import CullyError

Row = tuple[Any, ...]


class Unavailable(CullyError):
    """The database could not be reached or used. Nothing was changed."""


class Database(Protocol):
    """Statements use `?` for a value, and only SQL that SQLite and PostgreSQL read alike."""

    shared: bool
    """Whether other machines use it too."""

    def reading(self) -> AbstractContextManager[None]:
        """A transaction that sees one moment. Like `writing`, it connects and migrates if need be."""

    def writing(self) -> AbstractContextManager[None]:
        """A transaction during which nobody else writes. It is on disk when it ends."""

    def run(self, statement: str, values: Sequence[object] = ()) -> list[Row]: ...

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None: ...

    def add_postings(self, keys: Mapping[int, Sequence[str]]) -> None: ...

    def remove_postings(self, note: int) -> None: ...

    def postings(self, keys: Sequence[str]) -> Iterable[list[int]]:
        """For each key in turn, the notes that have it."""

    def erase_deleted(self) -> None:
        """Clear what deleted rows left in the files, where that can be done."""

    def close(self) -> None: ...


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def pending_migrations(version: int, *, serial: str, postings: Sequence[str]) -> list[Sequence[str]]:
    """What takes a database from `version` to this release's. Add to the list; never change an entry."""
    migrations: list[Sequence[str]] = [
        (
            f"""CREATE TABLE projects (
                number {serial}, name TEXT NOT NULL UNIQUE,
                notes BIGINT NOT NULL DEFAULT 0, words BIGINT NOT NULL DEFAULT 0)""",
            f"""CREATE TABLE notes (
                number {serial}, id TEXT NOT NULL UNIQUE, project BIGINT NOT NULL REFERENCES projects,
                time DOUBLE PRECISION NOT NULL, branch TEXT, head TEXT, agent TEXT, session TEXT,
                supersedes TEXT, superseded_by TEXT,
                summary TEXT NOT NULL, approach TEXT, outcome TEXT, decisions TEXT, next_steps TEXT)""",
            "CREATE INDEX notes_by_time ON notes (project, time, number)",
            "CREATE INDEX notes_by_branch ON notes (project, branch, time, number)",
            "CREATE TABLE counts (note BIGINT PRIMARY KEY, length INTEGER NOT NULL, terms TEXT NOT NULL)",
            """CREATE TABLE vocabulary (
                project BIGINT NOT NULL, term TEXT NOT NULL, notes BIGINT NOT NULL,
                PRIMARY KEY (project, term))""",
            *postings,
        ),
    ]
    if version > len(migrations):
        raise Unavailable(
            f"The memory database has format {version}, and this Cully reads up to {len(migrations)}.",
            "Upgrade Cully.",
        )
    return migrations[version:]
