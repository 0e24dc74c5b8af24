"""Random work on a real repository, with real sessions, against an oracle that hashes the real files."""

import hashlib
import itertools
import os
import random
import signal
import subprocess

import pytest

from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually, shell, start
from tests.support.story import failing, passing
from tests.verdict.views import agreed_verdict, verify

SEEDS, STEPS = (range(200), 30) if os.environ.get("STRESS") == "full" else (range(4), 45)
FILES = ("app.py", "pkg/util.py", "hidden.py", "inner/lib.py", "new.py")


class Oracle:
    def __init__(self, root):
        self.root = root
        self.passed = set()
        """Contents whose last run passed, with nothing lost since."""
        self.owed = set()
        """Those of them that Cully was told enough to know of."""

    def content(self):
        paths = (path for path in sorted(self.root.rglob("*")) if ".git" not in path.parts and path.is_file())
        files = [
            (path, path.read_bytes(), path.stat().st_mode & 0o100)
            for path in paths
            if path.suffix not in (".md", ".log")
        ]
        return hashlib.sha256(repr(files).encode()).hexdigest()

    def saw(self, passes, content=None, *, plainly=True):
        content = content or self.content()
        (self.passed.add if passes else self.passed.discard)(content)
        if passes and plainly:
            self.owed.add(content)
        elif not passes:
            self.owed.discard(content)
            if not plainly:  # Cully cannot tell which content failed
                self.owed.clear()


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
        self.undo, self.calls, self.saved_in_last_check = [], itertools.count(), None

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

    def result(self):
        passes = self.random.random() < 0.8
        return passes, (passing if passes else failing)("./ci", id=f"call {next(self.calls)}")

    def begin(self, call, command="./ci"):
        self.session.send(start(command, id=call["id"]))

    def end(self, call):
        self.session.send(call)
        self.session.wait_until_filed()

    def save_meanwhile(self):
        """Something new. An untracked file that changes in run after run would be the check's output."""
        name = self.saved_in_last_check = self.random.choice(
            [f for f in FILES if f != self.saved_in_last_check]
        )
        path = self.box.project / name
        self.undo.append((name, path.read_text(), path.stat().st_mode) if path.exists() else (name, None, 0))
        self.box.write(name, str(self.random.random()))
        return name

    def agent_checks(self):
        passes, call = self.result()
        self.begin(call)
        self.end(call)
        self.oracle.saw(passes)

    def agent_checks_with_no_start(self):
        passes, call = self.result()
        self.end(call)
        self.oracle.saw(passes, plainly=False)

    def save_during_a_check(self):
        """With or without a start, and with a hook so late that the check seems to have begun after it."""
        passes, call = self.result()
        if self.random.random() < 0.6:
            self.begin(call)
        self.save_meanwhile()
        self.end(call | {"seconds": 0.001})
        self.oracle.owed = self.oracle.owed if passes else set()

    def save_and_go_back_during_a_check(self):
        passes, call = self.result()
        self.begin(call)
        name = self.save_meanwhile()
        _, content, mode = self.undo.pop()
        if content is None:  # a file that came and went is seen only if the agent says so
            self.session.send(edit(name))
            (self.box.project / name).unlink()
        else:
            self.box.write(name, content).chmod(mode)
        self.end(call)
        self.oracle.owed = set() if content is None or not passes else self.oracle.owed

    def save_before_a_late_hook(self):
        (passes, call), content = self.result(), self.oracle.content()
        self.begin(call)
        self.save_meanwhile()
        self.end(call)
        self.oracle.saw(passes, content, plainly=False)

    def check_in_the_background(self):
        (passes, call), disturbed = self.result(), self.random.random() < 0.5
        self.begin(call, line := "python -V && ./ci")
        self.session.send(shell(line, None, id=call["id"], pending=True))
        self.session.send(edit(self.save_meanwhile()) if disturbed else shell("ls"))
        self.end(call | {"command": line})
        if not disturbed:
            self.oracle.saw(passes)
        elif not passes:
            self.oracle.owed.clear()

    def edit_and_check_in_one_line(self):
        (passes, call), edits_first = self.result(), self.random.random() < 0.5
        line, content = (
            "./rewrite && ./ci" if edits_first else "./ci; sed -i s/a/b/ app.py",
            self.oracle.content(),
        )
        self.begin(call, line)
        self.save_meanwhile()
        self.end(call | {"command": line, "output": f"{int(passes)} passed, {int(not passes)} failed"})
        self.oracle.saw(passes, None if edits_first else content, plainly=False)

    def person_checks(self):
        passes = self.random.random() < 0.8
        self.box.cully("check", "--all", env={"OUTCOME": str(int(not passes))}, check=False)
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
        self.oracle.owed.clear()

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
            self.agent_checks_with_no_start,
            self.save_during_a_check,
            self.save_and_go_back_during_a_check,
            self.save_before_a_late_hook,
            self.check_in_the_background,
            self.edit_and_check_in_one_line,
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
def test_verified_is_said_only_when_the_oracle_agrees(sandbox, seed, record_property):
    world, story, true, lost = World(sandbox, seed), [], set(), set()
    try:
        for number in range(STEPS):
            action = world.step()
            verdict = verify(sandbox)["verdict"] if number % 5 else agreed_verdict(sandbox)
            story.append((action, verdict))
            content = world.oracle.content()
            assert verdict != "verified" or content in world.oracle.passed, (story, verify(sandbox))
            assert verdict == "verified" or content not in world.oracle.owed, (story, verify(sandbox))
            if content in world.oracle.passed:
                (true if verdict == "verified" else lost).add(number)
    finally:
        world.session.end()
    record_property("steps with a true pass, kept and lost", f"{len(true)} {len(lost)}")
    assert len({verdict for _, verdict in story}) > 1
