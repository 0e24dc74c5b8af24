import dataclasses
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.base.errors import CullyError
from cully.describe.health import health_of
from cully.insight.tracker import track
from cully.journal.event import Check, Event, TestCounts, UsageLimit
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.reader import parse_journal
from tests.support.programs import REPOSITORY
from tests.support.sandbox import TURN, edit, read
from tests.support.story import Story, failing, passing

EVENTS = Story(read(), *[edit("naïve\n\udcff.py"), failing()] * 3, passing(), TURN).events
DATA = HEADER + b"".join(map(encode, EVENTS))

CHECK = Check(
    "h", "test", "failed", "pytest", "python", True, True, TestCounts(0, 2), "folder", 1, ("f",), "no-tests"
)
EVERY_FIELD = Event(
    *(
        1.5,
        "check",
        "agent",
        "failed",
        "actor",
        "call",
        1.0,
        True,
        True,
        "/tree",
        "move",
        "a",
        "b",
        True,
        True,
    ),
    *(
        "pytest",
        "hash",
        "view",
        (CHECK,),
        True,
        "push",
        ("tool",),
        "loop",
        "rule",
        0,
        True,
        (9, 4),
        "/project",
        "main",
    ),
    *("head", ("a",), True, True, -9, "waiting", 0, "tree", "late", {"agent": "a"}),
    *("content", "slow", True, "partial", (1, 2), ("test", "lint"), 0, "limit", True, "failed", False),
    *("prompt", (UsageLimit(0, 300, 2.5),), "/repository", "code", 0, True, True),
)


def test_every_field_survives_a_round_trip():
    assert len(json.loads(encode(EVERY_FIELD))) == len(dataclasses.fields(Event))
    assert parse_journal(HEADER + encode(EVERY_FIELD)) == ([EVERY_FIELD], 0)
    assert parse_journal(DATA) == (EVENTS, 0)


def test_every_field_is_documented():
    page = (REPOSITORY / "docs/reference/formats.md").read_text()
    names = [field.name for kind in (Event, Check) for field in dataclasses.fields(kind)]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_a_journal_cut_at_any_byte_opens_with_every_whole_line():
    for cut in range(len(DATA)):
        whole = max(DATA[: cut + 1].count(b"\n") - 1, 0)
        events, damaged = parse_journal(DATA[:cut])
        assert events == EVENTS[:whole]
        assert damaged == (cut > 0 and b"\n" not in DATA[cut - 1 : cut + 1])


@given(
    st.integers(0, len(EVENTS)), st.binary(min_size=1).filter(lambda junk: junk.strip() and b"\n" not in junk)
)
def test_a_damaged_line_costs_that_line_alone(index, junk):
    lines = DATA.split(b"\n")
    lines[index] = junk
    events, damaged = parse_journal(b"\n".join(lines))
    assert (events, damaged) == ([event for n, event in enumerate(EVENTS, 1) if n != index], 1)
    assert "1 damaged line" in health_of(track(events), now=0, running=True, damaged=damaged).partial[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"time": "noon"},
        {"time": float("nan")},
        {"time": 1e30},
        {"kind": "unheard-of"},
        {"kind": ["check"]},
        {"path": 3},
        {"percent": 101},
        {"checks": [{"hash": "h"}]},
        {"checks": "text"},
        {"changed": [1]},
        {"count": True},
    ],
)
def test_valid_json_that_is_no_valid_event_is_damage(fields):
    line = json.dumps({"time": 1, "kind": "check", **fields}).encode()
    assert parse_journal(DATA + line) == (EVENTS, 1)


def test_a_field_from_a_later_release_is_passed_over():
    assert parse_journal(HEADER + b'{"time":1,"kind":"edit","later":[1]}') == ([Event(1, "edit")], 0)


def test_a_journal_saved_by_an_editor_reads_like_a_clean_one():
    assert parse_journal(b"\xef\xbb\xbf" + DATA.replace(b"\n", b"\r\n\r\n")) == (EVENTS, 0)


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(CullyError, match=r"s\.jsonl was written by a newer Cully"):
        parse_journal(b'{"cully_journal":2}\n', "s.jsonl")
