"""The last resort when no recorder will run: answer every hook, so that the agent sees no error."""

import selectors
import socket
import threading
from collections.abc import Iterable

from cully.capture.listener import HttpRequest, Listener, ShimRequest


def _discard(agent: str, deliveries: Iterable[object]) -> bytes:
    for _ in deliveries:  # the stream lets go of its bytes only as it is read
        pass
    return b""


def answer_without_recording(listeners: list[socket.socket], secret: str) -> None:
    selector = selectors.DefaultSelector()
    listener = Listener(selector)
    for channel in listeners:
        if channel.family == socket.AF_UNIX:
            listener.serve(channel, lambda: ShimRequest(_discard))
        else:
            listener.serve(channel, lambda: HttpRequest(_discard, "", secret))

    def serve() -> None:
        while True:
            for key, _ in selector.select():
                key.data()

    threading.Thread(target=serve, daemon=True).start()
