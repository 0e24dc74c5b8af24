"""Hooks that start no Python, in each shell that may be /bin/sh."""

import json
import os
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cully.agents import registry
from cully.capture.slots import COUNT
from cully.install.setup import set_up
from cully.journal import live
from tests.run.test_channel import stalled, story
from tests.support.conversations import Claude, ended, recorders
from tests.support.programs import require
from tests.support.running import RunningSession, children, recorder_of
from tests.support.sandbox import eventually, unread

SECRET = "sphinx-of-quartz"
SHELLS = {"sh": ["sh"], "bash": ["bash", "--posix"], "busybox": ["busybox", "sh"]}
PASS = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_response": {"stdout": "1 passed"}}


def payload(event="PostToolUse", **fields):
    text = json.dumps({"hook_event_name": event, "session_id": "one", **fields}, ensure_ascii=False)
    return text.encode(errors="surrogateescape")


def reading(path, content=SECRET):
    return payload(tool_name="Read", tool_input={"file_path": path}, tool_response={"file": content})


class Hooks:
    def __init__(self, sandbox, session, shell="sh"):
        self.run = live.run_folder(sandbox.cully_home, session.id)
        program, *options = SHELLS[shell]
        self._command = [require(program), *options, sandbox.cully_home / "bin/hook", "claude"]
        # A script that exports SHELLOPTS passes its options to each bash below it.
        self._env = {"CULLY_SESSION": session.id, "SHELLOPTS": "allexport:errexit:noglob:nounset"}
        self.await_free_slots()

    def slots(self, suffix):
        return sorted(self.run.glob(f"slots/*{suffix}"))

    def await_free_slots(self):
        eventually(lambda: (len(self.slots(".in")), len(self.slots(""))) == (COUNT, 2 * COUNT))

    def forbid_python(self):
        """The recorder writes a missing client again, so this one runs and fails."""
        hook = self._command[-2]
        (copy := hook.with_name("copy")).write_text(hook.read_text().replace(" -I -S", " --no-such-option"))
        self._command[-2] = copy

    def start(self, data, *words):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        hook = subprocess.Popen([*self._command, *words], env=self._env, start_new_session=True, **pipes)
        hook.stdin.write(data)
        hook.stdin.close()
        hook.stdin = None
        return hook

    def start_waiting(self, data, *words):
        """For a stalled recorder. Returns once the hook has written what it can."""
        hook = self.start(data, *words)
        [claim] = eventually(lambda: self.slots(".taken"))
        request = b"claude %b\n%b\0" % (" ".join(words).encode(), data)
        with open(claim.with_suffix(".in"), "r+b", buffering=0) as fifo:
            eventually(lambda: unread(fifo) == len(request) or not select.select([], [fifo], [], 0)[1])
        return hook

    def send(self, data):
        return finished(self.start(data))


def finished(hook):
    reply, complaint = hook.communicate(timeout=60)
    assert (hook.returncode, complaint) == (0, b"")
    return reply


def arguments_and_environments(hooks):
    """Of these and all that they have started."""
    rows = map(bytes.split, subprocess.check_output([require("ps"), "-Ao", "pid=,pgid="]).splitlines())
    ours = b",".join(pid for pid, group in rows if int(group) in {hook.pid for hook in hooks})
    return subprocess.check_output(["ps", "eww", "-o", "args=", "-p", ours])


def paths(session):
    return [step["path"] for step in session.steps()]


@pytest.mark.parametrize("shell", SHELLS)
def test_any_payload_arrives_whole_and_its_reply_comes_back_without_python(sandbox, shell):
    odd = "100%s \\n $(x) `y` * é\u2003' .py"
    every_byte = bytes(range(1, 256)).decode(errors="surrogateescape")
    with RunningSession(sandbox) as session:
        (hooks := Hooks(sandbox, session, shell)).forbid_python()
        briefing = json.loads(hooks.send(payload("SessionStart", source="startup")))
        assert "[recall]" in briefing["hookSpecificOutput"]["additionalContext"]
        hooks.send(payload("UserPromptSubmit"))
        hooks.send(reading(odd, every_byte * 2000))
        assert hooks.send(json.dumps(json.loads(reading("indented.py")), indent=2).encode() + b"\r\n") == b""
        assert paths(session) == [odd, "indented.py"]
    assert story(session.journal) == ["end"]


def test_more_hooks_at_once_than_slots_are_never_crossed(sandbox):
    with RunningSession(sandbox) as session, ThreadPoolExecutor(3 * COUNT) as pool:
        hooks = Hooks(sandbox, session)

        def converse(number):
            hooks.send(reading(f"{number}.py", str(number) * 50_000))
            return hooks.send(payload("SessionStart", source="startup") if number % 2 else payload("Stop"))

        assert [bool(reply) for reply in pool.map(converse, range(40))] == [False, True] * 20
        hooks.await_free_slots()
    assert sorted(paths(session)) == sorted(f"{number}.py" for number in range(40))
    assert story(session.journal) == ["end"]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("size", [1, 20_000])
def test_a_hook_whose_recorder_is_killed_reaches_the_next_one(sandbox, shell, size):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session, shell)
        os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
        hook = hooks.start_waiting(reading("app.py", SECRET * size))
        os.kill(recorder, signal.SIGKILL)
        finished(hook)
        hooks.await_free_slots()
    assert (paths(session), story(session.journal)) == (["app.py"], ["restarted", "end"])


def test_hooks_give_up_on_a_stopped_recorder_and_keep_their_payloads_to_themselves(sandbox):
    with RunningSession(sandbox) as session:
        each = [Hooks(sandbox, session, shell) for shell in SHELLS]
        with stalled(session):
            payloads = (payload(**PASS, padding=SECRET), reading("large.py", SECRET * 20_000))
            waiting = [hooks.start(data) for hooks in each for data in payloads]
            eventually(lambda: len(each[0].slots(".taken")) == len(waiting))
            processes = arguments_and_environments(waiting)
            assert b"CULLY_SESSION" in processes
            files = [path.read_bytes() for path in sandbox.folder.rglob("*") if path.is_file()]
            assert SECRET.encode() not in b"".join([processes, *files])
            assert [finished(hook) for hook in waiting] == [b""] * len(waiting)
            assert live.marked_lost(sandbox.cully_home, session.id)
        each[0].await_free_slots()
    assert story(session.journal)[-2:] == ["undelivered", "end"]
    assert sandbox.json("verify", check=False)["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("data", "words", "told"),
    [
        (payload(**PASS), [], ["passed", "undelivered"]),
        (reading("large.py", SECRET * 20_000), [], ["undelivered"]),
        (payload("Status", padding=SECRET * 20_000), ["optional"], []),
    ],
    ids=["a pass", "half written", "optional"],
)
def test_a_killed_hook_leaves_a_gap_and_its_slot_comes_back(sandbox, data, words, told):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        with stalled(session):
            hook = hooks.start_waiting(data, *words)
            os.killpg(hook.pid, signal.SIGKILL)
            hook.communicate()
        hooks.await_free_slots()
    assert story(session.journal) == [*told, "end"]


def test_a_pass_is_void_if_the_agent_stopped_waiting_by_killing_only_the_script(sandbox):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        with stalled(session):
            hook = hooks.start_waiting(payload(**PASS))
            hook.kill()
            hook.wait()
            sandbox.write("app.py", "what the agent wrote next")
        hook.communicate()
    assert story(session.journal) == ["passed", "undelivered", "end"]


def test_an_optional_payload_that_python_cannot_deliver_is_no_loss(sandbox):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        with stalled(session):
            for path in (*hooks.slots(""), hooks.run / "pulse", Path(f"/tmp/cully-{session.id}.sock")):
                path.unlink()
            (hooks.run / "sock").unlink(missing_ok=True)
            for words, lost in ((["optional"], False), ([], True)):
                finished(hooks.start(payload("Status"), *words))
                assert (hooks.run / "lost").exists() == lost


def test_a_hook_leaves_no_process_behind(sandbox):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        with stalled(session):
            hook = hooks.start_waiting(reading("app.py"))
            (subshell,) = children(hook.pid)
            assert len(children(subshell)) == 2
        finished(hook)
        with pytest.raises(ProcessLookupError):
            os.killpg(hook.pid, 0)


def test_what_a_slot_does_not_take_goes_to_the_socket(sandbox):
    with RunningSession(sandbox) as session:
        hooks = Hooks(sandbox, session)
        for data in (b"", reading("a.py") + b"\n" + reading("b.py"), b"{", reading("c.py", "x" * (33 << 20))):
            hooks.send(data)
        with stalled(session):
            for fifo in hooks.slots(".in"):
                fifo.unlink()
                fifo.touch()
            hook = hooks.start(reading("d.py"))
            eventually(lambda: b"client.py" in arguments_and_environments([hook]))
            assert {path.read_bytes() for path in hooks.slots(".in")} == {b""}
        finished(hook)
        eventually(lambda: all(path.is_fifo() for path in hooks.slots("")))
    assert paths(session) == ["a.py", "b.py", "d.py"]
    assert story(session.journal) == ["unreadable", "oversized", "end"]


def test_an_always_on_hook_needs_no_python_and_a_wrong_guess_crosses_nothing(sandbox):
    set_up(sandbox.home, sandbox.cully_home, registry.adapters(), always=True)
    first, second = Claude(sandbox, "first-0123456789"), Claude(sandbox, "second-0123456789")
    shim = sandbox.cully_home / "bin/always"
    whole = shim.read_text()
    first.begin()
    shim.write_text(whole.replace(" -I -S", " --no-such-option"))
    first.passes()
    shim.write_text(whole)
    first.hook("PostToolUse", cursor_version="3", **PASS)
    second.begin()
    for claude in (first, second):
        claude.fails()
    assert len(recorders(sandbox)) == 2
    for claude in (first, second):
        claude.hook("SessionEnd")
    assert [story(journal) for journal in ended(sandbox)] == [["passed", "failed", "end"], ["failed", "end"]]
    assert not (sandbox.cully_home / "lost").exists()


def test_an_always_on_hook_that_waits_for_a_slow_recorder_is_recorded_once_and_is_no_loss(sandbox):
    set_up(sandbox.home, sandbox.cully_home, registry.adapters(), always=True)
    (claude := Claude(sandbox)).begin()
    (recorder,) = recorders(sandbox)
    with ThreadPoolExecutor(1) as pool:
        os.kill(recorder, signal.SIGSTOP)
        try:
            hook = pool.submit(claude.passes)
            eventually(lambda: any(map(Path.read_bytes, sandbox.cully_home.glob("run/*/slots/*.taken"))))
        finally:
            os.kill(recorder, signal.SIGCONT)
        hook.result()
    claude.hook("SessionEnd")
    assert [story(journal) for journal in ended(sandbox)] == [["passed", "end"]]
