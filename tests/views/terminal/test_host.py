"""The agent's process and its bytes, on a bare pseudo-terminal."""

import os
import select
import signal
import sys
import termios
import time

import pytest

from cully.views.terminal.window import Size
from tests.support.running import alive
from tests.support.sandbox import eventually
from tests.views.terminal.rig import HOSTED, Wire


@pytest.fixture
def run(sandbox):
    def start(script, before="", **size):
        argv = ["sh", "-c", f'{before}\nexec "$@"', "sh", *HOSTED, "sh", "-c", script]
        return Wire(argv, sandbox.env, sandbox.project, **size)

    return start


@pytest.mark.parametrize(("script", "code"), [("true", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_it_exits_as_the_agent_did_after_all_its_output(run, script, code):
    with run(f"seq 20000; {script}") as wire:
        assert wire.finish() == code
        assert b"19999\r\n20000\r\n" in wire.seen
        assert termios.tcgetattr(wire.far_end)[3] & termios.ICANON


def test_a_program_that_cannot_start_leaves_the_terminal_untouched(sandbox):
    with Wire([*HOSTED, str(sandbox.write("notes", "text"))], sandbox.env, sandbox.project) as wire:
        assert wire.finish() == 1
        assert wire.seen == b"cannot start: Permission denied\r\n"


def test_the_agent_inherits_the_users_settings_and_streams(run, sandbox):
    script = "stty -a >stty; umask >umask; echo problem >&2; echo extra >&7"
    with run(script, before="stty erase ^G; umask 027; exec 2>errors 7>seven") as wire:
        assert wire.finish() == 0
    saved = {path.name: path.read_text() for path in sandbox.project.iterdir() if path.is_file()}
    assert "erase = ^G" in saved.pop("stty")
    assert saved == {"umask": "0027\n", "errors": "problem\n", "seven": "extra\n"}


def test_the_agent_has_none_of_cullys_descriptors(run, sandbox):
    look = "import os; print('open', [fd for fd in range(99) if os.path.exists(f'/dev/fd/{fd}')])"
    with run(f'exec {sys.executable} -c "{look}"') as wire:
        wire.wait(b"open [0, 1, 2]")


@pytest.mark.parametrize("name", ["PIPE", "INT", "XFSZ", "TERM", "USR1"])
def test_the_agent_has_default_signal_handling(run, name):
    with run(f"ulimit -c 0; kill -{name} $$; exit 0") as wire:
        assert wire.finish() == 128 + signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_to_cully_goes_to_the_agent(wire, number):
    wire.process.send_signal(number)
    assert wire.finish() == 128 + number


def test_closing_the_window_hangs_up_on_the_agent(run):
    with run("echo up; exec sleep 100") as wire:
        wire.wait(b"up\r\n")
        wire.hang_up()
        assert wire.process.wait(20) == 128 + signal.SIGHUP


def test_an_agent_that_ignores_the_hang_up_reads_the_end_of_its_input(run):
    with run("trap '' HUP; echo up; read x; exit 5") as wire:
        wire.wait(b"up\r\n")
        wire.hang_up()
        assert wire.process.wait(20) == 5


def test_the_agent_does_not_outlive_a_killed_cully(wire, puppet):
    wire.process.kill()
    eventually(lambda: not alive(puppet.pid))


@pytest.mark.parametrize("left_running", ["sleep 100", "yes"])
def test_what_the_agent_leaves_running_does_not_keep_cully_waiting(run, sandbox, left_running):
    with run(f"{left_running} & echo $! >pid; sleep 0.1; exit 3") as wire:
        assert wire.finish() == 3
    if left_running != "yes":
        pid = int((sandbox.project / "pid").read_text())
        assert alive(pid)
        os.kill(pid, signal.SIGKILL)


def test_an_agent_that_closes_its_streams_is_still_waited_for(run):
    with run("exec <&- >&- 2>&-; sleep 0.3; exit 4") as wire:
        assert wire.finish() == 4


def test_a_window_of_unknown_size_has_no_bar(run):
    with run(r"printf '\033[r\033[50Hplain'", rows=0, columns=0) as wire:
        assert wire.finish() == 0
        assert b"\x1b[r\x1b[50Hplain" in wire.seen
        assert b"project" not in wire.seen


def test_keys_typed_before_the_start_reach_the_agent(run):
    with run("read x; echo got-$x") as wire:
        wire.type(b"early\n")
        wire.wait(b"got-early")


@pytest.mark.parametrize("key", [b"\x1b[13;2u", b"\x1b", b"\x03", b"\x1a", b"\x1b[1;2R", b"\x1b[12", b"\xff"])
def test_a_key_arrives_unchanged_with_nothing_after_it(wire, puppet, key):
    wire.type(key)
    eventually(lambda: puppet.received() == key)


def test_a_huge_paste_with_the_panel_key_arrives_whole_while_the_agent_floods(sandbox):
    paste = b"\x1b[200~" + b"text \x1d \x1b[93;5u \x1b[8;31;100t\r" * 40_000 + b"\x1b[201~"
    script = f"stty raw -echo; echo up; yes flood & sleep 0.5; head -c {len(paste)} >input; kill $!"
    with Wire([*HOSTED, "sh", "-c", script], sandbox.env, sandbox.project) as wire:
        wire.wait(b"up\n")
        os.set_blocking(wire.fd, False)
        unsent, panel = memoryview(paste), False
        while unsent:
            if select.select([], [wire.fd], [], 0)[1]:
                unsent = unsent[os.write(wire.fd, unsent[:5000]) :]
            panel |= b"advisor" in wire.read()
            wire.seen = wire.seen[-20:]
        assert wire.finish() == 0
    assert len(paste) > 1_000_000
    assert (sandbox.project / "input").read_bytes() == paste
    assert not panel


def test_keys_and_signals_get_through_while_the_terminal_is_not_reading(sandbox):
    script = "yes & read x; echo $x >input; wait"
    with Wire([*HOSTED, "sh", "-c", script], sandbox.env, sandbox.project) as wire:
        wire.wait(b"y\r\n")
        wire.wait_until_full()
        wire.type(b"hello\r")
        eventually((sandbox.project / "input").exists)
        wire.process.terminate()
        assert wire.finish() == 143


def test_size_reports_leave_out_the_bar(wire, puppet):
    wire.type(b"\x1b[8;31;100t\x1b[4;620;1000t\x1b[48;31;100;620;1000t\x1b[6;20;10t")
    expected = b"\x1b[8;30;100t\x1b[4;600;1000t\x1b[48;30;100;600;1000t\x1b[6;20;10t"
    eventually(lambda: puppet.received() == expected)


def test_an_agent_that_asked_for_in_band_sizes_hears_of_the_panel(wire, puppet):
    puppet.prints("\x1b[?1049h\x1b[?2048hup")
    wire.wait(b"up")
    wire.type(b"\x1d")
    eventually(lambda: puppet.received() == b"\x1b[48;22;100;440;1000t")
    Size(41, 100).apply(wire.fd)
    eventually(lambda: puppet.size() == (32, 100))


def test_keyboard_protocols_and_other_modes_are_undone_after_a_kill(wire, puppet):
    puppet.prints("\x1b[>1u\x1b[?1049h\x1b[>7u\x1b[>5u\x1b[>3u\x1b[<u")
    puppet.prints("\x1b[>4;2m\x1b[?2004;1004;2031h\x1b[5 q\x1b[?2026h\x1b]0;cut off")
    wire.wait(b"cut off")
    os.kill(puppet.pid, signal.SIGKILL)
    assert wire.finish() == 137
    undoing = wire.seen.partition(b"cut off")[2]
    assert undoing.startswith(b"\x1b\\")
    assert b"\x1b[<u\x1b[<u\x1b[?1049l\x1b[<u" in undoing
    assert undoing.count(b"<u") == 3
    for sequence in (b">4m", b"?2004l", b"?1004l", b"?2031l", b"0 q", b"?2026l", b"?25h"):
        assert b"\x1b[" + sequence in undoing


def test_modes_that_the_agent_undid_are_not_undone_twice(run):
    with run(r"printf '\033[>1u\033[?1049h\033[?1049l\033[<u.'") as wire:
        wire.finish()
        assert (wire.seen.count(b"<u"), wire.seen.count(b"?1049l")) == (1, 1)


def test_a_terminal_that_never_answers_still_gets_its_bar_and_output(wire, puppet):
    puppet.prints("\x1b[5;90Hnear")
    wire.wait(b"near")
    puppet.view(loop_count=3)
    wire.wait(b"\x1b[6n")
    puppet.prints("more")
    wire.wait(b"more")
    assert "⚠ Loop 3x".encode() in wire.seen


@pytest.mark.parametrize(
    ("setting", "expected"), [("bell", b"\x07"), ("desktop", b"\x1b]9;Cully: Loop\\x07\x1b\\"), ("off", None)]
)
def test_an_alert_rings_or_notifies_only_if_asked(puppet, sandbox, setting, expected):
    with Wire([*HOSTED, *puppet.argv], {**puppet.env, "CULLY_NOTIFY": setting}, sandbox.project) as wire:
        puppet.view(alerts=["Loop\x07"], loop_count=3)
        wire.wait(b"Loop 3x")
        assert expected in wire.seen if expected else b"\x07" not in wire.seen


def test_an_answer_to_cully_never_reaches_the_agent_however_late(wire, puppet):
    puppet.prints("\x1b7near")
    wire.wait(b"near")
    puppet.view(loop_count=3)
    wire.wait(b"\x1b[6n")
    puppet.prints("\x1b[6n")
    time.sleep(6)  # the late answer
    wire.type(b"\x1b[1;5R\x1b[2;9R.")
    assert eventually(lambda: puppet.received().endswith(b".") and puppet.received()) == b"\x1b[2;9R."
