"""The pump's side of the recorder: start it, hear from it, and start another when it dies."""

import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from cully.base.waiting import ready
from cully.journal import live
from cully.recorder.link import Link, view_from
from cully.recorder.spec import STOPPED, SessionSpec
from cully.run.prompts import ENTER, PromptWatch
from cully.views.terminal.view import NOT_UPDATING, View

_CRASH_LIMIT = 3
_CRASH_WINDOW = 10.0
_UNFELT_SECONDS = 0.03
# A recorder that ended well, or that somebody ended, is always replaced.
_NO_CRASH = (0, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_ANSWER = re.compile(rb"\A(?:%b|[1-9yn])\Z" % ENTER)  # or a menu's own key


def _closes_within(link: Link, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        ready([link.channel.fileno()], seconds=left)
        if link.receive() is None:
            return True
    return False


class Unrecorded:
    """The companion of a session that cannot be recorded: the agent runs on, and the bar says so."""

    def __init__(self, view: View) -> None:
        self.view = view._replace(problem=STOPPED)

    def fileno(self) -> int | None:
        return None

    def refresh(self) -> list[str]:
        return []

    def dismiss(self, key: str) -> None:
        """There is no advice."""

    def typed(self, keys: bytes) -> None:
        """There is nobody to tell."""


class Supervisor:
    """The listening socket stays open here, so a hook that arrives between two recorders only waits."""

    def __init__(
        self, spec: SessionSpec, view: View, listener: socket.socket, prompts: PromptWatch | None
    ) -> None:
        """`prompts` is for an agent whose hooks should report each one."""
        self._view = view
        self._prompts = prompts
        self._spec = spec
        self._listener = listener
        self._link: Link | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._crashes: list[float] = []
        self._asking = False
        self._starting = spec.drawing
        """The recorder has yet to send its first view."""
        self._start()

    @property
    def view(self) -> View:
        """A recorder that hangs sends nothing, and its last view may no longer be true."""
        if (
            self._view.problem
            or self._starting
            or not live.is_stalled(Path(self._spec.home), self._spec.session)
        ):
            return self._view
        return self._view._replace(problem=NOT_UPDATING)

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        claim = [] if self._spec.claim is None else [self._spec.claim]
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "cully.recorder.main", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a traceback could quote a payload
                pass_fds=[theirs.fileno(), self._listener.fileno(), *claim],
                cwd="/",
                start_new_session=True,  # out of reach of Ctrl+C and Ctrl+Z
            )
        except OSError:
            ours.close()
            self._give_up()
        else:
            self._link = Link(ours)
            self._link.send(plan=self._spec)
            self._spec = self._spec._replace(restarted=True)
        finally:
            theirs.close()

    def _give_up(self) -> None:
        live.beat(Path(self._spec.home), self._spec.session, recording=False)
        self._view = self._view._replace(problem=STOPPED)
        try:
            from cully.capture.stand_in import answer_without_recording
        except ImportError:  # Cully was removed mid-session; a refused hook at least does not wait
            self._listener.close()
        else:
            answer_without_recording(self._listener)

    def _bury(self) -> int:
        if self._link:
            self._link.channel.close()
        self._link = None
        return self._process.wait() if self._process else 0

    def _restart(self) -> None:
        now = time.monotonic()
        if -self._bury() not in _NO_CRASH:
            self._crashes = [*(then for then in self._crashes if now - then < _CRASH_WINDOW), now]
        if len(self._crashes) < _CRASH_LIMIT:
            self._start()
        else:
            self._give_up()

    def fileno(self) -> int | None:
        return self._link.channel.fileno() if self._link else None

    def refresh(self) -> list[str]:
        messages = self._link.receive() if self._link else []
        if messages is None:
            self._restart()
        if not messages:
            return []
        self._view, self._starting = view_from(messages[-1]), False
        self._asking = messages[-1]["asking"]
        return [alert for message in messages for alert in message["alerts"]]

    def dismiss(self, key: str) -> None:
        self._view = self._view._replace(
            advice=tuple(advice for advice in self._view.advice if advice.key != key)
        )
        if self._link:
            self._link.send(dismiss=key)

    def typed(self, keys: bytes) -> None:
        """No agent reports that its question was answered until the tool has run, which can be minutes."""
        if self._prompts:
            self._prompts.typed(keys)
        if self._asking and self._link and _ANSWER.match(keys):
            self._asking = False
            self._link.send(answered=True)

    def finish(self, exit_code: int | None, *, hurried: bool) -> bool:
        """Have the end recorded. Returns whether the recorder is left to finish by itself, if `hurried`."""
        self.refresh()  # replaces a recorder that died just now
        if (link := self._link) is None:
            return False
        link.send(exit_code=exit_code, prompted=bool(self._prompts and self._prompts.seen))
        if hurried and not self._starting and _closes_within(link, _UNFELT_SECONDS):
            return False
        if hurried and live.mark_ending(Path(self._spec.home), self._spec.session):
            return True
        _closes_within(link, live.ENDING_SECONDS)
        return False
