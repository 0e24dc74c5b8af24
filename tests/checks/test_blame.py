"""Which checks a run is held to, and how many failures it has."""

from cully.checks.failed_tests import failed_tests
from cully.journal import event
from tests.verdict.views import verify

TASKS = "lint:\n\truff check --no-cache .\ntest: lint\n\tpytest -q -p no:cacheprovider\n"
OK, BAD = "def test_it():\n    pass\n", "def test_it():\n    assert False\n"
MAVEN = """\
[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.9 s <<< FAILURE! - in shop.CalcTest
[ERROR] adds(shop.CalcTest)  Time elapsed: 0.1 s  <<< FAILURE!
[ERROR] Failures:
[ERROR]   CalcTest.adds:1 expected:<5> but was:<-1>
[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0
"""


def project(sandbox, tasks):
    sandbox.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for path, text in {"Makefile": tasks, "test_it.py": OK, ".gitignore": "__pycache__"}.items():
        sandbox.write(path, text)
    sandbox.commit()


def test_a_failed_task_does_not_fail_the_linter_that_it_runs_first(sandbox):
    project(sandbox, TASKS)
    sandbox.write("test_it.py", BAD)
    assert "make test   1 failed" in sandbox.cully("check", check=False).stderr
    assert [each["state"] for each in verify(sandbox)["checks"]] == ["failed", "optional"]
    sandbox.write("test_it.py", OK)
    assert "make test   1 passed" in sandbox.cully("check").stderr
    assert [each["state"] for each in verify(sandbox)["checks"]] == ["passed", "passed"]


def test_one_failed_test_is_one_new_failure_though_more_may_not_have_run(sandbox):
    project(sandbox, "test:\n\tpytest -qx -p no:cacheprovider\n")
    sandbox.cully("check")
    sandbox.write("test_it.py", BAD)
    assert "1 failure is new" in sandbox.cully("check", check=False).stderr


def test_a_part_of_what_has_passed_is_not_listed_again(sandbox):
    project(sandbox, "test:\n\tpytest -q -p no:cacheprovider\n")
    sandbox.cully("check", "--", "pytest", "-p", "no:cacheprovider", "-k", "it")
    assert "narrowed" in sandbox.cully("verify", check=False).stdout
    sandbox.cully("check")
    assert "narrowed" not in sandbox.cully("verify").stdout + sandbox.cully("verify", "--markdown").stdout


def test_a_test_that_is_named_in_two_ways_is_one():
    found = failed_tests(MAVEN, "mvn test", "/shop", event.TestCounts(0, 1), whole=True)
    assert found.names == ("adds(shop.CalcTest)",)


def test_a_focus_that_only_the_output_shows_narrows_the_projects_own_check(sandbox):
    said = "Run options: include {:focus=>true}\n.\n\nFinished in 0.01 seconds\n1 example, 0 failures\n"
    sandbox.write("../bin/rspec", f"#!/bin/sh\necho '{said}'").chmod(0o755)
    sandbox.env["PATH"] = f"{sandbox.folder}/bin:{sandbox.env['PATH']}"
    for path in ("calc.gemspec", "spec/calc_spec.rb"):
        sandbox.write(path, "")
    sandbox.commit()
    assert "leftover `.only`, `fit`" in sandbox.cully("check", check=False).stderr
    sandbox.cully("check", "--commit", "HEAD", check=False)
    assert [verify(sandbox, commit=commit)["verdict"] for commit in (None, "HEAD")] == ["partial"] * 2
