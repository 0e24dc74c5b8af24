"""An agent that really runs its commands, and reports them through the generic hook."""

import subprocess

from tests.support.running import RunningSession
from tests.support.sandbox import edit, shell, start


class Agent(RunningSession):
    def __init__(self, sandbox, cwd=None):
        self.cwd = cwd or sandbox.project
        self.calls = 0
        super().__init__(sandbox, cwd=self.cwd)

    def edit(self, path, text):
        (self.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        (self.cwd / path).write_text(text)
        self.send(edit(path))

    def run(self, line, earlier=":"):
        """`earlier` is what an earlier call left behind in the shell."""
        self.calls += 1
        self.send(start(line, id=(call := f"call {self.calls}")))
        done = subprocess.run(
            ["bash", "-c", f"{earlier}\n{line}"],
            cwd=self.cwd,
            env={**self.env, "CULLY_SESSION": self.id},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.send(shell(line, done.returncode, done.stdout, id=call))
        return done.returncode
