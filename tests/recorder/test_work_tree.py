"""Changes that no file tool made, as Git shows them to a live session."""

import os
import signal
import subprocess

import pytest

from tests.support.programs import require
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, shell
from tests.support.story import failing, passing

COMMIT = shell("git commit -am work")


@pytest.fixture
def committed(sandbox):
    sandbox.write("app.py", "one")
    sandbox.commit()
    return sandbox


def advice(sandbox):
    return {
        item["rule"] for item in sandbox.json("suggestions")["suggestions"] if item["source"] == "session"
    }


@pytest.mark.cold
def test_a_change_by_a_command_is_unchecked_before_any_check_has_run(committed):
    with RunningSession(committed) as session:
        committed.write("app.py", "two")
        session.send(shell("sed -i s/one/two/ app.py"), TURN)
    assert (session.status()["verification"], advice(committed)) == ("unchecked", {"turn-unchecked"})


def test_switching_branches_and_older_changes_are_no_work_to_check(committed):
    committed.git("checkout", "-qb", "other")
    committed.write("app.py", "two")
    committed.commit()
    committed.write("mine.py", "")
    with RunningSession(committed) as session:
        committed.git("checkout", "-q", "main")
        session.send(shell("git checkout main"), TURN)
    assert "verification" not in session.status()


@pytest.mark.parametrize("put_back", [False, True])
def test_a_commit_is_judged_by_the_work_tree_at_that_moment(committed, put_back):
    with RunningSession(committed) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        committed.write("app.py", "two")
        if put_back:
            session.send(TURN)
            session.wait_for_fingerprint(2)
            committed.write("app.py", "one")
        committed.commit()
        session.send(COMMIT)
    assert ("shipped-unverified" in advice(committed)) != put_back


def test_a_check_or_a_commit_in_another_project_says_nothing_of_this_one(committed):
    away = f"cd {committed.home} && "
    committed.record(edit(), *[failing()] * 3, passing(f"{away}pytest -q"), shell(f"{away}git commit -am x"))
    status = committed.json("status")
    assert (status["verification"], status["checks"]["passed"], advice(committed)) == ("failed", 1, {"loop"})


def test_a_check_belongs_to_the_worktree_that_its_line_moves_into(committed):
    committed.git("worktree", "add", "-qb", "aside", aside := committed.folder / "aside")
    there = passing("cd ../aside && pytest")
    committed.record(edit(str(aside / "app.py")), there, shell("ls"))
    assert committed.json("status")["verification"] == "passed"
    committed.record(edit("app.py"), there | {"actor": "helper"})
    assert committed.json("status")["verification"] == "unchecked"


def test_a_pass_that_never_got_its_fingerprint_still_goes_stale(committed):
    with RunningSession(committed, env={"PATH": str(only(committed, "sh", "cat"))}) as session:
        session.send(passing())
    assert committed.json("status")["verification"] == "passed"
    committed.write("app.py", "two")
    assert committed.json("status")["verification"] == "unchecked"


def only(sandbox, *programs):
    (folder := sandbox.home / "bin").mkdir()
    for name in programs:
        (folder / name).symlink_to(require(name))
    return folder


def test_a_new_recorder_takes_the_fingerprint_that_the_last_one_could_not(committed):
    programs = only(committed, "sh", "cat")
    with RunningSession(committed, env={"PATH": str(programs)}) as session:
        session.send(passing())
        os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
        (programs / "git").symlink_to(require("git"))
        os.kill(recorder, signal.SIGKILL)
        session.wait_for_fingerprint()
        assert committed.json("status")["verification"] == "passed"


def test_hooks_wait_when_the_sockets_queue_is_full(committed):
    small_queue = [require("unshare"), "--map-root-user", "--net", "sh", "-c"]
    if subprocess.run([*small_queue, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    prefix = [*small_queue, 'echo 1 > /proc/sys/net/core/somaxconn && exec "$@"', "sh"]
    with RunningSession(committed, prefix=prefix) as session:
        session.send(TURN)
        os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
        hooks = 'for n in 1 2 3 4 5 6; do echo "$0" | "$CULLY_HOME/bin/hook" generic & done'
        line = f"{hooks}; sleep 1; kill -CONT $1; wait"
        environment = {**committed.env, "CULLY_SESSION": session.id}
        subprocess.run(["sh", "-c", line, '{"tool": "search"}', str(recorder)], env=environment, check=True)
        assert len(session.steps()) == 6
