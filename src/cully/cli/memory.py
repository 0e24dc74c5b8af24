"""`cully memory`: see, add, move and delete notes."""

from __future__ import annotations

import contextlib
import dataclasses
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from cully.base.encoding import decode_text
from cully.base.errors import CullyError
from cully.base.text import clip, counted, printable, printable_lines
from cully.cli.common import cwd_option, json_option, paint, print_json
from cully.config.home import cully_home, write_atomic

if TYPE_CHECKING:
    from cully.memory.note import Note
    from cully.memory.store import Store

project_option = click.option(
    "--project", "name", metavar="NAME", help="Use a project that `cully memory projects` lists."
)
limit_option = click.option(
    "-n", "--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="Most notes to show."
)


@contextlib.contextmanager
def _opened(cwd: Path, name: str | None = None) -> Iterator[tuple[Store, str]]:
    from cully.memory.location import configured_url
    from cully.memory.place import find_place
    from cully.memory.store import Store

    with Store(cully_home(), configured_url()) as store:
        if name is not None and name not in store.projects():
            raise CullyError(
                f"No project called {printable(name)} has notes.", "See `cully memory projects`."
            )
        yield store, name or store.project_of(find_place(cwd))


def _when(note: Note) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(note.time))


def _print_notes(notes: Sequence[Note], rarities: Mapping[str, float] | None = None) -> None:
    from cully.memory.preview import preview

    columns = max(shutil.get_terminal_size((160, 24)).columns - 2, 40)
    for note in notes:
        replaced = note.superseded_by and f"superseded by {note.superseded_by}"
        about = printable("  ".join(filter(None, (_when(note), note.agent, note.branch, replaced))))
        print(paint(note.id, "strong"), paint(about, "quiet"), sep="  ")
        print(" ", clip(printable(preview(note, columns, rarities)), columns))


def _print_documents(project: str, notes: Sequence[Note]) -> None:
    print_json({"version": 1, "project": project, "notes": [note.document() for note in notes]})


@click.group("memory", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """See, add, search, move or delete the notes that agents recall.

    With no command, it lists this project's notes.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_notes, cwd=Path())


@command.command()
@click.argument("summary", nargs=-1, required=True)
@click.option("--approach", metavar="TEXT", help="How it was done.")
@click.option("--outcome", metavar="TEXT", help="What came of it.")
@click.option("--decisions", metavar="TEXT", help="What was decided, and why.")
@click.option("--next-steps", metavar="TEXT", help="What is left to do.")
@click.option("--supersedes", metavar="ID", help="The note that this one replaces.")
@cwd_option
@json_option
def add(
    summary: tuple[str, ...], supersedes: str | None, cwd: Path, as_json: bool, **parts: str | None
) -> None:
    """Save a note of your own, for agents to recall. A SUMMARY of - is read from standard input."""
    from cully.memory.note import PART_LIMIT
    from cully.memory.place import find_place

    text = " ".join(summary)
    if text == "-":
        data = sys.stdin.buffer.read(8 * PART_LIMIT)  # more than a note may hold, in any encoding
        text = decode_text(data, "replace")
    with _opened(cwd) as (store, project):
        note = store.save(find_place(cwd, with_head=True), {"summary": text, **parts}, supersedes=supersedes)
    if as_json:
        _print_documents(project, [note])
    else:
        print(f"Saved note {note.id}.")


@command.command("list")
@click.option("--all", "superseded", is_flag=True, help="Include superseded notes.")
@limit_option
@cwd_option
@project_option
@json_option
def list_notes(superseded: bool, limit: int, cwd: Path, name: str | None, as_json: bool) -> None:
    """List this project's notes, newest first."""
    with _opened(cwd, name) as (store, project):
        notes = store.latest(project, limit + 1, superseded=superseded)
        elsewhere = not notes and store.projects().keys() - {project}
    if as_json:
        _print_documents(project, notes[:limit])
        return
    _print_notes(notes[:limit])
    if len(notes) > limit:
        print(paint("There are older notes: raise --limit to see them.", "quiet"))
    if not notes:
        print(f"No notes for {printable(project)}. Agents save them with cully_log under `cully run AGENT`.")
    if elsewhere:
        print("Other projects have some: see `cully memory projects`.")


@command.command()
@click.argument("query", nargs=-1, required=True)
@limit_option
@cwd_option
@project_option
@json_option
def search(query: tuple[str, ...], limit: int, cwd: Path, name: str | None, as_json: bool) -> None:
    """Find notes as an agent does, best first."""
    with _opened(cwd, name) as (store, project):
        notes, rarities = store.search(project, " ".join(query), limit)
    if as_json:
        _print_documents(project, notes)
    elif notes:
        _print_notes(notes, rarities)
    else:
        print("No notes match.")


@command.command()
@click.argument("note_id", metavar="ID")
@cwd_option
@project_option
@json_option
def show(note_id: str, cwd: Path, name: str | None, as_json: bool) -> None:
    """Print one note whole; a unique prefix of its id is enough."""
    from cully.memory.note import PARTS

    with _opened(cwd, name) as (store, project):
        note = store.get(project, note_id)
    if as_json:
        print_json({"version": 1, **note.document()})
        return
    for field, value in {**note.document(), "time": _when(note)}.items():
        if field not in PARTS:
            print(paint(f"{field.replace('_', ' ').capitalize():14}", "quiet"), printable(value))
    for part, text in note.parts.items():
        print(f"\n{paint(PARTS[part], 'strong')}\n{printable_lines(text)}")


@command.command()
@click.argument("note_ids", metavar="ID...", nargs=-1, required=True)
@cwd_option
@project_option
def forget(note_ids: tuple[str, ...], cwd: Path, name: str | None) -> None:
    """Delete notes for good."""
    with _opened(cwd, name) as (store, project):
        notes = {store.get(project, note_id).id for note_id in note_ids}
        store.forget(project, notes)
    print(f"Forgot {counted(len(notes), 'note')}.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@click.option("--all", "everything", is_flag=True, help="Export every project's notes.")
@cwd_option
@project_option
def export(file: Path, everything: bool, cwd: Path, name: str | None) -> None:
    """Write this project's notes as JSON Lines, to FILE or the output."""
    from cully.memory.transfer import export_lines

    with _opened(cwd, name) as (store, project):
        lines = (line.encode() for line in export_lines(store.every_note(None if everything else project)))
        if str(file) == "-":
            sys.stdout.buffer.writelines(lines)
            return
        exported = list(lines)
    if not file.parent.is_dir():
        raise CullyError(f"There is no folder {printable(str(file.parent))}.", "Create it, or name another.")
    if file.exists() and not file.is_file():  # a device or a pipe must not be replaced
        file.write_bytes(b"".join(exported))
    else:
        write_atomic(file.resolve(), b"".join(exported))
    print(f"Exported {counted(len(exported) - 1, 'note')} to {printable(str(file))}.", file=sys.stderr)


@command.command("import")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--here", is_flag=True, help="Put the notes in this project, whichever they came from.")
@cwd_option
def import_notes(file: BinaryIO, here: bool, cwd: Path) -> None:
    """Add the notes of an export; those already kept are skipped."""
    from cully.memory.transfer import read_export

    if file.isatty():
        raise click.UsageError("Name the FILE that `cully memory export` wrote.")
    notes = read_export(file)
    with _opened(cwd) as (store, project):
        if here:
            notes = [dataclasses.replace(note, project=project) for note in notes]
        added = store.restore(notes)
        if here:
            store.claim(project)
    skipped = f"; {len(notes) - added:,} already kept" if added < len(notes) else ""
    print(f"Imported {counted(added, 'note')}{skipped}.")
    if len(others := {note.project for note in notes}) == 1 and project not in others:
        print(f"They belong to {printable(others.pop())}. `cully memory adopt NAME` brings them here.")


@command.command()
@json_option
def projects(as_json: bool) -> None:
    """List the projects that have notes."""
    with _opened(Path()) as (store, _):
        counts = store.projects()
    if as_json:
        print_json({"version": 1, "projects": [{"name": name, "notes": n} for name, n in counts.items()]})
        return
    rows = [f"{counted(count, 'note'):>12}  {printable(name)}" for name, count in counts.items()]
    print("\n".join(rows) or "No project has notes.")


@command.command()
@click.argument("name")
@cwd_option
def adopt(name: str, cwd: Path) -> None:
    """Move the notes of project NAME to this one, after a rename."""
    from cully.memory.place import find_place

    with _opened(cwd, name) as (store, source):
        target = store.project_of(find_place(cwd))
        moved = store.move(source, target)
        store.claim(target)
    print(f"Moved {counted(moved, 'note')} to {printable(target)}.")
