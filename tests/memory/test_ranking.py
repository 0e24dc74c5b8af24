import contextlib
import functools

import pytest

from bench.memory_corpus import Corpus, PlainSearch, documentation
from cully.memory import index
from cully.memory.note import Note, storable
from cully.memory.store import Store


def load(store, texts, project="example.invalid/app", first=0):
    store.restore(
        [Note(id=f"{n:012x}", project=project, time=n, summary=text) for n, text in enumerate(texts, first)]
    )


def best(store, question):
    return [int(note.id, 16) for note in store.search("example.invalid/app", question, 5).notes]


@functools.cache
def real_english():
    passages = documentation()
    return list(map(storable, passages.values())), [(sentence, n) for n, sentence in enumerate(passages)]


@functools.cache
def long_notes():
    corpus = Corpus(seed=2)
    texts = [corpus.note(300) for _ in range(300)]
    return texts, [corpus.question(texts) for _ in range(200)]


@pytest.mark.parametrize("collection", [real_english, long_notes])
@pytest.mark.parametrize("url", [""], ids=["sqlite"])
def test_ranking_is_no_worse_than_plain_bm25(store, collection):
    texts, questions = collection()
    load(store, texts)
    with contextlib.closing(PlainSearch(texts)) as plain:
        baseline = sum(about in plain.best(question) for question, about in questions)
    assert len(questions) / 2 < baseline < len(questions)
    assert sum(about in best(store, question) for question, about in questions) >= baseline


def test_postgresql_ranks_as_sqlite_does(sandbox, postgres):
    texts, questions = real_english()
    with Store(sandbox.cully_home) as sqlite, Store(sandbox.cully_home, postgres.emptied()) as postgresql:
        load(sqlite, texts)
        load(postgresql, texts)
        for question, _ in questions[::8]:
            assert best(postgresql, question) == best(sqlite, question)


def test_the_quick_first_pass_keeps_the_best_note_and_nearly_all_of_the_top_five(sandbox, monkeypatch):
    corpus = Corpus(seed=3)
    texts = [corpus.note(40) for _ in range(3000)]
    questions = [corpus.question(texts)[0] for _ in range(60)]
    with Store(sandbox.cully_home) as store:
        load(store, texts)
        monkeypatch.setattr(index, "SHORTLIST", len(texts))
        exact = [best(store, question) for question in questions]
        # The share of postings that is read among 100,000 notes.
        monkeypatch.setattr(index, "POSTINGS_BUDGET", index.POSTINGS_BUDGET * len(texts) // 100_000)
        monkeypatch.setattr(index, "SHORTLIST", 100)
        quick = [best(store, question) for question in questions]
    assert [notes[0] for notes in quick] == [notes[0] for notes in exact]
    lost = sum(len(set(right) - set(got)) for right, got in zip(exact, quick, strict=True))
    assert lost <= 0.02 * 5 * len(questions)


def test_another_projects_notes_do_not_change_the_order(store):
    load(store, ["cache", "queue", "queue", "other", "other", "other"])
    assert best(store, "cache queue") == [0, 2, 1]
    load(store, ["cache"] * 50, project="example.invalid/other", first=100)
    assert best(store, "cache queue") == [0, 2, 1]
