import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.base.errors import CullyError
from cully.memory.database import Unavailable
from cully.memory.place import Place
from cully.memory.store import Store

HERE = Place(Path("/code/app"), "/code/app", branch="main")
THERE = Place(Path("/code/app2"), "/code/app2", branch="main")


def save(store, summary, place=HERE, **options):
    return store.save(place, {"summary": summary}, **options).id


def found(store, query, place=HERE):
    return [note.id for note in store.search(place.project, query, 5).notes]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The migrations were failing", "failed migration"),
        ("Renamed refreshToken", "refresh token"),
        ("The refresh token expires", "refreshToken"),
        ("Renamed refreshToken", "refreshtoken"),
        ("Renamed refresh_token", "RefreshToken"),
        ("Moved HTTPServer", "server"),
        ("Edited internal/auth/resource.go", "auth/resource.go"),
        ("Edited internal/auth/resource.go", "resources"),
        ("Le café est prêt", "CAFE"),
        ("修复了登录超时的问题", "登录"),
        ("Исправлен Таймаут", "таймаут"),
        ("लॉगिन ठीक किया", "लॉगिन"),
        ("Broke in 3f786850e387550fdab836ed7e6dc881de23001b", "3f78685"),
        ("Broke in 3f78685", "3f786850e387550fdab836ed7e6dc881de23001b"),
    ],
)
def test_a_note_is_found_by_other_forms_of_its_words(store, text, query):
    wanted = save(store, text)
    save(store, "Something unrelated")
    assert found(store, query) == [wanted]


def test_every_part_is_searched(store):
    parts = {"approach": "alpha", "outcome": "beta", "decisions": "gamma", "next_steps": "delta"}
    note = store.save(HERE, {"summary": "work", **parts})
    assert [found(store, word) for word in parts.values()] == [[note.id]] * 4
    assert store.get(HERE.project, note.id) == note


def test_a_query_that_shares_only_stop_words_is_no_match(store):
    save(store, "What we did is in the cache, and it was not easy")
    assert found(store, "What did we do about the zebra, and isn't it?") == []


def test_any_text_is_safe_as_a_query_and_as_a_note(store):
    wanted = save(store, "needle")
    syntax = st.sampled_from(
        ['"', "'", "*", " NEAR(", " AND ", "keys:", "^", "\\", "%s", "?", "\0", "\ud800"]
    )

    @settings(max_examples=60)
    @given(st.lists(syntax | st.text(max_size=8), max_size=8).map("".join))
    def check(text):
        assert found(store, f"{text} needle") == [wanted]
        other = save(store, f"{text} haystack", THERE)
        assert other in [note.id for note in store.search(THERE.project, f"haystack {text}", 100).notes]

    check()
    assert found(store, "needle " + " ".join(f"w{n}" for n in range(100_000))) == [wanted]


def test_the_later_of_two_equal_notes_comes_first(store):
    notes = [save(store, "same words") for _ in range(7)]
    assert found(store, "words") == notes[:1:-1]


def test_nothing_reaches_a_note_of_another_project(store):
    theirs = save(store, "shared words", THERE)
    ours = save(store, "shared words")
    assert found(store, "shared words") == [ours]
    assert [note.id for note in store.latest_on_branch(HERE.project, "main", 5)] == [ours]
    for reach in (
        lambda: store.get(HERE.project, theirs),
        lambda: store.forget(HERE.project, [theirs]),
        lambda: save(store, "new", supersedes=theirs),
    ):
        with pytest.raises(CullyError, match="no note with the id"):
            reach()
    assert found(store, "shared", THERE) == [theirs]
    assert store.projects() == {HERE.project: 1, THERE.project: 1}


def test_a_superseded_note_is_no_longer_recalled_but_can_be_read(store):
    old = save(store, "Use redis for the queue")
    new = save(store, "Use postgres for the queue", supersedes=old[:6])
    assert found(store, "redis") == []
    assert found(store, "queue") == [note.id for note in store.latest(HERE.project, 5)] == [new]
    assert store.get(HERE.project, old).superseded_by == new
    store.forget(HERE.project, [new])
    assert found(store, "queue") == []


def test_forgetting_is_all_or_nothing(store):
    note = save(store, "keep me")
    with pytest.raises(CullyError):
        store.forget(HERE.project, [note, "0" * 12])
    assert found(store, "keep") == [note]


def test_many_writers_can_start_on_an_empty_database_at_once(sandbox, url, store):
    def write(writer):
        with Store(sandbox.cully_home, url) as own:
            return [save(own, f"common writer{writer} note{n}") for n in range(10)]

    with ThreadPoolExecutor(8) as pool:
        saved = {note for notes in pool.map(write, range(8)) for note in notes}
    assert len(saved) == 80
    assert {note.id for note in store.search(HERE.project, "common", 100).notes} == saved


def test_a_database_from_a_later_release_is_left_alone(sandbox, url, store, request):
    save(store, "early")
    store.close()
    if url:
        request.getfixturevalue("postgres").run("UPDATE cully.format SET version = 99")
    else:
        later = sqlite3.connect(sandbox.cully_home / "memory.db")
        later.execute("PRAGMA user_version = 99")
        later.close()
    with pytest.raises(Unavailable, match="format 99"):
        save(store, "late")


def test_a_forgotten_note_leaves_no_trace_in_the_private_files(sandbox):
    with Store(sandbox.cully_home) as store:
        save(store, "stays")
        store.forget(HERE.project, [save(store, "xylophonic " * 700)])
        for path in sandbox.cully_home.iterdir():
            assert path.stat().st_mode & 0o077 == 0
        held = [path.read_bytes() for path in sandbox.cully_home.iterdir()]
    assert any(b"stays" in data for data in held)
    assert not any(b"xylophon" in data for data in held)


def test_a_damaged_file_is_named_and_left_as_it_is(sandbox):
    sandbox.cully_home.mkdir()
    (damaged := sandbox.cully_home / "memory.db").write_text("not a database " * 100)
    with pytest.raises(Unavailable, match=r"memory\.db: file is not a database"):
        save(Store(sandbox.cully_home), "x")
    assert damaged.read_text() == "not a database " * 100


def test_a_note_saved_after_the_file_was_deleted_is_kept(sandbox):
    with Store(sandbox.cully_home) as store:
        save(store, "before")
        for path in list(sandbox.cully_home.iterdir()):
            path.unlink()
        after = save(store, "afterwards")
    with Store(sandbox.cully_home) as store:
        assert found(store, "afterwards") == [after]
