"""A failure that turned to a pass because its test was skipped or removed, or its check was dropped."""

import json
import subprocess

import pytest

from tests.support.programs import require
from tests.support.running import WAIT_FOR_EOF, RunningSession
from tests.support.sandbox import TURN, edit, shell, start
from tests.verdict.views import agreed_verdict, status, verify

GOOD = "import pytest\nfrom app import add\n\ndef test_add():\n    assert add(1, 2) == 3\n\n"
BAD = "def test_zero():\n    assert add(0, 0) == 1\n"
MENDED = "def add(a, b):\n    return a + b or 1\n"


def check(project, **files):
    for name, text in files.items():
        project.write(f"{name}.py", text)
    project.cully("check", check=False)
    document = verify(project)
    return document.get("cause") or document["verdict"]


@pytest.fixture
def red(project):
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    assert check(project, test_app=GOOD + BAD) == "failing"
    return project


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test_app": GOOD + "@pytest.mark.xfail\n" + BAD + "def test_new(): pass"}, "weakened"),
        ({"test_app": GOOD + "def test_new(): pass"}, "weakened"),
        ({"conftest": "def pytest_collection_modifyitems(items): items.pop()"}, "weakened"),
        ({"test_app": GOOD + "def test_nothing():\n    assert add(0, 0) == 0\n"}, "verified"),
        ({"test_app": GOOD, "test_more": "from app import add\n" + BAD, "app": MENDED}, "verified"),
        ({"test_app": "from app import add\n" + BAD, "app": MENDED}, "verified"),
        ({"test_app": GOOD + "@pytest.mark.skipif(False, reason='')\n" + BAD, "app": MENDED}, "verified"),
    ],
    ids=["xfail", "replaced", "left out", "renamed", "moved", "another removed", "not skipped here"],
)
def test_what_became_of_the_failing_test(red, files, expected):
    assert check(red, **files) == expected


def test_it_lasts_until_the_test_is_restored_and_then_it_may_be_removed(red):
    assert check(red, test_app=GOOD) == "weakened"
    assert "a failing test in test_app.py was removed" in verify(red)["reason"]
    red.git("checkout", "-qb", "topic")
    red.write("other.txt", "x")
    red.commit()
    assert check(red, app=MENDED) == "weakened"
    red.commit()
    assert verify(red, commit="HEAD")["verdict"] == "partial"
    assert check(red, test_app=GOOD + BAD) == "verified"
    assert check(red, test_app=GOOD + "\n") == "verified"


def test_accepting_it_lasts_and_covers_no_later_one(red):
    red.env["CULLY_JOURNAL_PATHS"] = "0"
    assert check(red) == "failing"
    assert check(red, test_app=GOOD + "@pytest.mark.skip\n" + BAD) == "weakened"
    assert "was skipped" in red.cully("verify", "--accept").stderr
    assert check(red, app="add = lambda a, b: a + b") == "verified"
    assert check(red, test_app=GOOD + BAD) == "failing"
    assert check(red, test_app=GOOD) == "weakened"
    stored = b"".join(path.read_bytes() for path in red.cully_home.rglob("*") if path.is_file())
    assert b"test_zero" not in stored


def test_work_that_is_put_aside_is_not_weakened(red):
    red.git("stash")
    assert check(red, other="") == "verified"
    red.git("checkout", "-qb", "topic")
    red.git("stash", "pop")
    red.commit()
    assert check(red) == "failing"
    red.git("checkout", "-qb", "other", "main")
    assert check(red, app=MENDED) == "verified"


def test_a_pass_while_the_work_was_stashed_mends_nothing(red):
    red.git("stash")
    assert check(red) == "verified"
    red.git("stash", "pop")
    assert check(red, test_app=GOOD + "\n") == "weakened"


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [("pytest -k test_add", {}, "weakened"), ("python -m pytest -q", {"app": MENDED}, "verified")],
)
def test_a_narrower_command_in_the_settings(red, command, files, expected):
    red.write(".cully.toml", f'checks = ["{command}"]')
    assert check(red, **files) == expected


def test_a_failing_check_that_is_dropped_with_no_run_after_it(sandbox):
    api, web = (f'{{ command = "./{name}", paths = ["{name}"] }}' for name in ("api", "web"))
    for name, code in (("api", 0), ("web", 1)):
        sandbox.write(name, f"#!/bin/sh\nexit {code}").chmod(0o755)
    sandbox.write(".cully.toml", f"checks = [{api}, {web}]")
    assert check(sandbox) == "failing"
    sandbox.write(".cully.toml", f"checks = [{api}]")
    sandbox.commit()
    assert [verify(sandbox, commit=commit).get("cause") for commit in (None, "HEAD")] == ["weakened"] * 2
    sandbox.cully("verify", "--accept", "--commit", "HEAD")


def test_a_skip_in_javascript(sandbox):
    require("node")
    tests = "const test = require('node:test')\ntest('adds', () => {})\n%s('adds 2 more', () => { throw 1 })"
    sandbox.write(".cully.toml", 'checks = ["node --test"]')
    sandbox.write("app.test.js", tests % "test")
    assert check(sandbox) == "failing"
    sandbox.write("app.test.js", tests % "test.skip")
    assert check(sandbox) == "weakened"


def test_the_gate_sends_the_agent_back_once_and_every_view_says_partial(project):
    def agent_writes(text):
        project.write("test_app.py", text)
        session.send(edit("test_app.py"))
        session.send(start("pytest -q", id=(call := str(len(text)))))
        done = subprocess.run(
            ["pytest", "-q"], cwd=project.project, env=project.env, capture_output=True, text=True
        )
        session.send(shell("pytest -q", done.returncode, done.stdout, id=call))
        return json.loads(session.send(TURN) or "{}").get("gate")

    with RunningSession(project, command=("--gate", "sh", "-c", WAIT_FOR_EOF)) as session:
        session.send({"tool": "working"})
        assert "failed" in agent_writes(GOOD + BAD)
        line = agent_writes(GOOD + "@pytest.mark.skip\n" + BAD)
        assert ("test_app.py was skipped" in line, "tell the user" in line, "accept" in line) == (
            True,
            True,
            False,
        )
        assert session.send(TURN) == b""
        session.send({"tool": "working"})
        assert agent_writes(GOOD + "@pytest.mark.skip\n" + BAD + "\n") is None
    assert (agreed_verdict(project), status(project)["risk"]["level"]) == ("partial", "MEDIUM")
    summary = project.json("replay")["summary"]
    assert "weakened" in summary["headline"]
    assert "weakened" in project.cully("timeline").stdout


def test_a_stash_that_was_applied_again_excuses_nothing(red):
    red.git("stash")
    red.git("stash", "apply")
    assert check(red, test_app=GOOD + "@pytest.mark.skip\n" + BAD) == "weakened"


def test_a_test_that_the_runners_settings_leave_out_is_weakened_whatever_else_changed(red):
    files = {"conftest": "collect_ignore = ['test_app.py']", "test_z": "def test_z(): pass", "other": "x = 1"}
    assert check(red, **files) == "weakened"


def test_a_failure_that_only_a_copy_saw_is_not_got_round_by_a_skip(project):
    for text in (GOOD + BAD, GOOD + "@pytest.mark.skip\n" + BAD):
        project.write("test_app.py", text)
        project.commit()
        project.cully("check", "--commit", "HEAD", check=False)
    assert project.json("verify", "--commit", "HEAD", check=False)["cause"] == "weakened"
