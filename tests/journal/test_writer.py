import os
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from cully.describe.document import status_document
from cully.describe.health import health_of
from cully.insight.tracker import summarise, track
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.reader import parse_journal, read_journal
from cully.journal.retention import prune
from cully.journal.writer import JournalWriter
from tests.support.sandbox import TURN, edit, read, shell
from tests.support.story import Story, failing, passing

DAY = 24 * 3600
STEPS = [
    *(
        shell("ruff format --check .", 1, "Would reformat: a.py"),
        shell("ruff format .", 0, "1 file reformatted"),
    ),
    *(edit(), edit("b.py", actor="helper"), read(), TURN, shell("./deploy", 1), shell("git commit -m x")),
    *(
        failing(),
        failing("pytest | tail"),
        failing("pytest -k a", actor="helper"),
        passing(),
        passing("mypy"),
    ),
    *(
        shell("pytest", None, id="a", pending=True),
        failing("pytest", id="a"),
        {"tool": "context", "percent": 80},
    ),
]


def test_appending_after_a_torn_line_loses_nothing_more(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(HEADER + b'{"time":1,"ki')
    JournalWriter(path).append([Event(2, "edit")])
    assert read_journal(path) == ([Event(2, "edit")], 1)


def test_a_journal_deleted_mid_session_is_begun_again(tmp_path):
    writer = JournalWriter(tmp_path / "folder/journal")
    writer.append([Event(1, "edit")])
    writer.path.unlink()
    writer.append([Event(2, "edit")])
    assert read_journal(writer.path) == ([Event(2, "edit")], 0)


def test_past_its_bound_a_journal_folds_and_its_totals_stay_true(tmp_path):
    writer = JournalWriter(tmp_path / "journal", bound=20_000)
    story = Story(*[failing("pytest -k old")] * 3, *[edit(), passing("mypy"), read()] * 300, writer=writer)
    events, damaged = read_journal(writer.path)
    health = health_of(track(events), now=story.now, running=True)
    assert (events[0].kind, events[1].kind, damaged) == ("start", "summary", 0)
    assert writer.path.stat().st_size <= 20_000
    assert writer.path.stat().st_mode & 0o777 == 0o600
    assert (health.totals.edits, health.totals.passed, health.totals.failed) == (300, 300, 3)
    assert len(health.active_loops) == 1
    assert "folded" in health.partial[0]


def told(tracker, now):
    health = health_of(tracker, now=now, running=True)
    document, found = status_document(health, "id", None), health.verification
    left_out = ("partial", "state_seconds", "seconds")
    shipped = tracker.current.shipped
    return {key: document[key] for key in document if key not in left_out}, found and found.failing, shipped


@settings(max_examples=150)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=40), st.integers(1, 40), st.integers(1, 40))
def test_folding_at_any_point_and_again_changes_nothing_that_status_says(payloads, cut, next_cut):
    story = Story(*payloads)
    events = story.events
    for place in (cut, next_cut):
        folded, damaged = parse_journal(HEADER + encode(summarise(events[:place])))
        events = [*folded, *events[place:]]
        assert (told(track(events), story.now), damaged) == (told(story.ledger.tracker, story.now), 0)


def test_a_damaged_summary_is_reported_and_the_rest_is_read():
    tracker = track([Event(1, "summary", summary={"totals": {"edits": "many"}}), Event(2, "edit")])
    assert (tracker.totals.edits, tracker.gaps) == (1, {"unreadable": 1})


def test_journals_are_pruned_thirty_days_after_their_last_write_but_never_while_running(tmp_path):
    now, paths = time.time(), {}
    for name, days in (("fresh", 29), ("old", 31), ("running", 31)):
        paths[name] = store.session_file(tmp_path, tmp_path / "project", name, now - 90 * DAY).path
        JournalWriter(paths[name]).append([Event(1, "start")])
        os.utime(paths[name], (now - days * DAY,) * 2)
    lock = live.claim(tmp_path, "running", "agent", tmp_path, paths["running"])
    prune(tmp_path, now)
    os.close(lock)
    assert [name for name, path in paths.items() if path.exists()] == ["fresh", "running"]
    assert prune(tmp_path, now + DAY / 2) == ["running"]
    assert not paths["running"].exists()
