import os
import shutil

import pytest

from cully.config import cache
from cully.insight.tracker import track
from cully.journal import store
from cully.journal.reader import read_journal
from cully.journal.retention import prune
from cully.journal.writer import JournalWriter
from cully.session.checkpoints import OpenJournal
from tests.support.sandbox import edit, read
from tests.support.story import Story, failing, passing


@pytest.fixture
def saved(tmp_path):
    file = store.session_file(tmp_path, tmp_path, "abc", 1)
    story = Story(*[edit(), failing()] * 3, writer=JournalWriter(file.path))
    OpenJournal(tmp_path, file).save_checkpoint()
    story.play(edit("b.py"), passing("mypy"))
    return file


def test_a_checkpoint_and_the_lines_after_it_equal_the_whole_journal(tmp_path, saved):
    journal = OpenJournal(tmp_path, saved)
    assert journal.tracked() == (track(read_journal(saved.path).events), 0)
    assert "whole" not in vars(journal)


def test_damage_before_a_checkpoint_is_still_seen(tmp_path, saved):
    saved.path.write_bytes(saved.path.read_bytes().replace(b'"edit"', b'"ed??"', 1))
    tracker, damaged = OpenJournal(tmp_path, saved).tracked()
    assert (tracker.totals.edits, damaged) == (3, 1)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"mark": [], "damaged": 0}', b'{"mark": [1e999]}'])
def test_a_damaged_checkpoint_costs_nothing(tmp_path, saved, content):
    store.checkpoint_path(tmp_path, "abc").write_bytes(content)
    assert OpenJournal(tmp_path, saved).tracked() == (track(read_journal(saved.path).events), 0)


def test_a_checkpoint_goes_with_its_journal(tmp_path, saved):
    prune(tmp_path, os.stat(saved.path).st_mtime)
    assert store.checkpoint_path(tmp_path, "abc").exists()
    saved.path.unlink()
    prune(tmp_path, 0)
    assert not store.checkpoint_path(tmp_path, "abc").exists()


def test_a_long_session_leaves_one(sandbox):
    sandbox.record(*[read()] * 1000)
    assert store.checkpoint_path(sandbox.cully_home, sandbox.json("status")["session"]).exists()


def test_a_checkpoint_is_judged_by_the_rules_text_and_not_their_dates(tmp_path, saved, monkeypatch):
    def resumes():
        cache.code_stamp.cache_clear()
        journal = OpenJournal(tmp_path, saved)
        journal.tracked()
        return "whole" not in vars(journal)

    reinstalled = shutil.copytree(cache.PACKAGE, tmp_path / "new", copy_function=shutil.copy)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "PACKAGE", reinstalled)
        assert resumes()
        (reinstalled / "insight/loops.py").write_text("REPEATS = 4")
        assert not resumes()
    assert resumes()
