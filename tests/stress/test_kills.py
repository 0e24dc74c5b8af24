"""Kills at random moments. Afterwards every file opens, and nothing that was acknowledged is gone."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from cully.advisor.applied import applied_changes
from cully.insight.tracker import track
from cully.journal.reader import read_journal
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually

KILLS = 40 if os.environ.get("STRESS") == "full" else 5  # for each of the five kinds

# Loads everything first and then repeats the work, so that a kill lands in the work and not in an import.
REPEAT_COMMANDS = """
import json, os, sys
from cully.cli.boundary import run
ready, sys.stdout = os.dup(1), open(os.devnull, "w")
while True:
    for command in json.loads(sys.argv[1]):
        run(command)
    os.write(ready, b".")
"""
APPEND_AND_FOLD = """
import os, pathlib, sys, time
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.capture.ledger import Ledger
ledger = Ledger(JournalWriter(pathlib.Path(sys.argv[1]), bound=3000))
while True:
    ledger.admit(Event(time.time(), "edit", path="app.py"))
    ledger.write()
    os.write(1, b".")
    ledger.keep_bound()
"""


def killed_at_random(sandbox, program, argument, longest):
    """Yields, after each kill, how many rounds that run had acknowledged."""
    chance = random.Random(9)
    for _ in range(KILLS):
        command = [sys.executable, "-c", program, argument]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=sandbox.project, env=sandbox.env, **streams) as process:
            first = process.stdout.read(1)
            assert first == b"."
            time.sleep(chance.uniform(0, longest))
            process.kill()
            yield len(first + process.stdout.read())


def killed_commands(sandbox, *commands, longest=0.1):
    return killed_at_random(
        sandbox, REPEAT_COMMANDS, json.dumps([line.split() for line in commands]), longest
    )


CLAUDE_READ = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "%s.py"}}


@pytest.mark.parametrize(("agent", "step"), [("generic", edit("%s.py")), ("claude", CLAUDE_READ)])
@pytest.mark.cold
def test_a_recorder_killed_while_appending_loses_and_repeats_no_event(sandbox, agent, step):
    """The generic hook comes by the socket, and the others by a slot."""
    chance = random.Random(9)
    send = f'printf "$0" $n | "$CULLY_HOME/bin/hook" {agent}'
    sender = f"n=0; while [ ! -e ../stop ]; do n=$((n+1)); {send}; done; echo $n"
    with RunningSession(sandbox) as session:
        payload = json.dumps(step)
        environment = {**sandbox.env, "CULLY_SESSION": session.id}
        hooks = subprocess.Popen(
            ["sh", "-c", sender, payload], cwd=sandbox.project, env=environment, stdout=subprocess.PIPE
        )
        try:
            for _ in range(KILLS):
                size, recorder = session.journal.stat().st_size, recorder_of(session.process.pid)
                eventually(lambda: session.journal.stat().st_size > size + 500)  # noqa: B023
                time.sleep(chance.uniform(0, 0.05))
                os.kill(recorder, signal.SIGKILL)
                eventually(lambda: recorder_of(session.process.pid) != recorder)  # noqa: B023
        finally:
            (sandbox.folder / "stop").touch()
        sent = int(hooks.communicate(timeout=60)[0])
    assert [step["path"] for step in session.steps()] == [f"{n}.py" for n in range(1, sent + 1)]


def test_a_kill_while_folding_keeps_the_totals(sandbox):
    journal, edits = sandbox.folder / "journal", 0
    for acknowledged in killed_at_random(sandbox, APPEND_AND_FOLD, str(journal), 0.1):
        events, damaged = read_journal(journal)
        assert damaged == 0
        assert track(events).totals.edits - edits in (acknowledged, acknowledged + 1)
        edits = track(events).totals.edits
    assert track(events).folded_steps


def test_a_kill_during_setup_or_uninstall_keeps_the_users_settings(sandbox):
    mine = {"command": "my-hook"}
    hooks = sandbox.home / ".cursor/hooks.json"
    hooks.parent.mkdir()
    hooks.write_text(original := json.dumps({"version": 1, "hooks": {"postToolUse": [mine]}}, indent=2))
    for _ in killed_commands(sandbox, "setup --agent cursor", "setup --agent gemini", "uninstall"):
        assert json.loads(hooks.read_text())["hooks"]["postToolUse"][0] == mine
        assert all(json.loads(path.read_text()) is not None for path in sandbox.home.rglob("*.json"))
    sandbox.cully("setup", "--agent", "cursor")
    sandbox.cully("uninstall")
    assert hooks.read_text() == original


def test_a_kill_during_apply_leaves_a_whole_file_that_can_be_undone(sandbox):
    instructions = sandbox.write("AGENTS.md", "# Mine\n")
    sandbox.record(edit(), TURN)
    sandbox.cully("suggestions")
    sandbox.cully("apply", 1, "--yes")
    applied = instructions.read_text()
    for _ in killed_commands(sandbox, "apply 1 --yes", "apply --undo --yes"):
        assert instructions.read_text() in ("# Mine\n", applied)
        assert applied_changes(sandbox.cully_home)
        if instructions.read_text() == applied:
            sandbox.cully("apply", "--undo", "--yes")
        assert instructions.read_text() == "# Mine\n"


@pytest.fixture
def proposal(sandbox):
    """The guidance lacks a rule, and a stand-in planner offers it. Returns the guidance's file."""
    sandbox.cully("run", "true")
    skill = sandbox.cully_home / "skills/cully/SKILL.md"
    skill.write_text("".join(line for line in skill.read_text().splitlines(True) if "[save]" not in line))
    plan = {"rules": [{"id": "save", "text": "Save decisions with cully_log."}], "notes": "It was deleted."}
    reply = json.dumps({"type": "result", "result": json.dumps(plan)})
    sandbox.write("bin/claude", f"#!/bin/sh\ncat >/dev/null\ncat <<'END'\n{reply}\nEND\n").chmod(0o755)
    sandbox.env["PATH"] = f"{sandbox.project}/bin:{sandbox.env['PATH']}"
    sandbox.cully("improve", "--run", check=False)
    return skill


def test_a_kill_during_improve_leaves_guidance_and_proposals_whole(sandbox, proposal):
    before = proposal.read_text()
    sandbox.cully("improve", "--apply", 1, "--yes")
    after = proposal.read_text()
    assert "[save]" in after
    for _ in killed_commands(sandbox, "improve --revert 1", "improve --apply 1 --yes", longest=0.3):
        assert proposal.read_text() in (before, after)
        assert sandbox.json("improve", "--list")["proposals"][0]["number"] == 1
        sandbox.cully("improve", "--revert", 1, check=False)
        assert proposal.read_text() == before
