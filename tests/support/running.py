"""A session that stays running while a test sends it hooks and looks at it from outside."""

import contextlib
import json
import os
import subprocess

from cully.verdict.outputs import read_content
from tests.support import warm
from tests.support.programs import CULLY, require
from tests.support.sandbox import eventually

WAIT_FOR_EOF = 'echo "$CULLY_SESSION"; exec cat >/dev/null'


def children(pid):
    listing = subprocess.run(
        [require("ps"), "-wwAo", "pid=,ppid=,args="], capture_output=True, text=True
    ).stdout
    rows = (line.split(None, 2) for line in listing.splitlines())
    return {int(row[0]): row[2] for row in rows if int(row[1]) == pid}


def alive(pid):
    state = subprocess.run([require("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def recorder_of(pid):
    """The process id of the recorder that this `cully run` started."""

    def is_recorder(child, line):
        with contextlib.suppress(ProcessLookupError):
            return "cully.recorder" in line or (warm.__file__ in line and os.getsid(child) == child)

    return eventually(lambda: next((child[0] for child in children(pid).items() if is_recorder(*child)), 0))


class RunningSession:
    def __init__(self, sandbox, *, cwd=None, env=None, command=("sh", "-c", WAIT_FOR_EOF), prefix=()):
        self._sandbox = sandbox
        self.env = {**sandbox.env, **(env or {})}
        self.process = sandbox.Popen(
            [*prefix, CULLY, "run", *command],
            cwd=cwd or sandbox.project,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.id = self.process.stdout.readline().strip()
        assert self.id

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.end()

    def end(self):
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        return self.process.wait(60)

    @property
    def journal(self):
        (path,) = self._sandbox.cully_home.glob(f"journals/*/*-{self.id}.jsonl")
        return path

    def send_bytes(self, data, agent="generic"):
        """Through the shim, with nothing in its environment but the session."""
        shim = f"{self.env['CULLY_HOME']}/bin/hook"
        done = subprocess.run([shim, agent], input=data, env={"CULLY_SESSION": self.id}, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def send(self, *payloads, agent="generic"):
        return self.send_bytes("".join(json.dumps(payload) + "\n" for payload in payloads).encode(), agent)

    def wait_for_fingerprint(self, count=1):
        """Counted from the first check on."""
        eventually(
            lambda: self.journal.read_bytes().partition(b'"kind":"check"')[2].count(b'"kind":"tree"') >= count
        )

    def wait_until_filed(self):
        """A hook waits for that too, but not for long on a busy machine."""

        def filed():
            events = [json.loads(line) for line in self.journal.read_bytes().splitlines()[1:]]
            last = next(event["call"] for event in reversed(events) if event["kind"] == "check")
            return any(event["kind"] == "tree" and event.get("call") == last for event in events)

        eventually(filed)

    def wait_for_look_at(self, sandbox):
        """Until the recorder has looked at the tree as it is now, by itself and with no hook waiting."""
        now = read_content(sandbox.cully_home, sandbox.project).fingerprint
        eventually(lambda: now.encode() in self.journal.read_bytes())

    def status(self):
        return self._sandbox.json("status", "--session", self.id, env=self.env)

    def steps(self):
        return self._sandbox.steps(self.id, env=self.env)
