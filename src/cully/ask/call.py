"""Run an agent's program under a time limit, and leave none of its processes behind."""

import dataclasses
import os
import re
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from cully.agents.adapter import Finished
from cully.agents.headless import HeadlessError
from cully.ask import watchdog
from cully.base.credentials import find_credential
from cully.base.text import clip, printable
from cully.config import settings

OUTPUT_LIMIT = 4 * 1024 * 1024

_POLL_SECONDS = 0.05
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LOGIN_WORDS = re.compile(
    r"not (logged in|authenticated)|\b401\b|unauthori[sz]ed|unauthenticated|please (run \S{0,20})?log ?in"
    r"|authentication (is )?(required|failed|error)|(invalid|missing|incorrect|no) (x-)?api[ _-]key"
    r"|api[ _-]key (is )?(missing|not valid|invalid)|(log|sign) in again",
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True)
class AgentCall:
    """The `Call` that an adapter is given, with what is left of the time."""

    title: str
    executable: str
    scratch: Path
    time_limit: float
    deadline: float
    cancel: threading.Event
    folder: Path
    launcher: Sequence[str] = ()
    """The command that the agent's own is handed to."""
    environment: Mapping[str, str | None] = dataclasses.field(default_factory=dict)
    """Changes to the user's. None removes a variable."""

    def restarted(self, executable: str, time_limit: float) -> "AgentCall":
        """For another program in the same place, with a time limit of its own."""
        deadline = time.monotonic() + time_limit
        return dataclasses.replace(self, executable=executable, time_limit=time_limit, deadline=deadline)

    def run(
        self, arguments: Sequence[str], *, feed: str = "", environment: Mapping[str, str] | None = None
    ) -> Finished:
        self._check_time()
        removed = dict.fromkeys((settings.SESSION_VARIABLE, settings.AGENT_VARIABLE, "OLDPWD"))
        variables = {**os.environ, **removed, **self.environment, settings.ALWAYS.name: "0"}
        outside = {name: value for name, value in variables.items() if value is not None}
        watched, held = os.pipe()
        # The watchdog's own limit matters only while Cully is suspended.
        terms = [str(watched), str(self.deadline - time.monotonic() + 0.5), str(self.scratch)]
        command = [*self.launcher, self.executable, *arguments]
        with open(watched, "rb"), open(held, "wb") as lifeline:
            process = subprocess.Popen(
                [sys.executable, "-IS", watchdog.__file__, *terms, *command],
                cwd=self.folder,
                env={**outside, "PWD": str(self.folder), "NO_COLOR": "1", **(environment or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[watched],
                start_new_session=True,
            )
            with process:
                try:
                    output, errors = self._exchange(process, feed.encode(errors="replace"))
                finally:
                    lifeline.close()
                    process.wait()
        return Finished(process.returncode, output.decode(errors="replace"), errors.decode(errors="replace"))

    def failure(self, words: str, *, logged_out: bool = False) -> HeadlessError:
        if logged_out or _LOGIN_WORDS.search(words):
            start = f"Start `{os.path.basename(self.executable)}` once and log in."
            return HeadlessError("not logged in", f"{self.title} is not logged in.", start)
        detail = _COLOURS.sub("", words).strip().rpartition("\n")[2].strip()
        if not detail or find_credential(detail):
            return HeadlessError("failed", f"{self.title} failed.")
        return HeadlessError("failed", f"{self.title} failed: {clip(printable(detail), 200)}")

    def _check_time(self) -> None:
        if self.cancel.is_set():
            raise HeadlessError("cancelled", f"The question to {self.title} was cancelled.")
        if time.monotonic() >= self.deadline:
            raise HeadlessError("timed out", f"{self.title} timed out after {self.time_limit:g} seconds.")

    def _exchange(self, process: subprocess.Popen[bytes], feed: bytes) -> tuple[bytearray, bytearray]:
        assert process.stdin and process.stdout and process.stderr  # noqa: PT018
        output, errors = bytearray(), bytearray()
        os.set_blocking(process.stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ, output)
            selector.register(process.stderr, selectors.EVENT_READ, errors)
            while True:
                ended = process.poll() is not None
                ready = selector.select(0 if ended else _POLL_SECONDS)
                self._check_time()
                if ended and not ready:
                    return output, errors
                for key, _ in ready:
                    if key.data is None:
                        if not (feed := _write_some(key.fd, feed)):
                            selector.unregister(process.stdin)
                            process.stdin.close()
                    elif chunk := os.read(key.fd, 65536):
                        key.data.extend(chunk)
                    else:
                        selector.unregister(key.fileobj)
                if len(output) + len(errors) > OUTPUT_LIMIT:
                    raise HeadlessError("failed", f"{self.title} failed: it printed more than 4 MiB.")


def _write_some(descriptor: int, data: bytes) -> bytes:
    """What is still to be written."""
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""
