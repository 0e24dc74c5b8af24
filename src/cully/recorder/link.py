"""JSON lines between the pump and its recorder. Neither ever waits for the other."""

import json
import socket
from typing import Any

from cully.views.terminal.view import Advice, View


class Link:
    def __init__(self, channel: socket.socket) -> None:
        channel.setblocking(False)
        self.channel = channel
        self._incoming = b""
        self._outgoing = b""

    @property
    def congested(self) -> bool:
        """The other side is not reading, as when the user has suspended the session."""
        return bool(self._outgoing)

    def send(self, **message: Any) -> None:
        self._outgoing += json.dumps(message).encode() + b"\n"
        self.flush()

    def flush(self) -> None:
        try:
            while self._outgoing:
                self._outgoing = self._outgoing[self.channel.send(self._outgoing) :]
        except BlockingIOError:
            pass
        except OSError:
            self._outgoing = b""  # `receive` reports the loss

    def receive(self) -> list[dict[str, Any]] | None:
        """The whole messages that have arrived, or None once the other side is gone."""
        try:
            data = self.channel.recv(1 << 18)
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not data:
            return None
        *lines, self._incoming = (self._incoming + data).split(b"\n")
        return [json.loads(line) for line in lines]


def view_from(message: dict[str, Any]) -> View:
    view = View(*message["view"])
    return view._replace(
        advice=tuple(Advice(*advice) for advice in view.advice),
        status=tuple((label, value) for label, value in view.status),
    )
