import subprocess

import pytest

from tests.scratch.projects import BUGGY, NEW_TEST, copies, everything_in, fix, script_project
from tests.support.programs import CULLY, require
from tests.support.running import RunningSession
from tests.support.sandbox import eventually, shell


def verdict(project, *words):
    return project.json("verify", *words, check=False)["verdict"]


def test_a_pass_in_the_copy_verifies_the_commit_and_not_the_work_tree(project):
    fix(project)
    project.commit()
    project.write("src/ledger/__init__.py", BUGGY)
    before = everything_in(project.project)
    done = project.cully("check", "--commit", "HEAD")
    assert ("2 passed" in done.stdout, "VERIFIED" in done.stderr) == (True, True)
    assert (verdict(project, "--commit", "HEAD"), verdict(project)) == ("verified", "unverified")
    assert "Nothing is needed" in project.cully("check", "--commit", "HEAD").stdout
    assert (everything_in(project.project), copies(project)) == (before, [])


def test_a_file_that_was_never_added_fails_the_commit_and_the_work_tree_stays_verified(project):
    project.write("tests/test_more.py", "import more\n\n\ndef test_it():\n    pass\n")
    project.commit()
    project.write("src/more.py", "")
    project.cully("check")
    assert project.cully("check", "--commit", "HEAD", check=False).returncode == 1
    assert (verdict(project, "--commit", "HEAD"), verdict(project)) == ("failing", "verified")


def test_a_failure_in_the_copy_never_makes_the_same_work_tree_failing_and_a_pass_clears_none(project):
    project.write("tests/test_ledger.py", NEW_TEST)
    project.commit()
    project.cully("check", "--commit", "HEAD", check=False)
    assert verdict(project) == "unverified"
    project.cully("check", check=False)
    project.cully("check", "--commit", "main")
    assert verdict(project) == "failing"


@pytest.mark.parametrize(
    ("script", "said"),
    [("echo more >> value.sh", "value.sh changed while it ran"), ("sleep 30", "did not end")],
)
def test_a_check_that_changes_the_commits_files_or_does_not_end_verifies_nothing(sandbox, script, said):
    script_project(sandbox, script).commit()
    done = sandbox.cully("check", "--commit", "HEAD", "--timeout", 2, check=False)
    assert (done.returncode, said in done.stderr, verdict(sandbox, "--commit", "HEAD")) == (
        2,
        True,
        "unverified",
    )


def test_a_failing_test_that_was_skipped_is_weakened_in_a_copy_too(project):
    project.write("tests/test_ledger.py", NEW_TEST)
    project.cully("check", check=False)
    skip = "import pytest\n\n\n@pytest.mark.skip\ndef test_first"
    project.write("tests/test_ledger.py", NEW_TEST.replace("def test_first", skip))
    project.commit()
    project.cully("check", "--commit", "HEAD")
    assert verdict(project, "--commit", "HEAD") == "partial"


def test_a_variable_that_leaves_tests_out_does_so_in_the_copy_too(project):
    project.write("tests/test_ledger.py", NEW_TEST)
    project.commit()
    project.cully("check", "--commit", "HEAD", env={"PYTEST_ADDOPTS": "-k empty"}, check=False)
    assert verdict(project, "--commit", "HEAD") != "verified"


def test_from_a_sandbox_the_results_reach_the_store_through_the_session(project):
    fix(project)
    project.commit()
    only_tmp = [
        require("bwrap"),
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--bind",
        *[project.env["TMPDIR"]] * 2,
    ]
    with RunningSession(project) as session:
        for line in ("prove", "check --commit HEAD"):
            done = subprocess.run(
                [*only_tmp, CULLY, *line.split()],
                cwd=project.project,
                env=project.env,
                capture_output=True,
                text=True,
            )
            assert (done.returncode, "cully-record:" in done.stderr) == (0, True), done.stderr
            session.send(shell(f"cully {line}", 0, done.stdout + done.stderr))
        eventually(lambda: verdict(project, "--commit", "HEAD") == "verified")
        assert project.json("verify")["proof"]["result"] == "proven"
        assert session.status()["checks"]["failed"] == 0
