"""Send a hook's payloads to the session's recorder and print its replies, or leave a mark that it could not.

Each session keeps a copy of this file, which the shim runs under `python -I -S` for whatever `slots.py` does
not take. So it imports nothing of Cully's, and little else, since the agent waits.
`journal/live.py` explains the files that it uses in the session's run folder.
"""

import _socket
import errno
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

RECEIPT = b"\x06"
"""Ends a reply: everything was recorded."""
OWN = "own-"
"""Begins the name of a request that is Cully's, not the agent's."""
END = "end-"
"""Begins the name of the request that ends a conversation."""
PAYLOAD_LIMIT = 32 << 20
OPEN_ENDINGS = (b"{", b"[", b",")
"""A first line that ends so begins an indented document."""

_PATIENCE = 4.0  # seconds without a sign of life; the recorder sends a space as it works through a batch
_ATTEMPTS = 5
_PULSE_SECONDS = 10.0  # with no pulse for this long, nobody is about to listen again
_DOCUMENT_PAUSE = 1.0


def _run_folder(session: str, home: str) -> str:
    home = home or os.environ.get("CULLY_HOME") or f"{os.environ.get('HOME', '')}/.cully"
    return f"{home}/run/{session}"


def addresses(session: str, home: str = "") -> list[str]:
    """Where a session listens. The first needs no other variable and is short, as a socket's must be."""
    return [f"/tmp/cully-{session}.sock", f"{_run_folder(session, home)}/sock"]


class Route:
    """The way to one session's recorder."""

    def __init__(self, session: str, agent: str, home: str = "", *, optional: bool = False) -> None:
        self.session, self.home = session, home
        self._agent, self._optional = agent, optional

    def mark_lost(self) -> None:
        """After the session's end there is no folder, and nothing to mark."""
        if self._optional:
            return
        try:
            mark = os.open(f"{_run_folder(self.session, self.home)}/lost", os.O_WRONLY | os.O_CREAT, 0o600)
            os.utime(mark)
            os.close(mark)
        except OSError:
            pass

    def _has_pulse(self) -> bool | None:
        """None if it never had one."""
        try:
            beat = os.stat(f"{_run_folder(self.session, self.home)}/pulse").st_mtime
        except OSError:
            return None
        return time.time() - beat < _PULSE_SECONDS

    def _will_listen(self, errors: list[int]) -> bool:
        if (beating := self._has_pulse()) is None:
            # A full queue is EAGAIN on Linux and ECONNREFUSED on macOS.
            return errno.EAGAIN in errors or errno.ECONNREFUSED in errors
        return beating and errno.EPERM not in errors

    def _try_addresses(self, errors: list[int]) -> "_socket.socket | None":
        for address in addresses(self.session, self.home):
            channel = _socket.socket(_socket.AF_UNIX)
            try:
                if os.lstat(address).st_uid == os.geteuid():  # never hand a payload to another user
                    channel.settimeout(_PATIENCE)
                    channel.connect(address)
                    return channel
            except OSError as error:
                errors.append(error.errno or 0)
            channel.close()
        return None

    def _connect(self) -> "_socket.socket":
        deadline = time.monotonic() + _PATIENCE
        while True:
            errors: list[int] = []
            if channel := self._try_addresses(errors):
                return channel
            if time.monotonic() > deadline or not self._will_listen(errors):
                raise ConnectionError
            time.sleep(0.01)

    def exchange(
        self, payloads: bytes, wait_on: "Callable[[], bool]" = bool, prefix: str = "", name: str = ""
    ) -> bytes:
        """Returns the reply. If the recorder dies without answering, the next one is sent it all again."""
        # The request's own name lets that one tell which of its events are in the journal already.
        name = name or f"{os.urandom(8).hex()}@{time.time_ns()}"
        request = f"{self._agent} {prefix}{name}\n".encode() + payloads
        for _ in range(_ATTEMPTS):
            channel = self._connect()
            try:
                reply = _converse(channel, memoryview(request), wait_on)
                if reply.endswith(RECEIPT):
                    return reply[:-1].lstrip()
            except TimeoutError:
                break
            except OSError:
                pass
            finally:
                channel.close()
        raise ConnectionError


def _converse(channel: "_socket.socket", unsent: memoryview, wait_on: "Callable[[], bool]") -> bytes:
    reply = b""
    while True:
        try:
            if unsent:
                unsent = unsent[channel.send(unsent) :]
                if not unsent:
                    channel.shutdown(_socket.SHUT_WR)
            elif chunk := channel.recv(65536):
                reply += chunk
            else:
                return reply
        except TimeoutError:
            if not wait_on():
                raise


def parse_object(data: bytes | bytearray) -> dict[str, object] | None:
    import json

    try:
        payload = json.loads(data.decode("utf-8-sig", "surrogateescape"), strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _is_start(line: bytes) -> bool:
    """Whether it is the generic hook's line for a call that is about to run."""
    fields = (b'"starting"' in line.lower() and parse_object(line)) or {}
    said = (str(value).strip().lower() for name, value in fields.items() if name.lower() == "starting")
    return next(said, "") in ("true", "yes", "on", "1")


class _Input:
    """Standard input, in batches of whole payloads. Each is a request, so a pipe outlives any of them."""

    def __init__(self, session: Route, request: str) -> None:
        """`request` is the name under which the shim has offered it already, if it has."""
        self._session, self._request = session, request
        self._held = bytearray()
        self._ended = self._skipping = self._late = self._starting = False

    def _read(self, seconds: float | None = None) -> bytes:
        if seconds is not None and not select.select([0], [], [], seconds)[0]:
            return b""
        chunk = os.read(0, 1 << 20)
        self._ended = not chunk
        if self._skipping:  # the rest of a line that was too long
            _, newline, rest = chunk.partition(b"\n")
            self._held += rest
            self._skipping = not newline
        else:
            self._held += chunk
        return chunk

    def _has_room(self) -> bool:
        return not self._ended and len(self._held) <= PAYLOAD_LIMIT

    def _batch(self) -> bytes:
        whole_line = b"\n" in self._held
        while not whole_line and self._has_room():
            whole_line = b"\n" in self._read() and b"\n" in self._held
        if whole_line and self._held.lstrip().partition(b"\n")[0].rstrip().endswith(OPEN_ENDINGS):
            while self._has_room() and self._read(_DOCUMENT_PAUSE):
                pass
        self._skipping |= not whole_line and not self._ended
        end = self._held.rfind(b"\n") + 1 if whole_line and not self._ended else len(self._held)
        batch = bytes(self._held[:end])
        del self._held[:end]
        return batch

    def _without_late_starts(self, batch: bytes) -> bytes:
        """A program waits only for the last line of its input. After any other, its call may be under way."""
        *lines, last = batch.rstrip().split(b"\n")
        if _is_start(last) and not self._ended:
            self._read(0.05)
        awaited = self._ended and not self._held.strip()
        kept = [line for line in lines if not _is_start(line)]
        return b"\n".join([*kept, last] if awaited or not _is_start(last) else kept)

    def _wait_on(self) -> bool:
        """The recorder stalls. An agent that holds the pipe open is not waiting, so its lines can."""
        if self._starting:
            return False
        self._session.mark_lost()
        self._late = True
        while self._has_room() and self._read(0.05):
            pass
        return self._has_room()

    def deliver(self) -> None:
        while self._held or not self._ended:
            if not (batch := self._without_late_starts(self._batch())):
                continue
            self._starting = _is_start(batch)
            late, self._late = self._late, False
            name, self._request = self._request, ""
            try:
                print_reply(self._session.exchange(batch, self._wait_on, name=name))
            except OSError:
                late = late or not self._starting
            if late:  # a check that is recorded late could be credited to newer code
                self._session.mark_lost()


def print_reply(reply: bytes) -> None:
    try:
        while reply:
            reply = reply[os.write(1, reply) :]
    except OSError:
        pass  # nobody reads replies


def send(agent: str, payload: bytes) -> bool:
    """Report from within Cully. Returns whether a session's recorder took it."""
    if not (session := os.environ.get("CULLY_SESSION", "")).isalnum():
        return False
    try:
        Route(session, agent).exchange(payload, prefix=OWN)
    except OSError:
        return False
    return True


def deliver(agent: str, home: str = "", request: str = "", terms: str = "") -> None:
    name = os.environ.get("CULLY_SESSION", "")
    if not name.isalnum():
        return
    # A name that could not be sent is still an event that nobody can read.
    session = Route(name, agent if agent.isalnum() else "unknown", home, optional=bool(terms))
    try:
        _Input(session, request).deliver()
    except (Exception, KeyboardInterrupt):
        session.mark_lost()


if __name__ == "__main__":
    deliver(*sys.argv[1:5] or [""])
