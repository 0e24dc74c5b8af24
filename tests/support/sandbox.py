"""A scratch HOME, Cully directory and Git project, and the real `cully` command run inside them."""

import fcntl
import json
import os
import subprocess
import sys
import termios
import time
from pathlib import Path
from unittest import mock

import cully
from cully.tree.clock import file_moment
from tests.support.programs import CULLY


class Sandbox:
    Popen = subprocess.Popen
    """How it starts `cully`. The tests put `warm.Warm` here, and the benchmarks do not."""

    def __init__(self, folder):
        self.folder = Path(os.path.realpath(folder))
        self.home = self.folder / "home"
        self.cully_home = self.home / ".cully"
        self.project = self.folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TZ": "UTC",
            "CULLY_HOME": str(self.cully_home),
            "CULLY_EVAL_INTERVAL": "off",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "Test",
            "GIT_AUTHOR_EMAIL": "test@example.invalid",
            "GIT_COMMITTER_NAME": "Test",
            "GIT_COMMITTER_EMAIL": "test@example.invalid",
        }
        self.git("init", "-qb", "main")

    def write(self, path, content):
        """Write a file in the project."""
        target = self.project / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def configure(self, content):
        """Write the user's settings."""
        self.cully_home.mkdir(exist_ok=True)
        self.write(self.cully_home / "config.toml", content)

    def git(self, *words, cwd=None):
        # After a large commit Git repacks in the background, which would outlive the sandbox.
        command = ["git", "-c", "maintenance.auto=false", *words]
        done = subprocess.run(command, cwd=cwd or self.project, env=self.env, capture_output=True, check=True)
        return os.fsdecode(done.stdout)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work", "--allow-empty")

    def cully(self, *words, cwd=None, env=None, stdin="", check=True):
        with self.Popen(
            [CULLY, *map(str, words)],
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            encoding="utf-8",
            errors="surrogateescape",
        ) as process:
            try:
                printed = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(process.args, process.returncode, *printed)
        if check:
            assert done.returncode == 0, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.cully(*words, "--json", **options).stdout)

    def record(self, *payloads, agent="generic", flags=(), **options):
        """One whole session in which each payload goes through `cully hook AGENT`."""
        lines = "".join(json.dumps(payload) + "\n" for payload in payloads)
        return self.cully("run", *flags, "sh", "-c", f"cully hook {agent}", stdin=lines, **options)

    def steps(self, session=None, *, cwd=None, env=None):
        """The tool steps of a session, or of the newest. Read in this process, which is far quicker."""
        with mock.patch.dict(os.environ, env or self.env, clear=True):
            steps = cully.session_replay(session, cwd=cwd or self.project)["steps"]
        return [step for step in steps if step["kind"] not in ("start", "end", "note")]


def shell(command, exit_code=0, output="", **more):
    """A payload for the generic hook, like `edit`, `read` and `TURN`."""
    return {"tool": "shell", "command": command, "exit_code": exit_code, "output": output, **more}


def start(command, **more):
    """The line before a shell call."""
    return {"tool": "shell", "starting": True, "command": command, **more}


def edit(path="src/app.py", **more):
    return {"tool": "file", "op": "edit", "path": path, **more}


def read(path="src/app.py", **more):
    return {"tool": "file", "op": "read", "path": path, **more}


TURN = {"tool": "turn"}


def eventually(look, seconds=20):
    """The first true value of `look()`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "what the test waited for never happened"
        time.sleep(0.02)
    return seen


def unread(file):
    """How many bytes wait in a pipe or a terminal."""
    return int.from_bytes(fcntl.ioctl(file, termios.FIONREAD, bytes(4)), sys.byteorder)


def let_files_age(seconds=0):
    """Until the clock that stamps files is this far past all that has been written. It moves in ticks."""
    now = time.time_ns()
    eventually(lambda: file_moment(time.time() - seconds) > now)
