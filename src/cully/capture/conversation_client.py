"""A hook of `cully setup --always`: find the conversation's recorder, start one if need be, and deliver.

Like `hook_client`, it runs under `python -I -S` while the agent waits, and imports next to nothing.
It makes the session's socket itself before it starts the recorder, so that even the first payload only has
to wait. `journal/live.py` explains the files, and `Always.words` the words on its command line.
"""

import _json
import _socket
import posix
import sys
import time

from cully.capture.hook_client import PAYLOAD_LIMIT, PULSE_SECONDS, Route, addresses, print_reply

END = "end-"
"""Begins the name of the request that ends a conversation."""

# For a recorder that is starting, or slow but alive. The shim may have waited 4, and agents wait for 30.
_LONGEST_WAIT = 21.0
_STARTS = 2
_BACKLOG = 1024
_PRIME = 0xC90FDAA22168C234C4C662AB


def conversation_name(agent: str, conversation: str) -> str:
    """Short, and safe in a path. `hashlib` would take longer to load than the whole hook."""
    return f"{agent}-{int.from_bytes(conversation.encode(errors='replace')) % _PRIME:x}"


class _Json:
    """The settings of the scanner behind `json`, which itself would load `re`."""

    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_int = parse_constant = str


def _parse(data: bytes) -> dict[str, object] | None:
    try:
        found = _json.make_scanner(_Json)(data.decode(errors="surrogateescape").lstrip("\ufeff \t\r\n"), 0)[0]  # type: ignore[arg-type]
    except Exception:
        return None
    return found if isinstance(found, dict) else None


def field(payload: dict[str, object], names: str) -> str:
    """The first of these fields that has text. Of a list, its first entry counts."""
    for name in names.split(","):
        value = payload.get(name)
        if isinstance(text := value[0] if isinstance(value, list) and value else value, str) and text:
            return text
    return ""


def _read_input() -> bytes:
    """All of it is read, or the agent would find its pipe broken."""
    data = bytearray()
    while chunk := posix.read(0, 1 << 20):
        data += chunk if len(data) <= PAYLOAD_LIMIT else b""
    return bytes(data).strip()


def _exists(path: str) -> bool:
    return posix.access(path, posix.F_OK)


def _create(path: str) -> int:
    """Opens a file that lies one or two folders deep in the Cully directory."""
    folder = path.rpartition("/")[0]
    for missing in (folder.rpartition("/")[0], folder):
        try:  # noqa: SIM105
            posix.mkdir(missing, 0o700)
        except FileExistsError:
            pass
    return posix.open(path, posix.O_RDWR | posix.O_CREAT, 0o600)


def session_of(home: str, name: str) -> str:
    """The conversation's latest session, which may have ended. Empty if it has had none."""
    try:
        with open(f"{home}/conversations/{name}", "rb", buffering=0) as file:
            session = file.read(64).decode(errors="replace")
    except OSError:
        return ""
    return session if session.isalnum() else ""


def mark_lost(home: str, name: str, folder: str) -> None:
    mark = _create(f"{home}/lost/{name}")
    posix.utime(mark)
    posix.ftruncate(mark, posix.write(mark, folder.encode(errors="surrogateescape")))


def _listen(session: str, home: str) -> "_socket.socket":
    listener, mask = _socket.socket(_socket.AF_UNIX), posix.umask(0o177)
    try:
        for address in addresses(session, home):
            try:
                if _exists(address):  # a dead recorder's
                    posix.unlink(address)
                listener.bind(address)
            except OSError:
                continue
            listener.listen(_BACKLOG)
            return listener
    finally:
        posix.umask(mask)
    raise ConnectionError


def _spawn(argv: list[str], kept: list[int], home: str) -> None:
    """It must hold none of the agent's pipes, or the agent would wait for it."""
    if posix.fork():
        return
    try:
        posix.setsid()
        posix.chdir("/")
        nowhere = posix.open("/dev/null", posix.O_RDWR)
        for standard in range(3):
            posix.dup2(nowhere, standard)
        for name in posix.listdir("/dev/fd"):
            if int(name) > 2 and int(name) not in kept:
                posix.closerange(int(name), int(name) + 1)
        for descriptor in kept:
            posix.set_inheritable(descriptor, True)
        posix.execve(argv[0], argv, {**posix.environ, b"CULLY_HOME": home.encode(errors="surrogateescape")})
    finally:
        posix._exit(1)


class _Conversation(Route):
    def __init__(self, home: str, agent: str, name: str, recorder: list[str], *, ending: bool) -> None:
        self._agent, self._home, self._name = agent, home, name
        self._recorder, self._ending = recorder, ending
        self._deadline = time.monotonic() + _LONGEST_WAIT
        self._starts = 0

    def _try_latest(self) -> "_socket.socket | None":
        self._session = session_of(self._home, self._name)
        self._addresses = addresses(self._session, self._home) if self._session else []
        self._folder = f"{self._home}/run/{self._session}"
        return self._try_addresses([])

    def is_alive(self) -> bool:
        """A recorder has no pulse until it has started."""
        try:
            silent = time.time() - posix.stat(f"{self._folder}/pulse").st_mtime
        except OSError:
            silent = 0
        return silent < PULSE_SECONDS and time.monotonic() < self._deadline

    def _connect(self) -> "_socket.socket":
        while not (channel := self._try_latest() or self._start_unless_started()):
            if not self.is_alive():
                raise ConnectionError
            time.sleep(0.01)
        return channel

    def _start_unless_started(self) -> "_socket.socket | None":
        """Nothing while another hook starts the recorder, or while that ends or mends its socket."""
        import fcntl

        if self._ending and not (self._session and _exists(self._folder)):
            raise ConnectionError
        held = [record := _create(f"{self._home}/conversations/{self._name}")]
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if channel := self._try_latest():
                return channel
            known = bool(self._session)
            unfinished = known and _exists(self._folder)
            session = self._session if unfinished else posix.urandom(6).hex()
            held.append(claim := _create(f"{self._home}/run/{session}/session.json"))
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._start(session, claim, known)
            posix.ftruncate(record, posix.write(record, session.encode()))
            return self._try_latest()
        except BlockingIOError:
            return None
        finally:
            for descriptor in held:
                posix.close(descriptor)

    def _start(self, session: str, claim: int, known: bool) -> None:
        if self._starts == _STARTS:
            raise ConnectionError
        self._starts += 1
        if _exists(pulse := f"{self._home}/run/{session}/pulse"):
            posix.unlink(pulse)
        listener = _listen(session, self._home)
        try:
            kept = [listener.fileno(), claim]
            _spawn([*self._recorder, self._name, session, *map(str, [*kept, int(known)])], kept, self._home)
        finally:
            listener.close()


def deliver(home: str, python: str, process: str, agent: str, *words: str) -> None:
    terms = dict(word.partition("=")[::2] for word in words)
    data = _read_input()
    payload = _parse(data) if len(data) <= PAYLOAD_LIMIT else None
    if not data or (payload and terms.get("unless") in payload):
        return
    conversation, folder = (field(payload or {}, terms[term]) for term in ("id", "folder"))
    folder = folder if folder.startswith("/") and "\0" not in folder else ""
    name, ending = conversation_name(agent, conversation), "end" in terms
    try:
        if not conversation or not (folder or session_of(home, name)):
            raise ConnectionError
        watched = process if "parent" in terms else "0"
        # -E, because a project may set PYTHONPATH or PYTHONHOME for a Python of its own.
        recorder = [python, "-E", "-P", "-m", "cully.recorder.conversation", agent, folder, watched]
        route = _Conversation(home, agent, name, recorder, ending=ending)
        print_reply(route.exchange(data, route.is_alive, END if ending else "", terms.get("request", "")))
    except OSError:
        if not (ending or "start" in terms):
            folder = folder or (posix.getcwd() if "here" in terms else "")
            mark_lost(home, name if conversation else conversation_name("unknown", folder), folder)


def main() -> None:
    deliver(*sys.argv[2:])
    posix._exit(0)
