"""A followed journal must always say what reading it afresh would."""

import pytest

from cully.insight.tracker import summarise, track
from cully.journal import live, store
from cully.journal.reader import read_journal
from cully.session import following
from cully.session.following import FollowedSession
from tests.support.sandbox import TURN, edit, eventually, shell
from tests.support.staged import Stage
from tests.support.story import failing, passing


@pytest.fixture
def staged(sandbox):
    with Stage(sandbox) as stage:
        yield stage.session(edit(), failing())


@pytest.fixture
def followed(sandbox, staged):
    return FollowedSession(sandbox.cully_home, store.describe(staged.journal))


def assert_as_read_afresh(followed, staged):
    assert followed.journal.catch_up()
    events, damaged = read_journal(staged.journal)
    assert (followed.journal.tracker, followed.journal.damaged) == (track(events), damaged)
    assert not followed.journal.catch_up()


def test_new_events_are_taken_in_without_opening_the_journal_again(staged, followed, monkeypatch):
    monkeypatch.setattr(following, "OpenJournal", None)
    for payload in (edit(), shell("pytest", None, id="1", pending=True), passing("pytest", id="1"), TURN):
        staged.send(payload)
        assert_as_read_afresh(followed, staged)
    assert [(step.kind, step.result) for step in followed.journal.recent][1:] == [
        ("check", "failed"),
        ("edit", "passed"),
        ("check", "passed"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data + b"garbage\n",
        lambda data: data + b'{"time":1,"kind":"ed',
        lambda data: data[: data.rindex(b"\n", 0, -1) + 1],
        lambda data: data.replace(b'"failed"', b'"passed"'),
    ],
    ids=["damaged", "half a line", "cut", "overwritten"],
)
def test_a_journal_that_did_more_than_grow_is_read_again(staged, followed, change):
    staged.journal.write_bytes(change(staged.journal.read_bytes()))
    assert_as_read_afresh(followed, staged)
    staged.writer.close()
    staged.send(passing())
    assert_as_read_afresh(followed, staged)


def test_a_fold_is_followed(staged, followed):
    staged.writer._bound = 600
    staged.writer.fold(summarise)
    staged.send(passing())
    assert_as_read_afresh(followed, staged)
    assert followed.journal.tracker.folded_steps


def test_a_lost_event_and_a_death_are_noticed_with_nothing_in_the_journal(sandbox, staged, followed):
    assert not followed.check_alive()
    assert (followed.running, followed.loss) == (True, None)
    live.mark_lost(sandbox.cully_home, staged.id)
    eventually(followed.check_alive)
    assert followed.loss.reason == "undelivered"
    staged.die()
    assert followed.check_alive()
    assert (followed.running, followed.loss.reason) == (False, "no-end")
