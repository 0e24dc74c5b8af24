import random
import re
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.views.terminal.guard import Guard, guarded
from cully.views.terminal.pen import Pen
from tests.views.terminal.rig import RECORDINGS

TEXT = [b"text", b"\r\n", b"\n", b"\r", "日本語".encode(), b"w" * 130, b"\x1b[31m", b"\x1b[1;44m", b"\x1b[m"]
MOVES = [b"\x1b[%s" % move for move in b"H 30;5H 31;1H 999;9H 12;3f 99d 25d 99B 3B 4A 99E 2F".split()]
SCROLLS = [b"\x1b[%s" % scroll for scroll in b"r 1;20r 5;99r 2;25r 9;3r 2S T 2L M".split()] + [
    b"\x1bM",
    b"\x1bD",
]
ERASES = [b"\x1b[J", b"\x1b[1J", b"\x1b[2J", b"\x1b[3J", b"\x1b[K", b"\x1bc", b"\x1b[!p"]
STATE = [b"\x1b[?7l", b"\x1b[?7h", b"\x1b(0", b"\x1b(B", b"\x1b[4h", b"\x1b[4l", b"\x1b]0;[r [J\x07"]
SWITCHES = [
    b"\x1b[?1049h",
    b"\x1b[?1049l",
    b"\x1b[?47h",
    b"\x1b[?1000;1006h",
    b"\x1b[?6h",
    b"\x1b[>5u",
    b"\x1b[<u",
]
SAVES = [b"\x1b7", b"\x1b8", b"\x1b[s", b"\x1b[u", b"\x1b[?2026l"]
SCRAPS = [
    b"\x1b",
    b"\x1b[",
    b"\x1bPtmux;",
    b"\x1bP",
    b"\x1b\\",
    b"\x1b]",
    b"1" * 127,
    b";",
    b"?",
    b"J",
    b"r",
    b" q",
]
PIECES = (
    TEXT
    + MOVES
    + SCROLLS
    + ERASES
    + STATE
    + SWITCHES
    + SAVES
    + SCRAPS
    + [b"\x1b[1;9r\x1b[30;98H", b"w" * 100]
)


def cut(stream, places):
    return [stream[start:end] for start, end in pairwise([0, *sorted(places), len(stream)])]


def after_start(*pieces):
    return guarded(pieces).removeprefix(guarded([]))


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=40), st.lists(st.integers(0, 400)))
def test_the_output_does_not_depend_on_where_reads_are_cut(pieces, places):
    stream = b"".join(pieces)
    whole = guarded([stream])
    assert guarded(cut(stream, places)) == whole
    assert guarded(cut(stream, range(len(stream)))) == whole


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_nor_does_it_for_a_real_agent(recording):
    stream = recording.read_bytes() * 2
    places = random.Random(1).sample(range(len(stream)), len(stream) // 20)
    assert guarded(cut(stream, places)) == guarded([stream])


@pytest.mark.parametrize(
    "output",
    [
        b"w" * 100 + b"\x1b[Jnext",
        b"w" * 99 + b"\x1b[4mx\x1b[m\x1b[2Jnext",
        "語".encode() * 50 + b"\x1b[!pnext",
        b"\x1b[1;20r\x1b[29;95H" + b"wrapped " * 30,
        b"\x1b7\x1b8\x1b[1m" + b"".join(b"\x1b[38;5;%dmx" % n for n in range(256)) + b"\x1b[H\x1b[2Jnext",
        b"\x1b(0\x1b[?1049h\x1b(B\x1b7\x1b[?1049lqqq",
        b"ab\x1b[?1049h\x1b[5;5H\x1b[?1049l" + b"w" * 98 + b"\x1b[Jnext",
        b"\x1b[?1049h\x1b[?6h\x1b[?1049l",
    ],
    ids=["erase", "clear", "soft reset", "below the region", "colours", "character set", "column", "origin"],
)
def test_wraps_and_colours_outlast_the_painting_of_the_bar(xterm, output):
    bare, wrapped = xterm.play(output, 30), xterm.play(guarded([output]), 31)
    assert wrapped["lines"].pop() == "bar"
    assert wrapped == bare


def test_a_stray_leaving_of_the_alternate_screen_does_not_move_the_cursor(xterm):
    assert xterm.play(guarded([b"one\r\ntwo\x1b[?1049l!"]), 31)["lines"][:2] == ["one", "two!"]


@pytest.mark.parametrize("size", [4096, 1 << 30], ids=["as it is read", "as it was held"])
def test_clearing_frames_with_a_saved_cursor_are_each_read_once(monkeypatch, size):
    frames = b"\x1b7\x1b8" + b"".join(
        b"\x1b[H\x1b[2J" + b"\x1b[38;2;%d;%d;0mrow\r\n" % divmod(n, 256) * 60 for n in range(1500)
    )
    read, after = [], Pen.after
    monkeypatch.setattr(Pen, "after", lambda pen, output: read.append(len(output)) or after(pen, output))
    shown = guarded(cut(frames, range(0, len(frames), size)))
    assert len(frames) / 2 < sum(read) < 2 * len(frames)
    assert len(shown) < 1.2 * len(frames)


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        (b"\x1b[r", b"\x1b[1;30r"),
        (b"\x1b[5;99r", b"\x1b[5;30r"),
        (b"\x1b[31;7H", b"\x1b[30;7H"),
        (b"\x1b[0100d", b"\x1b[30d"),
        (b"\x1b[1;20r\x1b[28H\x1b[9B\n", b"\x1b[1;20r\x1b[28H\x1b[2B"),
    ],
)
def test_what_would_reach_the_bar_is_clamped(sent, shown):
    assert after_start(sent) == shown


@pytest.mark.parametrize("height", [3, 9, 10, 11, 20, 100, 101, 110, 1000])
def test_rows_are_clamped_at_every_height(height):
    moves = b"".join(b"\x1b[%dH" % row for row in range(1, 1200))
    rows = re.findall(rb"\[(\d+)H", Guard(height, [b""]).feed(moves))
    assert list(map(int, rows)) == [min(row, height - 1) for row in range(1, 1200)]


@pytest.mark.parametrize(
    "sequence",
    [
        b"\x1b]8;;https://example.invalid/[J\x1b\\link\x1b]8;;\x1b\\",
        b"\x1b_Ga=T;AAAA\x1b\\",
        b"\x1bPtmux;\x1b\x1b[2J\x1b\x1b[r\x1b\\",
        b"\x1b[>1u\x1b[?u\x1b[>4;2m\x1b[?2026$p\x1b[?1r",
        b"\xff\xfe\x00\x9b",
    ],
)
def test_everything_else_passes_unchanged(sequence):
    assert after_start(sequence) == sequence


@pytest.mark.parametrize("opening", [b"\x1b]52;c;", b"\x1bP", b"\x1bPtmux;", b"\x1b_G", b"\x1b["])
def test_an_endless_sequence_is_passed_on_in_bounded_memory(opening):
    guard, block = Guard(31, [b"bar"]), b"1" * 65536
    tracemalloc.start()
    passed = len(guard.feed(opening)) + sum(len(guard.feed(block)) for _ in range(200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert passed == len(opening) + 200 * len(block)
    assert peak < 1_000_000
    assert not guard.at_boundary()
    guard.feed(b"\x1b\\")
    assert guard.at_boundary()


def test_the_middle_of_a_character_is_no_place_to_paint():
    guard = Guard(31, [b"bar"])
    for byte, whole in zip("é日🙂".encode(), [0, 1, 0, 0, 1, 0, 0, 0, 1], strict=True):
        guard.feed(bytes([byte]))
        assert guard.at_boundary() == whole


def test_the_saved_cursor_is_the_agents_until_it_is_spent_or_abandoned():
    def free_after(output):
        guard = Guard(31, [b"bar"])
        guard.feed(output + b"text")
        return guard.may_save_cursor()

    assert not free_after(b"\x1b7")
    assert not free_after(b"\x1b7one\x1b8")
    assert free_after(b"\x1b7\x1b[r\x1b8")
    assert free_after(b"\x1b[s" + b"\x1b[?2026hframe\x1b[?2026l" * 8)


def test_the_pen_is_the_terminals_own_after_any_changes(xterm):
    changes = (
        b"m 0m 1m 22m 4m 24m 31m 39m 92m 44m 49m 103m 38;5;9m 48;2;1;2;3m 38:5:7m 1;38;5;3m 0;7m".split()
    )
    changes = [*(b"\x1b[" + change for change in changes), b"\x1b7", b"\x1b8", b"\x1b(0", b"\x1b(B"]
    for seed in range(200):
        output = b"\x1b7" + b"".join(random.Random(seed).choices(changes, k=12))
        assert xterm.play(bytes(Pen().after(output)) + b"q", 1, 5) == xterm.play(output + b"q", 1, 5), output
