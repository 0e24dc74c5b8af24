"""Which passes are proven, and calls that look like a pass or like no check at all."""

import json

import pytest

from cully.config.project import OwnCheck
from cully.shell.reader import read_or_raise

PASSED = "3 passed in 0.1s"
GO_OK = "ok  \tshop\t0.1s"
JEST = "Test Suites: 1 passed, 1 total\nTests: 3 passed, 3 total\nSnapshots: 0 total\nTime: 1 s"


def read(line, output="", exit_code=0, **more):
    return read_or_raise(line, exit_code, output, "/app", "/app", **more)


@pytest.mark.parametrize(
    ("line", "output", "proven"),
    [
        ("npm test", JEST, True),
        ("pytest >log; echo $?", "0", True),
        ("set -o pipefail; pytest | tail -1", PASSED, True),
        ("pytest 2>&1 | tail -20", "...\n" * 19 + PASSED, True),
        ("pytest >log 2>&1; tail -20 log", PASSED, True),
        ("tsc --noEmit | head", "", True),
        ("pytest | tail -1", PASSED, False),
        ("pytest --cov | grep -E 'passed|failed'", PASSED, False),
        ("pytest -rs | tail -6", "SKIPPED [1] a.py:1: slow\n" * 5 + PASSED, False),
        ("jest 2>&1 | tail -5", JEST, False),
        ("vitest run 2>&1 | head -4", "RUN v3\n\n Test Files  1 passed (1)\n Tests  3 passed (3)", False),
        ("./run_tests.sh | tail -2", f"...\n{PASSED}", False),
        ("npm test 2>&1 | tail -20", JEST, False),
    ],
)
def test_output_proves_a_pass_only_with_a_runners_whole_closing_section(line, output, proven):
    [check] = read(line, output).checks
    assert (check.result, check.proven) == ("passed", proven)


@pytest.mark.parametrize(
    ("line", "output", "result"),
    [
        ("test -f built && pytest >log; tail -1 log", PASSED, "unknown"),
        ("test -f built && pytest >log; tail -1 log", "1 failed in 0.1s", "unknown"),
        ("./prepare && pytest 2>&1 | tee log >/dev/null; cat log", PASSED, "unknown"),
        ("if [ -f built ]; then pytest >log; fi; grep passed log", PASSED, "unknown"),
        ("cd api && pytest >log; tail -1 log", PASSED, "passed"),
        ("./prepare && { pytest >log; tail -1 log; }", PASSED, "passed"),
        ("./prepare && pytest | tail -1", PASSED, "passed"),
    ],
)
def test_a_log_counts_only_if_its_check_must_have_run(line, output, result):
    assert read(line, output).result == result


@pytest.mark.parametrize(
    ("exit_code", "output", "usually", "finally_"),
    [(0, "1 failed in 0.1s", "failed", "passed"), (5, "no tests ran in 0.1s", "unknown", "failed")],
)
def test_a_final_exit_code_outweighs_the_output(exit_code, output, usually, finally_):
    named = (OwnCheck(("make", "gate"), "test"),)
    assert read("make gate", output, exit_code, own_checks=named).result == usually
    [check] = read("make gate", output, exit_code, own_checks=named, final=True).checks
    assert (check.result, check.proven) == (finally_, not exit_code)


SKIPPED = "=== RUN   TestA\n--- SKIP: TestA (0.00s)\n"
EVENT = json.dumps({"Time": "t", "Action": "skip", "Package": "shop", "Test": "TestA"}, separators=(",", ":"))
NAMED = "test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 40 filtered out"


@pytest.mark.parametrize(
    ("line", "exit_code", "output", "expected"),
    [
        ("go test -v ./...", 0, SKIPPED * 20 + GO_OK, "unknown"),
        ("go test -v ./... 2>&1 | tail -4", 0, f"{SKIPPED}PASS\n{GO_OK}", "unknown"),
        ("go test -json ./...", 0, EVENT, "unknown"),
        ("go test -v ./...", 0, f"{SKIPPED * 20}--- PASS: TestB (0.00s)\n{GO_OK}", "passed"),
        ("rustc -Vv", 0, "rustc 1.80.0", None),
        ("gcc -v", 0, "gcc version 12", None),
        ("cargo clippy -V", 0, "clippy 0.1.80", None),
        ("gofmt -l", 0, "", None),
        ("sh tools/each.sh test", 0, f"mise ERROR Config files in a are not trusted.\n{GO_OK}", "failed"),
        ("./run_tests.sh", 0, f"./run_tests.sh: line 3: pytest: command not found\n{GO_OK}", "failed"),
        ("./run_tests.sh", 0, f"./run_tests.sh: line 3: tput: command not found\n{GO_OK}", "passed"),
        ("cargo test cart", None, NAMED, "passed"),
        ("cargo test cart", 130, NAMED, "unknown"),
        ("cargo test", None, NAMED, "unknown"),
        ("git diff --check && cargo test --bin a", 101, "error: no bin target named `a`", "failed"),
        ("pnpm build 2>&1 | tail -5", 0, "> a@1.0.0 build /app\n> some-bundler", "passed"),
        ("npm run build 2>&1 | tail -5", 0, "> a@1.0.0 build\n> some-bundler", "unknown"),
        ("bun scripts/e2e-cart.ts", 1, "[e2e] Results: 7 passed, 1 failed", "failed"),
        ("npx tsx scripts/cart-test.ts", 0, "7 passed, 0 failed", "passed"),
        ("bun scripts/seed.ts", 0, "7 passed, 0 failed", None),
        ("python scripts/check_links.py", 0, "Link check passed.", "passed"),
        ("bash scripts/check-port.sh", 0, "Port 80 is ok", None),
        ("sh tools/each.sh build", 0, "a.go:9:2: undefined: b\n[build] ERROR task failed", "failed"),
    ],
)
def test_calls_that_are_easily_misread(line, exit_code, output, expected):
    reading = read(line, output, exit_code)
    assert (reading.result if reading.kind == "check" else None) == expected


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("pytest 2>&1 | gtail -20", PASSED),
        ("pytest && open htmlcov/index.html", PASSED),
        ("pytest && xdg-open htmlcov/index.html", PASSED),
        ("pytest && cp report.xml /var/folders/ab/T/", PASSED),
        ("pytest | tee /private/var/folders/ab/T/out.txt", PASSED),
        ("xcodebuild test -scheme App 2>&1 | xcbeautify", "Test Succeeded"),
    ],
)
def test_a_pass_on_macos_is_read_as_on_linux(line, output):
    [check] = read(line, output).checks
    assert (check.result, check.proven, check.then_changed) == ("passed", True, False)
