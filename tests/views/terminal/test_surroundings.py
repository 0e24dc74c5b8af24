"""Started in odd places, and on terminals that are slow or stuck."""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys

import pytest

from tests.support.programs import CULLY, require
from tests.support.sandbox import edit, eventually
from tests.views.terminal.rig import HOSTED, Wire, at_a_prompt

CROWD = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
while (fd := os.open(os.devnull, os.O_RDONLY)) < 1100:
    os.set_inheritable(fd, True)
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def crowded():
    """Starts a command with 1,100 open descriptors."""
    if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
        pytest.skip("needs a limit of 2,048 open files")
    return [sys.executable, "-c", CROWD]


def test_a_script_can_run_it_under_timeout_which_puts_it_in_the_background(sandbox):
    script = f'{require("timeout")} 20 "$0" run echo hi; echo "ended $?"'
    with Wire(["sh", "-c", script, CULLY], sandbox.env, sandbox.project) as wire:
        wire.finish()
    assert wire.seen == b"hi\r\nended 0\r\n"


def test_started_in_the_background_the_agent_stops_to_read_as_it_would_alone(tmux, sandbox):
    agent = ["sh", "-c", "echo up$((1+1)); read x; echo got-$x"]
    at_a_prompt(tmux, sandbox.project, [CULLY, "run", *agent], then=" &")
    tmux.wait("up2")
    eventually(lambda: tmux.keys("jobs", "Enter") or "Stopped" in tmux.screen())
    tmux.keys("fg", "Enter", "this", "Enter")
    tmux.wait("got-this")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_though_the_terminal_has_stopped_reading(sandbox, number):
    script = r"printf '\033[?1000h'; exec yes"
    with Wire([*HOSTED, "sh", "-c", script], sandbox.env, sandbox.project) as wire:
        wire.wait(b"y\r\n")
        wire.wait_until_full()
        wire.process.send_signal(number)
        assert wire.process.wait(20) == 128 + number
        wire.finish()
        assert all(undoing in wire.seen[-200:] for undoing in (b"\x1b[r", b"\x1b[?1000l"))


@pytest.mark.parametrize("signalled", [False, True])
def test_the_last_output_waits_for_a_stuck_terminal_until_a_signal(wire, puppet, signalled):
    wire.type(b"\x1d")
    wire.wait(b"Cully advisor")
    puppet.prints(b"held\r\n" * 100_000 + b"last words")
    os.kill(puppet.pid, signal.SIGKILL)
    with pytest.raises(subprocess.TimeoutExpired):
        wire.process.wait(1.5)
    if signalled:
        wire.process.terminate()
        wire.process.wait(20)
    assert wire.finish() == 137
    assert (b"last words" in wire.seen) != signalled


@pytest.mark.parametrize("command", [HOSTED, [*HOSTED, "--plain"], [CULLY, "check", "--"]])
def test_many_inherited_descriptors_change_nothing(sandbox, crowded, command):
    script = "echo up; read x; seq 30000; ls /dev/fd/1099; exit 3"
    with Wire([*crowded, *command, "sh", "-c", script], sandbox.env, sandbox.project) as wire:
        wire.wait(b"up\r\n")
        wire.type(b"\r")
        assert wire.finish() == 3
    assert b"30000\r\n/dev/fd/1099\r\n" in wire.seen
    assert b"not updating" not in wire.seen
    assert b"stopped" not in wire.seen


def test_many_inherited_descriptors_lose_no_event(sandbox, crowded):
    script = f"echo {shlex.quote(json.dumps(edit('app.py')))} | cully hook generic"
    with Wire([*crowded, CULLY, "run", "sh", "-c", script], sandbox.env, sandbox.project) as wire:
        assert wire.finish() == 0
    assert sandbox.json("status")["partial"] == []
    assert len(sandbox.steps()) == 1


@pytest.mark.parametrize(("redirection", "kept"), [("", b"[second]"), ("</dev/null", b"[first]")])
def test_typing_ahead_reaches_the_shell_only_if_the_agent_had_no_terminal_input(sandbox, redirection, kept):
    agent = "echo up; until [ -e go ]; do sleep 0.05; done"
    script = f'"$@" {redirection}; echo back; read next; echo "[$next]"'
    with Wire(
        ["sh", "-c", script, "sh", CULLY, "run", "sh", "-c", agent], sandbox.env, sandbox.project
    ) as wire:
        wire.wait(b"up\r\n")
        wire.type(b"first\r")
        wire.wait(b"first")
        sandbox.write("go", "")
        wire.wait(b"back")
        wire.type(b"second\r")
        wire.finish()
    assert kept in wire.seen


@pytest.mark.parametrize("command", [["run"], ["check", "--"]])
@pytest.mark.parametrize(
    "locale",
    [
        {},
        {"PYTHONUTF8": "1"},  # as Python 3.15 always is
        {"LC_CTYPE": "C.UTF-8"},
        {"LC_CTYPE": "C", "LANG": "C.UTF-8"},
        {"LC_CTYPE": "xx_XX.not-installed"},
    ],
    ids=str,
)
def test_the_program_gets_the_users_locale_and_not_pythons(sandbox, command, locale):
    env = {name: value for name, value in sandbox.env.items() if not name.startswith(("LC_", "LANG"))}
    argv = [CULLY, *command, "printenv", "LC_CTYPE"]
    done = subprocess.run(argv, env=env | locale, cwd=sandbox.project, capture_output=True, text=True)
    assert done.stdout.strip() == locale.get("LC_CTYPE", "")
