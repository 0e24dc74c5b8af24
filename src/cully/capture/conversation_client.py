"""Where an always-on hook delivers: to its conversation's recorder, which is started if there is none.

The session's socket is made before its recorder, so that even the first payload only has to wait.
`journal/live.py` explains the files, and `Always.words` the command line. Installed shims import `main`,
under `python -I -S`, so nothing here may need another package.
"""

import contextlib
import fcntl
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from cully.capture.channel import listen_for_shim, remove_socket
from cully.capture.hook_client import END, PAYLOAD_LIMIT, Route, parse_object, print_reply
from cully.config import settings
from cully.config.home import open_private, private_folder
from cully.journal import live

# For a recorder that is starting, or slow but alive. The shim may have waited 4, and agents wait for 30.
_LONGEST_WAIT = 21.0
_STARTS = 2
_PRIME = 0xC90FDAA22168C234C4C662AB


def conversation_name(agent: str, conversation: str) -> str:
    """Short, and safe in a path."""
    return f"{agent}-{int.from_bytes(conversation.encode(errors='replace')) % _PRIME:x}"


def field(payload: dict[str, object], names: str) -> str:
    """The first of these fields that has text. Of a list, its first entry counts."""
    for name in names.split(","):
        value = payload.get(name)
        if isinstance(text := value[0] if isinstance(value, list) and value else value, str) and text:
            return text
    return ""


def session_of(home: Path, name: str) -> str:
    """The conversation's latest session, which may have ended. Empty if it has had none."""
    with contextlib.suppress(OSError):
        if (session := live.conversation_record(home, name).read_bytes()).isalnum():
            return session.decode()
    return ""


def _opened(path: Path, undo: contextlib.ExitStack) -> int:
    undo.callback(os.close, descriptor := open_private(private_folder(path.parent) / path.name, os.O_RDWR))
    return descriptor


def _overwrite(descriptor: int, text: str) -> None:
    os.ftruncate(descriptor, os.write(descriptor, os.fsencode(text)))


class _Conversation(Route):
    def __init__(self, home: Path, agent: str, name: str, recorder: list[str], *, ending: bool) -> None:
        super().__init__(session_of(home, name), agent, str(home))
        self._name, self._recorder, self._ending = name, recorder, ending
        self._deadline = time.monotonic() + _LONGEST_WAIT
        self._starts = 0

    def _try_latest(self) -> socket.SocketType | None:
        self.session = session_of(Path(self.home), self._name)
        return self._try_addresses([]) if self.session else None

    def is_alive(self) -> bool:
        """A recorder has no pulse until it has started."""
        return self._has_pulse() is not False and time.monotonic() < self._deadline

    def _connect(self) -> socket.SocketType:
        while not (channel := self._try_latest() or self._start_unless_started()):
            if not self.is_alive():
                raise ConnectionError
            time.sleep(0.01)
        return channel

    def _start_unless_started(self) -> socket.SocketType | None:
        """Nothing while another hook starts the recorder, or while that ends or mends its socket."""
        home = Path(self.home)
        if self._ending and not self._unfinished():
            raise ConnectionError
        with contextlib.suppress(BlockingIOError), contextlib.ExitStack() as undo:
            record = _opened(live.conversation_record(home, self._name), undo)
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if channel := self._try_latest():
                return channel
            session = self.session if self._unfinished() else os.urandom(6).hex()
            claim = _opened(live.run_folder(home, session) / live.CLAIM, undo)
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _overwrite(record, session)
            self._start(session, claim, known=bool(self.session))
            return self._try_latest()
        return None

    def _unfinished(self) -> bool:
        return bool(self.session) and live.run_folder(Path(self.home), self.session).exists()

    def _start(self, session: str, claim: int, *, known: bool) -> None:
        if self._starts == _STARTS:
            raise ConnectionError
        self._starts += 1
        (live.run_folder(Path(self.home), session) / "pulse").unlink(missing_ok=True)
        remove_socket(session)  # a dead recorder's
        with listen_for_shim(session) as listener:
            kept = (listener.fileno(), claim)
            # It must hold none of the agent's pipes, or the agent would wait for it.
            subprocess.Popen(
                [*self._recorder, self._name, session, *map(str, (*kept, int(known)))],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=kept,
                cwd="/",
                start_new_session=True,
            )


def _deliver(home: Path, python: str, process: str, agent: str, *words: str) -> None:
    terms = dict(word.partition("=")[::2] for word in words)
    data = sys.stdin.buffer.read().strip()
    payload = (len(data) <= PAYLOAD_LIMIT and parse_object(data)) or {}
    if not data or terms.get("unless") in payload:
        return
    conversation, folder = field(payload, terms["id"]), field(payload, terms["folder"])
    folder = folder if folder.startswith("/") and "\0" not in folder else ""
    name, ending = conversation_name(agent, conversation), "end" in terms
    if not (live.find_running(home, session_of(home, name)) or settings.ALWAYS.enabled()):
        return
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
            folder = folder or (os.getcwd() if "here" in terms else "")
            mark = live.lost_mark(home, name if conversation else conversation_name("unknown", folder))
            with contextlib.ExitStack() as undo:
                _overwrite(_opened(mark, undo), folder)
            mark.touch()


def main() -> None:
    os.environ[settings.HOME.name] = home = sys.argv[2]
    _deliver(Path(home), *sys.argv[3:])
