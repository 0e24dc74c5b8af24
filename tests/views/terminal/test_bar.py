import re

import pytest

from cully.base.text import width
from cully.views.terminal import bar
from cully.views.terminal.notify import announcement
from cully.views.terminal.options import Options
from cully.views.terminal.view import View
from tests.views.terminal.rig import HOSTED, Wire

QUIET = View("claude", "shop", 0, "main")
BUSY = QUIET._replace(
    context_percent=78,
    loop_count=3,
    unchecked_edits=2,
    last_check="failed",
    last_check_label="pytest",
    announced=1,
)
NO_COLOUR = Options(colour=False)


def text(view, columns=140, options=NO_COLOUR):
    return bar.render(view, columns, options, 27 * 60).decode()


def test_a_quiet_session_shows_only_what_is_known():
    assert text(QUIET) == " claude │ shop:main │ 27m"


def test_a_wide_window_shows_everything():
    assert text(BUSY) == (
        " claude │ shop:main │ 27m │ context 78% │ ⚠ Loop 3x │ 2 unchecked edits │ ✕ pytest failed"
        " │ ● advice (Ctrl+])"
    )


def test_a_narrow_window_keeps_the_most_important_parts():
    assert text(BUSY, 80) == " claude │ shop │ ctx 78% │ ⚠ Loop 3x │ 2 unchecked │ ✕ failed │ ● advice Ctrl+]"
    assert text(BUSY, 12) == " ⚠ Loop 3x"
    assert text(BUSY._replace(problem="not recording"), 20) == " ⚠ not recording"


def test_it_fits_every_width():
    view = BUSY._replace(project="日本語" * 30, branch="b" * 200, problem="recording stopped")
    assert all(width(text(view, columns)) <= columns for columns in range(1, 250))


def test_the_project_is_on_a_bar_of_100_columns_whatever_else_is():
    view = BUSY._replace(project="a-rather-long-project-name", branch="x" * 90, problem="recording stopped")
    assert "a-rather-long-project-name" in text(view, 100)
    assert "⚠ Loop 3x" in text(view, 100)


@pytest.mark.parametrize(("percent", "colour"), [(74, "252"), (75, "93"), (89, "93"), (90, "91")])
def test_context_is_yellow_from_75_and_red_from_90(percent, colour):
    drawn = text(QUIET._replace(context_percent=percent), options=Options())
    assert re.search(rf";{colour}mcontext {percent}%", drawn)


def test_changes_that_no_edit_accounts_for_are_shown():
    assert "unchecked changes" in text(QUIET._replace(stale=True, last_check="passed"))


def test_names_cannot_act_on_the_terminal():
    hostile = "\x1b[2J\n\x9b\udcff"
    view = View(hostile, hostile, 0, hostile, last_check="failed", last_check_label=hostile, problem=hostile)
    assert text(view, 300).isprintable()


def test_the_clock_wakes_once_a_minute():
    assert bar.seconds_until_change(QUIET, 60) == 60
    assert bar.seconds_until_change(QUIET, 100) == 20


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LC_ALL": "POSIX"}, {"LANG": "en_US.ISO-8859-1"}])
def test_the_bar_is_ascii_outside_utf8_and_colourless_on_request(sandbox, puppet, locale):
    with Wire([*HOSTED, *puppet.argv], {**puppet.env, **locale, "NO_COLOR": "1"}, sandbox.project) as wire:
        puppet.view(loop_count=3, branch="größe")
        wire.wait(b"project:gr??e | <1m | ! Loop 3x")
        assert wire.seen.isascii()
        assert set(re.findall(rb"\x1b\[([0-9;]*)m", wire.seen)) == {b"0"}


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"TERM_PROGRAM": "ghostty"}, b"\x1b]9;Cully: a;b\x1b\\"),
        ({"TERM": "foot"}, b"\x1b]777;notify;Cully;a,b\x1b\\"),
        ({"TERM_PROGRAM": "Apple_Terminal"}, b"\x1b]9;Cully: a;b\x1b\\\x07"),
        ({"TMUX": "socket"}, b"\x1bPtmux;\x1b\x1b]9;Cully: a;b\x1b\x1b\\\x1b\\\x07"),
    ],
)
def test_a_notification_suits_the_terminal_and_rings_where_it_may_not_show(env, expected):
    assert announcement(["a;b"], Options(notify="desktop"), env) == expected


@pytest.mark.parametrize(
    ("more", "green"),
    [
        ({"verified": True}, True),
        ({"verified": True, "last_check": None}, True),
        ({}, False),
        ({"doubt": "partly checked"}, False),
        ({"verified": True, "problem": "recording stopped"}, False),
    ],
)
def test_it_is_green_only_for_verified(more, green):
    drawn = bar.render(QUIET._replace(last_check="passed")._replace(**more), 140, Options(colour=True), 0)
    assert bool(re.search(rb"[\[;]92[;m]", drawn)) == green
