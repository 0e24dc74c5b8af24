"""The live window. It uses the terminal's own colours, and draws only when the board has changed."""

import contextlib
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from cully.base.errors import CullyError
from cully.base.hang_up import end_with_terminal
from cully.base.text import printable
from cully.session.current import how_to_start
from cully.session.pane import pane_of
from cully.views.watch import jump, pages, table
from cully.views.watch.board import STEP_SECONDS, Board, LiveBoard
from cully.views.watch.rows import SessionRow
from cully.views.watch.trees import Trees

_DETAIL_LINES = 4
_ROOMY_LINES = 16
_HINTS = {"↑↓": "choose", "s": "status", "a": "advice", "r": "replay", "t": "tmux", "q": "quit"}


def _hints(hints: dict[str, str], columns: int) -> Text:
    """As many as fit, and always the last, which is the way out."""
    parts = [Text.assemble((key, "bold"), (f" {meaning}", "dim")) for key, meaning in hints.items()]
    while len(parts) > 1 and sum(part.cell_len + 2 for part in parts) - 2 > columns:
        del parts[0 if len(parts) == len(hints) else -2]
    return Text("  ").join(parts)


def _with_legend(hints: Text, columns: int) -> Text:
    spare = columns - hints.cell_len - len(table.LEGEND)
    return Text.assemble(hints, " " * spare, (table.LEGEND, "dim")) if spare > 1 else hints


class SessionPage(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter,s,a", "dismiss")]

    def __init__(self, title: str, read: Callable[[], RenderableType]) -> None:
        super().__init__()
        self._heading, self._read, self._body = title, read, Static("Reading…")

    def compose(self) -> ComposeResult:
        yield Static(Text(f"{self._heading}\n", "bold"))
        yield VerticalScroll(self._body)
        yield Static(_hints({"↑↓": "scroll", "esc": "back"}, self.app.size.width))

    def on_mount(self) -> None:
        self.run_worker(self._fill, thread=True)

    def _fill(self) -> None:
        try:
            body = self._read()
        except (CullyError, OSError) as error:
            body = Text(printable(str(error)), "red")
        self.app.call_from_thread(self._body.update, body)


class SessionList(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", "move(-1000000)"),
        Binding("end", "move(1000000)"),
        Binding("s,enter", "page('Status')"),
        Binding("a", "page('Advice')"),
        Binding("r", "replay"),
        Binding("t", "jump"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, home: Path) -> None:
        super().__init__()
        self.board: Board | None = None
        self._home = home
        self._chosen: str | None = None
        """Until the user chooses, the mark rests on whichever session comes first."""
        self._top = 0
        self._notice = ""

    @property
    def _row(self) -> SessionRow | None:
        rows = self.board.rows if self.board else []
        return next((row for row in rows if row.id == self._chosen), rows[0] if rows else None)

    def render(self) -> Text:
        columns, height = self.size
        board, row = self.board or Board([], {}), self._row
        head = [Text.assemble(("cully watch", "bold"), "  ", table.summary(board))]
        foot = [
            Text(self._notice, "yellow") if self._notice else _with_legend(_hints(_HINTS, columns), columns)
        ]
        if limits := table.usage(board):
            head.append(limits)
        if row and height >= _ROOMY_LINES:
            head.append(Text())
            title, *facts = table.details(row)  # a long path in the title must not push the loop out
            wrapped = (line for text in facts for line in text.wrap(self.app.console, columns))
            details = [title, *wrapped, *[Text()] * _DETAIL_LINES][:_DETAIL_LINES]
            foot = [Text("─" * columns, "dim"), *details, *foot]
        names, lines = table.table(board, columns)
        if self.board and not lines:
            words = Text(f"\nNo session is running. {how_to_start()}")
            lines = list(map(table.Line, words.wrap(self.app.console, columns)))
        room = max(height - len(head) - len(foot) - 1, 1)
        shown = [*head, names, *self._in_view(lines, room), *foot]
        for line in shown:
            line.truncate(columns, overflow="ellipsis")
        return Text("\n").join(shown)

    def _in_view(self, lines: list[table.Line], room: int) -> list[Text]:
        row = self._row
        at = next((number for number, line in enumerate(lines) if row and line.session == row.id), 0)
        if row:
            lines[at].text.plain = f"›{lines[at].text.plain[1:]}"
            lines[at].text.stylize("bold")
        overflows = len(lines) > room > 1
        room -= overflows
        self._top = max(min(self._top, at - 1, len(lines) - room), at + 1 - room, 0)
        if overflows and not any(line.session for line in lines[at + 1 :]):
            self._top = min(at, len(lines) - room)  # the notes after the last row
        shown = [line.text for line in lines[self._top : self._top + room]]
        parts = (("↑", lines[: self._top]), ("↓", lines[self._top + room :]))
        hidden = {arrow: sum(line.session is not None for line in part) for arrow, part in parts}
        more = "  ".join(f"{arrow} {count} more" for arrow, count in hidden.items() if count)
        return [*shown, *[Text()] * (room - len(shown)), *[Text(f"    {more}", "dim")] * overflows]

    def _say(self, notice: str) -> None:
        self._notice = notice
        self.refresh()

    def on_key(self, _: events.Key) -> None:
        self._say("")

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.action_move(-1)

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.action_move(1)

    def action_move(self, by: int) -> None:
        if self.board and (row := self._row):
            names = [other.id for other in self.board.rows]
            self._chosen = names[min(max(names.index(row.id) + by, 0), len(names) - 1)]
            self.refresh()

    def action_page(self, title: str) -> None:
        if row := self._row:
            read = pages.status_page if title == "Status" else pages.advice_page
            heading = f"{title} of {row.id[:8]} in {printable(row.worktree.name)}"
            self.app.push_screen(SessionPage(heading, lambda: read(self._home, row)))

    def action_replay(self) -> None:
        if row := self._row:
            with self.app.suspend():
                done = subprocess.run([sys.executable, "-P", "-m", "cully", "replay", "--session", row.id])
            self._say(f"`cully replay --session {row.id}` failed." if done.returncode else "")

    def action_jump(self) -> None:
        if not (row := self._row):
            return
        pane = pane_of(self._home, row.id) if row.health.running else None
        if pane is None:
            self._say("This session is not in a tmux pane.")
        elif not jump.select(pane):
            self._say("tmux could not find this session's pane.")
        elif not jump.is_beside(pane):
            with self.app.suspend():
                jump.attach(pane)


class WatchWindow(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    SessionList { height: 1fr; text-wrap: nowrap; text-overflow: clip }
    SessionPage { padding: 0 1 }
    VerticalScroll { scrollbar-size-vertical: 1 }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, home: Path) -> None:
        super().__init__(ansi_color=True)  # or under NO_COLOR the terminal's own colours both become black
        self.theme = "ansi-dark"
        self._home, self._list, self.closed = home, SessionList(home), threading.Event()

    def compose(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        # A fault in it closes the window, which must not stay behind and show what is out of date.
        self.run_worker(self._follow, thread=True)

    def on_unmount(self) -> None:
        self.closed.set()

    def _follow(self) -> None:
        with contextlib.closing(Trees(self._home)) as trees:
            live = LiveBoard(self._home, trees)
            while not self.closed.is_set():
                if board := live.step():
                    self.call_later(self._show, board)
                self.closed.wait(STEP_SECONDS)

    def _show(self, board: Board) -> None:
        self._list.board = board
        self._list.refresh()


def open_window(home: Path) -> None:
    end_with_terminal()
    window = WatchWindow(home)
    try:
        window.run()
    finally:
        window.closed.set()
    if window.return_code:
        raise CullyError("The window stopped on an error.", "`cully watch --once` prints the same rows.")
