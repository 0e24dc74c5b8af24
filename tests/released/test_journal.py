"""Journals that each release wrote. Every later release must read all of them; never change the files."""

import json
import shutil
from pathlib import Path

import pytest

from cully.advisor.applied import applied_changes
from cully.describe.document import status_document
from cully.describe.health import health_of
from cully.insight.tracker import summarise, track
from cully.journal import store
from cully.journal.format import encode
from cully.journal.reader import parse_journal, read_journal
from tests.released import kept
from tests.released.kept import holds

RELEASE = Path(__file__).with_name("0.1.0")


def stored(sandbox, name):
    folder = sandbox.cully_home / "journals/shop-000000000000"
    folder.mkdir(parents=True)
    shutil.copy(RELEASE / name, folder / "1798196621279-811d3de39938.jsonl")
    return ["--session", "811d"]


@pytest.mark.parametrize("path", kept.each("journal*.jsonl"), ids=kept.label)
def test_every_field_of_every_line_is_read(path):
    events, damaged = read_journal(path)
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    assert damaged == 0
    assert holds([json.loads(encode(event)) for event in events], lines)


@pytest.mark.parametrize("path", kept.each("journal-folded.jsonl"), ids=kept.label)
def test_a_folded_journal_tells_what_the_whole_one_does_also_when_it_is_folded_again(path):
    def told(events):
        tracker = track(events)
        health = health_of(tracker, now=tracker.latest, running=True)
        found, shipped = health.verification, tracker.current.shipped
        document = status_document(health, "id", None) | {"partial": None}
        return document, found.failing, found.passed, shipped, tracker.gaps, tracker.current.rounds.by_file

    events = read_journal(path).events
    again = [event for event in events if event.kind == "start"] + parse_journal(
        encode(summarise(events))
    ).events
    assert told(events) == told(again) == told(read_journal(path.with_name("journal.jsonl")).events)


@pytest.mark.parametrize("name", ["journal.jsonl", "journal-folded.jsonl"])
def test_status_tells_the_same_story(sandbox, name):
    status = sandbox.json("status", *stored(sandbox, name))
    assert status["checks"] == {"passed": 2, "failed": 3, "unknown": 0}
    assert (status["edits"], status["loops"], status["context_percent"]) == (6, 1, 71)
    assert (status["verification"], status["risk"]["level"]) == ("unchecked", "HIGH")
    assert (status["memory"], status["branch"]) == ({"recalls": 1, "saves": 1}, "main")


def test_replay_has_every_step(sandbox):
    steps = sandbox.json("replay", *stored(sandbox, "journal.jsonl"))["steps"]
    checks = [(step["command"], step["result"]) for step in steps if step["kind"] == "check"]
    assert checks == [("ruff check", "passed"), *[("pytest", "failed")] * 3, ("mypy", "passed")]
    assert len([step for step in steps if step["kind"] not in ("start", "end", "note")]) == 16


@pytest.mark.parametrize("path", kept.each("applied.json"), ids=kept.label)
def test_the_record_of_applied_fixes_opens(path):
    (change,) = applied_changes(path.parent)
    assert holds(change._asdict(), json.loads(path.read_text())["changes"][0])


@pytest.mark.parametrize("journal", ["journal.jsonl", "journal-folded.jsonl"])
@pytest.mark.parametrize("path", kept.each("sessions.json"), ids=kept.label)
def test_its_evidence_still_verifies_the_same_code(sandbox, path, journal):
    then, home, project = kept.load(path, sandbox), sandbox.cully_home, sandbox.project
    places = {journal: store.project_folder(home, project) / then["names"]["journal"]}
    if "check" in then["names"]:
        places["journal-check.jsonl"] = store.checks_folder(home, project) / then["names"]["check"]
    for name, place in places.items():
        kept.plant(place.parent, {place.name: kept.local(path.with_name(name).read_text(), sandbox)})
    if (runs := path.with_name("sessions-runs")).exists():
        kept.plant_runs(sandbox, runs, *places.values())
        then["printed"] = kept.without_times(then["printed"])
    (home / "key").write_bytes(bytes.fromhex(then["key"]))
    kept.plant(project, kept.CODE)
    sandbox.commit()
    assert then["printed"]["verify"]["verdict"] == "verified"
    assert holds(sandbox.json("verify"), then["printed"]["verify"])
    replay = sandbox.json("replay")
    assert replay["summary"]["headline"] == then["printed"]["replay"]["summary"]["headline"]
    if journal == "journal.jsonl":
        assert holds(replay["steps"], then["printed"]["replay"]["steps"])
