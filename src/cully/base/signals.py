"""Signals as something to `select` on."""

import os
import signal
from collections.abc import Iterable

FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
"""Sent to Cully, these are meant for the agent."""


class Signals:
    """While entered, the given signals make `fd` readable and do nothing else."""

    def __init__(self, numbers: Iterable[int]) -> None:
        self._numbers = tuple(numbers)

    def __enter__(self) -> "Signals":
        self.fd, self._write_end = os.pipe()
        os.set_blocking(self.fd, False)
        os.set_blocking(self._write_end, False)
        self._earlier_fd = signal.set_wakeup_fd(self._write_end, warn_on_full_buffer=False)
        self._earlier = {number: signal.signal(number, lambda *_: None) for number in self._numbers}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        signal.set_wakeup_fd(self._earlier_fd)
        os.close(self.fd)
        os.close(self._write_end)

    def take(self) -> list[int]:
        try:
            return list(os.read(self.fd, 4096))
        except BlockingIOError:
            return []
