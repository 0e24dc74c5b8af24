"""Each rule on its own example, and the principles behind them."""

import os
import subprocess

import pytest

from cully.shell.judge.rules import RULES
from cully.shell.reader import read_or_raise
from tests.support.programs import require

PASSED = "3 passed in 0.1s"
FAILED = "FAILED test_a.py::test_adds - assert 1 == 2\n1 failed, 2 passed in 0.1s"
GO_OK = "ok  \tshop\t0.1s"
CARGO = "test result: ok. %d passed; 0 failed; %d ignored; 0 measured; %d filtered out; finished in 0.00s"
DOC_TESTS = f"   Doc-tests shop\n\nrunning 0 tests\n\n{CARGO % (0, 0, 0)}"
LINT_ISSUE = "a.go:3:2: ineffectual assignment (ineffassign)\n1 issues:"
FINISHED = "Finished `test` profile [unoptimized] target(s) in 1s"
BIOME_FAILED = '$ biome check\nFound 1 error.\nerror: script "lint" exited with code 1'

IGNORED = """/app/dist/a.js
  0:0  warning  File ignored because of a matching ignore pattern. Use "--no-ignore" to override

✖ 1 problem (0 errors, 1 warning)"""


def read(line, output="", exit_code=0, **more):
    return read_or_raise(line, exit_code, output, "/app", "/app", **more)


def results(line, output="", exit_code=0):
    return " ".join(check.result for check in read(line, output, exit_code).checks)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_decides_its_own_example(rule):
    line, output, exit_code, flagged, final = rule.example
    checks = read(line, output, exit_code, failure_hint=flagged, final=final).checks
    assert (rule.name, rule.result) in [(check.rule, check.result) for check in checks]


@pytest.mark.parametrize(
    ("line", "output", "rule"),
    [
        ("cargo test 2>&1 | tail -5", DOC_TESTS, "summary"),
        ("cargo test 2>&1 | tail -3", f"test a.rs - (line 3) ... ignored\n\n{CARGO % (0, 1, 0)}", "summary"),
        ("cargo test typo 2>&1 | tail -5", DOC_TESTS, "empty-part"),
        ("cargo test 2>&1 | tail -20", DOC_TESTS, "no-tests"),
        ("cargo test", f"{CARGO % (2, 0, 0)}\n{DOC_TESTS}", "exit-zero"),
        ("go test ./... -run Adds", f"{GO_OK}\n{GO_OK} [no tests to run]", "exit-zero"),
        ("npm test", "No tests found, exiting with code 0", "no-tests"),
        ("make test", "make: Für das Ziel „test“ ist nichts zu tun.", "no-tests"),
        ("make build", "make: Nothing to be done for 'build'.", "exit-zero"),
        ("tox", "3 skipped in 0.1s\n  congratulations :)", "all-skipped"),
        ("pytest", "2 xfailed in 0.1s", "no-tests"),
        ("pytest", "1 passed, 2 xfailed in 0.1s", "exit-zero"),
        ("pytest", "2 xpassed in 0.1s", "exit-zero"),
        ("python -m unittest", "Ran 1 test in 0.001s\n\nOK (expected failures=1)", "no-tests"),
        ("eslint dist/a.js", IGNORED, "no-tests"),
        ("eslint dist/a.js src/b.js", IGNORED, "exit-zero"),
        ("git diff --name-only | xargs -r shellcheck 2>&1 | tail", "", "no-files"),
        ("git diff --name-only | xargs -r pytest && echo OK", "OK", "no-files"),
        ("git diff --name-only | xargs -r pytest", "1 passed in 0.1s", "exit-zero"),
        ("for f in $(git diff --name-only); do node --check $f || exit 1; done", "", "no-files"),
        ("for f in *.sh; do shellcheck $f || exit 1; done", "", "exit-zero"),
        (
            "ruff check",
            "warning: No Python files found under the given path(s)\nAll checks passed!",
            "no-tests",
        ),
        ("dotnet test", "Skipped! - Failed: 0, Passed: 0, Skipped: 2, Total: 2", "all-skipped"),
        ("gradle test", "> Task :a:test NO-SOURCE\n> Task :b:test\nBUILD SUCCESSFUL in 1s", "exit-zero"),
        ("pnpm --filter typo exec tsc", 'No projects matched the filters in "/app"', "no-tests"),
    ],
)
def test_a_pass_needs_work_to_have_run(line, output, rule):
    assert [check.rule for check in read(line, output).checks] == [rule]


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("go vet ./... 2>&1 | head; go test ./... 2>&1 | tail", GO_OK, "passed passed"),
        ("go vet ./... 2>&1 | head; go test ./... 2>&1 | tail", f"kaputt\n{GO_OK}", "unknown passed"),
        ("tsc | head; ./report", "3 Dateien", "unknown"),
        ("eslint -o report.json . | head", "", "unknown"),
        ("npm run lint 2>&1 | tail", "All checks passed!\nFehler: kaputt", "unknown"),
        ("./ci.sh", f"{FAILED}\nAll checks passed!", "failed"),
        ("npm run typecheck", "a.ts(1,1): error TS2304: Cannot find name 'a'.", "failed"),
        ("squeeze -c tsc", "a.ts(1,1): error TS2304: Cannot find name 'a'.", "failed"),
        ("./run_tests.sh", "Traceback (most recent call last):\nImportError: no cart", "failed"),
        ("uv run pylint --fail-under 8 .", "a.py:1:0: C0114: Missing module docstring", "passed"),
        ("npm test", "sh: 1: jest: not found", "failed"),
        ("set -o pipefail; pytest -v | grep -c PASSED", "7", "passed"),
    ],
)
def test_what_is_not_understood_is_no_pass(line, output, expected):
    assert results(line, output) == expected


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize(
    "rest",
    [
        "| head -3; rc=${PIPESTATUS[0]}; exit $rc",
        "| head -3; exit ${pipestatus[1]}",
        "| head -3; [[ ${PIPESTATUS[0]} -eq 0 ]] && echo OK",
        '| head -3; echo "exit: ${PIPESTATUS[0]}"',
        "; status=$?; exit $status",
    ],
)
@pytest.mark.parametrize(("exit_code", "wrong"), [(1, "passed"), (0, "failed")])
def test_nothing_is_assumed_that_holds_in_one_shell_only(tmp_path, shell, rest, exit_code, wrong):
    require(shell)
    (tmp_path / "pytest").write_text(f"#!/bin/sh\necho ...\nexit {exit_code}\n")
    (tmp_path / "pytest").chmod(0o755)
    line, env = f"./pytest {rest}", {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run([shell, "-c", line], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert results(line, done.stdout + done.stderr, done.returncode) != wrong


@pytest.mark.parametrize("tests", ["bun test", "bun run test"])
@pytest.mark.parametrize("lint", [BIOME_FAILED, "$ eslint .\n✖ 1 problem (1 error, 0 warnings)"])
def test_a_linters_failure_is_not_the_tests(tests, lint):
    assert results(f"{tests} && bun run lint", f" 3 pass\n 0 fail\n{lint}", 1) == "passed failed"


@pytest.mark.parametrize(
    ("line", "output", "exit_code", "expected"),
    [
        ("go build ./... && golangci-lint run", LINT_ISSUE, 1, "passed failed"),
        (
            "go test ./... && make lint",
            f"{GO_OK}\n{LINT_ISSUE}\nmake: *** [lint] Error 1",
            2,
            "passed failed",
        ),
        ("cargo test && cargo build", f"{FINISHED}\ntest result: FAILED. 0 passed; 1 failed", 101, "failed"),
        ("make lint && cargo test", FINISHED, None, "unknown unknown"),
        ("pytest && eslint .", PASSED, 1, "passed failed"),
    ],
)
def test_lines_that_two_checks_could_print_go_to_the_one_that_fits(line, output, exit_code, expected):
    assert results(line, output, exit_code) == expected


def test_a_failure_that_either_task_may_have_printed_passes_neither():
    assert "passed" not in results("npm run ci && npm test", "Tests: 1 failed, 1 total", 1)


@pytest.mark.parametrize(
    ("line", "output", "unstarted"),
    [
        ("pytest", "PermissionError: [Errno 13] Permission denied: '.cache'", True),
        ("pytest", "bash: Zeile 1: pytest: Kommando nicht gefunden.", True),
        ("pytest a/*.py", "zsh: no matches found: a/*.py", True),
        ("vitest run", "Error: listen EPERM: operation not permitted 127.0.0.1", True),
        ("pnpm test", " ERR_PNPM_UNSUPPORTED_ENGINE  Unsupported environment", True),
        ("golangci-lint run --all", "Error: unknown flag: --all", True),
        ("ssh box pytest", "ssh: connect to host box port 22: Connection refused", True),
        ("pytest", f"E   PermissionError: Permission denied\n{FAILED}", False),
        ("go test", "--- FAIL: TestA (0.00s)\n    a_test.go:3: want permission denied\nFAIL", False),
        ("tsc", "a.ts(1,1): error TS2304: Cannot find name 'EPERM'.", False),
    ],
)
def test_a_check_that_could_not_run_is_told_from_one_that_found_faults(line, output, unstarted):
    assert [(check.result, check.unstarted) for check in read(line, output, 1).checks] == [
        ("failed", unstarted)
    ]


@pytest.mark.parametrize(
    ("line", "template"),
    [
        ("pytest", "FAILED test_a.py::test_{name} - assert {n} == 2"),
        ("go test", "--- FAIL: TestCart (0.0{n}s)\n    --- FAIL: TestCart/{name} (0.0{n}s)"),
        ("cargo test", "test cart::{name} ... FAILED\nthread panicked at a.rs:{n}:1"),
        ("npm test", " FAIL  a.test.ts > cart > {name}\n Duration {n}ms"),
        ("bun test", "(fail) cart > {name} [{n}.20ms]"),
        ("tsc", "a.ts({n},1): error TS2304: Cannot find name '{name}'."),
        ("go test", "a.go:{n}:2: undefined: {name}\nFAIL"),
        ("eslint .", "  {n}:7  error  '{name}' is not defined  no-undef"),
        ("mypy .", 'a.py:{n}: error: Name "{name}" is not defined  [name-defined]'),
    ],
)
def test_the_same_failure_is_told_from_another_whatever_its_numbers(line, template):
    first, moved, other = (
        set(read(line, template.format(name=name, n=n), 1).checks[0].failures)
        for name, n in (("adds", 3), ("adds", 47), ("pays", 3))
    )
    assert first == moved
    assert (bool(first), bool(other), first & other) == (True, True, set())


@pytest.mark.parametrize(
    ("line", "exit_code", "output", "ships"),
    [
        ("git add -A && git commit -m x", 1, "", None),
        ("git add -A && git commit -m x && git status", 1, "The following paths are ignored", None),
        ("git add a && git commit -m x && git push", 128, "fatal: pathspec 'a' did not match", None),
        ("git commit -m x 2>&1 | tail -3", 0, "ruff.....Failed", None),
        ("git commit -m x 2>&1 | tail -1", 0, " 1 file changed, 2 insertions(+)", "commit"),
        ("git commit -qm x; git log -1", 0, "commit abc", "commit"),
        ("git commit -m x && git push", 1, "[main abc1234] x\nremote: no", "commit"),
        ("jj commit -m x && jj git push", 0, "", "push"),
    ],
)
def test_a_commit_that_left_no_trace_shipped_nothing(line, exit_code, output, ships):
    assert read(line, output, exit_code).ships == ships
