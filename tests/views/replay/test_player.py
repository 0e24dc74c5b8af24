"""The player in a real terminal, by its keys."""

import re
from contextlib import contextmanager

import pytest

from cully.views.replay.panes import fitted, row_width, wrapped
from cully.views.replay.transcript import Span
from tests.support.sandbox import edit, eventually
from tests.support.tmux import Tmux
from tests.views.replay.sessions import HOSTILE_NAMES, Scripted


@contextmanager
def paused_player(sandbox, columns=120, rows=32, env=None):
    with Tmux({**sandbox.env, **(env or {})}) as tmux:
        tmux.start(["cully", "replay"], sandbox.project, columns, rows).wait("q quit")
        press(tmux, "Home", "Paused  1×  step 1 of")
        yield tmux


def press(tmux, keys, expected):
    tmux.keys(*keys.split())
    return tmux.wait(expected)


def shows(tmux, pattern):
    return eventually(lambda: re.search(pattern, tmux.screen()))


def test_it_leads_with_the_verdict_and_puts_steps_beside_files(worked):
    with paused_player(worked) as tmux:
        shows(tmux, r"2 edits since the last check[\s\S]*Did +Broke +Unverified[\s\S]*Steps +│ Files")
        press(tmux, "End", "End  1×  step 40 of 40")
        shows(tmux, r"shop/cart.py +×7")
        press(tmux, "q", "EXIT=0")
        assert tmux.show("#{alternate_on} #{mouse_any_flag}") == "0 0"


def test_arrows_step_and_change_speed_and_space_plays(worked):
    with paused_player(worked) as tmux:
        press(tmux, "Right Right Right Left", "step 3 of 40")
        shows(tmux, r"▶ \d\d:\d\d  Read     pyproject.toml")
        press(tmux, "Down Down Down", "Paused  0.25×")
        press(tmux, "Space", "Playing")
        press(tmux, "Space", "Paused")
        press(tmux, "Up Up Up Up Up Up Up Up", "Paused  64×")
        press(tmux, "Space", "End  64×  step 40 of 40")


def test_keys_jump_to_failures_and_loops(worked):
    with paused_player(worked) as tmux:
        press(tmux, "n", "step 14 of 40  131 passed, 9 failed")
        press(tmux, "l", "step 23 of 40  pytest: the same command failed 3 times after edits")
        press(tmux, "N", "step 22 of 40  136 passed, 4 failed · hidden by the exit code")


def test_slash_filters_and_escape_clears(worked):
    with paused_player(worked) as tmux:
        press(tmux, "/ p / t a x . p y Enter Down", "0.5×  step 1 of 5  filter: p/tax.py")
        shows(tmux, r"Steps(?![\s\S]*cart\.py)")
        press(tmux, "n", "No failure among these steps")
        press(tmux, "Escape", "of 40")
        press(tmux, "/", "Filter by file or command")
        press(tmux, "q q f", "No step matches")


def test_other_pages_show_files_the_summary_and_the_keys(worked):
    with paused_player(worked, 80, 24) as tmux:
        press(tmux, "f", "File activity")
        assert "pytest" not in press(tmux, "PageDown", "Already changed when the session began")
        press(tmux, "f", "│ Files")
        press(tmux, "s", "Most edited: shop/cart.py")
        press(tmux, "?", "Next or previous loop")
        press(tmux, "Escape", "│ Files")
        press(tmux, "C-c", "EXIT=0")


def test_it_survives_any_window_and_needs_no_colour(worked):
    with paused_player(worked, env={"NO_COLOR": "1"}) as tmux:
        for columns, rows in ((3, 2), (20, 9), (50, 16)):
            tmux.resize(columns, rows)
            tmux.keys("s", "f", "f", "Right")
        shows(tmux, r"Did .*\n Broke .*\n Unverified[\s\S]*step 4 of 40")
        assert not re.search(r"\x1b\[(?:3[1-3]m|[34]8;)", tmux.screen(colour=True))


def test_names_are_only_text(sandbox):
    Scripted(sandbox).report(*map(edit, HOSTILE_NAMES))
    with paused_player(sandbox, 200) as tmux:
        press(tmux, "End", "Edited   [red]x[/] \\x1b]0;title\\x07\\u202egnp.py\\nline")
        assert tmux.show("#{pane_title}") != "title"


@pytest.mark.parametrize(
    "line", ["cully replay --instant", "cully replay 2>../errors", "TERM=dumb cully replay"]
)
def test_it_prints_and_returns_when_asked_to_or_when_it_cannot_draw(worked, line):
    with Tmux(worked.env) as tmux:
        tmux.start(line, worked.project).wait("EXIT=0")
        assert "Ran      pytest  ✕ failed" in tmux.screen(history=True)


@pytest.mark.parametrize("cells", [8, 13, 40])
def test_wide_characters_never_overflow_a_row(cells):
    row = [Span("  日本語のファイル名" * 3, "quiet"), Span(" and " + "x" * 50)]
    assert row_width(fitted(row, cells)) == cells
    rows = wrapped([row], cells)
    assert (
        "".join(span.text for row in rows for span in row).replace(" ", "")
        == "日本語のファイル名" * 3 + "and" + "x" * 50
    )
    assert all(row_width([Span("".join(span.text for span in row).rstrip())]) <= cells for row in rows)
