"""Real agents' output, played bare on 30 rows and under `cully run` on 31, must look the same."""

import random
import re
import time

import pytest

from cully.views.terminal.guard import guarded
from tests.support.programs import CULLY
from tests.support.sandbox import eventually
from tests.support.tmux import Tmux
from tests.views.terminal.rig import RECORDINGS, Puppet

each_recording = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)


def frame_ends(output, count):
    ends = [found.end() for found in re.finditer(rb"\x1b\[\?2026l", output)]
    return sorted({ends[(len(ends) * n - 1) // count] for n in range(1, count + 1)})


def agents_part(tmux):
    rows = tmux("capture-pane", "-pe", "-S", "-", "-E", 29).splitlines()
    return rows, tmux.show("#{cursor_x},#{cursor_y} #{cursor_flag} #{alternate_on}")


def test_all_eight_recordings_are_here():
    assert len(RECORDINGS) == 8


@each_recording
def test_in_tmux(recording, sandbox):
    output, sizes, at = recording.read_bytes(), random.Random(3), 0
    puppets = Puppet(sandbox, "bare"), Puppet(sandbox, "wrapped")
    with Tmux(sandbox.env) as bare, Tmux(sandbox.env) as wrapped:
        bare.start(puppets[0].argv, sandbox.project, rows=30)
        wrapped.start([CULLY, "run", *puppets[1].argv], sandbox.project, rows=31).wait("project")
        for number, end in enumerate(frame_ends(output, 7)):
            puppets[0].prints(output[at:end])
            while at < end:
                piece = output[at : min(end, at + sizes.choice((1, 2, 9, 150, 3000)))]
                puppets[1].prints(piece)
                at += len(piece)
                time.sleep(0.0003)
            for puppet, tmux in zip(puppets, (bare, wrapped), strict=True):
                puppet.prints(f"\x1b]2;stop {number}\x07")
                eventually(lambda tmux=tmux, number=number: tmux.show("#{pane_title}") == f"stop {number}")
            assert agents_part(wrapped) == agents_part(bare), f"at byte {end}"
            eventually(lambda: "project" in wrapped.last_row())


@each_recording
def test_in_the_terminal_of_vs_code(recording, xterm):
    output = recording.read_bytes()
    plays = [output[:end] for end in frame_ends(output, 15)]
    for play in plays:
        bare, wrapped = xterm.play(play, 30), xterm.play(guarded([play]), 31)
        assert wrapped["lines"].pop() == "bar", f"at byte {len(play)}"
        assert wrapped == bare, f"at byte {len(play)}"
