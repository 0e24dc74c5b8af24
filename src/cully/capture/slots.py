"""The quick way into a recorder: FIFOs, which a shell can use without starting Python.

A slot is `NAME.in` and `NAME.out` in the run folder's `slots/`. It serves one hook, ever, so nothing that a
killed hook leaves in it can reach another. `install/shims.py` has the shell's half.

1. The hook claims the slot by creating `NAME.taken`.
2. To `.in` it writes a line with its agent, then one payload, then a NUL. That marks the end because kqueue
   does not report that a FIFO's writer has gone.
3. The recorder records the payload, writes one line to `.out`, and replaces the slot.

A slot that closes without that line sends the hook to the socket, so whatever is unusual is simply refused
here. NAME is its request's name there too, which keeps a call from being recorded twice. A hook that
tires of waiting and goes to the socket by itself withdraws its request, by writing into `.taken`.
"""

import contextlib
import os
import selectors
import time
from collections.abc import Callable
from pathlib import Path

from cully.agents.adapter import Payload
from cully.agents.reports import Gap
from cully.capture.hook_client import PAYLOAD_LIMIT
from cully.capture.listener import SEND_SECONDS, Delivery, Handler
from cully.capture.payloads import parse_payload

COUNT = 8
_FILES = (".in", ".out", ".taken")
"""Removed in this order: a hook that has made its claim and still finds `.in` is the slot's only one."""


class _Slot:
    def __init__(self, folder: Path) -> None:
        self.name = os.urandom(8).hex()
        self.received = bytearray()
        self._paths = requests, replies, _ = [f"{folder}/{self.name}{suffix}" for suffix in _FILES]
        with contextlib.ExitStack() as undo:
            undo.callback(self._remove)

            def opened(path: str, mode: int) -> int:
                undo.callback(os.close, descriptor := os.open(path, mode | os.O_NONBLOCK))
                return descriptor

            os.mkfifo(replies, 0o600)
            reader = os.open(replies, os.O_RDONLY | os.O_NONBLOCK)  # without one, no writer can open it
            try:
                self._replies = opened(replies, os.O_WRONLY)
            finally:
                os.close(reader)
            os.mkfifo(requests, 0o600)
            self.requests = opened(requests, os.O_RDWR)  # with a writer of our own it never reads as ended
            self.close = undo.pop_all().close

    def _remove(self) -> None:
        for path in self._paths:
            with contextlib.suppress(OSError):
                os.unlink(path)

    def is_free(self, listing: dict[str, bool]) -> bool:
        """Both FIFOs are there, and no claim."""
        requests, replies, claim = (listing.get(self.name + suffix) for suffix in _FILES)
        return bool(requests and replies) and claim is None

    def is_withdrawn(self) -> bool:
        with contextlib.suppress(OSError):
            return os.stat(self._paths[-1]).st_size > 0
        return False

    def head(self) -> tuple[str, bool]:
        """The hook's agent, and whether its payload is one that may be lost."""
        line = self.received.partition(b"\n")[0]
        agent, _, terms = line.decode(errors="replace").lower().partition(" ")
        return agent, bool(terms)

    def payload(self) -> Payload | Gap:
        body = self.received.partition(b"\n")[2]
        return parse_payload(body[:-1]) if body.endswith(b"\0") else Gap(reason="oversized")

    def read(self) -> bool:
        """Returns whether there is nothing more to wait for."""
        with contextlib.suppress(BlockingIOError):
            while not (self.received.endswith(b"\0") or len(self.received) > PAYLOAD_LIMIT):
                self.received += os.read(self.requests, 65536)
            return True
        return False

    def is_awaited(self) -> bool:
        """A write fails once the hook has closed its end. The shell's `read` drops the space."""
        try:
            os.write(self._replies, b" ")
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return True

    def answer(self, reply: bytes) -> None:
        deadline = time.monotonic() + SEND_SECONDS
        with contextlib.suppress(BrokenPipeError):
            while reply and time.monotonic() < deadline:
                try:
                    reply = reply[os.write(self._replies, reply) :]
                except BlockingIOError:
                    time.sleep(0.001)


class Slots:
    """Registers callbacks with a selector that the caller runs."""

    def __init__(
        self,
        selector: selectors.BaseSelector,
        run_folder: Path,
        handle: Handler,
        takes: Callable[[str, Payload], bool],
    ) -> None:
        """A payload is refused unless the session `takes` it."""
        self._selector, self._folder = selector, run_folder / "slots"
        self._handle, self._takes = handle, takes
        self._slots: set[_Slot] = set()
        self._wanted = COUNT

    @property
    def busy(self) -> bool:
        """A hook has claimed a slot and is not answered yet."""
        listing = self._listing()
        return any(f"{slot.name}.taken" in listing for slot in self._slots)

    def _listing(self) -> dict[str, bool]:
        """What is in the folder, and whether it may be a FIFO. A shell can only make an ordinary file."""
        with contextlib.suppress(OSError), os.scandir(self._folder) as entries:
            return {entry.name: not entry.is_file() for entry in entries}
        return {}

    def tend(self) -> None:
        """Replace the slots that were removed or whose hooks died, and clear away a dead recorder's."""
        listing = self._listing()
        for slot in list(self._slots):
            if not slot.is_free(listing):
                self._drop_if_deserted(slot)
        ours = {slot.name for slot in self._slots}
        for name in sorted(listing):  # `.taken` last, as in `_FILES`
            if name.partition(".")[0] not in ours:
                with contextlib.suppress(OSError):
                    os.unlink(self._folder / name)
        self._fill()

    def close(self) -> None:
        self._wanted = 0
        for slot in list(self._slots):
            self._drop(slot)

    def _fill(self) -> None:
        with contextlib.suppress(OSError):  # the socket serves where there can be no FIFO
            while len(self._slots) < self._wanted:
                self._folder.mkdir(0o700, exist_ok=True)
                self._watch(_Slot(self._folder))

    def _watch(self, slot: _Slot) -> None:
        self._slots.add(slot)
        self._selector.register(slot.requests, selectors.EVENT_READ, lambda: self._read(slot))

    def _drop(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        self._selector.unregister(slot.requests)
        slot.close()

    def _drop_if_deserted(self, slot: _Slot) -> None:
        """A hook that has only just made its claim looks the same, and goes to the socket."""
        if slot.is_awaited():
            return
        self._read(slot)
        if slot in self._slots and not slot.is_awaited():
            self._tell_loss(slot)
            self._drop(slot)

    def _tell_loss(self, slot: _Slot) -> None:
        """For a slot whose hook no longer waits at it."""
        agent, optional = slot.head()
        if slot.received and not optional and not slot.is_withdrawn():
            self._handle(agent, [Delivery(Gap(reason="undelivered"))])

    def _read(self, slot: _Slot) -> None:
        if slot not in self._slots or not slot.read():
            return
        (agent, _), payload = slot.head(), slot.payload()
        if not isinstance(payload, Gap) and self._takes(agent, payload) and not slot.is_withdrawn():
            reply = self._handle(agent, [Delivery(payload, f"{slot.name}/0", slot.is_awaited)])
            slot.answer(reply.rstrip() + b"\n")
        elif not slot.is_awaited():
            self._tell_loss(slot)
        self._drop(slot)
        self._fill()
