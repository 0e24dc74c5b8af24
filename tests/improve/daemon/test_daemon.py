import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cully
from cully.improve import history, proposals
from cully.improve.daemon import control, schedule, serve
from cully.improve.history import Run
from tests.improve.planted import delete_rule
from tests.support.programs import CULLY
from tests.support.running import alive
from tests.support.sandbox import eventually

PATIENCE = 200  # the daemon has the lowest priority, on a machine that may be busy


@pytest.fixture
def box(sandbox):
    """A sandbox with the schedule on."""
    sandbox.env["CULLY_EVAL_INTERVAL"] = "5h"
    yield sandbox
    control.stop(sandbox.cully_home)


@pytest.fixture
def rested(box):
    """No evaluation is due."""
    history.append(box.cully_home, Run(time.time() - 60, ()))
    return box


def started(box, **options):
    box.cully("daemon", "start", **options)
    return control.running_pid(box.cully_home)


def asleep(pid):
    """Until it is in a nap, which comes after it has set its handler. Returns how often it has waited."""

    def waits():
        status = dict(line.split(":\t", 1) for line in (proc(pid) / "status").read_text().splitlines())
        serving = int(status["SigCgt"], 16) & 1 << signal.SIGTERM - 1
        return serving and status["State"].startswith("S") and int(status["voluntary_ctxt_switches"])

    return eventually(waits, PATIENCE)


def proc(pid):
    if not Path(f"/proc/{pid}/environ").exists():
        pytest.skip("needs /proc")
    return Path(f"/proc/{pid}")


def test_start_status_and_stop(rested):
    assert "not running" in rested.cully("daemon", "status").stdout
    pid = started(rested)
    assert f"already running (pid {pid})" in rested.cully("daemon", "start").stdout
    assert f"running (pid {pid}), every 5h 00m\nNext eval  in 4h 5" in rested.cully("daemon", "status").stdout
    assert "Stopped" in rested.cully("daemon", "stop").stdout
    eventually(lambda: not alive(pid))
    assert "not running" in rested.cully("daemon", "stop").stdout


def test_ten_launches_at_once_leave_one_daemon_that_idles(rested):
    launches = [
        subprocess.Popen([CULLY, "run", "true"], cwd=rested.project, env=rested.env, stdin=subprocess.DEVNULL)
        for _ in range(10)
    ]
    assert [launch.wait() for launch in launches] == [0] * 10
    pid = control.running_pid(rested.cully_home)
    waits = asleep(pid)
    daemons = []
    for other in proc(pid).parent.glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (other / "fd/3").readlink() == control.lock_path(rested.cully_home):
                daemons.append(int(other.name))
    assert daemons == [pid]
    eventually(lambda: asleep(pid) > waits, PATIENCE)  # it has looked once, and naps again
    assert schedule.last_attempt(rested.cully_home) is None  # the earlier run was remembered


def test_it_holds_nothing_of_its_starter(rested):
    private = {"CULLY_SESSION": "abc", "CULLY_AGENT": "codex", "SOME_API_KEY": "k", "CULLY_MEMORY_URL": "u"}
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        env = {**rested.env, **private}
        subprocess.run(
            [CULLY, "daemon", "start"], env=env, capture_output=True, pass_fds=[writing], timeout=60
        )
        os.close(writing)
        assert pipe.read() == b""
    asleep(pid := control.running_pid(rested.cully_home))
    assert sorted(os.readlink(each) for each in (proc(pid) / "fd").iterdir()) == sorted(
        [os.devnull] * 3 + [str(control.lock_path(rested.cully_home))]
    )
    assert not any(name.encode() in (proc(pid) / "environ").read_bytes() for name in private)
    assert os.readlink(proc(pid) / "cwd") == "/"
    assert os.getsid(pid) != os.getsid(0)
    assert os.getpriority(os.PRIO_PROCESS, pid) == 19


def test_it_evaluates_when_due_and_proposes(box):
    delete_rule(box.cully_home)
    started(box)
    eventually(lambda: (schedule.last_attempt(box.cully_home) or "  ")[1] == "finished", PATIENCE)
    assert [each.suite for each in proposals.pending_proposals(box.cully_home)] == ["setup"]
    assert [(run.repeats, run.failing) for run in history.read(box.cully_home)] == [(2, 1)]


def test_setup_starts_it_and_uninstall_stops_it(rested):
    rested.cully("setup", "--dry-run")
    assert control.running_pid(rested.cully_home) is None
    rested.cully("setup")
    pid = control.running_pid(rested.cully_home)
    assert pid
    rested.cully("uninstall")
    eventually(lambda: not alive(pid))


@pytest.mark.parametrize("cause", ["removed", "upgraded", "off"])
def test_it_ends_by_itself(rested, cause):
    package = shutil.copytree(Path(cully.__file__).parent, rested.folder / "site" / "cully")
    asleep(pid := started(rested, env={"PYTHONPATH": str(package.parent)}))
    try:
        if cause == "removed":
            shutil.rmtree(rested.cully_home)
        elif cause == "upgraded":
            (package / "__init__.py").write_text('__version__ = "99"\n')
        else:
            rested.cully("run", "true", env={"CULLY_EVAL_INTERVAL": "off"})
        eventually(lambda: not alive(pid), PATIENCE)
    except AssertionError:
        os.kill(pid, signal.SIGKILL)
        raise
    assert rested.cully_home.exists() == (cause != "removed")


def test_after_a_kill_the_next_launch_starts_another(rested):
    os.kill(first := started(rested), signal.SIGKILL)
    eventually(lambda: control.running_pid(rested.cully_home) is None, PATIENCE)
    assert not control.stop(rested.cully_home)
    assert started(rested) not in (None, first)


def test_a_later_launch_changes_the_interval(rested):
    pid = started(rested)
    rested.cully("run", "true", env={"CULLY_EVAL_INTERVAL": "12h"})
    assert f"(pid {pid}), every 12h 00m" in rested.cully("daemon").stdout


def test_off_starts_nothing_and_writes_nothing(sandbox):
    control.ensure_running(sandbox.cully_home)
    assert "is off" in sandbox.cully("daemon", "start").stdout
    assert not sandbox.cully_home.exists()


def test_a_bad_interval_gets_one_line_and_the_agent_still_runs(rested):
    bad = {"CULLY_EVAL_INTERVAL": "soon"}
    assert rested.cully("daemon", "start", env=bad, check=False).returncode == 2
    assert control.running_pid(rested.cully_home) is None
    done = rested.cully("run", "echo", "ran", env=bad)
    assert done.stdout == "ran\n"
    assert [line for line in done.stderr.splitlines() if "INTERVAL" in line] == [
        "cully: CULLY_EVAL_INTERVAL=soon is not a time such as 12h or 90m, or off. Using 5h."
    ]


def test_a_directory_that_cannot_be_written_starts_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CULLY_EVAL_INTERVAL", "5h")
    (tmp_path / "file").touch()
    control.ensure_running(tmp_path / "file" / "cully")
    assert not control.stop(tmp_path / "file" / "cully")
    assert capsys.readouterr() == ("", "")


def test_a_process_id_from_another_host_is_not_signalled(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "_STOP_SECONDS", 0.1)
    control.lock_path(tmp_path).parent.mkdir()
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
        open(control.lock_path(tmp_path), "w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(bystander.pid, "another-host", file=lock, flush=True)
        with pytest.raises(control.CullyError, match="did not stop"):
            control.stop(tmp_path)
        assert bystander.poll() is None
    assert control.requested_interval(tmp_path) == 0


@pytest.mark.parametrize(
    ("ending", "outcome"), [("wait", "timed out"), ("exit 0", "finished"), ("exit 3", "failed")]
)
def test_nothing_of_an_evaluation_outlives_it(tmp_path, ending, outcome):
    script = f'sleep 600 & echo $! "$TMPDIR" > "$0"; {ending}'
    assert (
        serve.evaluate(["sh", "-c", script, str(tmp_path / "left")], 2 if ending == "wait" else 60) == outcome
    )
    pid, scratch = (tmp_path / "left").read_text().strip().split(" ", 1)
    eventually(lambda: not alive(pid))
    assert not os.path.exists(scratch)


def test_an_evaluation_ends_when_its_daemon_is_gone(sandbox):
    hung = "import time, cully.improve.evals.runner as r, cully.improve.daemon.child as c\n"
    hung += "r.run_scheduled = lambda *_: time.sleep(120); c.main()"
    with subprocess.Popen(
        [sys.executable, "-c", hung], env=sandbox.env, stdin=subprocess.PIPE, process_group=0
    ) as child:
        child.stdin.close()
        assert child.wait() == -signal.SIGKILL


def test_a_launch_loads_nothing_heavy_for_the_daemon():
    code = "import sys, cully.improve.daemon.control, cully.improve.proposals; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "cully.improve.daemon.control" in loaded
    assert not {"subprocess", "click", "dataclasses", "textual", "cully.improve.evals"} & set(loaded)
