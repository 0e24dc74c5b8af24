import signal
import subprocess
import sys

import pytest

from tests.support.programs import CULLY, require
from tests.support.running import RunningSession
from tests.support.sandbox import read, shell
from tests.support.tmux import Tmux
from tests.verdict.views import agreed_verdict, status, verify


def own_check(sandbox, script):
    sandbox.write("ci", f"#!/bin/sh\n{script}\n").chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]')


def test_streams_and_the_exit_code_are_the_checks_own(project):
    own_check(project, r"cat; printf 'caf\351'; echo secret-words >&2; exit 3")
    done = project.cully("check", stdin="in ", check=False)
    assert (done.returncode, done.stdout, "\nsecret-words\n" in done.stderr) == (3, "in caf\udce9", True)
    assert project.cully("check", "--", "./ci", check=False).stderr == "secret-words\n"
    assert verify(project)["verdict"] == "failing"
    stored = b"".join(path.read_bytes() for path in project.cully_home.rglob("*") if path.is_file())
    assert b"secret-words" not in stored


def test_on_a_terminal_it_has_a_terminal_of_the_same_size_and_ctrl_c_is_no_result(project):
    size = "import os; print('size', *os.get_terminal_size(1), os.isatty(0), os.isatty(2))"
    talk = 'read word; echo "got $word"; sleep 60'
    own_check(project, f'trap "echo stopped; exit 2" INT; {sys.executable} -c "{size}"; {talk}')
    with Tmux(project.env) as tmux:
        tmux.start(
            ["sh", "-c", f"trap : INT; {CULLY} check; echo ended $?; read line"], project.project, 91, 23
        )
        tmux.wait("size 91 23 True True")
        tmux.keys("a", "Enter")
        tmux.wait("got a")
        tmux.keys("C-c")
        assert "stopped" in tmux.wait("ended 2")
    assert verify(project)["cause"] == "unseen"


def test_a_signal_to_cully_alone_reaches_the_check_and_ends_cully_as_it_did(project):
    own_check(project, "echo ready; exec sleep 60")
    with subprocess.Popen(
        [CULLY, "check"], cwd=project.project, env=project.env, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.terminate()
    assert (process.returncode, verify(project)["verdict"]) == (-signal.SIGTERM, "unverified")


def test_a_process_left_in_the_background_does_not_hold_it_up(project):
    own_check(project, "(read line < ~/fifo) &\nseq 100000")
    script = f"mkfifo ~/fifo; {CULLY} check > ~/out; echo > ~/fifo; tail -1 ~/out"
    assert subprocess.check_output(["sh", "-c", script], cwd=project.project, env=project.env) == b"100000\n"


def test_it_is_no_session_and_hides_none(project):
    project.record(read())
    session = status(project)["session"]
    project.cully("check", "--", "pytest", "-q")
    assert (status(project)["session"], agreed_verdict(project)) == (session, "verified")
    assert len(project.cully("timeline", "--all").stdout.splitlines()) == 2


def test_inside_a_session_it_is_counted_once(project):
    with RunningSession(project) as session:
        done = project.cully("check", "--", "pytest", "-q", env={"CULLY_SESSION": session.id})
        session.send(shell("cully check -- pytest -q", 0, done.stdout))
    assert status(project)["checks"] == {"passed": 1, "failed": 0, "unknown": 0}
    assert (agreed_verdict(project), len(verify(project)["evidence"])) == ("verified", 1)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo '# late' >> app.py", "unverified"),
        ("rm app.py", "unverified"),
        ("echo x > tmp.out; rm tmp.out", "verified"),
        ("git stash -q; git stash pop -q", "unverified"),
        ("date +%N > report.txt", "verified"),
    ],
)
def test_it_counts_for_the_content_that_it_saw(project, script, verdict, inside):
    own_check(project, script)
    project.write("app.py", "uncommitted")
    done = project.cully("run", "cully", "check") if inside else project.cully("check")
    assert (verify(project)["verdict"], "app.py changed while it ran" in done.stderr) == (
        verdict,
        verdict != "verified",
    )


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo '# late' >> app.py", "unverified"),
        ("echo x = 1 > new.py", "unverified"),
        ("rm app.py", "unverified"),
        ("date +%N > report.txt", "verified"),
    ],
)
def test_a_change_is_seen_though_files_are_stamped_by_a_slow_clock(project, script, verdict, inside):
    own_check(project, script)
    words = ["run", "cully", "check"] if inside else ["check"]
    subprocess.run(
        [require("faketime"), "-f", "+60", CULLY, *words],
        cwd=project.project,
        env={**project.env, "NO_FAKE_STAT": "1"},
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=120,
    )
    assert verify(project)["verdict"] == verdict


def test_it_runs_each_required_family_at_the_root(project):
    project.write(
        "Makefile",
        "test:\n\t@pytest -q\nlint:\n\t@ruff check --quiet --no-cache --select F . && echo linted\n",
    )
    project.write(".cully.toml", 'require = ["lint", "test"]')
    done = project.cully("check", cwd=project.write("sub/a.py", "").parent)
    assert ("1 passed" in done.stdout, "linted" in done.stdout, verify(project)["verdict"]) == (
        True,
        True,
        "verified",
    )


def test_what_is_no_check_verifies_nothing(project):
    assert "Name it in .cully.toml" in project.cully("check", "--", "true").stderr
    assert verify(project)["verdict"] == "unverified"


def test_with_no_check_to_run_it_says_how_to_name_one(project):
    (project.project / "test_app.py").unlink()
    done = project.cully("check", check=False)
    assert (done.returncode, "cully check -- COMMAND" in done.stderr) == (2, True)


def test_a_missing_program_is_a_check_that_could_not_run(project):
    assert project.cully("check", "--", "jest", check=False).returncode == 127
    found = verify(project)
    assert (found["verdict"], [note["kind"] for note in found["notes"]]) == ("unverified", ["could-not-run"])
    (project.project / "test_app.py").unlink()  # now it may be the project's check
    project.cully("check", "--", "jest", check=False)
    assert "could not run" in verify(project)["reason"]


def test_the_check_runs_even_where_nothing_can_be_recorded(project):
    done = project.cully("check", "pytest", "-q", env={"CULLY_HOME": "/dev/null/cully"})
    assert ("1 passed" in done.stdout, "nothing was recorded" in done.stderr) == (True, True)


def test_what_it_leaves_in_the_background_lives_on_and_is_heard(project):
    own_check(project, "(sleep 0.6; echo late) & echo now")
    assert project.cully("check").stdout == "now\nlate\n"


def test_a_named_check_may_set_variables(project):
    project.write("ci", '#!/bin/sh\ntest "$MODE" = "a b"').chmod(0o755)
    project.write(".cully.toml", """checks = ["MODE='a b' ./ci"]""")
    project.cully("check")
    assert verify(project)["verdict"] == "verified"


def test_purging_a_directory_that_holds_other_things_takes_its_evidence_too(project):
    project.env["CULLY_HOME"] = str(shared := project.home / "state")
    own_check(project, "true")
    project.cully("check")
    project.cully("verify")
    (shared / "theirs").touch()
    project.cully("uninstall", "--purge")
    assert [path.name for path in shared.iterdir()] == ["theirs"]
