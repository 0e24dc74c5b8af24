"""Notes in a database: the same code for SQLite and PostgreSQL."""

import dataclasses
import hmac
import itertools
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from cully.base.errors import CullyError
from cully.base.text import as_typed, clip, printable
from cully.config.home import installation_key
from cully.config.settings import MEMORY_URL
from cully.memory.database import Database, Unavailable, marks
from cully.memory.index import Index
from cully.memory.note import PART_LIMIT, Note, checked_parts, new_id, storable
from cully.memory.place import Place, is_local
from cully.memory.sqlite import SQLite

FILE_NAME = "memory.db"

_COLUMNS = [field.name for field in dataclasses.fields(Note) if field.name != "project"]
_NEWEST_FIRST = "ORDER BY time DESC, notes.number DESC"
_BATCH = 500
_SHORTEST_PREFIX = 4
_SCHEME = re.compile(r"(?i)postgres(?:ql)?(?:\+\w+)?://")  # SQLAlchemy adds its driver's name


class Matches(NamedTuple):
    notes: list[Note]
    rarities: Mapping[str, float]
    """The query's terms, by how much each one tells."""


def _shared_database(url: str) -> Database:
    if not (scheme := _SCHEME.match(url := as_typed(url))):
        raise Unavailable(f"{MEMORY_URL.name} must start with postgresql://.", "Unset it to use SQLite.")
    try:
        from cully.memory.postgres import Postgres
    except ImportError:
        raise Unavailable(
            f"{MEMORY_URL.source} is set, but PostgreSQL support is not installed.",
            "Install Cully again with its `postgres` extra.",
        ) from None
    return Postgres(f"postgresql://{url[scheme.end() :]}")


class Store:
    """Connects when first used, and again after a failure. For one thread at a time."""

    def __init__(self, home: Path, url: str = "") -> None:
        self._database = _shared_database(url) if url else SQLite(home / FILE_NAME)
        self._machine = ""
        if self._database.shared:
            self._machine = hmac.new(installation_key(home), b"memory", "sha256").hexdigest()[:12] + ":"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def project_of(self, place: Place) -> str:
        """The project's name. Notes saved here before the repository had a remote move to that name.

        Those of another repository that was once at this path move to `PATH@COMMIT`.
        """
        with self._database.reading():
            commits = self._commits(place.folder)
            aside = f"{place.folder}@{commits[0][:7]}" if commits else ""
            claimed = not aside or self._number(aside)
        ours = claimed or place.has_any(commits)
        if ours is False:
            self.move(place.folder, aside)
        elif ours and place.remote and self.latest(place.folder, 1, superseded=True):
            self.move(place.folder, place.remote)
        return place.project

    def claim(self, project: str) -> None:
        """The user has put its notes there, whatever their commits. Notes are set aside only once."""
        with self._database.writing():
            if is_local(project) and (commits := self._commits(project)):
                self._number(f"{project}@{commits[0][:7]}", create=True)

    def _commits(self, project: str) -> list[str]:
        """Of the newest notes and the oldest, since a rewritten history may have lost either."""
        number = self._number(project)
        return [
            head
            for order in (_NEWEST_FIRST, "ORDER BY time, number")
            for (head,) in self._database.run(
                f"SELECT head FROM notes WHERE project = ? {order} LIMIT 20", (number,)
            )
            if head
        ]

    def save(
        self,
        place: Place,
        parts: Mapping[str, object],
        *,
        agent: str | None = None,
        session: str | None = None,
        supersedes: str | None = None,
    ) -> Note:
        checked = checked_parts(parts)
        project = self.project_of(place)
        with self._database.writing():
            note = Note(
                id=new_id(),
                project=project,
                time=round(time.time(), 6),
                branch=place.branch,
                head=place.head,
                agent=storable(agent) if agent else None,
                session=storable(session) if session else None,
                supersedes=self._find(project, supersedes)[1].id if supersedes else None,
                **checked,
            )
            self._insert(project, [note])
        return note

    def get(self, project: str, note_id: str) -> Note:
        with self._database.reading():
            return self._find(project, note_id)[1]

    def search(self, project: str, query: str, limit: int) -> Matches:
        with self._database.reading():
            number = self._number(project)
            best, rarities = Index(self._database, number).search(storable(query[:PART_LIMIT]), limit)
            found = dict(self._select(f"WHERE notes.number IN ({marks(best)})", best)) if best else {}
        return Matches([found[note] for note in best], rarities)

    def latest(self, project: str, limit: int, *, superseded: bool = False) -> list[Note]:
        return self._latest(project, "" if superseded else "AND superseded_by IS NULL", (), limit)

    def latest_on_branch(self, project: str, branch: str | None, limit: int) -> list[Note]:
        condition, values = ("branch = ?", (branch,)) if branch else ("branch IS NULL", ())
        return self._latest(project, f"AND superseded_by IS NULL AND {condition}", values, limit)

    def projects(self) -> dict[str, int]:
        """How many notes each project has, superseded ones included."""
        with self._database.reading():
            rows = self._database.run(
                "SELECT name, count(*) FROM notes JOIN projects ON projects.number = project GROUP BY name"
            )
        return dict(sorted((name.removeprefix(self._machine), count) for name, count in rows))

    def forget(self, project: str, note_ids: Iterable[str]) -> None:
        """Delete all of these notes or, if one is unknown, none. What they superseded stays superseded."""
        with self._database.writing():
            owner = self._number(project)
            for number in {self._find(project, note_id)[0] for note_id in note_ids}:
                Index(self._database, owner).remove(number)
                self._database.run("DELETE FROM notes WHERE number = ?", (number,))
        self._database.erase_deleted()

    def move(self, source: str, target: str) -> int:
        """Give every note of one project to another. Returns how many there were."""
        moved = 0
        while source != target:
            with self._database.writing():
                old = self._number(source)
                batch = self._select(f"WHERE project = ? LIMIT {_BATCH}", (old,))
                if not batch:
                    break
                new = self._number(target, create=True)
                for number, _ in batch:
                    Index(self._database, old).remove(number)
                    self._database.run("UPDATE notes SET project = ? WHERE number = ?", (new, number))
                Index(self._database, new).add({n: note.text for n, note in batch if not note.superseded_by})
            moved += len(batch)
        return moved

    def every_note(self, project: str | None = None) -> Iterator[Note]:
        """In the order of saving. No transaction stays open while the caller is busy."""
        after = 0
        while True:
            with self._database.reading():
                # `+ 0` keeps SQLite on the primary key, instead of sorting the project for every batch.
                condition, values = ("AND project + 0 = ?", [self._number(project)]) if project else ("", [])
                batch = self._select(
                    f"WHERE notes.number > ? {condition} ORDER BY notes.number LIMIT {_BATCH}",
                    (after, *values),
                )
            if not batch:
                return
            after = batch[-1][0]
            yield from (note for _, note in batch)

    def restore(self, notes: Sequence[Note]) -> int:
        """Add the notes whose ids are new, and return how many. Agents can save between batches."""
        added = 0
        for start in range(0, len(notes), _BATCH):
            began = time.monotonic()
            with self._database.writing():
                for project, group in itertools.groupby(notes[start : start + _BATCH], lambda n: n.project):
                    added += self._insert(project, list(group))
            if start + _BATCH < len(notes):  # SQLite's waiting writers poll, so they need a gap to get in
                time.sleep((time.monotonic() - began) / 10)
        return added

    def _number(self, project: str, *, create: bool = False) -> int:
        """The project's row, or 0, which matches nothing."""
        name = storable(self._machine + project if is_local(project) else project)
        if rows := self._database.run("SELECT number FROM projects WHERE name = ?", (name,)):
            return int(rows[0][0])
        if not create:
            return 0
        self._database.run("INSERT INTO projects (name) VALUES (?)", (name,))
        return self._number(project)

    def _select(self, clauses: str, values: Sequence[object]) -> list[tuple[int, Note]]:
        rows = self._database.run(
            f"""SELECT notes.number, name, {", ".join(_COLUMNS)}
                FROM notes JOIN projects ON projects.number = project {clauses}""",
            values,
        )
        return [(number, self._note(name, columns)) for number, name, *columns in rows]

    def _note(self, project: str, columns: Sequence[Any]) -> Note:
        return Note(project=project.removeprefix(self._machine), **dict(zip(_COLUMNS, columns, strict=True)))

    def _latest(self, project: str, condition: str, values: Sequence[object], limit: int) -> list[Note]:
        with self._database.reading():
            clauses = f"WHERE project = ? {condition} {_NEWEST_FIRST} LIMIT ?"
            return [note for _, note in self._select(clauses, (self._number(project), *values, limit))]

    def _find(self, project: str, note_id: str) -> tuple[int, Note]:
        prefix = note_id.strip().lower()
        found = []
        if re.fullmatch(f"[0-9a-f]{{{_SHORTEST_PREFIX},12}}", prefix):
            bounds = (prefix.ljust(12, "0"), prefix.ljust(12, "f"))
            clauses = "WHERE project + 0 = ? AND id BETWEEN ? AND ? LIMIT 2"
            found = self._select(clauses, (self._number(project), *bounds))
        if len(found) > 1:
            raise CullyError(f"More than one note's id starts with {prefix}.", "Give more of it.")
        if not found:
            raise CullyError(
                f"This project has no note with the id {clip(printable(note_id), 40)}.",
                "List or search the notes to find it.",
            )
        return found[0]

    def _insert(self, project: str, notes: Sequence[Note]) -> int:
        """Add those whose ids are new, and return how many."""
        owner = self._number(project, create=True)
        ids = [note.id for note in notes]
        having_ids = f"FROM notes WHERE id IN ({marks(ids)})"
        kept = {note_id for (note_id,) in self._database.run(f"SELECT id {having_ids}", ids)}
        new = {note.id: note for note in notes if note.id not in kept}
        self._database.run_each(
            f"INSERT INTO notes (project, {', '.join(_COLUMNS)}) VALUES (?, {marks(_COLUMNS)})",
            [(owner, *(getattr(note, column) for column in _COLUMNS)) for note in new.values()],
        )
        current = self._database.run(f"SELECT number, id {having_ids} AND superseded_by IS NULL", ids)
        Index(self._database, owner).add({n: new[key].text for n, key in sorted(current) if key in new})
        for note in notes:
            if note.supersedes:
                self._supersede(owner, note.supersedes, note.id)
            if note.superseded_by:
                self._supersede(owner, note.id, note.superseded_by)
        return len(new)

    def _supersede(self, project: int, old_id: str, new: str) -> None:
        current = "SELECT number FROM notes WHERE id = ? AND project + 0 = ? AND superseded_by IS NULL"
        for (number,) in self._database.run(current, (old_id, project)):
            self._database.run("UPDATE notes SET superseded_by = ? WHERE number = ?", (new, number))
            Index(self._database, project).remove(number)
