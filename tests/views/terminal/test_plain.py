import contextlib
import os
import signal
import subprocess
import sys

import pytest

from tests.support.running import children
from tests.support.sandbox import eventually
from tests.views.terminal.rig import HOSTED, Wire

PLAIN = [*HOSTED, "--plain"]
COUNTER = """
import os, signal, sys
numbers, write_end = os.pipe()
os.set_blocking(write_end, False)
signal.set_wakeup_fd(write_end)
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)
print("up", flush=True)
while (number := os.read(numbers, 1)[0]) != signal.SIGUSR1:
    print("got", number, flush=True)
"""


@contextlib.contextmanager
def relayed(cully):
    """Cully has dealt with a signal once it has replaced the `cat` that witnesses them."""

    def witnesses():
        return {pid for pid, line in children(cully.pid).items() if "cat" in line.split()[0]}

    before = eventually(witnesses)
    yield
    eventually(lambda: (now := witnesses()) and not now & before)


def test_the_streams_are_left_alone(sandbox):
    argv = [*PLAIN, "sh", "-c", "cat; echo problem >&2; exit 3"]
    done = subprocess.run(argv, env=sandbox.env, input=b"\x1b[r\x1d\xff\n", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"\x1b[r\x1d\xff\n", b"problem\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP])
def test_a_signal_arrives_once_whether_sent_to_cully_or_to_its_group(sandbox, number):
    argv = [*PLAIN, sys.executable, "-c", COUNTER]
    with subprocess.Popen(
        argv,
        env=sandbox.env,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may run under `nohup` or `&`
    ) as cully:
        assert cully.stdout.readline() == b"up\n"
        for send in (os.kill, os.killpg, os.killpg, os.kill):
            with relayed(cully):
                send(cully.pid, number)
                assert cully.stdout.readline() == b"got %d\n" % number
        cully.send_signal(signal.SIGUSR1)
        assert cully.stdout.read() == b""


def test_ctrl_c_at_a_terminal_arrives_once(sandbox):
    with Wire([*PLAIN, sys.executable, "-c", COUNTER], sandbox.env, sandbox.project) as wire:
        wire.wait(b"up")
        with relayed(wire.process):
            wire.type(b"\x03")
            wire.wait(b"got")
        wire.process.send_signal(signal.SIGUSR1)
        assert wire.finish() == 0
        assert wire.seen.count(b"got") == 1
        assert b"\x1b" not in wire.seen


def test_the_agent_ignores_what_the_caller_ignored_and_nothing_else(sandbox):
    argv = ["nohup", *PLAIN, "sh", "-c", "kill -HUP $$; kill -PIPE $$"]
    assert subprocess.run(argv, env=sandbox.env, capture_output=True).returncode == 128 + signal.SIGPIPE


def test_the_companion_is_still_refreshed(puppet):
    with subprocess.Popen([*PLAIN, "cat"], env=puppet.env, stdin=subprocess.PIPE) as cully:
        (puppet.folder / "feed").write_text("{}\n")
        eventually(lambda: puppet.calls() == ["refresh done"])
    assert cully.returncode == 0


def test_a_missing_program_is_an_error(sandbox):
    done = subprocess.run([*PLAIN, "/no/such/program"], env=sandbox.env, capture_output=True, text=True)
    assert done.stderr == "cannot start: No such file or directory\n"
