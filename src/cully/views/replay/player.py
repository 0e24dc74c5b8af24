"""The step player: keys in, panes out. It uses the terminal's own colours, so it suits light and dark."""

import time
from itertools import groupby
from operator import attrgetter
from typing import ClassVar, Literal

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from cully.base.errors import CullyError
from cully.base.hang_up import end_with_terminal
from cully.base.text import printable
from cully.views.replay import panes, transcript
from cully.views.replay.model import Replay
from cully.views.replay.overview import overview_of
from cully.views.replay.playback import Playback
from cully.views.replay.transcript import Row, Span
from cully.views.replay.wording import FAILURES

Page = Literal["steps", "files", "summary", "keys"]

_TICK = 1 / 30
_FILES_FIT = 66  # columns
_STYLES = {
    "good": "ansi_green",
    "caution": "ansi_yellow",
    "bad": "ansi_red",
    "quiet": "dim",
    "strong": "bold",
}
_KEYS = {
    "Space": "Pause or play",
    "← →": "Step one event",
    "↑ ↓": "Change speed",
    "n N": "Next or previous failure",
    "l L": "Next or previous loop",
    "Home End": "First or last step",
    "PgUp PgDn": "A page of steps, or scroll",
    "f": "File activity only",
    "s": "The whole summary, compared with Git",
    "/": "Filter by file or command",
    "Escape": "Go back, or clear the filter",
    "q": "Quit",
}
_HINTS = {
    "space": "play",
    "←→": "step",
    "↑↓": "speed",
    "f": "files",
    "/": "filter",
    "n": "failure",
    "l": "loop",
    "s": "summary",
}


def _hint(key: str, meaning: str) -> Row:
    return [Span(key, "strong"), Span(f" {meaning}", "quiet"), Span("  ")]


def _hint_row(cells: int) -> Row:
    """As many hints as fit, and always the way out."""
    row: Row = []
    last = [*_hint("?", "keys"), *_hint("q", "quit")[:-1]]
    for key, meaning in _HINTS.items():
        if panes.row_width(row + _hint(key, meaning) + last) <= cells:
            row += _hint(key, meaning)
    return row + last


def _content(spans: Row) -> Content:
    """Neighbours of one tone are joined, since a frame costs Textual time for each span."""
    runs = groupby((span for span in spans if span.text), attrgetter("tone"))
    parts = (("".join(span.text for span in run), tone) for tone, run in runs)
    return Content.assemble(*((text, _STYLES[tone]) if tone else text for text, tone in parts))


class Stage(Widget, can_focus=True):
    """The whole window but for the filter box."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_play"),
        Binding("right", "step(1)"),
        Binding("left", "step(-1)"),
        Binding("up", "speed(1)"),
        Binding("down", "speed(-1)"),
        Binding("pagedown", "turn(1)"),
        Binding("pageup", "turn(-1)"),
        Binding("home", "edge(-1)"),
        Binding("end", "edge(1)"),
        Binding("n", "jump('failure', 1)"),
        Binding("N", "jump('failure', -1)"),
        Binding("l", "jump('loop', 1)"),
        Binding("L", "jump('loop', -1)"),
        Binding("f", "page('files')"),
        Binding("s", "page('summary')"),
        Binding("question_mark", "page('keys')"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self.playback = Playback(replay)
        self.page: Page = "steps"
        self._overview = overview_of(replay)
        self._any_unchecked = any(file.unchecked for file in replay.files)
        self._notice = ""
        self._first_row = 0
        self._body_height = 1
        self._track_row = 0
        self._marks: Row = []
        self._text: tuple[object, list[Row]] = (None, [])
        self._ticked = time.monotonic()

    def on_mount(self) -> None:
        self._timer = self.set_interval(_TICK, self._tick)
        self.changed()

    def _tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        if self.playback.advance(self._ticked - before):
            self.changed()

    def changed(self, notice: str = "") -> None:
        self._notice, self._ticked = notice, time.monotonic()
        if self.playback.playing:
            self._timer.resume()
        else:
            self._timer.pause()
        self.refresh()

    def action_toggle_play(self) -> None:
        self.playback.toggle()
        self.changed()

    def action_step(self, steps: int) -> None:
        self.playback.seek(self.playback.position + steps)
        self.changed()

    def action_speed(self, notches: int) -> None:
        self.playback.change_speed(notches)
        self.changed()

    def _move(self, rows: int) -> None:
        if self.page == "steps":
            self.action_step(rows)
        else:
            self._first_row += rows
            self.changed()

    def action_turn(self, direction: int) -> None:
        self._move(direction * self._body_height)

    def action_edge(self, direction: int) -> None:
        self._move(direction * max(len(self.playback.marks), len(self._text[1])))

    def action_jump(self, what: str, direction: int) -> None:
        found = self.playback.jump(FAILURES if what == "failure" else ("loop",), direction)
        self.page = "steps" if found else self.page
        self.changed("" if found else f"No {what} among these steps.")

    def action_page(self, page: Page) -> None:
        self.page, self._first_row = "steps" if page == self.page else page, 0
        self.changed()

    def on_mouse_scroll_down(self) -> None:
        self._move(1)

    def on_mouse_scroll_up(self) -> None:
        self._move(-1)

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot and self.page == "steps" and 0 <= spot.y - self._track_row <= 1:
            self.playback.seek(panes.track_position(self.playback, spot.x, self.size.width))
            self.changed()

    def _steps_page(self, above: int, cells: int, height: int) -> list[Row]:
        if len(self._marks) != cells:
            self._marks = panes.track_marks(self.playback, cells)
        rows = [*panes.overview_pane(self._overview, cells, height // 3), []] if height >= 11 else []
        self._track_row = above + len(rows)
        rows += [self._marks, panes.track_line(self.playback, cells)]
        self._body_height = room = max(height - len(rows) - 1, 1)
        right = min(cells * 2 // 5, 60) if cells >= _FILES_FIT else 0
        left = cells - right - 2 if right else cells
        steps = [[Span("  Steps", "strong")], *panes.steps_pane(self.playback, left, room)]
        if not right:
            return rows + steps
        files = [
            [Span(" Files", "strong"), Span("  ! unchecked" if self._any_unchecked else "", "quiet")],
            *panes.files_pane(self.playback, right, room),
        ]
        for number in range(room + 1):
            step, file = (pane[number] if number < len(pane) else [] for pane in (steps, files))
            rows.append([*panes.fitted(step, left), Span(" │", "quiet"), *file])
        return rows

    def _page_text(self) -> list[Row]:
        replay = self.playback.replay
        if self.page == "keys":
            return [[Span(f"{key:<12}", "strong"), Span(meaning)] for key, meaning in _KEYS.items()]
        if self.page == "files":
            return [
                *transcript.file_rows(replay, self.playback.files),
                [],
                *transcript.reconcile_rows(replay),
            ]
        return [*transcript.overview_rows(self._overview), [], *transcript.reconcile_rows(replay)]

    def _text_page(self, cells: int, height: int) -> list[Row]:
        if self._text[0] != (key := (self.page, cells, self.playback.filter)):
            self._text = key, panes.wrapped(self._page_text(), cells)
        rows = self._text[1]
        self._body_height = room = max(height - 1, 1)
        self._first_row = first = max(0, min(self._first_row, len(rows) - room))
        below = len(rows) - first - room
        return [*rows[first : first + room], [Span(f"… {below:,} more: PgDn" if below > 0 else "", "quiet")]]

    def render(self) -> Content:
        cells, height = max(self.size.width, 1), self.size.height
        replay = self.playback.replay
        top = [transcript.title_row(replay), transcript.headline_row(replay, self._overview), []]
        top = top if height >= 10 else []
        room = max(height - len(top) - 2, 1)
        body = (
            self._steps_page(len(top), cells, room) if self.page == "steps" else self._text_page(cells, room)
        )
        status = panes.status_row(self.playback, self._notice)
        rows = [*top, *(body + [[]] * room)[:room], status, _hint_row(cells)]
        return _content([span for row in rows for span in (Span("\n"), *panes.fitted(row, cells))][1:])


class Player(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Stage"
    CSS = """
    Stage { height: 1fr; padding: 0 1; text-wrap: nowrap; text-overflow: clip }
    Input { display: none; padding: 0 1 }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        # These move the focus. With priority they do so before the next key is routed, however soon it comes.
        Binding("slash", "open_filter", priority=True),
        Binding("enter", "close_filter", priority=True),
        Binding("escape", "go_back", priority=True),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(self, replay: Replay) -> None:
        super().__init__(ansi_color=True)  # or under NO_COLOR it draws black on black
        self.theme = "ansi-dark"
        self.stage = Stage(replay)
        self._box = Input(
            placeholder="Filter by file or command. Enter keeps it, Escape clears it.",
            compact=True,
            select_on_focus=False,
        )

    def compose(self) -> ComposeResult:
        yield self.stage
        yield self._box

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """In the box, a slash is part of a path."""
        return action != "open_filter" or not self._box.display

    def action_open_filter(self) -> None:
        self._box.display = True
        self.set_focus(self._box)

    def on_input_changed(self, event: Input.Changed) -> None:
        if printable(event.value).strip() != self.stage.playback.filter:
            self.stage.playback.set_filter(printable(event.value))
            self.stage.changed()

    def action_close_filter(self) -> None:
        self._box.display = False
        self.set_focus(self.stage)

    def action_go_back(self) -> None:
        if self.stage.page != "steps" and not self._box.display:
            self.stage.action_page("steps")
        else:
            self._box.value = ""
            self.action_close_filter()


def play(replay: Replay) -> None:
    end_with_terminal()
    player = Player(replay)
    player.run()
    if player.return_code:
        raise CullyError("The player stopped on an error.", "`cully replay --instant` prints the same steps.")
