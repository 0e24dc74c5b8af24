"""Take hooks from many connections at once, on one thread. A reply means that the event is written."""

import contextlib
import itertools
import math
import selectors
import socket
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cully.agents.adapter import Payload
from cully.agents.reports import Gap
from cully.capture.hook_client import END, OWN, RECEIPT
from cully.capture.payloads import PayloadStream


class Delivery(NamedTuple):
    payload: Payload | Gap
    name: str | None = None
    """The same if the client has to send it again."""
    awaited: Callable[[], bool] = lambda: True
    """Whether the agent still waits for the reply, and so has done nothing since."""

    @property
    def own(self) -> bool:
        """Sent by `cully check` or the memory server, which pass no reply on to the model."""
        return bool(self.name and self.name.startswith(OWN))

    @property
    def sent(self) -> float:
        """When the client had it, in nanoseconds, if its name says."""
        moment = (self.name or "").partition("@")[2].partition("/")[0]
        return int(moment) if moment.isdecimal() else math.inf

    @property
    def ends_conversation(self) -> bool:
        return bool(self.name and self.name.startswith(END))


Handler = Callable[[str, Iterable[Delivery]], bytes]
"""Records an agent's payloads and returns the reply."""

_HEAD_LIMIT = 16 << 10
SEND_SECONDS = 0.5


def _is_awaited(connection: socket.socket) -> bool:
    try:
        connection.send(b" ")
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return True


class _Request:
    """The agent's name and the request's on a line, then payloads until the client stops writing."""

    def __init__(self, handle: Handler) -> None:
        self._handle = handle
        self._head = b""
        self._agent: str | None = None
        self._name = ""
        self._numbers = itertools.count()
        self._stream = PayloadStream()
        self._reply = b""

    def feed(self, data: bytes, awaited: Callable[[], bool]) -> bytes | None:
        """Returns the response once the request is over. Empty data is the end of the stream."""
        ended = not data
        if self._agent is None:
            name, newline, data = (self._head + data).partition(b"\n")
            if not newline:
                self._head = name
                return b"" if ended or len(name) > _HEAD_LIMIT else None
            self._agent, _, self._name = name.decode(errors="replace").lower().partition(" ")
        payloads = self._stream.finish() if ended else self._stream.feed(data)
        named = (Delivery(payload, f"{self._name}/{next(self._numbers)}", awaited) for payload in payloads)
        self._reply += self._handle(self._agent, named)
        return self._reply + RECEIPT if ended else None


class Listener:
    """Registers callbacks with a selector that the caller runs."""

    def __init__(self, selector: selectors.BaseSelector) -> None:
        self._selector = selector
        self._requests: dict[socket.socket, _Request] = {}
        self._listeners: list[socket.socket] = []
        self.last_heard = -math.inf
        """By the monotonic clock."""

    @property
    def busy(self) -> bool:
        """A hook has connected and is not answered yet."""
        return bool(self._requests)

    @property
    def queued(self) -> bool:
        """A hook waits to be accepted."""
        return any(key.fileobj in self._listeners for key, _ in self._selector.select(0))

    def serve(self, listener: socket.socket, handle: Handler) -> None:
        listener.setblocking(False)
        self._listeners.append(listener)
        self._selector.register(listener, selectors.EVENT_READ, lambda: self._accept(listener, handle))

    def _accept(self, listener: socket.socket, handle: Handler) -> None:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        connection.setblocking(False)
        self._requests[connection] = _Request(handle)
        self._selector.register(connection, selectors.EVENT_READ, lambda: self._read(connection))
        self._read(connection)

    def _read(self, connection: socket.socket) -> None:
        request = self._requests.get(connection)
        if request is None:
            return
        try:
            data = connection.recv(65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        response = request.feed(data, lambda: _is_awaited(connection))
        if data:
            self.last_heard = time.monotonic()
        with contextlib.suppress(OSError):
            if response:
                connection.settimeout(SEND_SECONDS)
                connection.sendall(response)
            elif response is None and len(data) > 4096:
                connection.send(b" ")  # a sign of life during a long batch
        if response is not None:
            self._close(connection)

    def _close(self, connection: socket.socket) -> None:
        del self._requests[connection]
        self._selector.unregister(connection)
        connection.close()
