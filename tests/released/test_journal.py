"""Journals that each release wrote. Every later release must read all of them; never change the files."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from cully.advisor.applied import applied_changes
from cully.insight.tracker import track
from cully.journal import store
from cully.journal.format import encode
from cully.journal.reader import read_journal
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


def test_every_field_of_a_summary_is_restored():
    (summary,) = (e for e in read_journal(RELEASE / "journal-folded.jsonl").events if e.kind == "summary")
    assert holds(dataclasses.asdict(track([summary])), {**summary.summary, "folded_steps": 15})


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
    places = {
        journal: store.project_folder(home, project) / then["names"]["journal"],
        "journal-check.jsonl": store.checks_folder(home, project) / then["names"]["check"],
    }
    for name, place in places.items():
        kept.plant(place.parent, {place.name: kept.local(path.with_name(name).read_text(), sandbox)})
    (home / "key").write_bytes(bytes.fromhex(then["key"]))
    kept.plant(project, kept.CODE)
    sandbox.commit()
    assert then["printed"]["verify"]["verdict"] == "verified"
    assert holds(sandbox.json("verify"), then["printed"]["verify"])
    replay = sandbox.json("replay")
    assert replay["summary"]["headline"] == then["printed"]["replay"]["summary"]["headline"]
    if journal == "journal.jsonl":
        assert holds(replay["steps"], then["printed"]["replay"]["steps"])
