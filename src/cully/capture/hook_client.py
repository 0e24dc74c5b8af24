"""Send a hook's payload to the session's recorder, and print its reply.

The shim runs this file by itself under `python -I -S` while the agent waits. So it imports only modules
that are already loaded or compiled in, and nothing of Cully's.
"""

import _socket
import errno
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

RECEIPT = b"\x06"
"""Ends a reply: everything was recorded."""

_PATIENCE = 4.0  # seconds without a sign of life; the recorder sends a space as it works through a batch
_ATTEMPTS = 5
_REPLAY_LIMIT = 1 << 20


def addresses(session: str) -> list[str]:
    """Where a session listens. The first needs no other variable and is short, as a socket's must be."""
    home = posix.environ.get(b"CULLY_HOME") or posix.environ.get(b"HOME", b"") + b"/.cully"
    return [f"/tmp/cully-{session}.sock", f"{home.decode(errors='surrogateescape')}/run/{session}/sock"]


def _connect_to(address: str) -> "_socket.socket":
    deadline = time.monotonic() + _PATIENCE
    while True:
        channel = _socket.socket(_socket.AF_UNIX)
        channel.settimeout(_PATIENCE)
        error = channel.connect_ex(address)
        if not error:
            return channel
        channel.close()
        # A full queue is EAGAIN on Linux and ECONNREFUSED on macOS.
        if error not in (errno.EAGAIN, errno.ECONNREFUSED) or time.monotonic() > deadline:
            raise ConnectionError
        time.sleep(0.01)


def _connect(session: str, agent: str) -> "_socket.socket":
    for address in addresses(session) if session.isalnum() and agent.isalnum() else ():
        try:
            ours = posix.lstat(address).st_uid == posix.geteuid()  # never hand a payload to another user
        except OSError:
            continue
        if ours:
            return _connect_to(address)
    raise ConnectionError


def _opening(agent: str) -> bytes:
    """The request's own name lets the next recorder tell which of its events are in the journal already."""
    return f"{agent} {posix.urandom(8).hex()}\n".encode()


def _exchange(session: str, agent: str, read: "Callable[[], bytes]") -> bytes:
    """Returns the reply. If the recorder dies without answering, the next one is sent it all again."""
    sent, ended = b"", False
    for _ in range(_ATTEMPTS):
        channel = _connect(session, agent)
        try:
            sent = sent or _opening(agent)
            channel.sendall(sent)
            while not ended:
                chunk = read()
                ended = not chunk
                sent = sent + chunk if 0 < len(sent) <= _REPLAY_LIMIT else b""
                channel.sendall(chunk)
            channel.shutdown(_socket.SHUT_WR)
            reply = b""
            while chunk := channel.recv(65536):
                reply += chunk
            if reply.endswith(RECEIPT):
                return reply[:-1].lstrip()
        except TimeoutError:
            break
        except OSError:
            pass
        finally:
            channel.close()
    raise ConnectionError


def send(agent: str, payload: bytes) -> bool:
    """Report from within Cully. Returns whether a session's recorder took it."""
    import os

    try:
        _exchange(os.environ.get("CULLY_SESSION", ""), agent, [b"", payload].pop)
    except OSError:
        return False
    return True


def deliver(agent: str) -> None:
    session = posix.environ.get(b"CULLY_SESSION")
    if not session:
        return
    try:
        try:
            reply = _exchange(session.decode(), agent, lambda: posix.read(0, 65536))
        except (OSError, ValueError):
            reply = b""
            while posix.read(0, 65536):  # an agent that is still writing must not see a broken pipe
                pass
        while reply:
            reply = reply[posix.write(1, reply) :]
    except (OSError, KeyboardInterrupt):
        pass


if __name__ == "__main__":
    deliver(sys.argv[1] if len(sys.argv) > 1 else "")
    posix._exit(0)  # the interpreter's own shutdown takes longer than all of the above
