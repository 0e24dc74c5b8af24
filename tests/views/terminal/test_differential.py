"""A random stream must leave the same screen, scrollback and cursor under the bar as on a bare terminal.

`python -m tests.views.terminal.test_differential COUNT [FIRST]` tries other seeds, and prints each difference
cut short.
"""

import itertools
import random
import re
import sys
from contextlib import closing
from unittest import mock

import pytest

from cully.views.terminal.screen import Screen
from tests.views.terminal.xterm import Xterm

ROWS, COLUMNS = 8, 20
WAYS = ("in one read", "piece by piece", "with the panel")


def controls(words):
    return [b"\x1b[" + word for word in words.split()]


WIDE = ["日本語".encode(), "語".encode() * 10]
TEXT = [b"text", b"a", "é".encode(), b"w" * 16, b"f" * COLUMNS, b"l" * 26, *WIDE]
BREAKS = [b"\r\n", b"\r\n", b"\n", b"\r", b"\t", b"\b", b"\x1bM", b"\x1bD", b"\x1bE"]
PENS = [*controls(b"31m 1;44m m 4m 38;5;99m 48;2;1;2;3m 39m 0;7m"), b"\x1b(0", b"\x1b(B"]
MOVES = controls(b"H 8;5H 9;1H 999;999H 3;17f 7;20H 99d 7d 99B 2B 3A 99E 2F 17G 99C 2C 3D")
WHOLE, SHORT_REGIONS, LOW_REGIONS = b"\x1b[r", controls(b"1;5r 2;6r"), controls(b"3;99r 2;6r")
REGIONS = [WHOLE, WHOLE, b"\x1b[5;3r", *SHORT_REGIONS, *LOW_REGIONS]
ERASES = controls(b"J J 2J 2J 3J K 2K 2P 2X 2@ H\x1b[2J")
ORIGIN_ON, ORIGIN_OFF = controls(b"?6h ?6l")
MODES = [*controls(b"?7l ?7h 4h 4l ?25l ?2026l 6n"), ORIGIN_ON, ORIGIN_OFF, b"\x1b]0;[r [J\x07"]
SAVES, RESTORES, RESETS = [b"\x1b7", b"\x1b[s"], [b"\x1b8", b"\x1b[u"], [b"\x1bc", b"\x1b[!p"]
# Terminals disagree on a region across a switch of screens, on `e` in a region, and on the column after
# `L` and `M`. A wrap cannot be made pending again once its row has scrolled away.
ENTER, LEAVE = controls(b"r\x1b[?1049h r\x1b[?1049l")
SCROLLS = controls(b"r\x1b[5H\x1b[9e G\x1b[2L G\x1b[M 5G\x1b[2S G\x1b[T")
PIECES = [*TEXT * 3, *BREAKS, *PENS, *MOVES, *REGIONS, *ERASES, *MODES, *SCROLLS, *RESETS]
PIECES += [*SAVES, *RESTORES * 4, ENTER, LEAVE, LEAVE]


def supported(pieces):
    """Without what has no one right result, and what Cully cannot do with a saved cursor."""
    kept, region, saved_in, entered = [], WHOLE, None, False
    for piece in pieces:
        unsupported = [
            piece in RESTORES and not saved_in,  # it goes wherever an earlier program saved the cursor
            piece in RESTORES and region in SHORT_REGIONS and region != saved_in,  # below it, on any row
            piece == LEAVE and not entered,
            # xterm.js itself goes wrong in the rest.
            saved_in and piece in (ORIGIN_ON, ORIGIN_OFF, b"\x1b[3J"),
            piece == ORIGIN_ON and any(low in pieces for low in LOW_REGIONS),
            piece in WIDE and b"\x1b[?7l" in pieces,
        ]
        if any(unsupported):
            continue
        spent = piece in RESTORES and kept[-1] in REGIONS and kept[-2] in SAVES
        kept.append(piece)
        if piece in (*SHORT_REGIONS, *LOW_REGIONS):
            region = piece
        elif piece.startswith((WHOLE, *RESETS)):
            region = WHOLE
        if piece in SAVES:
            saved_in = region
        elif spent or piece in (ENTER, LEAVE, *RESETS):
            saved_in = None
        entered = (entered or piece == ENTER) and piece not in (LEAVE, b"\x1bc")
    return kept


def stream(seed, way):
    """The panel covers only the main screen, and takes the saved cursor."""
    left_out = (ENTER, *SAVES) if way == "with the panel" else ()
    return supported([piece for piece in random.Random(seed).choices(PIECES, k=20) if piece not in left_out])


def through_cully(xterm, pieces, way):
    """The terminal answers every query. In one read, no fresh bar hides what the guard let through."""
    whole = way == "in one read"
    xterm.start(ROWS + 1, COLUMNS)
    screen, answered = Screen(xterm), []
    screen.show([b"bar"])
    screen.enter()
    with mock.patch("cully.views.terminal.screen.time.monotonic", itertools.count(0, 0.1).__next__):
        for read in [b"".join(pieces)] if whole else pieces:
            screen.output(read)
            if way == "with the panel":
                screen.show([b"bar"], [b"panel"] * (ROWS + 1))
                screen.draw()
                screen.show([b"bar"])
            if not whole:
                screen.repaint()
            screen.draw()
            for row, column in re.findall(r"(\d+);(\d+)R", xterm.answers()):
                if not screen.take_position(int(row), int(column)):
                    answered.append(f"\x1b[{row};{column}R")
    return {**xterm.shown(), "answers": "".join(answered)}


def difference(xterm, pieces, way):
    xterm.start(ROWS, COLUMNS)
    xterm.write(b"".join(pieces))
    bare = {"answers": xterm.answers(), **xterm.shown()}
    bare["lines"].append("bar")
    wrapped = through_cully(xterm, pieces, way)
    return {key: (bare[key], wrapped[key]) for key in bare if bare[key] != wrapped[key]}


def shortened(xterm, pieces, way):
    for index in range(len(pieces)):
        if difference(xterm, fewer := supported(pieces[:index] + pieces[index + 1 :]), way):
            return shortened(xterm, fewer, way)
    return pieces


@pytest.mark.parametrize("way", WAYS)
def test_random_streams_look_the_same_above_the_bar(xterm, way):
    for seed in range(300):
        assert not difference(xterm, stream(seed, way), way), shortened(xterm, stream(seed, way), way)


def main(count, first=0):
    differing = 0
    with closing(Xterm()) as xterm:
        for seed, way in itertools.product(range(first, first + count), WAYS):
            if difference(xterm, stream(seed, way), way):
                differing += 1
                print(seed, way, shortened(xterm, stream(seed, way), way), flush=True)
    print(f"{differing} of {len(WAYS) * count} differ")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
