"""Send a hook's payload to the session's recorder, and print its reply.

The shim runs this file by itself under `python -I -S` while the agent waits. So it imports only modules
that are already loaded or compiled in, and nothing of Cully's.
"""

import _socket
import posix
import sys

PATIENCE = 4.0  # seconds without a sign of life; the recorder sends a space as it works through a batch


def addresses(session: str) -> list[str]:
    """Where a session listens. The first needs no other variable and is short, as a socket's must be."""
    home = posix.environ.get(b"CULLY_HOME") or posix.environ.get(b"HOME", b"") + b"/.cully"
    return [f"/tmp/cully-{session}.sock", f"{home.decode(errors='surrogateescape')}/run/{session}/sock"]


def _connect(session: str, agent: str) -> "_socket.socket":
    for address in addresses(session) if session.isalnum() and agent.isalnum() else ():
        channel = _socket.socket(_socket.AF_UNIX)
        try:
            if posix.lstat(address).st_uid == posix.geteuid():  # never hand a payload to another user
                channel.settimeout(PATIENCE)
                channel.connect(address)
                channel.sendall(agent.encode() + b"\n")
                return channel
        except OSError:
            pass
        channel.close()
    raise ConnectionError


def _reply(channel: "_socket.socket") -> bytes:
    channel.shutdown(_socket.SHUT_WR)
    reply = b""
    while chunk := channel.recv(65536):
        reply += chunk
    return reply.lstrip()


def send(agent: str, payload: bytes) -> None:
    """Report from within Cully. Like a hook, it does nothing outside a session and never fails."""
    import os

    try:
        channel = _connect(os.environ.get("CULLY_SESSION", ""), agent)
        try:
            channel.sendall(payload)
            _reply(channel)
        finally:
            channel.close()
    except OSError:
        pass


def deliver(agent: str) -> None:
    session = posix.environ.get(b"CULLY_SESSION")
    if not session:
        return
    try:
        try:
            channel = _connect(session.decode(), agent)
            while chunk := posix.read(0, 65536):
                channel.sendall(chunk)
        except (OSError, ValueError):
            while posix.read(0, 65536):  # an agent that is still writing must not see a broken pipe
                pass
            return
        reply = _reply(channel)
        while reply:
            reply = reply[posix.write(1, reply) :]
    except (OSError, KeyboardInterrupt):
        pass


if __name__ == "__main__":
    deliver(sys.argv[1] if len(sys.argv) > 1 else "")
    posix._exit(0)  # the interpreter's own shutdown takes longer than all of the above
