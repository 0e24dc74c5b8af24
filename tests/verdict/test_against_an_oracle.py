"""Random work on a real repository, with real sessions, against an oracle that hashes the real files."""

import hashlib
import os
import random
import signal
import subprocess
import time

import pytest

from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually, shell
from tests.support.story import failing, passing
from tests.verdict.views import agreed_verdict, verify

SEEDS, STEPS = (range(40), 80) if os.environ.get("STRESS") == "full" else (range(4), 45)
FILES = ("app.py", "pkg/util.py", "hidden.py", "inner/lib.py", "new.py")


class Oracle:
    def __init__(self, root):
        self.root = root
        self.passed = set()
        """Contents whose last run passed, with nothing lost since."""

    def content(self):
        paths = (path for path in sorted(self.root.rglob("*")) if ".git" not in path.parts and path.is_file())
        files = [
            (path, path.read_bytes(), path.stat().st_mode & 0o100)
            for path in paths
            if path.suffix not in (".md", ".log")
        ]
        return hashlib.sha256(repr(files).encode()).hexdigest()

    def saw(self, passes):
        (self.passed.add if passes else self.passed.discard)(self.content())

    @property
    def verified(self):
        return self.content() in self.passed


class World:
    def __init__(self, sandbox, seed):
        self.box, self.random, self.oracle = sandbox, random.Random(seed), Oracle(sandbox.project)
        for path in FILES[:-1]:
            sandbox.write(path, "0")
        sandbox.write("ci", '#!/bin/sh\nexit "$OUTCOME"\n').chmod(0o755)
        sandbox.write(".cully.toml", 'checks = ["./ci"]')
        sandbox.write(".gitignore", "*.log\n")
        for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "inner")):
            sandbox.git(*words, cwd=sandbox.project / "inner")
        sandbox.commit()
        sandbox.git("branch", "other")
        sandbox.git("update-index", "--assume-unchanged", "hidden.py")
        self.session = RunningSession(sandbox)
        self.undo = []

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.box.project, env=self.box.env, capture_output=True)
        self.session.send(shell(f"git {' '.join(words)}"))

    def put(self, name, content, mode):
        path = self.box.project / name
        before = (name, path.read_text(), path.stat().st_mode) if path.exists() else (name, None, 0)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            self.box.write(name, content).chmod(mode)
        routes = ([edit(name)], [shell("./rewrite")], [{"tool": "mcp__other"}], [])
        self.session.send(*self.random.choice(routes[before[1] is None and content is None :]))
        return before

    def change(self):
        content, mode = self.random.choice(["0", "1", None]), self.random.choice([0o644, 0o644, 0o755])
        self.undo.append(self.put(self.random.choice(FILES), content, mode))

    def go_back(self):
        if self.undo:
            self.put(*self.undo.pop())

    def write_what_does_not_count(self):
        self.box.write(self.random.choice(["NOTES.md", "run.log"]), str(self.random.random()))
        self.session.send(shell("./note"), TURN)

    def agent_checks(self):
        passes, before = self.random.random() < 0.8, self.session.journal.read_bytes().count(b'"code"')
        time.sleep(0.01)  # a real check takes longer than a tick of the clock that stamps files
        self.session.send(passing("pytest") if passes else failing("pytest"))
        eventually(lambda: self.session.journal.read_bytes().count(b'"code"') > before)
        self.oracle.saw(passes)

    def person_checks(self):
        passes = self.random.random() < 0.8
        self.box.cully("check", env={"OUTCOME": str(int(not passes))}, check=False)
        self.oracle.saw(passes)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def stash(self):
        self.git("stash", *self.random.choice([["-u"], ["pop"]]))

    def switch_branch(self):
        self.git("checkout", self.random.choice(["main", "other"]))

    def new_session(self):
        self.session.end()
        self.session = RunningSession(self.box)

    def kill_recorder(self):
        restarts = self.session.journal.read_bytes().count(b"restarted")
        os.kill(recorder_of(self.session.process.pid), signal.SIGKILL)
        eventually(lambda: self.session.journal.read_bytes().count(b"restarted") > restarts)
        self.oracle.passed.clear()

    def git_fails_for_a_while(self):
        index = self.box.project / ".git/index"
        whole = index.read_bytes()
        index.write_bytes(b"damaged")
        self.change()
        self.session.send(TURN)
        assert verify(self.box)["verdict"] != "verified"
        index.write_bytes(whole)

    def step(self):
        common = (self.change, self.go_back, self.agent_checks) * 3
        rare = (
            self.write_what_does_not_count,
            self.person_checks,
            self.commit,
            self.stash,
            self.switch_branch,
        )
        action = self.random.choice(
            (*common, *rare, self.new_session, self.kill_recorder, self.git_fails_for_a_while)
        )
        action()
        return action.__name__


@pytest.mark.parametrize("seed", SEEDS)
def test_verified_is_said_exactly_when_the_oracle_agrees(sandbox, seed):
    world, story = World(sandbox, seed), []
    try:
        for number in range(STEPS):
            action = world.step()
            verdict = verify(sandbox)["verdict"] if number % 3 else agreed_verdict(sandbox)
            story.append((action, verdict))
            assert (verdict == "verified") == world.oracle.verified, (story, verify(sandbox))
    finally:
        world.session.end()
    assert {"verified", "unverified"} <= {verdict for _, verdict in story}
