"""The loop that carries bytes between the user's terminal and the agent's."""

import signal
import termios
from contextlib import suppress
from os import read, write
from time import monotonic

from cully.base.signals import FORWARDED, Signals
from cully.base.waiting import ready
from cully.views.terminal.child import Child
from cully.views.terminal.display import MAX_HELD_BYTES, Display
from cully.views.terminal.feed import Feed
from cully.views.terminal.footer import END_SEQUENCE
from cully.views.terminal.job import in_foreground, stop_own_job
from cully.views.terminal.keyboard import CUT_SEQUENCE_SECONDS, PLAIN_KEYS, TWICE_SECONDS, Keyboard, Kind
from cully.views.terminal.options import Options
from cully.views.terminal.screen import Screen
from cully.views.terminal.view import Companion
from cully.views.terminal.window import Window

_MAX_UNSENT_INPUT = 16 * 1024 * 1024
"""Past this the terminal is left to hold the rest of a paste."""
_LAST_READS = 256
"""More than a terminal buffers, and an end to the output of whatever the agent left running."""
_BACKGROUND_POLL_SECONDS = 0.2
"""A shell sends no signal when it brings a running job to the foreground."""
_LAST_ANSWER_SECONDS = 0.3
_STUCK_SECONDS = 1.0
"""Once Cully has been told to end, a terminal that takes nothing for this long loses the rest."""
_ENDING = frozenset((signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM))


class Pump:
    def __init__(
        self, window: Window, child: Child, signals: Signals, companion: Companion, options: Options
    ) -> None:
        self._window, self._child, self._signals = window, child, signals
        self._feed = Feed(companion)
        self._screen = Screen(window)
        self._display = Display(window, self._screen, child, self._feed, options)
        self._keyboard = Keyboard(options.panel_key)
        self._cut_until = self._twice_until = 0.0
        self._told_to_end = False

    def run(self) -> int:
        try:
            self._display.update()
            self._screen.enter()
            while self._child.exit_code is None:
                calm = self._is_calm()
                if calm:
                    self._relay()
                self._turn(may_wait=not calm)
            return self._child.exit_code
        finally:
            self._leave()

    def _is_calm(self) -> bool:
        busy = self._display.panel or self._window.unsent or self._child.unsent
        return self._screen.calm and self._keyboard.calm and self._child.connected and not busy

    def _relay(self) -> None:
        """Carry typing and output until anything else happens. Each call here is felt in a key's echo."""
        window, child, screen = self._window, self._child, self._screen
        news, until = self._feed.watched()
        until = min(until, self._display.update_at)
        agent, typed = child.fd, self._feed.typed
        readers = [0, agent, self._signals.fd, child.reports, *news]
        key = b""
        try:
            while (left := until - monotonic()) > 0 and len(readable := ready(readers, (), left)[0]) == 1:
                if readable[0] == agent:
                    screen.output(child.read())
                    if window.unsent or not (screen.calm and child.connected):
                        return
                elif readable[0] != 0:
                    return
                elif (key := read(0, 256)) in PLAIN_KEYS:
                    write(agent, key)
                    typed(key)
                    key = b""
                else:
                    break
        except (OSError, ValueError):
            pass  # a full turn will meet the trouble again
        self._on_keys(key)

    def _on_keys(self, keys: bytes) -> None:
        if keys:
            now = monotonic()
            self._cut_until = now + CUT_SEQUENCE_SECONDS
            self._route(self._keyboard.feed(keys, now))

    def _turn(self, *, may_wait: bool) -> None:
        window, child, screen = self._window, self._child, self._screen
        readable, writable = self._wait(may_wait)
        if 0 in readable:
            self._on_keys(window.read())
        if child.fd in readable and (output := child.read()):
            screen.output(output)
            if self._display.panel:
                self._display.yield_to_agent(output)
        if window.fd in writable:
            window.write()
        if child.fd in writable:
            child.send()
        if self._signals.fd in readable:
            for number in self._signals.take():
                self._on_signal(number)
        if child.reports in readable:
            self._on_report()
        self._attend()

    def _wait(self, may_wait: bool) -> tuple[list[int], list[int]]:
        window, child, screen = self._window, self._child, self._screen
        readers, writers = [self._signals.fd, child.reports], []
        if window.unsent:
            writers.append(window.fd)
        elif child.connected and (not screen.away or len(screen.held) < MAX_HELD_BYTES):
            readers.append(child.fd)
        if child.unsent and child.connected:
            writers.append(child.fd)
        if not (screen.away or window.gone) and len(child.unsent) < _MAX_UNSENT_INPUT:
            readers.append(0)
        now = monotonic()
        until = self._display.update_at if may_wait else now
        if screen.wake_at is not None:
            until = min(until, screen.wake_at)
        if self._keyboard.cut:
            until = min(until, self._cut_until)
        if screen.away:
            until = min(until, now + _BACKGROUND_POLL_SECONDS)
        return self._feed.wait(readers, writers, until)

    def _attend(self) -> None:
        """Whatever is due that is not the carrying of bytes."""
        now = monotonic()
        if self._window.gone:
            self._child.hang_up()
        elif self._screen.away and self._child.exit_code is None and in_foreground():
            self._return()
        if self._keyboard.cut and now >= self._cut_until:
            self._route(self._keyboard.give_up_on_cut(now))
        if self._feed.has_news or now >= self._display.update_at:
            self._display.refresh()
        self._screen.draw()

    def _route(self, parts: list[tuple[Kind, bytes]]) -> None:
        display = self._display
        for kind, received in parts:
            if kind == "panel key":
                # Twice in a row, it is the agent's: Claude Code has a use for Ctrl+] too.
                if display.panel and monotonic() < self._twice_until:
                    self._child.send(received)
                self._twice_until = monotonic() + TWICE_SECONDS
                display.toggle_panel()
            elif kind == "report":
                self._child.send(display.correct(received))
            elif kind == "keys" and display.panel:
                self._twice_until = 0.0
                self._child.send(display.press(received))
            else:
                if display.panel:
                    display.close_panel()
                self._child.send(received)
                self._feed.typed(received)

    def _on_signal(self, number: int) -> None:
        self._told_to_end |= number in _ENDING
        earlier = self._window.size
        self._window.measure()
        if self._window.size[:2] != earlier[:2] and not self._screen.away:
            self._display.resized()
        if number in (signal.SIGWINCH, signal.SIGCONT):
            self._screen.repaint()
            self._display.update()
            if number == signal.SIGCONT and not self._screen.away and in_foreground():
                self._window.make_raw()  # after a SIGSTOP, which gave no chance to leave
        elif number == signal.SIGTSTP:
            self._child.signal_job(number)
        elif not (number == signal.SIGHUP and self._window.gone):  # hanging up sends its own
            self._child.signal(number)

    def _on_report(self) -> None:
        self._child.take_report()
        if self._child.exit_code is None:
            self._leave()
            if not self._window.gone:
                stop_own_job()
            if in_foreground():
                self._return()
            self._child.signal_job(signal.SIGCONT)

    def _return(self) -> None:
        self._window.make_raw()
        self._window.measure()
        self._screen.enter()
        self._display.update()
        if self._screen.modes.alternate_screen:
            self._child.signal_job(signal.SIGWINCH)  # what it had drawn there is gone

    def _leave(self) -> None:
        window, screen = self._window, self._screen
        # An answer that came after Cully had gone would be typed into the user's shell.
        while screen.awaits_answer and self._flush() and not window.gone:
            if not ready([0], [], _LAST_ANSWER_SECONDS)[0]:
                break
            self._on_keys(window.read())
        self._display.drop_panel()
        for _ in range(_LAST_READS):
            if not (output := self._child.read()):
                break
            screen.output(output)
        farewell = screen.leave()
        if self._child.exit_code:
            window.write(screen.last_words())
        if not self._flush():
            with suppress(termios.error):  # room for the farewell, in case the terminal wakes
                termios.tcflush(window.fd, termios.TCOFLUSH)
            window.write(END_SEQUENCE + farewell)
            window.unsent.clear()
        window.restore()

    def _flush(self) -> bool:
        """Wait for the terminal to take all output. False if that was dropped instead."""
        window = self._window
        while window.unsent:
            patience = _STUCK_SECONDS if self._told_to_end else None
            signalled, writable = ready([self._signals.fd], [window.fd], patience)
            if not (signalled or writable):
                window.unsent.clear()
                return False
            window.write()
            for number in self._signals.take():
                self._told_to_end |= number in _ENDING
                if number in FORWARDED and self._child.exit_code is None:
                    self._child.signal(number)
        return True
