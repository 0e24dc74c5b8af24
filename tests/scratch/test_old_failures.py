import json
import os
import subprocess

import pytest

from cully.checks.failed_tests import failed_tests
from cully.journal.event import TestCounts
from tests.scratch.projects import start_work, use
from tests.support.programs import require
from tests.support.running import WAIT_FOR_EOF, RunningSession
from tests.support.sandbox import TURN, edit, eventually, shell, start
from tests.verdict.views import verify

TESTS = """import pytest, app


@pytest.mark.parametrize("number", range(12))
def test_works(number):
    assert number not in app.BROKEN
"""
ONLY_OLD = "1 test, which fails on main too; nothing new"


def breaks(sandbox, *numbers, remark=""):
    sandbox.write("app.py", f"BROKEN = {list(numbers)}  # {remark}\n")


@pytest.fixture
def red(sandbox):
    """One test fails on main."""
    sandbox.write("test_app.py", TESTS)
    sandbox.env["PYTHONDONTWRITEBYTECODE"] = "1"
    breaks(sandbox, 1)
    start_work(sandbox)
    return sandbox


def failures(sandbox):
    found = verify(sandbox)["failures"]
    return found["new"], found["old"], found["unknown"]


def allowed(sandbox, *words):
    return sandbox.cully("verify", "--allow-old-failures", *words, check=False).returncode == 0


def check(sandbox, *words):
    return sandbox.cully("check", *words, check=False)


def test_the_baseline_first_runs_what_has_not_been_run(red):
    breaks(red, 1, 2)
    assert check(red, "--baseline").returncode == 1
    assert failures(red) == (1, 1, 0)


def test_a_test_that_was_red_before_is_told_from_one_that_the_change_breaks(red):
    breaks(red, 1, remark="harmless")
    check(red)
    assert (failures(red), allowed(red)) == ((0, 0, 1), False)
    assert "cully check --baseline" in red.cully("verify", check=False).stdout
    assert check(red, "--baseline").returncode == 0
    assert (verify(red)["verdict"], verify(red)["reason"], allowed(red)) == ("failing", ONLY_OLD, True)
    assert red.json("verify", check=False)["failures"] == verify(red)["failures"]
    assert red.cully("verify", check=False).returncode == 1

    breaks(red, 1, 2)
    assert not allowed(red)
    assert "nothing new" not in verify(red)["reason"]
    check(red)
    assert (failures(red), allowed(red)) == ((1, 1, 0), False)
    assert "1 failure is new, and 1 test fails on main too" in verify(red)["reason"]
    again = check(red, "--baseline")
    assert (again.returncode, "in a copy" in again.stderr) == (1, False)

    breaks(red, 2)  # the old one is mended, and only a digit tells the other from it
    check(red)
    assert (failures(red), allowed(red)) == ((1, 0, 0), False)


def test_a_run_that_was_seen_on_the_base_counts_and_many_failures_are_told_apart(red):
    red.git("checkout", "-q", "main")
    breaks(red, *range(10))
    red.write(".cully.toml", "allow_old_failures = true\n")
    red.commit()
    check(red)
    red.git("checkout", "-qb", "more")
    breaks(red, *range(10), 11)
    check(red, "--", "pytest", "-k", "11")
    assert failures(red) == (1, 0, 0)
    breaks(red, *range(9))
    check(red)
    assert (failures(red), red.cully("verify", check=False).returncode) == ((0, 9, 0), 0)
    red.commit()
    assert red.cully("verify", "--commit", "HEAD", check=False).returncode == 0
    pushed = f"refs/heads/more {red.git('rev-parse', 'HEAD').strip()} refs/heads/more {'0' * 40}\n"
    assert "only old failures" in red.cully("verify", "--push", stdin=pushed).stdout


def test_a_run_that_gave_up_or_was_narrowed_does_not_show_that_nothing_is_new(red):
    check(red)
    breaks(red, 1, 2)
    check(red, "--", "pytest", "-x")
    assert (failures(red)[1:], allowed(red)) == ((1, 1), False)
    check(red, "--baseline")
    assert failures(red)[:2] == (1, 1)
    breaks(red, 1, 3)
    check(red, "--", "pytest", "-k", "1")
    assert not allowed(red)


def test_a_failure_with_no_name_is_never_old(sandbox):
    sandbox.write("ci", "#!/bin/sh\necho it broke; exit 1\n").chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]')
    start_work(sandbox)
    sandbox.write("app.py", "")
    check(sandbox)
    assert check(sandbox, "--baseline").returncode == 1
    assert (failures(sandbox), allowed(sandbox)) == ((0, 0, 1), False)


def test_skipping_the_new_failure_does_not_leave_only_old_ones(red):
    check(red)
    red.write("test_more.py", "def test_more():\n    assert False\n")
    check(red)
    red.write("test_more.py", "import pytest\n\n\n@pytest.mark.skip\ndef test_more():\n    assert False\n")
    check(red)
    assert (allowed(red), "nothing new" in verify(red)["reason"]) == (False, False)
    red.cully("verify", "--accept", check=False)
    assert allowed(red)


def run_tests(session, sandbox):
    session.send(start("pytest"))
    done = subprocess.run(["pytest"], cwd=sandbox.project, env=sandbox.env, capture_output=True, text=True)
    session.send(shell("pytest", done.returncode, done.stdout))
    session.wait_until_filed()


def test_old_failures_alone_ring_nothing_and_get_no_advice_but_a_new_one_does(red):
    rung = red.folder / "rung"
    command = ("--nudge", "sh", "-c", WAIT_FOR_EOF)
    with RunningSession(
        red, command=command, env={"CULLY_NOTIFY_COMMAND": f"sh -c 'cat >> {rung}'"}
    ) as session:
        for number in range(5):
            run_tests(session, red)
            breaks(red, 1, remark=number)
            session.send(edit("app.py"))
        run_tests(session, red)
        status = session.status()
        assert (status["verdict_reason"], status["loops"]) == (ONLY_OLD, 1)
        assert "only old failures" in red.cully("status").stdout
        assert "undo" not in red.cully("rescue").stdout
        assert (rung.exists(), "Told the agent" in red.cully("timeline").stdout) == (False, False)
        breaks(red, 1, 2)
        session.send(edit("app.py"))
        run_tests(session, red)
        eventually(lambda: rung.exists() and "Loop" in rung.read_text())
        assert "Told the agent" in red.cully("timeline").stdout
        assert "undo" in red.cully("rescue").stdout


def test_the_gate_names_the_baseline_and_sends_back_only_for_what_is_new(red):
    with RunningSession(red, command=("--gate", "sh", "-c", WAIT_FOR_EOF)) as session:

        def gate_after(*broken):
            session.send({"tool": "working"})
            breaks(red, *broken, remark=os.urandom(4).hex())
            session.send(edit("app.py"))
            run_tests(session, red)
            return session.send(TURN).decode()

        assert "cully check --baseline" in gate_after(1)
        check(red, "--baseline")
        assert session.send(TURN) == b""
        line = gate_after(1, 2)
        assert ("1 failure is new" in line, "--baseline" in line) == (True, False)
        assert gate_after(1) == ""
        assert "failing check" not in red.cully("suggestions").stdout


def test_on_main_an_agent_cannot_make_a_failure_old_by_committing_it(sandbox):
    sandbox.write("test_app.py", TESTS)
    breaks(sandbox)
    sandbox.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00"
    sandbox.commit()
    del sandbox.env["GIT_COMMITTER_DATE"]
    with RunningSession(sandbox) as session:
        breaks(sandbox, 1)
        sandbox.env["GIT_COMMITTER_DATE"] = "2090-01-01T00:00:00"
        sandbox.commit()
        run_tests(session, sandbox)
        assert failures(sandbox) == (0, 0, 1)


def test_nodes_reporters_give_the_same_names_with_their_groups(sandbox):
    groups = "['a', 'b'].map(name => describe(name, () => { it('works', () => { throw 1; }); }));"
    sandbox.write("x.test.js", f"const {{ describe, it }} = require('node:test');\n{groups}\n")
    for reporter in ("tap", "spec"):
        words = [require("node"), "--test", f"--test-reporter={reporter}"]
        output = subprocess.run(words, cwd=sandbox.project, capture_output=True, text=True).stdout
        found = failed_tests(output, "", str(sandbox.project), TestCounts(0, 2), whole=True)
        assert found[:2] == (("x.test.js a > works", "x.test.js b > works"), True)


JAVASCRIPT = (
    "describe('sum', () => {\n  it('adds 1', () => { throw new Error('no'); });\n  it('is', () => {});\n});\n"
)
GO = 'package {0}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{ {1} }}\n'
UNITTEST = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
PROJECTS = {
    "node": (
        {"package.json": json.dumps({"scripts": {"test": "node --test"}})},
        "{}.test.js",
        lambda _, fails: "const { describe, it } = require('node:test');\n" + (JAVASCRIPT if fails else ""),
    ),
    "go": (
        {"go.mod": "module example.org/demo\n\ngo 1.19\n"},
        "{}/a_test.go",
        lambda name, fails: GO.format(name, 't.Run("x", (*testing.T).Fail)' if fails else ""),
    ),
    "cargo": (
        {"Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\n', ".gitignore": "target\nCargo.lock\n"},
        "tests/{}.rs",
        lambda _, fails: f"#[test]\nfn it() {{ assert!({str(not fails).lower()}); }}\n",
    ),
    "python3": ({}, "test_{}.py", lambda _, fails: UNITTEST.format("self.fail()" if fails else "pass")),
}


@pytest.mark.parametrize("program", PROJECTS)
def test_with_real_runners_a_namesake_in_another_file_is_new(sandbox, program):
    use(sandbox, program, *(["npm"] if program == "node" else []))
    files, path, text = PROJECTS[program]
    for name, content in {
        **files,
        path.format("a"): text("a", True),
        path.format("b"): text("b", False),
    }.items():
        sandbox.write(name, content)
    start_work(sandbox)
    sandbox.write("data.json", "{}")
    check(sandbox)
    check(sandbox, "--baseline")
    assert verify(sandbox)["reason"] == ONLY_OLD
    for name in "ab":
        sandbox.write(path.format(name), text(name, name == "b"))
    check(sandbox)
    assert failures(sandbox)[:2] == (1, 0)


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("--- FAIL: TestA (0.00s)\npanic: boom\nFAIL\tdemo\t0.1s\nFAIL\n", None),
        ("--- FAIL: TestA (0.00s)\nFAIL\tdemo\t0.1s\nFAIL\tdemo/b [build failed]\nFAIL\n", None),
        ("FAILED a.py::test_a - no\n2 failed in 0.1s\n", 2),
        ("FAIL Required test coverage of 90% not reached\nFAILED a.py::test_a\n1 failed in 0.1s\n", 1),
        (
            "FAIL a.test.js\n  ● adds\nFAIL b.test.js\n  ● Test suite failed to run\nTest Suites: 2 failed\n",
            1,
        ),
    ],
)
def test_names_are_not_all_where_more_has_failed_or_did_not_run(output, failed):
    found = failed_tests(output, "", "/project", failed and TestCounts(0, failed), whole=True)
    assert (len(found.names), found.complete) == (1, False)


@pytest.mark.parametrize("place", range(5))
def test_cargos_two_streams_may_come_in_any_order(place):
    lines = ["failures:", "    it", "", "test result: FAILED. 0 passed; 1 failed; 0 ignored"]
    lines.insert(place, "error: test failed, to rerun pass `--test b`")
    output = "\n".join(["running 1 test", *lines, ""])
    assert failed_tests(output, "cargo test", "/p", TestCounts(0, 1), whole=True)[0] == ("--test b it",)


def test_a_line_on_one_stream_is_not_broken_by_the_other(sandbox):
    halves = "printf '1 fai'; sleep .2; echo noise >&2; sleep .2; echo 'led, 2 passed in 0.1s'; exit 1"
    sandbox.write("pytest", f"#!/bin/sh\n{halves}\n").chmod(0o755)
    check(sandbox, "--", "./pytest")
    assert "(2 passed, 1 failed)" in sandbox.cully("verify", check=False).stdout
