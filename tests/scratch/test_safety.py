"""However a run in a copy ends, the project is as it was and nothing of the run is left."""

import fcntl
import json
import os
import random
import signal
import subprocess
import time

import pytest

from tests.scratch.projects import copies, everything_in, fix, prove, script_project
from tests.support.programs import CULLY, require
from tests.support.sandbox import eventually

KILLS = 50 if os.environ.get("STRESS") == "full" else 4


@pytest.fixture
def busy(project):
    """With something stashed, staged, changed and untracked."""
    project.write("src/ledger/export.py", "SEPARATOR = '|'\n")
    project.git("stash", "-q")
    project.git("tag", "v1")
    fix(project)
    project.git("add", "tests")
    project.write("src/ledger/more.py", "MORE = 1\n")
    project.write(".env", "A=1\n")
    return project


def start(sandbox, *words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([CULLY, *words], cwd=sandbox.project, env=sandbox.env, **quiet)


def test_after_sigkill_at_any_moment_the_project_is_as_it_was_and_the_next_run_removes_the_copy(busy):
    before, began, chance = everything_in(busy.project), time.monotonic(), random.Random(1)
    assert prove(busy)["result"] == "proven"
    whole, kills = time.monotonic() - began, 0
    while kills < KILLS:
        left = set(copies(busy))
        with start(busy, "prove") as process:
            eventually(lambda: set(copies(busy)) - left or process.poll() is not None)  # noqa: B023
            assert left.isdisjoint(copies(busy))
            time.sleep(chance.uniform(0, whole) * chance.random())
            process.kill()
        kills += process.returncode == -signal.SIGKILL
        assert everything_in(busy.project) == before
    assert prove(busy)["result"] == "proven"
    assert everything_in(busy.project) == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_a_signal_or_the_time_limit_ends_all_that_the_check_started(sandbox, ending):
    lock, began = sandbox.folder / "lock", sandbox.folder / "began"
    child = f"trap '' INT TERM; touch {began}; sleep 60"
    script_project(sandbox, f'{require("flock")} {lock} sh -c "{child}" & wait')
    with start(sandbox, "prove", "--timeout", "60" if ending else "2") as process:
        eventually(began.exists)
        if ending:
            assert copies(sandbox)[0].stat().st_mode & 0o777 == 0o700
            process.send_signal(ending)
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # free once the last of them has gone
        assert time.time() - began.stat().st_mtime < 30
    assert len(copies(sandbox)) == (ending == signal.SIGKILL)


def test_a_copy_in_use_is_left_to_its_run(sandbox):
    began, go_on = sandbox.folder / "began", sandbox.folder / "go-on"
    wait = f"[ -e {began} ] || {{ touch {began}; until [ -e {go_on} ]; do sleep 0.05; done; }}"
    script_project(sandbox, f"{wait}; sh value.sh | grep new")
    with start(sandbox, "prove") as first:
        eventually(began.exists)
        sandbox.cully("prove")
        go_on.touch()
    assert first.returncode == 0


@pytest.mark.parametrize("kilobytes", [4, 40, 120, 900])
def test_with_a_full_disk_it_is_unknown_and_the_project_is_as_it_was(busy, kilobytes):
    fill = "    open('big', 'wb').write(bytes(2**20 * (total([2]) != 2)))\n"
    busy.write("tests/test_ledger.py", f"from ledger import total\n\n\ndef test_fill():\n{fill}")
    before = everything_in(busy.project)
    script = (
        f'mount -t tmpfs -o size={kilobytes}k none "$TMPDIR" && {CULLY} prove --json; ls -A "$TMPDIR" >&2'
    )
    command = [require("unshare"), "--map-root-user", "--mount", "sh", "-c", script]
    done = subprocess.run(command, cwd=busy.project, env=busy.env, capture_output=True, text=True)
    assert json.loads(done.stdout)["result"] == "unknown"
    assert not any(line.startswith("cully-copy") for line in done.stderr.splitlines())
    assert "the disk is full" in done.stdout
    assert everything_in(busy.project) == before
