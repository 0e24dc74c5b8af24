"""A large import is shared among processes. Nothing but its speed may show that."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.history.test_import import LONG_AGO, Conversation, journals
from tests.support.sandbox import eventually

START_METHODS = ["fork", "spawn", "forkserver"]
# The command, as on a machine with so many cores. Each process runs `patch`.
PROGRAM = """
import multiprocessing, os, time
from cully.config import home
from cully.__main__ import main
from cully.cli import import_
from cully.history import batches, drafts, importing

import_._usable_cores = lambda: {cores}
importing.BYTES_PER_WORKER = {worth}
batches._REPORTS = 7
{patch}
if __name__ == "__main__":
    multiprocessing.set_start_method({method!r})
    main()
"""
# A worker says that it is one, is halfway through folding a draft, and never finishes.
STALL = """
def write(self, thread, path, *more):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("half")
    os.fsync = stall
    home.write_atomic(path, b"folded")
def stall(descriptor):
    open(os.path.expanduser(f"~/worker-{os.getpid()}"), "w").close()
    time.sleep(60)
write.__qualname__, write.__module__ = "Drafter.write", drafts.__name__
drafts.Drafter.write = write
"""


def start(sandbox, method="fork", cores=2, worth=1, patch=""):
    program = sandbox.folder / "program.py"
    program.write_text(PROGRAM.format(method=method, cores=cores, worth=worth, patch=patch))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    argv = [sys.executable, program, "import"]
    return subprocess.Popen(argv, cwd=sandbox.project, env=sandbox.env, process_group=0, **pipes)


def imported(sandbox, **options):
    """What the command says and stores, from nothing but the key."""
    for name in ("journals", "cache"):
        shutil.rmtree(sandbox.cully_home / name, ignore_errors=True)
    process = start(sandbox, **options)
    said, complaints = process.communicate()
    assert (process.returncode, complaints) == (0, "")
    return said, {file.name: file.read_bytes() for file in sandbox.cully_home.glob("journals/*/*")}


def several(sandbox):
    for number in range(4):
        Conversation(sandbox, f"c{number}", at=LONG_AGO + 1000 * number).edit().fail().save()


def stalled_workers(sandbox):
    eventually(lambda: len(list(sandbox.home.glob("worker-*"))) == 2)
    return [int(path.name.partition("-")[2]) for path in sandbox.home.glob("worker-*")]


def still_running(group):
    rows = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
    return [state for pgid, state in map(str.split, rows) if int(pgid) == group and state[0] != "Z"]


@contextlib.contextmanager
def stalled_import(sandbox, method):
    several(sandbox)
    with start(sandbox, method, patch=STALL) as process:
        try:
            yield process, stalled_workers(sandbox)
            eventually(lambda: not still_running(process.pid))
        finally:
            if still_running(process.pid):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("method", START_METHODS)
def test_workers_write_the_very_journals_that_one_process_does(sandbox, method):
    several(sandbox)
    original = Conversation(sandbox, "original", at=LONG_AGO + 5000).edit("a.py").fail()
    original.save()
    fork = Conversation(sandbox, "fork", at=original.at + 100)
    fork.rows += [{**row, "sessionId": "fork"} for row in original.rows]
    fork.edit("b.py").save()
    long = Conversation(sandbox, "long", at=LONG_AGO + 9000)
    for number in range(60):
        long.edit().fail().call("Bash", {"command": f"cat \ud800{number} | head"})
    long.save(long.text().encode() + b'{"cut": "off')

    alone = imported(sandbox, cores=1)

    assert imported(sandbox, method=method) == alone
    assert "Imported 7 sessions" in alone[0]
    assert "1 damaged line" in alone[0]
    assert not any(b"SECRET" in file.read_bytes() for file in sandbox.cully_home.rglob("*") if file.is_file())


def test_the_digests_that_an_import_leaves_are_those_of_its_journals(sandbox):
    Conversation(sandbox).edit().fail().edit().fail().edit().fail().save()
    sandbox.cully("import", "--json")
    [cache] = sandbox.cully_home.glob("cache/*.digests")
    left = json.loads(cache.read_bytes().partition(b"\n")[2])
    cache.unlink()

    sandbox.cully("report", "--since", "all")

    assert json.loads(cache.read_bytes().partition(b"\n")[2]) == left != {}


def test_a_small_import_starts_no_process(sandbox):
    several(sandbox)
    patch = "multiprocessing.Process.start = None"
    assert "Imported 4" in imported(sandbox, worth="importing.BYTES_PER_WORKER", patch=patch)[0]


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["hook", "claude"]], ids=" ".join)
def test_other_commands_do_not_load_the_imports_libraries(sandbox, arguments):
    several(sandbox)  # `status` looks into transcripts that no journal holds
    argv = [sys.executable, "-X", "importtime", "-m", "cully", *arguments]
    done = subprocess.run(argv, cwd=sandbox.project, env=sandbox.env, input=b"{}", capture_output=True)
    loaded = set(done.stderr.split())
    assert b"cully" in loaded
    assert loaded.isdisjoint((b"msgspec", b"multiprocessing"))


def test_an_import_goes_on_alone_when_the_system_refuses_a_worker(sandbox):
    several(sandbox)
    patch = """
def fork(real=os.fork):
    if multiprocessing.active_children():
        raise BlockingIOError(11, "Resource temporarily unavailable")
    return real()
os.fork = fork
"""
    assert imported(sandbox, patch=patch) == imported(sandbox, cores=1)


@pytest.mark.parametrize("method", START_METHODS)
def test_ctrl_c_leaves_no_process_and_no_draft(sandbox, method):
    with stalled_import(sandbox, method) as (process, _):
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1].strip() == ""
    assert process.returncode == 130
    assert not list(sandbox.cully_home.glob("journals/*/*"))


@pytest.mark.parametrize("method", START_METHODS)
def test_workers_end_with_an_import_that_is_killed_and_the_next_one_clears_up(sandbox, method):
    with stalled_import(sandbox, method) as (process, _):
        process.kill()
        assert process.communicate()[1] == ""
    assert journals(sandbox) == []
    assert "Imported 4" in sandbox.cully("import").stdout
    assert len(list(sandbox.cully_home.glob("journals/*/*"))) == 4


@pytest.mark.parametrize("method", START_METHODS)
def test_a_worker_that_dies_is_a_clear_error(sandbox, method):
    with stalled_import(sandbox, method) as (process, workers):
        os.kill(workers[0], signal.SIGKILL)
        complaint = process.communicate()[1]
    assert process.returncode == 1
    assert complaint.splitlines() == [
        "cully: The import stopped, because one of its worker processes was ended by signal 9.",
        "The sessions that it finished are whole. Run `cully import` again for the rest.",
    ]
    assert not list(sandbox.cully_home.glob("journals/*/*"))


def test_a_defect_in_a_worker_quotes_no_content(sandbox):
    several(sandbox)
    patch = "batches.shell_events = lambda maker, calls: [int(call.command) for call, _ in calls.values()]"
    process = start(sandbox, patch=patch)
    complaint = process.communicate()[1]
    assert process.returncode == 70
    assert "internal error (ValueError" in complaint
    assert "SECRET" not in complaint
