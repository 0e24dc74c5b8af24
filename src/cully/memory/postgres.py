"""The shared database: PostgreSQL, in a schema called `cully`, with postings in a GIN index."""

import contextlib
import itertools
import json
import os
import socket
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

import psycopg

from cully.base.text import clip, printable
from cully.config.settings import MEMORY_URL
from cully.memory.database import Row, Unavailable, pending_migrations
from cully.memory.postgres_url import checked_timeout

CONNECT_SECONDS = 2
REPLY_SECONDS = 5.0

_PING_SECONDS = 1.0
_ROWS_A_REPLY = 500
_WRITERS_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'cully')})"
_POSTINGS = (
    'CREATE TABLE postings (note BIGINT PRIMARY KEY, keys TEXT[] COLLATE "C" NOT NULL)',
    "CREATE INDEX postings_by_key ON postings USING gin (keys) WITH (gin_pending_list_limit = 64)",
)
# Set in each transaction, so that a pooler may hand out any connection. The timeouts free the writers'
# lock when a machine falls asleep holding it. Every query has an index, whatever stale statistics say.
_SETTINGS = (
    "SET LOCAL search_path = cully; SET LOCAL lock_timeout = '4s'; SET LOCAL jit = off; "
    "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL enable_seqscan = off"
)


def _hang_up(descriptor: int) -> None:
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as line:
        line.shutdown(socket.SHUT_RDWR)


class Postgres:
    shared = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._open: psycopg.Connection[Row] | None = None
        self._timeout = checked_timeout(url, CONNECT_SECONDS)

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; {_WRITERS_LOCK}")

    def run(self, statement: str, values: Sequence[object] = ()) -> list[Row]:
        with self._cursor() as cursor:
            cursor.execute(statement.replace("?", "%s"), values or None)
            return cursor.fetchall() if cursor.description else []

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        remaining = iter(rows)
        while some := list(itertools.islice(remaining, _ROWS_A_REPLY)):
            with self._cursor() as cursor:
                cursor.executemany(statement.replace("?", "%s"), some)

    def add_postings(self, keys: Mapping[int, Sequence[str]]) -> None:
        rows = [(note, list(its_keys)) for note, its_keys in keys.items()]
        self.run_each("INSERT INTO postings VALUES (?, ?)", rows)

    def remove_postings(self, note: int) -> None:
        self.run("DELETE FROM postings WHERE note = ?", (note,))

    def postings(self, keys: Sequence[str]) -> Iterator[list[int]]:
        rows = self.run(
            """SELECT (SELECT string_agg(note::text, ',') FROM postings WHERE keys @> ARRAY[key])
               FROM unnest(?::text[]) WITH ORDINALITY AS wanted (key, place) ORDER BY place""",
            (list(keys),),
        )
        return (json.loads(f"[{notes or ''}]") for (notes,) in rows)

    def erase_deleted(self) -> None:
        """The server's own vacuum does this."""

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    @contextlib.contextmanager
    def _cursor(self, seconds: float = REPLY_SECONDS) -> Iterator[psycopg.Cursor[Row]]:
        """A server that has frozen or dropped off the network enforces no timeout of its own."""
        assert self._open
        timer = threading.Timer(seconds, _hang_up, [self._open.fileno()])
        timer.daemon = True
        timer.start()
        try:
            with self._open.cursor() as cursor:
                yield cursor
        finally:
            timer.cancel()

    def _connect(self) -> None:
        if self._open:
            try:
                with self._cursor(_PING_SECONDS) as cursor:
                    cursor.execute("SELECT 1")
                return
            except psycopg.Error:
                self.close()
        self._open = psycopg.connect(
            self._url,
            autocommit=True,
            prepare_threshold=None,
            connect_timeout=self._timeout,
            client_encoding="utf8",
        )
        self._migrate()

    def _migrations(self) -> list[Sequence[str]]:
        [(exists,)] = self.run("SELECT to_regclass('cully.format') IS NOT NULL")
        version = self.run("SELECT version FROM cully.format")[0][0] if exists else 0
        serial = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
        return pending_migrations(version, serial=serial, postings=_POSTINGS)

    def _migrate(self) -> None:
        if not self._migrations():
            return
        self.run(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; {_WRITERS_LOCK}")
        # Creating a schema takes a right that the owner of an existing one may lack.
        if not self.run("SELECT 1 FROM pg_namespace WHERE nspname = 'cully'"):
            self.run("CREATE SCHEMA cully")
        self.run("CREATE TABLE IF NOT EXISTS cully.format AS SELECT 0 AS version")
        for statements in self._migrations():
            for statement in statements:
                self.run(statement)
            self.run("UPDATE format SET version = version + 1")
        self.run("COMMIT")

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        try:
            self._connect()
            self.run(begin)
            yield
            self.run("COMMIT")
        except BaseException as error:
            self.close()
            if isinstance(error, psycopg.Error):
                raise Unavailable(
                    f"The memory database is unavailable: {self._cause(error)}.",
                    f"Check the PostgreSQL server and {MEMORY_URL.source}.",
                ) from None
            raise

    def _cause(self, error: psycopg.Error) -> str:
        if self._url.count("@") > 1:  # part of the password has been taken for the host, which errors name
            return "its URL holds an @ that is not written as %40"
        cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
        return clip(printable(cause), 160)
