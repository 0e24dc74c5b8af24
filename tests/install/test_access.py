"""Parts of the Cully directory that are not this user's to read or remove, as `sudo -E cully` leaves them."""

import json
import os
import subprocess
import sys
import time

import pytest

from cully.config.home import how_to_regain
from cully.journal.store import project_folder
from tests.support.programs import CULLY, require
from tests.support.sandbox import shell

PASS = shell("pytest", 0, "1 passed in 0.1s")
PRUNE = """
import pathlib, sys
from cully.journal.retention import prune
prune(pathlib.Path(sys.argv[1]), float(sys.argv[2]))
"""


def powerless(sandbox, *command):
    """Root may use anything, unless it gives that power up."""
    prefix = (
        [require("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    return subprocess.run(
        [*prefix, *map(str, command)],
        cwd=sandbox.project,
        env=sandbox.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.fixture
def close(sandbox):
    """Records a pass in the project, and gives a way to put a path out of reach."""
    sandbox.write("app.py", "")
    sandbox.record(PASS)
    closed = []

    def close(name, mode=0):
        path = sandbox.cully_home / name
        if not path.exists():
            path.mkdir(parents=True)
            (path / "1000000000000-abc.jsonl").write_text("")
        path.chmod(mode)
        closed.append(path)
        return path

    yield close
    for path in reversed(closed):
        if os.path.exists(path):
            path.chmod(0o700)


@pytest.mark.parametrize("mode", [0, 0o400, 0o500])
def test_pruning_goes_on_past_what_it_cannot_read_or_remove(sandbox, close, mode):
    for name in (
        "journals/a",
        "journals/z",
        "checks",
        "cache",
        "checkpoints",
        "conversations",
        "lost",
        "run",
    ):
        close(name, mode)
    done = powerless(sandbox, sys.executable, "-c", PRUNE, sandbox.cully_home, time.time() + 31 * 86400)
    assert done.returncode == 0, done.stderr
    assert os.listdir(project_folder(sandbox.cully_home, sandbox.project)) == []


def test_another_projects_folder_is_named_and_costs_this_one_nothing(sandbox, close):
    folder = close("journals/theirs")
    close("run/abc")
    for words in ("doctor", "status", "verify", "timeline --all", "report", "suggestions", "watch --once"):
        done = powerless(sandbox, CULLY, *words.split())
        assert (done.returncode, done.stderr) == (0, ""), words
    noted = json.loads(powerless(sandbox, CULLY, "doctor", "--json").stdout)["directory"]
    assert noted[0]["detail"] == f"{folder} cannot be used, and is left out"
    assert "left out as unreadable: theirs" in powerless(sandbox, CULLY, "report", "--all").stdout


def test_the_projects_own_folder_is_never_taken_for_an_empty_one(sandbox, close):
    folder = close(project_folder(sandbox.cully_home, sandbox.project))
    for words in ("status", "verify", "timeline --all"):
        done = powerless(sandbox, CULLY, *words.split())
        assert (done.returncode, str(folder) in done.stderr) == (1, True), words


@pytest.mark.parametrize("name", [".", "journals", "run", "lost", "bin", "key", "skills"])
def test_doctor_names_what_is_in_the_way_and_the_program_still_runs(sandbox, close, name):
    path = close(name)
    report = json.loads(powerless(sandbox, CULLY, "doctor", "--json").stdout)
    assert [(entry["ok"], entry["detail"]) for entry in report["directory"]] == [
        (False, f"{path} cannot be used")
    ]
    for command in ("run", "check"):
        done = powerless(sandbox, CULLY, command, "echo", "ran")
        assert (done.returncode, done.stdout.splitlines()[:1]) == (0, ["ran"]), done.stderr


def test_a_purge_deletes_all_that_it_can_and_names_the_rest(sandbox, close):
    folder = close("journals/theirs")
    done = powerless(sandbox, CULLY, "uninstall", "--purge")
    assert done.returncode == 1
    assert f"Cannot delete {folder}." in done.stderr
    assert (os.listdir(sandbox.cully_home), os.listdir(folder.parent)) == (["journals"], ["theirs"])


def test_the_way_back_is_given_only_for_another_users_path_in_the_cully_directory(tmp_path, monkeypatch):
    folder = tmp_path / "my cully" / "run"
    folder.mkdir(parents=True)
    monkeypatch.setenv("CULLY_HOME", str(folder.parent))
    assert "chown" not in how_to_regain(folder / "abc")
    me = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: me)
    assert how_to_regain(folder / "abc").endswith(f"sudo chown -R {me} '{folder}'")
    assert "chown" not in how_to_regain(tmp_path)
