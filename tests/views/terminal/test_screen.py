"""The bar and the agent on one screen, in tmux."""

import os
import signal

import pytest

from tests.support.sandbox import eventually
from tests.views.terminal.rig import HOSTED, at_a_prompt

MODES = "#{alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}#{keypad_flag}#{keypad_cursor_flag}#{insert_flag}"
MANY_MODES = "\x1b[?1049h\x1b[?1003;1006h\x1b=\x1b[?1h\x1b[4h\x1b[?25l\x1b[?7l\x1b[2;9r\x1b(0"


def lines(count, name="line"):
    return "".join(f"{name} {number}\r\n" for number in range(count))


def one_bar_at_the_bottom(tmux):
    return "project:main" in tmux.last_row() and tmux.screen(history=True).count("project:main") == 1


def new_bar(tmux, puppet, count=3):
    puppet.view(loop_count=count)
    tmux.wait(f"⚠ Loop {count}x")


def test_lines_printed_through_the_agents_own_region_reach_scrollback_and_the_bar_never(hosted, puppet):
    puppet.prints(f"\x1b[1;20r\x1b[20H{lines(300)}\x1b[r\x1b[29H{lines(40, 'after')}")
    hosted.wait("after 39")
    history = hosted.screen(history=True).splitlines()
    assert [row for row in history if row.startswith("line")] == lines(300).splitlines()
    assert one_bar_at_the_bottom(hosted)


@pytest.mark.parametrize("saved", ["", "\x1b7"], ids=["cursor free", "cursor saved"])
@pytest.mark.parametrize("clear", ["\x1b[2J", "\x1b[H\x1b[J", "\x1b[H\x1b[2J", "\x1bc"])
def test_clearing_the_screen_keeps_the_bar_out_of_scrollback(hosted, puppet, saved, clear):
    puppet.prints(f"{lines(5)}{saved}{clear}done")
    hosted.wait("done")
    eventually(lambda: one_bar_at_the_bottom(hosted))
    assert "line 4" in hosted.screen(history=True)


def test_starting_on_the_last_row_loses_nothing(tmux, puppet, sandbox):
    tmux.start(["sh", "-c", 'seq 100; exec "$@"', "sh", *HOSTED, *puppet.argv], sandbox.project)
    puppet.prints("first")
    tmux.wait("first")
    assert tmux.screen(history=True).split()[:101] == [*map(str, range(1, 101)), "first"]
    assert one_bar_at_the_bottom(tmux)


def test_a_new_bar_spares_the_saved_cursor_and_the_colours(hosted, puppet):
    puppet.prints("\x1b[3;5H\x1b[32m\x1b7\x1b[9;1H\x1b[31mred")
    hosted.wait("red")
    new_bar(hosted, puppet)
    puppet.prints("der\x1b8green")
    hosted.wait("green")
    new_bar(hosted, puppet, 4)
    puppet.prints("\x1b8GR")
    hosted.wait("GReen")
    assert hosted.screen().splitlines()[2] == "    GReen"
    assert "\x1b[32mGReen" in hosted.screen(colour=True)
    assert "\x1b[31mredder" in hosted.screen(colour=True)
    assert puppet.received() == b""


@pytest.mark.parametrize("row", ["w" * 100, "日" * 50, "w" * 99 + "\x1b[31mx\x1b[m"])
def test_a_new_bar_spares_a_pending_wrap(hosted, puppet, row):
    puppet.prints(row)
    hosted.wait(row[:50])
    before = hosted.screen(colour=True).splitlines()[0]
    new_bar(hosted, puppet)
    puppet.prints("next")
    assert hosted.wait("ext").splitlines()[1] == "next"
    assert hosted.screen(colour=True).splitlines()[0] == before


def test_a_new_bar_spares_origin_mode_and_line_drawing(hosted, puppet):
    puppet.prints("\x1b[5;10r\x1b[?6hA\x1b(0q")
    hosted.wait("A")
    new_bar(hosted, puppet)
    puppet.prints("q\x1b(B\x1b[2;1HB")
    hosted.wait("B")
    assert hosted.screen(colour=True).replace("\x0f", "").splitlines()[4:6] == ["A\x0eqq", "B"]
    assert "\x0e" not in hosted.last_row(colour=True)


def test_a_new_bar_waits_for_the_end_of_a_title(hosted, puppet):
    puppet.prints("shown\x1b]2;first half")
    hosted.wait("shown")
    puppet.view(loop_count=3)
    eventually(puppet.calls)
    puppet.prints(", second half\x07")
    hosted.wait("Loop 3x")
    assert hosted.show("#{pane_title}") == "first half, second half"


def test_the_agent_gets_the_answer_to_its_own_position_query(hosted, puppet):
    puppet.prints("\x1b7\x1b[4;7H\x1b[6n")
    new_bar(hosted, puppet)
    puppet.prints("\x1b[999;1H\x1b[6n")
    eventually(lambda: puppet.received() == b"\x1b[4;7R\x1b[29;1R")


@pytest.mark.parametrize("saved", ["", "\x1b7"], ids=["cursor free", "cursor saved"])
@pytest.mark.parametrize("printed", [3, 60])
def test_a_resize_leaves_one_bar_and_every_line(hosted, puppet, printed, saved):
    puppet.prints(saved + lines(printed))
    hosted.wait(f"line {printed - 1}")
    for columns, rows in [(100, 40), (60, 12), (24, 12), (120, 35)]:
        hosted.resize(columns, rows)
        eventually(lambda size=(rows - 1, columns): puppet.size() == size)
        eventually(lambda: one_bar_at_the_bottom(hosted))
    puppet.prints("end")
    hosted.wait("end")
    assert hosted.screen(history=True).startswith(lines(printed).replace("\r", "") + "end\n")


def test_a_tiny_window_is_all_the_agents(hosted, puppet):
    hosted.resize(20, 2)
    eventually(lambda: puppet.size() == (2, 20))
    hosted.keys("C-]")
    puppet.prints("\x1b[2J\x1b[Hone\r\ntwo")
    assert hosted.wait("two") == "one\ntwo\n"
    hosted.resize(80, 24)
    eventually(lambda: puppet.size() == (23, 80) and one_bar_at_the_bottom(hosted))


def test_resize_suspend_resume_and_kill(tmux, puppet, sandbox):
    at_a_prompt(tmux, sandbox.project, [*HOSTED, *puppet.argv])
    tmux.wait("project:main")
    puppet.prints(lines(500) + MANY_MODES)
    tmux.resize(90, 25)
    eventually(lambda: puppet.size() == (24, 90) and tmux.show(MODES) == "111111")

    os.killpg(puppet.pid, signal.SIGTSTP)
    assert "project:main" not in tmux.wait("Stopped")
    assert tmux.show(MODES + " #{cursor_flag}#{wrap_flag} #{scroll_region_lower}") == "000000 11 24"
    tmux.resize(70, 20)
    tmux.keys("fg", "Enter")
    eventually(lambda: puppet.size() == (19, 70) and "project:main" in tmux.last_row())
    assert tmux.show(MODES + " #{cursor_flag}") == "111111 0"

    os.kill(puppet.pid, signal.SIGKILL)
    tmux.wait("ready>")
    tmux.keys("echo ended $?", "Enter")
    tmux.wait("ended 137")
    assert tmux.show(MODES + " #{cursor_flag}#{wrap_flag} #{scroll_region_lower}") == "000000 11 19"
    assert "project:main" not in tmux.screen(history=True)


@pytest.mark.parametrize(
    "script", ["read x", "stty raw; kill -TSTP 0; stty -raw; read x", "kill -STOP $$; read x"]
)
def test_an_agent_suspends_to_the_shell_and_comes_back(tmux, sandbox, script):
    at_a_prompt(tmux, sandbox.project, [*HOSTED, "sh", "-c", f"echo up$((1+1)); {script}; echo got-$x"])
    tmux.wait("up2")
    if script == "read x":
        tmux.keys("C-z")
    tmux.wait("Stopped")
    tmux.keys("fg", "Enter")
    tmux.wait("project:main")
    tmux.keys("this", "Enter")
    tmux.wait("got-this")


def test_without_a_shell_to_go_back_to_the_agent_carries_on(tmux, sandbox):
    tmux.start([*HOSTED, "sh", "-c", "kill -TSTP 0; echo carried on"], sandbox.project)
    assert "carried on" in tmux.wait("EXIT=0")


def test_a_suspended_session_can_be_killed_from_the_shell(tmux, puppet, sandbox):
    at_a_prompt(tmux, sandbox.project, [*HOSTED, *puppet.argv])
    os.kill(puppet.pump, signal.SIGTSTP)
    tmux.wait("Stopped")
    tmux.keys("kill %1", "Enter")
    eventually(lambda: tmux.keys("jobs", "Enter") or "Exit 143" in tmux.screen())


def test_in_the_background_nothing_is_drawn_until_fg(tmux, puppet, sandbox):
    at_a_prompt(tmux, sandbox.project, [*HOSTED, *puppet.argv])
    os.killpg(puppet.pid, signal.SIGTSTP)
    tmux.wait("Stopped")
    tmux.keys("bg", "Enter")
    puppet.prints("meanwhile")
    puppet.view(loop_count=3)
    eventually(puppet.calls)
    assert "meanwhile" not in tmux.screen()
    tmux.keys("fg", "Enter")
    tmux.wait("meanwhile")
    tmux.wait("Loop 3x")


@pytest.mark.parametrize("fault", ["refresh", "fileno", "typed"])
def test_a_faulty_companion_does_not_stop_the_agent(hosted, puppet, fault):
    puppet.view(fault=fault)
    if fault != "typed":
        hosted.wait("not updating")
    hosted.keys("x")
    puppet.prints("still here")
    hosted.wait("still here")
    eventually(lambda: puppet.received() == b"x")


def test_nor_does_a_view_that_cannot_be_drawn(hosted, puppet):
    puppet.view(last_check="nonsense")
    hosted.wait("cannot draw")
    hosted.keys("C-]")
    puppet.prints("still here")
    hosted.wait("still here")
    puppet.view(last_check="passed")
    hosted.wait("check passed")


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        (r"printf 'Error:\n  \033[31mbroke\033[m\n\033[?25h'; exit 1", ["Error:", "  broke", "EXIT=1"]),
        (r"printf '\033[2;1Hmore\nof it\033[9;1Hstatus'; kill -KILL $$", ["EXIT=137"]),
        (r"printf 'all\nwell\n'", ["EXIT=0"]),
    ],
    ids=["a message", "only a frame", "no crash"],
)
def test_what_an_agent_says_as_it_crashes_in_the_alternate_screen_stays(tmux, sandbox, ending, kept):
    script = rf"echo before; printf '\033[?1049hframe\033[5;1H'; {ending}"
    tmux.start([*HOSTED, "sh", "-c", script], sandbox.project)
    assert tmux.wait("EXIT=").rstrip().splitlines() == ["before", *kept]
