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
from cully.base.hashing import short_hash
from cully.capture.channel import SECRET_HEADER
from cully.capture.conversation_client import END
from cully.capture.hook_client import OWN, PAYLOAD_LIMIT, RECEIPT
from cully.capture.payloads import PayloadStream, parse_payload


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
    def ends_conversation(self) -> bool:
        return bool(self.name and self.name.startswith(END))


Handler = Callable[[str, Iterable[Delivery]], bytes]
"""Records an agent's payloads and returns the reply."""

_HEAD_LIMIT = 16 << 10
_STRANGER_LIMIT = 64  # connections that have not shown the secret yet
SEND_SECONDS = 0.5


class ShimRequest:
    """The agent's name and the request's on a line, then payloads until the client stops writing."""

    trusted = True

    def __init__(self, handle: Handler) -> None:
        self._handle = handle
        self._head = b""
        self._agent: str | None = None
        self._name = ""
        self._numbers = itertools.count()
        self._stream = PayloadStream()
        self._reply = b""

    @staticmethod
    def is_awaited(connection: socket.socket) -> bool:
        try:
            connection.send(b" ")
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return True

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


def _response(status: str, body: bytes = b"{}") -> bytes:
    # Never kept alive: a connection that outlived its recorder would show the user an error.
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return head.encode() + b"Connection: close\r\n\r\n" + body


class HttpRequest:
    """One POST with a length. Without the secret, nothing of it is read past the headers."""

    def __init__(self, handle: Handler, agent: str, secret: str) -> None:
        self._handle = handle
        self._agent = agent
        self._secret = secret.encode()
        self._buffer = bytearray()
        self._length = self._received = 0
        self.trusted = False

    def _admit(self, head: bytes) -> bytes | None:
        fields = (line.partition(b":") for line in head.split(b"\r\n")[1:])
        headers = {name.strip().lower(): value.strip() for name, _, value in fields}
        # Comparing hashes, so that the time it takes tells nothing of the secret.
        offered = headers.get(SECRET_HEADER.lower().encode(), b"")
        if short_hash(offered, size=32) != short_hash(self._secret, size=32):
            return _response("403 Forbidden")
        length = headers.get(b"content-length", b"")
        if not head.startswith(b"POST ") or not length.isdigit() or len(length) > 12:
            self._handle(self._agent, [Delivery(Gap(reason="unreadable"))])
            return _response("411 Length Required")
        self.trusted, self._length = True, int(length)
        return None

    @staticmethod
    def is_awaited(connection: socket.socket) -> bool:
        try:
            return bool(connection.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def feed(self, data: bytes, awaited: Callable[[], bool]) -> bytes | None:
        if not data:
            if self.trusted:
                self._handle(self._agent, [Delivery(Gap(reason="unreadable"))])
            return b""
        if not self.trusted:
            head, blank_line, data = bytes(self._buffer + data).partition(b"\r\n\r\n")
            if not blank_line:
                self._buffer[:] = head
                return _response("431 Request Header Fields Too Large") if len(head) > _HEAD_LIMIT else None
            self._buffer.clear()
            if refusal := self._admit(head):
                return refusal
        self._received += len(data)
        oversized = self._length > PAYLOAD_LIMIT
        if not oversized:
            self._buffer += data
        if self._received < self._length:
            return None
        payload = Gap(reason="oversized") if oversized else parse_payload(self._buffer[: self._length])
        return _response("200 OK", self._handle(self._agent, [Delivery(payload, None, awaited)]) or b"{}")


Request = ShimRequest | HttpRequest


class Listener:
    """Registers callbacks with a selector that the caller runs."""

    def __init__(self, selector: selectors.BaseSelector) -> None:
        self._selector = selector
        self._requests: dict[socket.socket, Request] = {}
        self._listeners: list[socket.socket] = []
        self.last_heard = -math.inf
        """By the monotonic clock."""

    @property
    def busy(self) -> bool:
        """A hook has connected and is not answered yet."""
        return any(request.trusted for request in self._requests.values())

    @property
    def queued(self) -> bool:
        """A hook waits to be accepted."""
        return any(key.fileobj in self._listeners for key, _ in self._selector.select(0))

    def serve(self, listener: socket.socket, new_request: Callable[[], Request]) -> None:
        listener.setblocking(False)
        self._listeners.append(listener)
        self._selector.register(listener, selectors.EVENT_READ, lambda: self._accept(listener, new_request))

    def _accept(self, listener: socket.socket, new_request: Callable[[], Request]) -> None:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        connection.setblocking(False)
        self._requests[connection] = new_request()
        self._selector.register(connection, selectors.EVENT_READ, lambda: self._read(connection))
        self._read(connection)
        if len(self._requests) > _STRANGER_LIMIT:
            strangers = [old for old, request in self._requests.items() if not request.trusted]
            for stranger in strangers[:-_STRANGER_LIMIT]:
                self._close(stranger)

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
        response = request.feed(data, lambda: request.is_awaited(connection))
        if data and request.trusted:
            self.last_heard = time.monotonic()
        with contextlib.suppress(OSError):
            if response:
                connection.settimeout(SEND_SECONDS)
                connection.sendall(response)
            elif response is None and isinstance(request, ShimRequest) and len(data) > 4096:
                connection.send(b" ")  # a sign of life during a long batch
        if response is not None:
            self._close(connection)

    def _close(self, connection: socket.socket) -> None:
        del self._requests[connection]
        self._selector.unregister(connection)
        connection.close()
