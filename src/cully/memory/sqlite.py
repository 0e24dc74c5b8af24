"""The default database: one file in the Cully directory, with postings in FTS5."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from cully.base.text import printable
from cully.config.home import how_to_regain, locked, open_private, private_folder
from cully.memory.database import Row, Unavailable, pending_migrations

BUSY_SECONDS = 10.0

_POSTINGS = (
    """CREATE VIRTUAL TABLE postings
       USING fts5(keys, tokenize="ascii tokenchars '_'", detail=none, columnsize=0)""",
)


def _migrations(connection: sqlite3.Connection) -> list[tuple[int, Sequence[str]]]:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    pending = pending_migrations(version, serial="INTEGER PRIMARY KEY", postings=_POSTINGS)
    return list(enumerate(pending, version + 1))


def _migrate(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    for version, statements in _migrations(connection):
        connection.execute("BEGIN IMMEDIATE")
        for statement in statements:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {version}")
        connection.commit()


class SQLite:
    shared = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: sqlite3.Connection | None = None
        self._inode = 0

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def run(self, statement: str, values: Sequence[object] = ()) -> list[Row]:
        return self._connection.execute(statement, values).fetchall()

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    def add_postings(self, keys: Mapping[int, Sequence[str]]) -> None:
        rows = [(note, " ".join(its_keys)) for note, its_keys in keys.items()]
        self.run_each("INSERT INTO postings (rowid, keys) VALUES (?, ?)", rows)

    def remove_postings(self, note: int) -> None:
        self.run("DELETE FROM postings WHERE rowid = ?", (note,))

    def postings(self, keys: Sequence[str]) -> Iterator[list[int]]:
        for key in keys:  # one string a key is several times quicker than one row a note
            [(notes,)] = self.run("SELECT group_concat(rowid) FROM postings(?)", (f'"{key}"',))
            yield json.loads(f"[{notes or ''}]")

    def erase_deleted(self) -> None:
        with self.writing():
            self.run("INSERT INTO postings (postings) VALUES ('optimize')")
        with contextlib.suppress(sqlite3.Error):
            self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._open is None:
            private_folder(self._path.parent)
            # Changing to WAL does not wait for other connections as other statements do, hence the lock.
            with locked(self._path.with_suffix(".lock")):
                if not self._path.exists():
                    os.close(open_private(self._path, os.O_WRONLY))  # SQLite's own files copy this mode
                self._inode = self._path.stat().st_ino
                self._open = sqlite3.connect(
                    self._path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                self._open.execute("PRAGMA synchronous = FULL")
                self._open.execute("PRAGMA fullfsync = ON")  # on macOS, fsync stops at the drive's cache
                self._open.execute("PRAGMA secure_delete = ON")
                self._open.execute("PRAGMA cache_size = -32000")  # KiB, taken only as needed
                _migrate(self._open)
        return self._open

    def _replaced(self) -> bool:
        """A note written to a file that was deleted under a running server would be lost."""
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        try:
            if self._open and (self._replaced() or _migrations(self._open)):
                self.close()
            self._connection.execute(begin)
            yield
            self._connection.commit()
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.Error | OSError) and not isinstance(error, BrokenPipeError):
                raise self._unavailable(error) from None
            raise

    def _unavailable(self, error: sqlite3.Error | OSError) -> Unavailable:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        match getattr(error, "sqlite_errorname", ""):
            case "SQLITE_BUSY":
                next_step = "Another process is writing to it. Try again."
            case "SQLITE_NOTADB" | "SQLITE_CORRUPT":
                next_step = "It was left as it is. Move it away to start afresh."
            case _ if "fts5" in str(cause):
                next_step = "Install Cully with a Python whose SQLite has FTS5, such as Homebrew's or uv's."
            case _:
                next_step = how_to_regain(self._path)
        return Unavailable(f"Cannot use {printable(str(self._path))}: {cause}.", next_step)
