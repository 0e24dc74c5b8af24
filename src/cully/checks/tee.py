"""Run a program as if by itself, and keep a copy of what it prints in memory.

Its input, its process group and its controlling terminal stay the user's. Only its output goes through
Cully: by a pseudo-terminal where it would have had a terminal, so that it keeps its colours and its width.
"""

import contextlib
import os
import shutil
import signal
import termios
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cully.base.relay import IGNORED_BY_PYTHON, SignalRelay
from cully.base.signals import Signals
from cully.base.waiting import ready

_KEPT = 4 << 20  # of each end of a long output
_LONGEST_LINE = 1 << 17
_READS_AFTER_EXIT = 64  # more than a terminal holds
_DRAIN_SECONDS = 0.2  # for output that is on its way; a process left in the background may never close it


class Ran(NamedTuple):
    exit_code: int
    """Negative for a signal."""
    output: bytes
    interrupted: bool
    """It was signalled, or its reader went away, so its exit code is no result."""


def _channel(descriptor: int) -> tuple[int, int]:
    """Our end and the program's."""
    if not os.isatty(descriptor):
        return os.pipe()
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(descriptor)
    modes[1] &= ~termios.OPOST  # the real terminal does that
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(descriptor))
    return ours, theirs


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            ready([], [descriptor])


class _Copier:
    def __init__(self) -> None:
        out = _channel(1)
        # Two streams that go to one place stay one, and so keep their order.
        errors = out if os.path.sameopenfile(1, 2) else _channel(2)
        self.theirs = (out[1], errors[1])
        self._held = set(self.theirs)
        self.targets = {errors[0]: 2, out[0]: 1}
        self.broken = False
        self._head, self._tail = bytearray(), bytearray()
        self._unended = dict.fromkeys(self.targets, b"")

    def _keep(self, source: int, data: bytes) -> None:
        """By whole lines, so that one stream does not break into a line of the other."""
        data = self._unended[source] + data
        end = data.rfind(b"\n") + 1 if len(data) < _LONGEST_LINE else len(data)
        self._unended[source] = data[end:]
        (self._head if len(self._head) < _KEPT else self._tail).extend(data[:end])
        if len(self._tail) > 2 * _KEPT:
            del self._tail[:_KEPT]

    def copy(self, source: int) -> None:
        data = b""
        with contextlib.suppress(OSError):  # a pseudo-terminal ends with an error
            data = os.read(source, 1 << 16)
        self._keep(source, data)
        try:
            _write_all(self.targets[source], data)
        except OSError:  # closing our end lets the program find that out as it would have
            data, self.broken = b"", True
        if not data:
            os.close(source)
            del self.targets[source]

    def resize(self) -> None:
        for source, target in self.targets.items():
            with contextlib.suppress(termios.error):
                termios.tcsetwinsize(source, termios.tcgetwinsize(target))

    def let_go(self, *, of_terminals: bool) -> None:
        """Close our copies of the program's ends. With a terminal's last one, macOS drops what is unread."""
        for end in [end for end in self._held if of_terminals or not os.isatty(end)]:
            self._held.remove(end)
            os.close(end)

    def drain(self) -> None:
        for _ in range(_READS_AFTER_EXIT):
            if not self._held or not (readable := ready(list(self.targets), [], 0)[0]):
                break
            for source in readable:
                self.copy(source)
        self.let_go(of_terminals=True)
        waited = 0.0
        while self.targets and waited < _DRAIN_SECONDS:
            began = time.monotonic()
            readable = ready(list(self.targets), [], _DRAIN_SECONDS - waited)[0]
            waited += max(time.monotonic() - began, 0.001)
            for source in readable:
                self.copy(source)
        if self.targets and not os.fork():  # what is left in the background would die of a closed pipe
            try:
                while self.targets:
                    for source in ready(list(self.targets))[0]:
                        self.copy(source)
            finally:
                os._exit(0)

    @property
    def output(self) -> bytes:
        return bytes(self._head + self._tail) + b"\n".join(filter(None, self._unended.values()))


def run_copied(argv: Sequence[str], env: Mapping[str, str]) -> Ran:
    """Raises OSError if the program cannot be started."""
    copier, signalled = _Copier(), False
    streams = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(copier.theirs, 1)]
    forwarded = SignalRelay.forwarded()
    with Signals((*forwarded, signal.SIGCHLD, signal.SIGWINCH)) as signals:
        try:
            # By the program's own PATH, which may lead with a virtual environment.
            path = shutil.which(argv[0], path=env.get("PATH", os.defpath)) or argv[0]
            program = os.posix_spawnp(
                path, list(argv), env, file_actions=streams, setsigdef=IGNORED_BY_PYTHON
            )
        except OSError:
            copier.let_go(of_terminals=True)
            raise
        copier.let_go(of_terminals=False)
        with contextlib.closing(SignalRelay(signals, program)) as relay:
            while not (ended := os.waitpid(program, os.WNOHANG))[0]:
                for source in ready([signals.fd, *copier.targets])[0]:
                    if source != signals.fd:
                        copier.copy(source)
                caught = relay.pass_on()
                signalled |= not caught.isdisjoint(forwarded)
                if signal.SIGWINCH in caught:
                    copier.resize()
                    os.kill(program, signal.SIGWINCH)  # it may have asked for the size before we set it
        signalled |= not set(signals.take()).isdisjoint(forwarded)
    copier.drain()
    return Ran(os.waitstatus_to_exitcode(ended[1]), copier.output, signalled or copier.broken)
