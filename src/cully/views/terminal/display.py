"""Cully's own part of the window: the bar, the panel, and the size that they leave for the agent."""

import os
import time
from typing import TYPE_CHECKING

from cully.views.terminal import bar
from cully.views.terminal.child import Child
from cully.views.terminal.feed import Feed
from cully.views.terminal.modes import BRACKETED_PASTE, IN_BAND_RESIZE
from cully.views.terminal.notify import announcement
from cully.views.terminal.options import Options
from cully.views.terminal.patterns import MAX_PARAMETER_BYTES, QUERY
from cully.views.terminal.screen import Screen
from cully.views.terminal.view import NOT_UPDATING
from cully.views.terminal.window import Size, Window

if TYPE_CHECKING:
    from cully.views.terminal.panel import Panel

MAX_HELD_BYTES = 16 * 1024 * 1024
_MIN_ROWS_FOR_PANEL = 6
_RESIZE_SECONDS = 0.25
"""An agent that misses a resize and its undoing sees no reason to redraw, so each one lasts this long."""


class Display:
    def __init__(self, window: Window, screen: Screen, child: Child, feed: Feed, options: Options) -> None:
        self._window, self._screen, self._child = window, screen, child
        self._feed, self._options = feed, options
        self.panel: Panel | None = None
        self.update_at = 0.0
        self._shared_rows = 0
        """The panel's rows under a full-screen agent. Over an inline agent it covers the window instead."""
        self._shared_at = 0.0

    def update(self) -> None:
        """Draw the view afresh, and give the agent the rows that are left."""
        size = self._window.size
        now = time.monotonic()
        try:
            lines, page = self._compose(size)
            view = self._feed.view
            passing = view.problem == NOT_UPDATING
            self.update_at = now + (1 if passing else bar.seconds_until_change(view, time.time()))
        except Exception:
            self.drop_panel()
            lines, page = [b" Cully cannot draw its bar"[: size.columns]] * size.bar_rows, None
            self.update_at = now + 60
        self._screen.show(lines, page)
        if self._shared_rows and now < self._shared_at + 2 * _RESIZE_SECONDS:
            self._screen.repaint()  # a frame drawn for the old size may have run into the panel
            self.update_at = now + _RESIZE_SECONDS
        self._screen.draw()
        if page is None:
            self._resize_agent(size.without(len(lines)))

    def _compose(self, size: Size) -> tuple[list[bytes], list[bytes] | None]:
        view = self._feed.view
        lines = [bar.render(view, size.columns, self._options, time.time())] * size.bar_rows
        if self.panel is None:
            return lines, None
        if self._shared_rows:
            return [*self.panel.render(view, size.columns, self._shared_rows), *lines], None
        return lines, [*self.panel.render(view, size.columns, size.rows - 1), *lines]

    def _resize_agent(self, size: Size) -> None:
        if size != self._child.size:
            self._child.resize(size)
            if self._screen.modes.is_on(IN_BAND_RESIZE):
                report = (size.rows, size.columns, size.pixel_height, size.pixel_width)
                self._child.send(b"\x1b[48;%d;%d;%d;%dt" % report)

    def resized(self) -> None:
        self._screen.resized()
        if self._window.size.rows < _MIN_ROWS_FOR_PANEL:
            self.drop_panel()
        elif self._shared_rows:
            self._share_window()
        self.update()

    def refresh(self) -> None:
        if alerts := self._feed.refresh():
            self._screen.announce(announcement([str(alert) for alert in alerts], self._options, os.environ))
        self.update()

    def toggle_panel(self) -> None:
        if self.panel:
            self.close_panel()
        elif self._window.size.rows >= _MIN_ROWS_FOR_PANEL:
            try:
                from cully.views.terminal.panel import Panel
            except Exception:  # such as Cully being upgraded under a running session
                return
            self.panel = Panel(self._options)
            if self._screen.modes.alternate_screen:
                self._share_window()
            self.update()

    def _share_window(self) -> None:
        size = self._window.size
        try:
            wanted = self.panel.rows_wanted(self._feed.view, size.columns) if self.panel else 0
        except Exception:
            wanted = 1  # `update` meets the same fault, and closes the panel
        self._shared_rows = min(max(wanted, 8), size.rows * 3 // 5)
        self._shared_at = time.monotonic()

    def drop_panel(self) -> None:
        """Forget the panel. It leaves the screen at the next update."""
        self.panel, self._shared_rows = None, 0

    def close_panel(self) -> None:
        if self._shared_rows:
            time.sleep(max(self._shared_at + _RESIZE_SECONDS - time.monotonic(), 0))
        self.drop_panel()
        self.update()

    def yield_to_agent(self, output: bytes) -> None:
        """Close the panel if the agent's latest output means that it is in the way."""
        if self._shared_rows:
            in_the_way = self._screen.footer_rows <= 1 or not self._screen.modes.alternate_screen
        else:
            held = self._screen.held
            asks = QUERY.search(held, max(len(held) - len(output) - MAX_PARAMETER_BYTES, 0))
            in_the_way = bool(asks or len(held) > MAX_HELD_BYTES or self._screen.modes.alternate_screen)
        if in_the_way:
            self.close_panel()

    def press(self, keys: bytes) -> bytes:
        """Act on keys in the open panel. Returns the input that is the agent's after all."""
        try:
            return self._press(keys)
        except Exception:
            self.close_panel()
            return b""

    def _press(self, keys: bytes) -> bytes:
        from cully.views.terminal.panel import actions, as_paste

        for_agent = b""
        for action, token in actions(keys):
            if self.panel is None:
                break
            view = self._feed.view
            advice = self.panel.selected(view)
            if action == "forward":
                for_agent += token[0]
            elif action in ("up", "down"):
                self.panel.move(view, -1 if action == "up" else 1)
            elif action == "dismiss" and advice:
                self.panel.dismiss(advice)
                self._feed.dismiss(advice.key)
            elif action in ("paste", "close"):
                self.close_panel()
                if action == "paste" and advice and advice.prompt:
                    # An Enter that follows at once is a bounce, and would send the prompt unread.
                    return for_agent + as_paste(advice.prompt, self._screen.modes.is_on(BRACKETED_PASTE))
                return for_agent + keys[token.end() :]
        self.update()
        return for_agent

    def correct(self, report: bytes) -> bytes:
        """A report from the terminal as the agent should get it, which may be not at all."""
        numbers = [int(field.partition(b":")[0]) for field in report[2:-1].split(b";")]
        if report.endswith(b"R"):
            return b"" if self._screen.take_position(*numbers) else report
        kind, height, *rest = numbers
        taken = self._screen.footer_rows
        if kind == 4:
            height = self._window.size._replace(pixel_height=height).without(taken).pixel_height
        else:
            size = Size(height, rest[0], 0, rest[1] if len(rest) > 1 else 0).without(taken)
            height, rest[1:2] = size.rows, [size.pixel_height] * (len(rest) > 1)
        return b"\x1b[%st" % b";".join(b"%d" % number for number in (kind, height, *rest))
