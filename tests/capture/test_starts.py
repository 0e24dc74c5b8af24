"""A start that is lost leaves no gap, and one that comes after its command began is not taken for one."""

import json
import os
import selectors
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.capture import hook_client
from cully.capture.channel import listen_at
from cully.capture.listener import Listener
from tests.capture.test_slots import PASS, SECRET, SHELLS, Hooks, finished, payload
from tests.run.test_channel import stalled, story
from tests.support.running import RunningSession
from tests.support.sandbox import edit
from tests.support.story import passing

START = {"tool": "shell", "Starting": "yes", "command": "pytest"}
BEFORE = payload("PreToolUse", **PASS)


def test_starts_that_a_stalled_recorder_never_answers_leave_no_gap(sandbox):
    codex = json.dumps(json.loads(BEFORE), separators=(",", ":")).encode()
    with RunningSession(sandbox) as session, ThreadPoolExecutor() as pool:
        each = [Hooks(sandbox, session, shell) for shell in SHELLS]
        with stalled(session):
            others = [pool.submit(session.send, START), pool.submit(session.send_bytes, codex, "codex")]
            waiting = [hooks.start(BEFORE, "start") for hooks in each]
            waiting.append(each[0].start(payload("PreToolUse", padding=SECRET * 20_000), "start"))
            assert {*map(finished, waiting), *(other.result() for other in others)} == {b""}
        each[0].await_free_slots()
    assert story(session.journal) == ["end"]


def test_a_start_that_is_answered_after_the_agent_killed_its_script_is_a_gap(sandbox):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        with stalled(session):
            hook = hooks.start_waiting(BEFORE, "start")
            hook.kill()
            hook.wait()
        hook.communicate()
    assert story(session.journal) == ["undelivered", "end"]


@pytest.mark.parametrize(
    ("lines", "held_open", "delivered"),
    [
        ([edit(), START], False, [edit(), START]),
        ([START, passing()], False, [passing()]),
        ([edit(), START], True, [edit()]),
    ],
    ids=["last", "with its result", "in a pipe"],
)
def test_a_generic_start_is_delivered_only_if_its_program_waits(lines, held_open, delivered):
    session, taken, selector = os.urandom(6).hex(), [], selectors.DefaultSelector()

    def handle(agent, deliveries):
        taken.extend(delivery.payload for delivery in deliveries)
        return b""

    ours, theirs = os.pipe()[::-1]
    os.write(ours, "".join(json.dumps(line) + "\n" for line in lines).encode())
    if not held_open:
        os.close(ours)
    with listen_at(address := hook_client.addresses(session)[0]) as channel, selector:
        Listener(selector).serve(channel, handle)
        command = [sys.executable, "-IS", hook_client.__file__, "generic"]
        client = subprocess.Popen(command, stdin=theirs, env={"CULLY_SESSION": session})
        while client.poll() is None:
            for key, _ in selector.select(0.01):
                key.data()
            if held_open and taken:
                held_open = os.close(ours)
    os.close(theirs)
    os.unlink(address)
    assert taken == delivered
