"""A private tmux server with one pane: a real terminal to type into and to read."""

import shlex
import shutil
import subprocess
import tempfile
import time

from tests.support.programs import require
from tests.support.sandbox import eventually


class Tmux:
    def __init__(self, env, *, prefix=()):
        """`prefix` starts the server somewhere else, such as in a network namespace."""
        self._program = require("tmux")
        self._folder = tempfile.mkdtemp(prefix="tmux-")  # short: a socket's path has a limit
        self._env = env
        self._prefix = list(prefix)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self("kill-server")
        shutil.rmtree(self._folder, ignore_errors=True)

    def __call__(self, *words, prefix=()):
        command = [
            *prefix,
            self._program,
            "-u",
            "-S",
            f"{self._folder}/s",
            "-f",
            "/dev/null",
            *map(str, words),
        ]
        done = subprocess.run(command, env=self._env, capture_output=True, encoding="utf-8", errors="replace")
        return done.stdout

    def start(self, command, cwd, columns=100, rows=30):
        """Run a list of words, or a shell line. The pane stays to be read after it ends."""
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        options = ["set", "-g", "status", "off", ";", "set", "-g", "history-limit", "10000", ";"]
        window = ["new", "-d", "-x", columns, "-y", rows, "-c", cwd]
        self(*options, *window, "sh", "-c", f'{line}\necho "EXIT=$?"; exec sleep 600', prefix=self._prefix)
        return self

    def screen(self, *, colour=False, history=False):
        return self("capture-pane", "-p", *(["-e"] if colour else []), *(["-S", "-"] if history else []))

    def last_row(self, *, colour=False):
        return self.screen(colour=colour).removesuffix("\n").rpartition("\n")[2]

    def show(self, template):
        return self("display", "-p", template).strip()

    def wait(self, text, seconds=60, *, gone=False):
        deadline = time.monotonic() + seconds
        while (text in (screen := self.screen())) == gone:
            assert time.monotonic() < deadline, f"{text!r} {'stayed' if gone else 'never came'}:\n{screen}"
            time.sleep(0.05)
        return screen

    def keys(self, *keys):
        self("send-keys", *keys)

    def say(self, text):
        before = self.screen()
        self.keys("-l", text)
        eventually(lambda: (now := self.screen()) != before and text.strip() in now, 60)
        time.sleep(0.3)  # agents take an Enter that comes sooner for part of a paste
        self.keys("Enter")

    def confirm(self, question):
        """Agents ignore keys for a moment after a dialog opens. No other dialog may follow this one."""
        eventually(lambda: question not in self.screen() or self.keys("Enter"), 60)

    def resize(self, columns, rows):
        self("resize-window", "-x", columns, "-y", rows)
