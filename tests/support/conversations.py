"""Sessions that hooks started, after `cully setup --always`."""

import json
import os
import subprocess

from cully.journal.reader import read_journal
from tests.support.programs import require
from tests.support.sandbox import eventually


def journals(sandbox):
    """The oldest first."""
    return sorted(sandbox.cully_home.glob("journals/*/*.jsonl"), key=lambda path: path.name)


def recorders(sandbox):
    """The process ids of the recorders that hooks started in this sandbox."""
    listing = subprocess.run([require("ps"), "-wwAo", "pid=,args="], capture_output=True, text=True).stdout
    ours = (line for line in listing.splitlines() if str(sandbox.folder) in line)
    return [int(line.split()[0]) for line in ours if "cully.recorder.conversation" in line]


def ended(sandbox):
    """The journals, once no recorder is left and each has its end."""
    eventually(lambda: not recorders(sandbox), 60)
    assert all(read_journal(path).events[-1].kind == "end" for path in journals(sandbox))
    assert not list(sandbox.cully_home.glob("run/*"))
    return journals(sandbox)


class Claude:
    """Runs the installed hooks as Claude Code does. This process stands for the agent's."""

    def __init__(self, sandbox, conversation="c0ffee-1", **variables):
        self._sandbox, self._conversation, self._env = sandbox, conversation, {**sandbox.env, **variables}
        self._hooks = json.loads((sandbox.home / ".claude/skills/cully/hooks/hooks.json").read_text())[
            "hooks"
        ]

    def line(self, event):
        return self._hooks[event][0]["hooks"][0]["command"]

    def payload(self, event, **fields):
        common = {
            "session_id": self._conversation,
            "cwd": str(self._sandbox.project),
            "hook_event_name": event,
        }
        return json.dumps({**fields, **common})

    def hook(self, event, **fields):
        return self.raw(event, self.payload(event, **fields))

    def raw(self, event, text):
        done = subprocess.run(
            ["sh", "-c", self.line(event)], input=text, env=self._env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def begin(self):
        reply = self.hook("SessionStart", source="startup")
        self.hook("UserPromptSubmit", prompt="go")
        return reply

    def run(self, command, output="", **response):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": os.urandom(6).hex()}
        self.hook("PreToolUse", **call)
        return self.hook("PostToolUse", tool_response={"stdout": output, "stderr": "", **response}, **call)

    def passes(self):
        self.run("pytest -q", "1 passed in 0.01s")

    def fails(self):
        error = "Exit code 1\n1 failed in 0.01s"
        self.hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "pytest -q"}, error=error)
