"""The last resort when no recorder will run: answer every hook, so that the agent sees no error."""

import selectors
import socket
import threading
from collections.abc import Iterable

from cully.capture.listener import Listener


def _discard(agent: str, deliveries: Iterable[object]) -> bytes:
    for _ in deliveries:  # the stream lets go of its bytes only as it is read
        pass
    return b""


def answer_without_recording(channel: socket.socket) -> None:
    selector = selectors.DefaultSelector()
    Listener(selector).serve(channel, _discard)

    def serve() -> None:
        while True:
            for key, _ in selector.select():
                key.data()

    threading.Thread(target=serve, daemon=True).start()
