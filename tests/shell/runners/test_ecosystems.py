"""Calls as agents type them outside Python, JavaScript and Go, and output that has lost its summary."""

import pytest

from cully.shell.reader import read_or_raise

DOTNET_PASSED = "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3"
MAVEN_PASSED = "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0"
XCTEST_PASSED = "\t Executed %d tests, with 0 failures (0 unexpected) in 0.1 (0.1) seconds\n"
UNITTEST_PASSED = "Ran 3 tests in 0.1s\n\nOK"
JEST_PASSED = "Tests:       3 passed, 3 total"
PAO = '{"tool":"pest","result":"%s","tests":3,"passed":%d,"assertions":3,"duration_ms":9%s}'


def read(command, output="", exit_code=0):
    return read_or_raise(command, exit_code, output, "/app", "/app")


@pytest.mark.parametrize(
    ("line", "label", "family"),
    [
        ("./vendor/bin/sail artisan test", "artisan test", "test"),
        ("ddev exec vendor/bin/phpstan analyse", "phpstan", "types"),
        ("valgrind -q ./run_tests", "valgrind", "test"),
        ("bin/rails test:system", "rails", "test"),
        ("cargo xtask lint", "cargo xtask lint", "lint"),
        ("melos run test", "melos test", "test"),
        ("mix precommit", "mix precommit", "lint"),
        ("./vendor/bin/sail test", "sail test", "test"),
        ("ant compile", "ant compile", "build"),
    ],
)
def test_a_check_is_found_behind_other_tools(line, label, family):
    assert [(check.label, check.family) for check in read(line).checks] == [(label, family)]


@pytest.mark.parametrize(
    "line",
    [
        "./gradlew dependencies --configuration testRuntimeClasspath",
        "rails db:test:prepare",
        "rails generate test_unit:model a",
        "mix deps.compile",
        "pint --dirty",
        "dart format lib",
        "gh run view --log test",
        "docker logs test",
        "cat test.log",
    ],
)
def test_a_chore_or_a_shown_log_is_not_a_check(line):
    assert read(line, UNITTEST_PASSED).kind != "check"


@pytest.mark.parametrize(
    "line",
    [
        "python tests/test_a.py",
        "./scripts/verify.sh",
        "./dev test",
        "bin/test",
        "dotnet run --project Sum.Tests",
        "cargo insta test",
    ],
)
def test_a_script_that_hints_at_tests_is_a_check_only_if_it_shows_a_test_run(line):
    assert [(check.result, check.tests) for check in read(line, UNITTEST_PASSED).checks] == [
        ("passed", (3, 0))
    ]
    assert read(line, "hello").kind != "check"


@pytest.mark.parametrize(
    ("line", "output", "result", "tests"),
    [
        ("dotnet test tests/Sum.Tests | tail -1", DOTNET_PASSED, "passed", (3, 0)),
        ("dotnet test src/Sum.sln | tail -1", DOTNET_PASSED, "unknown", (3, 0)),
        ("dotnet test | tail -3", "  failed: 1\n  succeeded: 2\n  skipped: 0", "failed", (2, 1)),
        ("mvn test 2>&1 | grep 'Tests run'", MAVEN_PASSED, "passed", (3, 0)),
        ("mvn test 2>&1 | grep 'Failures: 0'", MAVEN_PASSED, "unknown", (3, 0)),
        ("mvn test 2>&1 | grep -v ERROR | tail -1", "[INFO] Finished at: noon", "unknown", None),
        ("sbt test | tail", "[error] Failed: Total 3, Failed 1, Errors 0, Passed 2", "failed", (2, 1)),
        ("jest 2>&1 | grep -E 'Tests:|FAIL'", JEST_PASSED, "passed", (3, 0)),
        ("jest 2>&1 | grep -E 'Tests:|FAIL' | tail -1", JEST_PASSED, "unknown", (3, 0)),
        ("swift test 2>&1 | grep Executed", XCTEST_PASSED % 1 + XCTEST_PASSED % 3, "passed", (3, 0)),
        ("swift test 2>&1 | grep Executed", XCTEST_PASSED % 0, "unknown", None),
        ("swift test 2>&1 | tail -1", "✔ Test run with 3 tests passed after 0.1 seconds.", "passed", (3, 0)),
        ("mix test 2>&1 | tail -1", "Result: 3 passed, 1 excluded", "passed", (3, 0)),
        ("mix test 2>&1 | tail -2", "Result: 2/3 passed\nFailed: 1 test", "failed", (2, 1)),
        ("pest | tail", PAO % ("passed", 3, ""), "passed", (3, 0)),
        ("pest | tail", PAO % ("failed", 2, ',"failed":1'), "failed", (2, 1)),
        (
            "zig build test 2>&1 | tail",
            "Build Summary: 2/2 steps succeeded; 3/3 tests passed",
            "passed",
            (3, 0),
        ),
        ("make -j8 2>&1 | tail -1", "[100%] Built target sum", "passed", None),
        ("make test 2>&1 | tail -1", "All tests passed!", "passed", None),
        ("for f in *.php; do php -l $f; done 2>&1", "No syntax errors detected in a.php", "passed", None),
        (
            "for f in *.php; do php -l $f; done | tail -1",
            "No syntax errors detected in a.php",
            "unknown",
            None,
        ),
        ("flutter analyze | tail -1", "1 issue found. (ran in 1.0s)", "failed", None),
        ("flutter analyze --no-fatal-infos | tail -1", "1 issue found. (ran in 1.0s)", "unknown", None),
        ("cargo clippy 2>&1 | head -1", "error: this loop never loops", "failed", None),
        ("cargo test 2>&1 | head -1", "error: a test logged this", "unknown", None),
        ("make lint 2>&1 | head -1", "error: a task logged this", "unknown", None),
        (
            "cargo test 2>&1 | grep -A1 panicked",
            "thread 'a' panicked at a.rs:1:1:\nassertion failed",
            "failed",
            None,
        ),
        ("go build 2>&1 | head -3", "go: downloading a\n" * 3, "unknown", None),
        ("dotnet test backend | tail -1", DOTNET_PASSED, "unknown", (3, 0)),
        ("node check.js; npm test 2>&1 | tail -20", JEST_PASSED, "passed", (3, 0)),
        ("mvn test | tail -1", "[ERROR] The build could not read 1 project -> [Help 1]", "failed", None),
        ("gradle test 2>&1 | grep Execution", "Execution failed for task ':test'.", "failed", None),
        ("dotnet build | grep error", "Sum.cs(1,1): error RULE12: Do not", "failed", None),
        ("phpstan | head -2", " ------ -----\n  Line   src/Sum.php", "failed", None),
        ("swift test 2>&1 | tail -1", "error: Exited with unexpected signal code 5", "failed", None),
        ("tsc | grep -c 'error TS'", "12", "failed", None),
        ("pytest | grep -c error", "12", "unknown", None),
    ],
)
def test_what_a_filter_leaves_is_read_as_far_as_it_goes(line, output, result, tests):
    assert [(check.result, check.tests) for check in read(line, output).checks] == [(result, tests)]


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("bundle exec rspec", "Could not find a gem\nRun `bundle install` to install missing gems."),
        ("./gradlew test", "Unable to locate a Java Runtime."),
        ("mix test", "** (Mix) The database is not there"),
        ("swift test", "error: no such module"),
    ],
)
def test_a_runner_that_only_complains_could_not_start(line, output):
    [check] = read(f"{line} 2>&1 | tail", output).checks
    assert (check.result, check.unstarted) == ("failed", True)


@pytest.mark.parametrize("stumble", ["` `", "( <<E"])
@pytest.mark.parametrize("name", ["./SECRET_test.sh", "./check-SECRET"])
@pytest.mark.parametrize("output", ["", UNITTEST_PASSED])
def test_a_misparsed_line_gives_no_scripts_name_as_a_label(stumble, name, output):
    reading = read(f"echo {stumble} {name}", output)
    assert "SECRET" not in repr([reading.label, *(check.label for check in reading.checks)])
