"""What is on the user's screen: the agent's output, and the moments at which Cully may draw beside it."""

import time
from collections.abc import Sequence

from cully.views.terminal.footer import draw, move
from cully.views.terminal.guard import Guard
from cully.views.terminal.modes import ORIGIN, Modes
from cully.views.terminal.patterns import FRAME_END
from cully.views.terminal.window import Window

_POSITION_QUERY = b"\x1b[6n"
_ANSWER_SECONDS = 0.3
"""How long the agent's output waits for the terminal to say where the cursor is."""
_BETWEEN_QUERIES_SECONDS = 0.05
_SLOW_TERMINAL_REST_SECONDS = 3.0
"""Between queries that hold the agent's output up and are answered too late to be of use."""
_PANEL_WAIT_SECONDS = 0.4
"""The panel has the keys, so after this long it is drawn whatever that interrupts."""
_HIDE_CURSOR, _SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


class Screen:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._guard = Guard(window.size.rows, [b""] * window.size.bar_rows, window.size.columns)
        self.held = bytearray()
        """The agent's output while the screen is covered, in the background or being measured."""
        self.wake_at: float | None = None
        """When `draw` should be called even if nothing happens."""
        self.away = True
        """The window is the shell's: before the start, and while suspended or in the background."""
        self._page: Sequence[bytes] | None = None
        self._page_shown: Sequence[bytes] | None = None
        self._panel_due_at: float | None = None
        self._announcement = b""
        self._needs_room = self._needs_sweep = False
        """After a resize, the cursor may be on the bar's row, and the old bar somewhere below it."""
        self._asked_at: float | None = None
        """Of Cully's query for the cursor's position. It stays set until the answer comes, however late."""
        self._measuring = False
        """The agent's output waits for that answer."""
        self._answer_outdated = False
        """The cursor may have moved since the query."""
        self._answers_ahead = 0
        """To the agent's own queries, which were sent before Cully's."""
        self._next_query_at = 0.0

    @property
    def modes(self) -> Modes:
        return self._guard.footer.modes

    @property
    def footer_rows(self) -> int:
        return len(self._guard.footer.lines)

    @property
    def awaits_answer(self) -> bool:
        return self._measuring

    @property
    def calm(self) -> bool:
        """On show, with nothing waiting to be drawn."""
        return not (self._guard.damaged or self._announcement or self.away or self._page_shown)

    @property
    def _holding(self) -> bool:
        return self.away or self._measuring or self._page_shown is not None

    def output(self, output: bytes) -> None:
        if self._holding:
            self.held += output
            return
        self._answer_outdated = True
        self._needs_sweep = False  # what is below the cursor may now be the agent's new frame
        try:
            output = self._guard.feed(output)
        except Exception:  # the agent's output matters more than the bar
            self._guard.damaged = True
        self._window.write(output)

    def _release(self) -> None:
        if self.held and not self._holding:
            held, self.held = bytes(self.held), bytearray()
            self.output(held)
            self.wake_at = 0  # that may have damaged the footer

    def show(self, lines: Sequence[bytes], page: Sequence[bytes] | None = None) -> None:
        """Set the footer, and a page that covers the agent's screen. `draw` puts them up."""
        footer = self._guard.footer
        if len(lines) != len(footer.lines) or (page is not None and self._page is None):
            self._panel_due_at = time.monotonic() + _PANEL_WAIT_SECONDS
            if self._may_interrupt():  # tmux may still be in a string
                self._window.write(self._guard.break_off())
        self._page = page
        if len(lines) != len(footer.lines):
            if len(lines) < len(footer.lines) and self._may_interrupt() and self._guard.may_save_cursor():
                self._window.write(footer.blank())
            self._guard.lay_out(footer.height, lines)
        elif lines == footer.lines:
            return
        footer.lines = lines
        self._guard.damaged = True

    def resized(self) -> None:
        size = self._window.size
        self._guard.lay_out(size.rows, [b""] * size.bar_rows)
        self._guard.columns = size.columns
        self._guard.damaged = self._needs_room = True
        self._needs_sweep = self._page_shown is None
        self._next_query_at, self._answer_outdated = 0, True

    def repaint(self) -> None:
        self._guard.damaged = True

    def announce(self, sequence: bytes) -> None:
        """Send something that draws nothing, such as a bell. Only the latest waits for its turn."""
        self._announcement = sequence

    def _may_interrupt(self) -> bool:
        return not self.away and not self._measuring and self._guard.at_boundary()

    def draw(self) -> None:
        """Bring the screen up to date, as far as that can be done without disturbing the agent."""
        self.wake_at = None
        if not (self._guard.damaged or self._announcement or self._page is not self._page_shown):
            self._panel_due_at = None
            return
        now = time.monotonic()
        if self._measuring and self._asked_at is not None:
            if now < self._asked_at + _ANSWER_SECONDS:
                self.wake_at = self._asked_at + _ANSWER_SECONDS
                return
            self._measured(None)
        overdue = self._panel_due_at is not None and now >= self._panel_due_at
        if overdue and not self.away:
            self._window.write(self._guard.break_off())
        if self._may_interrupt():
            self._catch_up(now, insist=overdue)
        if self._panel_due_at is not None and not overdue and self.wake_at is None:
            self.wake_at = self._panel_due_at

    def _catch_up(self, now: float, *, insist: bool) -> None:
        if self._announcement:
            self._window.write(self._announcement)
            self._announcement = b""
        if self._page is not None:
            self._cover(self._page)
        elif self._page_shown is not None:
            self._uncover()
        if self._guard.damaged and insist:
            self._paint()
        elif self._guard.damaged:
            self._paint_or_ask(now)
        if not self._guard.damaged:
            self._panel_due_at = None
        self._release()

    def _paint_or_ask(self, now: float) -> None:
        guard = self._guard
        at_margin = guard.trail.may_be_about_to_wrap(self._window.size.columns) and not self._needs_room
        if not self.footer_rows or (guard.may_save_cursor() and not at_margin):
            self._paint()
        elif self._asked_at is not None or not (guard.may_save_cursor() or self._rows_are_plain()):
            self._measured(None)
        elif now < self._next_query_at:
            self.wake_at = self._next_query_at
        else:
            self._window.write(_POSITION_QUERY)
            self._asked_at, self._measuring, self._answer_outdated = now, True, False
            self._answers_ahead = guard.position_queries
            self.wake_at = now + _ANSWER_SECONDS

    def _rows_are_plain(self) -> bool:
        """In origin mode some terminals report rows from the region's top, and others from the window's."""
        return self._guard.footer.region[0] == 1 or not self.modes.is_on(ORIGIN)

    def take_position(self, row: int, column: int) -> bool:
        """Whether this report answers Cully's query. Terminals answer in order, so others are the agent's."""
        now = time.monotonic()
        if self._asked_at is None or self._answers_ahead:
            self._answers_ahead = max(self._answers_ahead - 1, 0)
            self._guard.position_queries = max(self._guard.position_queries - 1, 0)
            return False
        of_use = self._measuring or (self._guard.damaged and not (self._answer_outdated or self._page_shown))
        rest = _BETWEEN_QUERIES_SECONDS if of_use else _SLOW_TERMINAL_REST_SECONDS
        self._asked_at, self._next_query_at = None, now + rest
        if of_use:
            self._measured((row, column))
        return True

    def _measured(self, position: tuple[int, int] | None) -> None:
        self._measuring, self.wake_at = False, None
        if self._guard.may_save_cursor():
            self._paint()
        elif position and self._rows_are_plain():
            self._paint_and_return_to(*position)
        if position and position[1] > self._window.size.columns:
            # The terminals that report a pending wrap this way forget it when the cursor moves.
            self._window.write(self._guard.trail.wrap_again(self._window.size.columns))
        self._release()

    def _paint(self) -> None:
        footer = self._guard.footer
        room = footer.make_room() if self._needs_room else b""
        self._window.write(room + (footer.sweep() if self._needs_sweep else b"") + footer.paint())
        self._guard.damaged = self._needs_room = self._needs_sweep = False

    def _paint_and_return_to(self, row: int, column: int) -> None:
        """Paint while the saved cursor is the agent's."""
        footer = self._guard.footer
        first = b""
        if self._needs_room and row >= footer.height:
            first, row = b"\x1b[r" + move(row) + b"\x1bD", row - 1
        if self._needs_sweep:
            first += move(row + 1) + b"\x1b[0m\x1b[J"
        self._window.write(first + footer.paint(move(row, column) + self._guard.trail.pen()))
        self._guard.damaged = self._needs_room = self._needs_sweep = False

    def _cover(self, page: Sequence[bytes]) -> None:
        if self._page_shown is None:
            blank = self._guard.footer.blank() if self._guard.may_save_cursor() else b""
            # In the middle of one of the agent's frames, the terminal would show nothing new.
            self._window.write(blank + FRAME_END + b"\x1b[?1049h" + _HIDE_CURSOR)
            self._window.write(self.modes.around_drawing()[0])
        self._window.write(draw(page, 1))
        self._page_shown, self._guard.damaged = page, False

    def _uncover(self) -> None:
        cursor = b"" if self._guard.trail.cursor_hidden() else _SHOW_CURSOR
        self._window.write(self.modes.around_drawing()[1] + b"\x1b[?1049l" + cursor)
        self._window.write(self._guard.pending_wrap())
        self._page = self._page_shown = None
        self._guard.damaged = True

    def enter(self) -> None:
        """Take the window, at the start or after a suspension, with the agent's modes as it left them."""
        size = self._window.size
        if size.rows != self._guard.footer.height or size.bar_rows != self.footer_rows:
            self._guard.lay_out(size.rows, [b""] * size.bar_rows)
        self._guard.columns = size.columns
        cursor = _HIDE_CURSOR if self._guard.trail.cursor_hidden() else b""
        self._window.write(self._guard.footer.make_room() + self.modes.redo() + cursor)
        self.away = False
        self._paint()
        self._release()

    def last_words(self) -> bytes:
        """What an agent that crashed printed in the alternate screen, which vanishes when that is left."""
        return self._guard.trail.last_lines() if self.modes.alternate_screen else b""

    def leave(self) -> bytes:
        """Give the window back as it was found, whatever state the agent left it in. Returns what did."""
        if self.away:
            if not self.held:
                return b""
            self.enter()
        self._measuring, self._asked_at = False, None
        if self._page_shown is not None:
            self._uncover()
        self._release()
        farewell = self._guard.break_off() + self._guard.footer.remove()
        self._window.write(farewell)
        self.away = True
        self._guard.position_queries = 0  # the shell gets their answers
        return farewell
