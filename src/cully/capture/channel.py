"""The sockets on which a session takes hooks. Only this user can use them."""

import contextlib
import os
import socket

from cully.capture.hook_client import addresses

SECRET_HEADER = "X-Cully-Secret"
_BACKLOG = 1024  # hooks wait here while a recorder starts


def listen_for_shim(session: str) -> socket.socket:
    failure = OSError()
    for address in addresses(session):
        listener = socket.socket(socket.AF_UNIX)
        try:
            listener.bind(address)
            os.chmod(address, 0o600)  # nobody can connect before `listen`
            listener.listen(_BACKLOG)
        except OSError as error:
            listener.close()
            failure = error
        else:
            return listener
    raise failure


def listen_for_http() -> socket.socket | None:
    """None where there is no loopback; adapters then use the shim."""
    listener = socket.socket(socket.AF_INET)
    try:
        listener.bind(("127.0.0.1", 0))
        listener.listen(_BACKLOG)
    except OSError:
        listener.close()
        return None
    return listener


def remove_socket(session: str) -> None:
    for address in addresses(session):
        with contextlib.suppress(OSError):
            os.unlink(address)
