"""Ask an agent's model one question: in an empty folder, without tools, hooks or MCP servers, in time."""

import os
import re
import selectors
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cully import settings
from cully.agents import registry, warden
from cully.agents.adapter import Adapter
from cully.credentials import find_credential
from cully.errors import CullyError
from cully.text import clip, printable

Reason = Literal["not installed", "not logged in", "timed out", "cancelled", "failed"]

OUTPUT_LIMIT = 4 * 1024 * 1024
ROLE = "Answer the question from its own text. You have no tools and no files."

_POLL_SECONDS = 0.05
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LOGIN_WORDS = re.compile(
    r"not (logged in|authenticated)|\b401\b|unauthori[sz]ed|unauthenticated|please (run \S{0,20})?log ?in"
    r"|authentication (is )?(required|failed|error)|(invalid|missing|incorrect|no) (x-)?api[ _-]key"
    r"|api[ _-]key (is )?(missing|not valid|invalid)|(log|sign) in again",
    re.IGNORECASE,
)


class HeadlessError(CullyError):
    """The model gave no answer. `message` is a whole sentence that names the agent and the reason."""

    def __init__(self, reason: Reason, message: str, next_step: str = "") -> None:
        super().__init__(message, next_step)
        self.reason = reason


class Finished(NamedTuple):
    status: int
    output: str
    errors: str


@dataclass(frozen=True)
class Call:
    """One question's means: the agent's program, a place to run it, and what is left of the time."""

    title: str
    executable: str
    scratch: Path
    """For files that the agent must be pointed to. Removed afterwards."""
    time_limit: float
    deadline: float
    cancel: threading.Event

    @property
    def folder(self) -> Path:
        """Where the agent runs."""
        return self.scratch / "cully"

    def run(
        self, arguments: Sequence[str], *, feed: str = "", environment: Mapping[str, str] | None = None
    ) -> Finished:
        """Run the agent's program to its end. When this returns or raises, all that it started is gone."""
        self._check_time()
        outside = {
            name: value
            for name, value in os.environ.items()
            if name not in (settings.SESSION_VARIABLE, settings.AGENT_VARIABLE, "OLDPWD")
        }
        watched, held = os.pipe()
        # The warden's own limit matters only while Cully is suspended.
        terms = [str(watched), str(self.deadline - time.monotonic() + 0.5), str(self.scratch)]
        with open(watched, "rb"), open(held, "wb") as lifeline:
            process = subprocess.Popen(
                [sys.executable, "-IS", warden.__file__, *terms, self.executable, *arguments],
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
        """The error for a run that ended badly, from the agent's own words about it."""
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


class Headless(Protocol):
    def answer(self, prompt: str, call: Call) -> str:
        """The model's reply, through `call.run`. Raises `call.failure(...)` when there is none."""


def _write_some(descriptor: int, data: bytes) -> bytes:
    """What is still to be written."""
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""


def escape_mentions(prompt: str) -> str:
    """Agents replace `@name` in a prompt with that file's contents, unless a backslash comes first."""
    return re.sub(r"(?<!\\)@", r"\\@", prompt)


def _not_installed(agent: Adapter) -> HeadlessError:
    return HeadlessError(
        "not installed", f"{agent.TITLE} is not installed.", f"Install it with: {agent.INSTALL_COMMAND}"
    )


def choose_agent(name: str | None = None, *, follow_session: bool = False) -> Adapter:
    """The named agent; else, with `follow_session`, CULLY_AGENT if installed; else the first installed."""
    if name:
        if not (named := registry.adapter_for_command(name)):
            known = ", ".join(registry.NAMES)
            raise CullyError(f"Cully cannot ask {printable(name)}.", f"Choose one of: {known}.", exit_code=2)
        if not registry.find_executable(named):
            raise _not_installed(named)
        return named
    running = os.environ.get(settings.AGENT_VARIABLE, "") if follow_session else ""
    for candidate in (running, *registry.NAMES):
        if (agent := registry.adapter(candidate)) and registry.find_executable(agent):
            return agent
    raise HeadlessError(
        "not installed",
        "A coding agent is not installed: none was found on PATH.",
        f"Install one of: {', '.join(registry.NAMES)}.",
    )


def ask(adapter: Adapter, prompt: str, *, time_limit: float, cancel: threading.Event | None = None) -> str:
    """The model's reply, which is untrusted text and may be empty. Safe to call from any thread."""
    if not (executable := registry.find_executable(adapter)):
        raise _not_installed(adapter)
    deadline = time.monotonic() + time_limit
    try:
        # Not in the Cully directory: agents read instruction files from every folder above their own.
        with tempfile.TemporaryDirectory(prefix="cully-ask-", ignore_cleanup_errors=True) as scratch:
            call = Call(
                adapter.TITLE,
                os.path.abspath(executable),
                Path(os.path.realpath(scratch)),
                time_limit,
                deadline,
                cancel or threading.Event(),
            )
            call.folder.mkdir()
            return adapter.make_headless().answer(escape_mentions(prompt), call).strip()
    except OSError as error:
        raise HeadlessError("failed", f"{adapter.TITLE} failed to start: {error.strerror}.") from None
