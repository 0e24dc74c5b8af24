"""The common tools, where a filter has dropped the summary or there never was one."""

import pytest

from cully.shell.reader import read_or_raise

WARNING = "a.c:2:5: warning: unused variable 'n' [-Wunused-variable]"
BANNER = "> web@1.0.0 lint\n> eslint src"
BUN_PASSED = "web test:  2 pass\nweb test:  0 fail\nweb test: Exited with code 0"
DOTS = "....s... [100%]"


def result(line, output):
    return read_or_raise(line, 0, output, "/app", "/app").result


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("make build 2>&1 | tail", "go build -o bin/app ."),
        ("npx tsc 2>&1 | head", "npm warn Unknown project config"),
    ],
)
def test_a_silent_tool_passed_if_the_output_only_says_what_was_run(line, output):
    assert result(line, output) == "passed"


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("make test 2>&1 | tail", "./run"),
        ("make -j8 2>&1 | tail -20", f"cc -c a.c\n{WARNING}\ncc a.o -o app"),
        ("gcc -Wall a.c 2>&1 | head", WARNING),
        ("mvn -q test 2>&1 | tail", "WARNING: A Java agent has been loaded dynamically"),
        ("make build 2>/dev/null | tail", "go build ."),
        ("make build 2>&1 | grep go", "go build ."),
        ("make build 2>&1 | head -2", "go generate\ngo build ."),
        ("make -j8 2>&1 | tail -50", "cc -c a.c\n" * 25),
        ("timeout 5 make build 2>&1 | tail", "go build ."),
        ("pnpm --silent lint 2>&1 | tail", "3 rules broken"),
        ("npm run lint 2>&1 | tail", "3 rules broken"),
        ("gcc a.c 2>&1 | tail -1", WARNING),
        ("gcc a.c 2>&1 | tail", "Killed"),
        ("mvn test 2>&1 | tail", "[INFO] Scanning for projects..."),
    ],
)
def test_the_lack_of_an_error_proves_nothing(line, output):
    assert result(line, output) == "unknown"


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("yarn build 2>&1 | tail -2", "dist/a.js\nDone in 3.20s.", "passed"),
        ("pnpm -r typecheck 2>&1 | tail -1", "packages/a typecheck: Done", "passed"),
        ("pnpm -r --no-bail typecheck 2>&1 | tail -1", "packages/a typecheck: Done", "unknown"),
        ("./run_tests.sh 2>&1 | tail -1", "Done", "unknown"),
        ("yarn install; yarn build 2>&1 | grep dist", "Done in 3.20s.", "unknown"),
        ("bun run --filter '*' test 2>&1 | tail -20", BUN_PASSED, "passed"),
        ("bun run --filter '*' test 2>&1 | tail -3", BUN_PASSED, "unknown"),
        ("go test -v ./a | grep -E 'PASS|FAIL'", "--- PASS: TestA (0.00s)\nPASS", "passed"),
        ("go test -v ./... | grep PASS", "--- PASS: TestA (0.00s)\nPASS", "unknown"),
        ("pytest -qq | tail -1", DOTS, "passed"),
        ("pytest -qq | head -1", DOTS, "unknown"),
        ("cmake --build b -t unit 2>&1 | tail -1", "[ 60%] Built target unit", "passed"),
    ],
)
def test_a_runners_own_last_line_is_a_pass_if_a_failure_would_have_followed_it(line, output, expected):
    assert result(line, output) == expected


def test_a_banner_and_its_blank_lines_can_fill_a_short_head():
    assert result("npm run lint 2>&1 | head -5", BANNER) == "unknown"
    assert result("npm run lint 2>&1 | head -10", BANNER) == "passed"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("make build", "Makefile:3: *** TARGET is not set.  Stop."),
        ("pnpm -r test", "Error: ERR_PNPM_OUTDATED_LOCKFILE"),
        ("pnpm -r lint", 'None of the selected packages has a "lint" script'),
        ("pnpm -r test", '  × "pnpm recursive run" failed in /app/a'),
        ("turbo test", "web:test: ERROR: command finished with error: exited (1)"),
        ("npm test", "FATAL ERROR: Reached heap limit - JavaScript heap out of memory\n 1: 0xb7"),
        ("tsc", "    Type 'string' is not assignable to type 'number'."),
        ("tsc -b --pretty", "Found 3 errors."),
        ("jest", "  ● adds\n\n    expect(received).toBe(expected)"),
        ("vitest run", "   × adds 4ms"),
        ("vitest run", "AssertionError: expected 2 to be 3"),
        ("bun test", " 1 error\nRan 3 tests across 2 files. [4.00ms]"),
        ("biome check", "a.ts:1:1 lint/suspicious/noDebugger ━━━━━━\n\n  × Do not."),
        ("prettier --check .", "Checking formatting...\n[warn] src/a.ts"),
        ("go test -json", '{"Time":"2026-01-01T00:00:00Z","Action":"fail","Package":"a"}'),
        ("go test", "panic: no cart\n\ngoroutine 7 [running]:"),
        ("go test", "    \tError Trace:\t/app/a_test.go:12"),
        ("cargo check --message-format short", "src/a.rs:3:5: error[E0308]: mismatched types"),
        ("pytest -v -n 4", "[gw1] [ 20%] FAILED test_a.py::test_b"),
        ("pytest", "E       Failed: DID NOT RAISE"),
        ("ruff check --statistics", "3\tF401\t[*] unused-import"),
        ("rspec", "2 examples, 0 failures\nSimpleCov failed with exit 2 due to a coverage related error"),
        ("rspec", "Failures:\n\n  1) Cart adds"),
        ("rails test", "Failure:\nCartTest#test_adds [test/cart_test.rb:3]:"),
        ("phpunit", ".F.S    4 / 4 (100%)"),
        ("flutter test", "Failing tests:\n  /app/test/a_test.dart: adds"),
        ("dotnet test", "Total tests: 5\n     Passed: 4\n     Failed: 1"),
        ("ctest", "Unable to find executable: ./unit"),
    ],
)
def test_a_failure_is_known_without_its_summary(command, output):
    assert result(f"{command} 2>&1 | head -3", output) == "failed"


def test_a_compilers_errors_are_known_when_they_are_counted():
    assert result("cargo check 2>&1 | sort | uniq -c", "      3 error[E0308]: mismatched types") == "failed"
    assert result("cargo clippy 2>&1 | grep -c '^error'", "3") == "failed"
    assert result("bun test 2>&1 | grep -c '^error'", "3") == "unknown"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("vitest run", "AssertionError: expected 2 to be 3\n Test Files  1 passed (1)"),
        ("npm test", "expect(received).toBe(expected)\nTest Suites: 1 passed, 1 total"),
        ("go test", "panic: no cart\n\ngoroutine 7 [running]:\nok  \tshop\t0.1s"),
    ],
)
def test_a_failed_assertion_that_a_passing_run_logged_is_no_failure(command, output):
    assert result(f"{command} 2>&1 | tail -20", output) == "passed"
