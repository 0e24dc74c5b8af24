import io
import json
import os
import subprocess

import pytest

from cully.base.errors import CullyError
from cully.memory.note import Note
from cully.memory.place import find_place
from cully.memory.transfer import export_lines, read_export

NOTE = Note(
    id="0123456789ab", project="example.invalid/app", time=1.5, summary="café\u2028x", outcome="a\r\nb"
)
EXPORT = "".join(export_lines([NOTE]))
HEADER, LINE = EXPORT.split("\n")[:2]


@pytest.fixture
def notes(sandbox, store):
    place = find_place(sandbox.project)
    old = store.save(place, {"summary": "Queue in redis"}, agent="claude")
    parts = {"summary": "Queue in postgres \x1b[2J", "next_steps": "Drop redis\nTell the team"}
    return old, store.save(place, parts, agent="codex", supersedes=old.id)


def test_people_can_list_search_show_and_forget(sandbox, notes):
    old, new = notes
    for words in (["list"], ["search", "the", "queues"], ["show", new.id[:5]]):
        shown = sandbox.cully("memory", *words).stdout
        assert new.id in shown
        assert "Queue in postgres \\x1b[2J" in shown
        assert "Queue in redis" not in shown
    assert "Next steps\nDrop redis\nTell the team" in shown
    assert f"superseded by {new.id}" in sandbox.cully("memory", "list", "--all").stdout
    assert sandbox.cully("memory", "forget", new.id, old.id).stdout == "Forgot 2 notes.\n"
    assert sandbox.json("memory", "list", "--all")["notes"] == []
    assert "no note with the id" in sandbox.cully("memory", "show", new.id, check=False).stderr


def test_an_export_moves_whole_to_another_database_and_imports_once(sandbox, notes):
    file = sandbox.folder / "notes.jsonl"
    sandbox.cully("memory", "export", file)
    assert file.stat().st_mode & 0o077 == 0
    other = {"CULLY_HOME": str(sandbox.folder / "other"), "CULLY_MEMORY_URL": ""}
    assert sandbox.cully("memory", "import", file, env=other).stdout == "Imported 2 notes.\n"
    assert sandbox.cully("memory", "export", env=other).stdout == file.read_text()
    assert [note["id"] for note in sandbox.json("memory", "search", "queue", env=other)["notes"]] == [
        notes[1].id
    ]
    again = sandbox.cully("memory", "import", stdin=file.read_text())
    assert again.stdout == "Imported 0 notes; 2 already kept.\n"


def test_imported_notes_keep_their_project_until_they_are_adopted(sandbox, url):
    assert "They belong to example.invalid/app" in sandbox.cully("memory", "import", stdin=EXPORT).stdout
    assert sandbox.json("memory", "search", "cafe")["notes"] == []
    assert sandbox.json("memory", "projects")["projects"] == [{"name": NOTE.project, "notes": 1}]
    assert sandbox.json("memory", "list", "--project", NOTE.project)["notes"] == [NOTE.document()]
    sandbox.cully("memory", "adopt", NOTE.project)
    assert len(sandbox.json("memory", "search", "cafe")["notes"]) == 1


def test_here_imports_into_this_project(sandbox):
    sandbox.cully("memory", "import", "--here", stdin=EXPORT)
    assert sandbox.json("memory", "show", NOTE.id)["project"] == str(sandbox.project)


@pytest.mark.parametrize(
    "data",
    [
        EXPORT.encode("utf-8-sig"),
        EXPORT.encode("utf-16"),
        EXPORT.replace("\n", "\r\n\r\n").encode(),
        EXPORT.replace(NOTE.id, NOTE.id.upper()).strip().encode(),
        LINE.encode(),
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(data):
    assert read_export(io.BytesIO(data)) == [NOTE]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (LINE[:-5], "not one JSON object"),
        (HEADER.replace("1", "2"), "version 2"),
        (json.dumps({**NOTE.document(), "id": "7"}), "id must be 12"),
        (json.dumps({**NOTE.document(), "time": "soon"}), "time must be"),
        (json.dumps({**NOTE.document(), "project": None}), "project is required"),
        (json.dumps({**NOTE.document(), "sumary": "x"}), "sumary is not a field"),
        (json.dumps({**NOTE.document(), "outcome": "https://a:" + "b@example.invalid"}), "password in a URL"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(line, reason):
    with pytest.raises(CullyError, match=f"Nothing was imported. Line 3: .*{reason}"):
        read_export(io.BytesIO((EXPORT + line).encode()))


@pytest.mark.parametrize("wrong", ["mysql://a:{}@example.invalid/x", "postgresql://a:{}%zz@/x"])
def test_a_wrong_url_is_refused_without_showing_its_password(sandbox, wrong):
    done = sandbox.cully("memory", "list", env={"CULLY_MEMORY_URL": wrong.format("hunter2")}, check=False)
    assert done.returncode == 1
    assert "CULLY_MEMORY_URL" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_person_adds_a_note_under_the_same_rules_as_an_agent(sandbox):
    sandbox.cully("memory", "add", "Refunds", "round down", "--next-steps", "Ask finance")
    (first,) = sandbox.json("memory", "search", "refunds")["notes"]
    assert (first["summary"], first["next_steps"], first["branch"]) == (
        "Refunds round down",
        "Ask finance",
        "main",
    )
    sandbox.cully("memory", "add", "-", "--supersedes", first["id"], stdin="\ufeffRefunds round up\r\n")
    for refused in (" ", "x" * 8001, "token ghp_" + "a1B2" * 9):
        assert sandbox.cully("memory", "add", refused, check=False).returncode == 1
    assert [note["summary"] for note in sandbox.json("memory", "list")["notes"]] == ["Refunds round up"]


@pytest.mark.parametrize("line", ["cully memory import big", "cat big | cully memory import"])
def test_a_huge_import_is_refused_without_being_held_in_memory(sandbox, line):
    os.truncate(sandbox.write("big", ""), 2 << 30)
    done = subprocess.run(
        ["sh", "-c", f"ulimit -v 600000; {line}"], cwd=sandbox.project, env=sandbox.env, capture_output=True
    )
    assert (done.returncode, b"Nothing was imported" in done.stderr) == (1, True)
