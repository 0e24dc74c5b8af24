import os
import signal
import time

import pytest

from cully.base.text import width
from cully.views.terminal.keyboard import TWICE_SECONDS
from cully.views.terminal.options import Options
from cully.views.terminal.panel import Panel, actions, as_paste
from cully.views.terminal.view import Advice, View
from tests.support.sandbox import eventually
from tests.views.terminal.rig import ADVICE

STATUS = [["Risk", "HIGH: a loop is active"], ["Tests", "0 passed, 3 failed"]]
FULL_SCREEN = "\x1b[?1049h\x1b[?2004h\x1b[Hfull screen"


def open_panel(tmux, puppet, output="\x1b[?2004hinline"):
    puppet.prints(output)
    puppet.view(advice=ADVICE, announced=2, status=STATUS)
    tmux.wait(output[-6:])
    tmux.wait("advice (Ctrl+])")
    before = tmux.screen(colour=True, history=True), tmux.show("#{cursor_x},#{cursor_y} #{cursor_flag}")
    tmux.keys("C-]")
    tmux.wait("Esc close")
    return before


def test_it_shows_the_advice_its_evidence_and_the_status(hosted, puppet):
    open_panel(hosted, puppet)
    for expected in ("▸ ⚠ The same command failed", "pytest, 3 runs", "● Context is", "HIGH: a loop"):
        assert expected in hosted.screen()
    assert "project:main" in hosted.last_row()


@pytest.mark.parametrize("key", ["Escape", "C-]", "C-c"])
@pytest.mark.parametrize("cursor", ["", "\x1b[?25l"], ids=["cursor shown", "cursor hidden"])
def test_an_inline_agent_is_not_resized_and_its_screen_comes_back_whole(hosted, puppet, key, cursor):
    before = open_panel(hosted, puppet, cursor + "\x1b[35mearlier\r\n" * 80 + "inline")
    assert puppet.size() == (29, 100)
    time.sleep(TWICE_SECONDS if key == "C-]" else 0)  # or it would count as pressed twice
    hosted.keys(key)
    hosted.wait("inline")
    state = "#{cursor_x},#{cursor_y} #{cursor_flag}"
    eventually(lambda: (hosted.screen(colour=True, history=True), hosted.show(state)) == before)
    assert puppet.received() == b""


def test_its_key_pressed_twice_reaches_the_agent_once(hosted, puppet):
    puppet.prints("inline")
    hosted.wait("inline")
    hosted.keys("C-]", "C-]")
    assert eventually(puppet.received) == b"\x1d"
    hosted.wait("Esc close", gone=True)


def test_output_waits_while_it_covers_the_agent(hosted, puppet):
    open_panel(hosted, puppet)
    puppet.prints("".join(f"\r\nheld {number}" for number in range(9000)))
    assert "held" not in hosted.screen()
    hosted.keys("Escape")
    hosted.wait("held 8999")
    assert hosted.screen(history=True).count("held ") == 9000


def test_it_gives_way_to_an_agent_that_needs_an_answer_from_the_terminal(hosted, puppet):
    open_panel(hosted, puppet)
    puppet.prints("\x1b[6n")
    eventually(lambda: puppet.received() == b"\x1b[1;7R")


def test_a_full_screen_agent_shares_the_window(hosted, puppet):
    open_panel(hosted, puppet, FULL_SCREEN)
    rows = eventually(lambda: (size := puppet.size())[0] < 29 and size)[0]
    puppet.prints("\x1b[2J\x1b[99;1Hredrawn")
    assert hosted.wait("redrawn").splitlines()[rows - 1] == "redrawn"
    hosted.wait("Cully advisor")
    hosted.keys("Escape")
    eventually(lambda: puppet.size() == (29, 100))
    assert hosted.wait("Esc close", gone=True).split("\n")[rows:29] == [""] * (29 - rows)


def test_it_closes_when_that_agent_leaves_its_full_screen(hosted, puppet):
    open_panel(hosted, puppet, "shell\r\n" * 25 + FULL_SCREEN)
    puppet.prints("\x1b[?1049l")
    eventually(lambda: puppet.size() == (29, 100))
    assert hosted.wait("Esc close", gone=True).count("shell") == 25


@pytest.mark.parametrize("output", ["\x1b[?2004hinline", FULL_SCREEN], ids=["inline", "full screen"])
def test_enter_pastes_the_selected_prompt_without_sending_it(hosted, puppet, output):
    open_panel(hosted, puppet, output)
    hosted.keys("Down", "Down", "Up", "Down", "Enter")
    eventually(lambda: puppet.received() == b"\x1b[200~Write a handoff.\nKeep it short.\x1b[201~")
    hosted.wait("Esc close", gone=True)


def test_d_dismisses(hosted, puppet):
    open_panel(hosted, puppet)
    hosted.keys("d")
    assert "▸ ● Context" in hosted.wait("same command", gone=True)
    hosted.keys("d")
    hosted.wait("No suggestions")
    assert puppet.calls()[-2:] == ["dismiss loop", "dismiss context"]


@pytest.mark.parametrize("output", ["inline", FULL_SCREEN], ids=["inline", "full screen"])
def test_it_follows_a_resize(hosted, puppet, output):
    open_panel(hosted, puppet, output)
    hosted.resize(60, 20)
    eventually(lambda: "─" * 61 not in hosted.screen() and "Esc close" in hosted.screen().splitlines()[-2])
    hosted.keys("Escape")
    eventually(lambda: puppet.size() == (19, 60))
    assert hosted.wait("Esc close", gone=True).count("Ctrl+]") == 1


def test_the_agents_last_words_are_shown_if_it_ends_behind_the_panel(hosted, puppet):
    open_panel(hosted, puppet)
    puppet.prints(" last words\r\n")
    os.kill(puppet.pid, signal.SIGKILL)
    assert hosted.wait("EXIT=137").split() == ["inline", "last", "words", "EXIT=137"]


def test_a_paste_closes_it_and_reaches_the_agent(wire, puppet):
    wire.type(b"\x1b[93;5u")
    wire.wait(b"Cully advisor")
    wire.type(b"\x1b[200~d\r\x1b[201~")
    eventually(lambda: puppet.received() == b"\x1b[200~d\r\x1b[201~")


@pytest.mark.parametrize(
    ("action", "keys"),
    [
        ("up", [b"\x1b[A", b"\x1bOA", b"\x1b[1;1:1A", b"\x1b[1;129A"]),
        ("paste", [b"\r", b"\x1b[13u", b"\x1b[13;1:1u"]),
        ("dismiss", [b"d", b"\x1b[100u", b"\x1b[100;129u"]),
        ("close", [b"\x1b", b"\x1b[27u", b"\x1b[27;1:1u", b"\x1b[99;5u", b"\x1b[27;5;99~"]),
        (
            "forward",
            [b"\x1b[I", b"\x1b[?62;4c", b"\x1b[<64;3;4M", b"\x1b[Md!!", b"\x1b]11;rgb:dd/dd/dd\x1b\\"],
        ),
        (None, [b"x", b"\x1b[1;1:3A", b"\x1b[100;1:3u", b"\x1b[13;1:3u", b"\x1b[C"]),
    ],
)
def test_its_keys_work_in_every_encoding(action, keys):
    for key in keys:
        assert [found for found, _ in actions(key)] == [action] * bool(action), key


def test_a_prompt_cannot_send_itself():
    assert as_paste("one\rtwo\x1b[201~\nthree\n", True) == b"\x1b[200~one\\rtwo\\x1b[201~\nthree\x1b[201~"
    assert as_paste("one\r\ntwo\n", False) == b"one two"


@pytest.mark.parametrize(("columns", "rows"), [(100, 29), (100, 8), (40, 12), (20, 5), (5, 3)])
def test_it_fits_its_space_and_scrolls_to_the_selection(columns, rows):
    advice = tuple(
        Advice(str(n), "info", f"n{n} " + "日本 " * 30, "\x1b[2J" * 40, "prompt") for n in range(30)
    )
    view = View("agent", "project", 0, advice=advice, status=(("a\n", "\x9b" * 99), ("b", "c")) * 4)
    panel = Panel(Options(colour=False))
    panel.move(view, 17)
    lines = [line.decode() for line in panel.render(view, columns, rows)]
    assert len(lines) == rows
    assert all(line.isprintable() and width(line) <= columns for line in lines)
    assert any(line.startswith(" ▸ ● n17"[: columns - 1]) for line in lines)


def test_the_selection_stays_on_its_advice_when_more_arrives():
    first, second = (Advice(*item) for item in ADVICE)
    panel, view = Panel(Options()), View("agent", "project", 0, advice=(second,))
    assert panel.selected(view) == second
    assert panel.selected(view._replace(advice=(first, second))) == second


@pytest.mark.parametrize("screen", [b"", FULL_SCREEN.encode()], ids=["inline", "full screen"])
@pytest.mark.parametrize("unended", [b"\xe9", b"\x1bPtmux;\x1b\x1b", b"\x1b]2;title", b"\x1bPq\x1b[31mred"])
def test_it_shows_though_the_output_stopped_in_the_middle_of_something(hosted, puppet, screen, unended):
    puppet.prints(screen + b"caf" + unended)
    hosted.wait("caf")
    hosted.keys("C-]")
    hosted.wait("Esc close", 4)  # tmux itself gives up on a string after five seconds
    hosted.keys("Escape")
    assert "caf" in hosted.wait("Esc close", gone=True)


def test_it_shows_on_a_terminal_that_never_says_where_the_cursor_is(wire, puppet):
    puppet.prints(FULL_SCREEN + "\x1b7saved")
    wire.wait(b"saved")
    wire.type(b"\x1d")
    wire.wait(b"Cully advisor")


@pytest.mark.parametrize(
    "query",
    [b"[c", b"[>0c", b"[5n", b"[?u", b"[>q", b"[?2026$p", b"[18t", b"]11;?\x07", b"P+q544e\x1b\\", b"_Ga=q;"],
)
def test_no_question_to_the_terminal_waits_behind_it(wire, puppet, query):
    wire.type(b"\x1d")
    wire.wait(b"Cully advisor")
    puppet.prints(b"\x1b" + query[:1])
    time.sleep(0.05)  # so that it arrives in two pieces
    puppet.prints(query[1:])
    wire.wait(b"\x1b" + query)


def test_it_ends_the_frame_that_it_interrupts(wire, puppet):
    puppet.prints("\x1b[?2026hhalf a frame\r\n")
    wire.wait(b"half a frame")
    wire.type(b"\x1d")
    wire.wait(b"Cully advisor")
    assert wire.seen.index(b"\x1b[?2026l") < wire.seen.index(b"Cully advisor")


def test_many_clearing_frames_held_behind_it_end_in_the_right_colours(hosted, puppet):
    open_panel(hosted, puppet, "\x1b7\x1b8\x1b[1minline")
    rows = "".join(f"\x1b[38;5;{row}mrow\r\n" for row in range(20, 40))
    puppet.prints(f"\x1b[H\x1b[2J{rows}" * 1500 + "\x1b[H\x1b[2Jthe end")
    hosted.keys("Escape")
    hosted.wait("the end")
    assert hosted.screen(colour=True).startswith("\x1b[1m\x1b[38;5;39mthe end")
    eventually(lambda: hosted.screen(history=True).count("project:main") == 1)
