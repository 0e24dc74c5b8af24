"""The sockets on which a session takes hooks. Only this user can use them."""

import contextlib
import errno
import os
import socket

from cully.capture.hook_client import addresses

_BACKLOG = 1024  # hooks wait here while a recorder starts


def listen_at(address: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address)
        os.chmod(address, 0o600)  # nobody can connect before `listen`
        listener.listen(_BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def is_answered(address: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(address) in (0, errno.EAGAIN)


def listen_for_shim(session: str) -> socket.socket:
    """At the first address that can be had. The recorder adds the other."""
    first, second = addresses(session)
    try:
        return listen_at(first)
    except OSError:
        return listen_at(second)


def remove_socket(session: str) -> None:
    for address in addresses(session):
        with contextlib.suppress(OSError):
            os.unlink(address)
