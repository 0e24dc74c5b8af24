"""A puppet agent under the real terminal: the test writes its output, and reads its input from a file."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from cully.base.signals import FORWARDED
from cully.views.terminal.window import Size
from tests.support.programs import require
from tests.support.sandbox import eventually, unread

HERE = Path(__file__).parent
RECORDINGS = sorted((HERE / "recordings").glob("*.raw"))
HOSTED = [sys.executable, str(HERE / "hosted.py")]
ADVICE = [
    ["loop", "caution", "The same command failed 3 times.", "pytest, 3 runs", "Inspect the first failure."],
    ["context", "info", "Context is at 78%.", "From the status line", "Write a handoff.\nKeep it short."],
]


class Puppet:
    def __init__(self, sandbox, name="puppet"):
        self.folder = sandbox.folder / name
        self.folder.mkdir()
        os.mkfifo(self.folder / "feed")
        self.env = {**sandbox.env, "FEED": str(self.folder / "feed")}
        script = 'cd "$0"; stty raw -echo; : >input; echo $$ $PPID $(tty) >who; exec cat >input'
        self.argv = ["sh", "-c", script, str(self.folder)]

    def _who(self):
        who = self.folder / "who"
        return eventually(lambda: who.exists() and who.read_text().split())

    @property
    def pid(self):
        return int(self._who()[0])

    @property
    def pump(self):
        return int(subprocess.check_output([require("ps"), "-o", "ppid=", "-p", self._who()[1]]))

    def _terminal(self):
        return open(os.open(self._who()[2], os.O_WRONLY | os.O_NOCTTY), "wb")

    def prints(self, output):
        with self._terminal() as terminal:
            terminal.write(output if isinstance(output, bytes) else output.encode())

    def size(self):
        with self._terminal() as terminal:
            return Size.of(terminal.fileno())[:2]

    def received(self):
        self._who()
        return (self.folder / "input").read_bytes()

    def view(self, **fields):
        self._who()
        (self.folder / "feed").write_text(json.dumps(fields) + "\n")

    def calls(self):
        log = self.folder / "feed.log"
        return log.read_text().splitlines() if log.exists() else []


class Wire:
    """A terminal that shows nothing and answers nothing: only the bytes."""

    def __init__(self, argv, env, cwd, rows=31, columns=100):
        self.fd, self.far_end = os.openpty()
        Size(rows, columns, columns * 10, rows * 20).apply(self.fd)
        self.process = subprocess.Popen(argv, env=env, cwd=cwd, preexec_fn=self._log_in)
        self.seen = b""

    def _log_in(self):
        os.login_tty(self.far_end)
        for number in FORWARDED:  # the tests may run under `nohup` or `&`
            signal.signal(number, signal.SIG_DFL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.hang_up()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
            os.close(self.far_end)
            self.fd = None

    def read(self, seconds=0.02):
        if select.select([self.fd], [], [], seconds)[0]:
            self.seen += os.read(self.fd, 1 << 16)
        return self.seen

    def wait(self, expected):
        deadline = time.monotonic() + 30
        while expected not in self.read():
            assert time.monotonic() < deadline, f"{expected!r} never came: {self.seen[-500:]!r}"

    def wait_until_full(self):
        """Nobody reads the flood of output. A writer is not woken for the last of the room, so fill that."""
        eventually(lambda: unread(self.fd) > 1000)
        mode = os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK
        with open(os.open(os.ttyname(self.far_end), mode), "wb", buffering=0) as end:
            while end.write(b"y\r\n" * 100):
                pass

    def type(self, keys):
        os.write(self.fd, keys)

    def finish(self):
        deadline = time.monotonic() + 30
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"it never ended: {self.seen[-500:]!r}"
            self.seen = self.read()[-100_000:]
        while self.seen != self.read():
            pass
        return self.process.returncode


def at_a_prompt(tmux, cwd, argv, then="", **size):
    """Start a command from an interactive shell, which has job control."""
    tmux.start(["env", "PS1=ready> ", require("bash"), "--norc", "--noediting"], cwd, **size)
    tmux.wait("ready>")
    tmux.keys("-l", shlex.join(argv) + then + "\n")
