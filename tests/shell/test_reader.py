import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.config.project import OwnCheck
from cully.shell.reader import read_call, read_or_raise
from tests.support.programs import require
from tests.support.sandbox import shell

PASSED = "...\n3 passed in 0.01s\n"
FAILED = "F..\nFAILED test_a.py::test_a - assert 1 == 2\n1 failed, 2 passed in 0.01s\n"
GO_OK = "ok  \texample.org/a\t0.1s\n"
REJECTED = " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs\n"


def read(command, exit_code=0, output="", cwd="/app", **more):
    return read_or_raise(command, exit_code, output, cwd, "/app", **more)


def rows(table):
    return [tuple(cell.strip() for cell in line.split(" :: ")) for line in table.strip().splitlines()]


CHECKS = """
CI=1 timeout 60 uv run --with rich pytest -q :: pytest :: test :: whole
poetry run python -m pytest tests/ -n 4 :: pytest :: test :: whole
.venv/bin/pytest tests/test_a.py :: pytest :: test :: narrowed
python3.12 -m unittest discover -s tests :: unittest :: test :: whole
python manage.py test shop :: manage.py test :: test :: narrowed
bash -lc 'cd web && npx -y tsc --noEmit -p .' :: tsc :: types :: whole
bunx vitest run -t adds :: vitest :: test :: narrowed
pnpm --filter web exec eslint . :: eslint :: lint :: narrowed
pnpm vitest run :: vitest :: test :: whole
bundle exec rspec :: rspec :: test :: whole
docker compose -f dev.yml exec -T web pytest :: pytest :: test :: whole
mise exec go@1 -- go test -count 1 ./... :: go test :: test :: whole
go test ./... -run Adds :: go test :: test :: narrowed
cargo +nightly clippy --all-targets -- -D warnings :: cargo clippy :: lint :: whole
cargo test --no-run :: cargo test :: build :: whole
cargo fmt --all -- --check :: cargo fmt :: lint :: whole
./gradlew :core:test :: gradlew test :: test :: narrowed
./mvnw -q clean package -DskipTests :: mvnw package :: build :: whole
mvn test -Dtest=SumTest :: mvn test :: test :: narrowed
php vendor/bin/phpunit --filter adds :: phpunit :: test :: narrowed
xcodebuild -scheme App clean test :: xcodebuild test :: test :: whole
npm test -- a.test.js :: npm test :: test :: narrowed
npm run test:unit :: npm run test:unit :: test :: narrowed
npm run type-check :: npm run type-check :: types :: whole
yarn format:check :: yarn format:check :: lint :: narrowed
pnpm -r test:coverage :: pnpm test:coverage :: test :: whole
npm run test:acme :: npm run :: test :: narrowed
make -j 4 :: make :: build :: whole
make -C api lint :: make lint :: lint :: whole
tox -e py311 :: tox :: test :: whole
sh run_tests.sh :: sh :: test :: whole
"""

OTHERS = """
pip install pytest :: other :: pip install
grep -rn pytest . | head :: search :: grep
sed -n 1,9p pytest.ini :: search :: sed
sed -i s/a/b/ a.py :: other :: sed
pytest --version :: other :: pytest
pytest --collect-only :: other :: pytest
command -v pytest :: other :: command
git commit -m "fix pytest && go test" :: other :: git commit
echo pytest :: other :: echo
ruff format . :: other :: ruff format
prettier --write . :: other :: prettier
gofmt -l -w . :: other :: gofmt
npm ci :: other :: npm ci
npm run test:watch :: other :: npm run
mix help test :: other :: mix
make clean :: other :: make
make deploy-secret :: other :: make
uv run secret.py :: other :: uv run
./scripts/ci :: other :: ci
find . -name '*.pyc' -delete :: other :: find
"""


@pytest.mark.parametrize(("line", "label", "family", "extent"), rows(CHECKS))
def test_a_check_is_found_behind_its_launchers(line, label, family, extent):
    [check] = read(line).checks
    assert (check.label, check.family, check.narrowed) == (label, family, extent == "narrowed")
    assert (check.result, read(line, 1).result) == ("passed", "failed")


@pytest.mark.parametrize(("line", "kind", "label"), rows(OTHERS))
def test_a_mention_of_a_runner_is_not_a_check(line, kind, label):
    assert (read(line).kind, read(line).label) == (kind, label)


@pytest.mark.parametrize(
    ("line", "exit_code", "output", "results"),
    [
        ("pytest && git push", 1, PASSED + REJECTED, "passed"),
        ("pytest -qq && git push", 1, REJECTED, "passed"),
        ("pytest -qq && ./deploy", 1, "", "unknown"),
        ("cd gone && pytest", 1, "bash: cd: gone: No such file or directory", "unknown"),
        ("ruff check && pytest", 1, "Found 1 error.", "failed"),
        ("tsc && pytest", 1, FAILED, "passed failed"),
        ("pytest && eslint .", 1, PASSED + "?", "passed failed"),
        ("pytest | tail; ruff check", 0, FAILED + "All checks passed!", "failed passed"),
        ("pytest a | tail -1; pytest b | tail -1", 0, "3 passed in 1s\n1 failed in 1s", "passed failed"),
        ("pytest a | tail -1; pytest b | tail -1", 0, "3 passed in 1s", "unknown unknown"),
        ("pytest -s | tail", 0, "ERROR root: failed\nFAILED a.py::b\n" + PASSED, "passed"),
        ("pytest | grep FAILED", 1, "", "unknown"),
        ("pytest | tail", 1, PASSED, "passed"),
        ("pytest", 1, PASSED, "failed"),
        ("pytest", None, "", "unknown"),
        ("pytest", 130, "", "unknown"),
        ("pytest &", 0, "", "unknown"),
        ("! pytest", 0, "", "failed"),
        ("npm test", 0, FAILED, "failed"),
        ("ruff check --exit-zero", 0, "Found 1 error.", "failed"),
        ("set -e; pytest >/dev/null; echo done", 0, "done", "unknown"),
        ("pytest | tail -1; exit ${PIPESTATUS[0]}", 0, "", "unknown"),
        ("go test ./... | head -3", 0, GO_OK * 3, "unknown"),
        ("go test ./... | tail -3", 0, GO_OK * 3, "passed"),
        ("go test ./... | grep ok", 0, GO_OK, "unknown"),
        ("go test ./... | grep -E '^(ok|FAIL)'", 0, GO_OK, "passed"),
        ("go test -v ./... && echo PASS; true", 0, "PASS\n" + GO_OK + "FAIL\tb\t0.1s\nFAIL", "failed"),
        ("for p in a b; do pytest $p; done | tail -2", 0, PASSED, "unknown"),
        ("dotnet test | tail -1", 0, "Passed!  - Failed: 0, Passed: 3, Skipped: 0", "unknown"),
        ("make test 2>/dev/null | tail", 0, PASSED, "unknown"),
        ("npm run check | tail", 0, PASSED + "spelling: 2 errors", "unknown"),
        ("pytest | head -2; cat old.log", 0, "..\n..\n" + PASSED, "unknown"),
        ("pytest | tail; cat old.log", 0, FAILED + PASSED, "failed"),
        ("make test | tail", 0, "OK", "unknown"),
        ("tsc | head", 0, "", "passed"),
        ("tsc | grep app.ts | head", 0, "", "unknown"),
        ("timeout 9 tsc | head", 0, "", "unknown"),
        ("go vet 2>/dev/null | head", 0, "", "unknown"),
        ("cat > a.py <<EOF\npytest\nEOF\nls | sort | head\npytest && ls > x", 0, "", "passed"),
    ],
)
def test_a_result_needs_evidence_that_is_the_checks_own(line, exit_code, output, results):
    assert " ".join(check.result for check in read(line, exit_code, output).checks) == results


TELLING = """
RUN 2>&1 | tail -1
RUN || true
RUN >/dev/null; echo $?
RUN >/dev/null; rc=$?; echo "exit: $rc"
RUN >/dev/null; rc=$?; ls; exit $rc
RUN | head -1; echo "status ${PIPESTATUS[0]}"
RUN >/dev/null && echo OK || echo BROKEN
RUN >/dev/null || echo BROKEN
RUN > log 2>&1; tail -1 log
RUN | tee log | head -1; tail -1 log
out=$(RUN 2>&1); echo "$out" | tail -1
set -o pipefail; RUN | head -c 1
bash -ec 'RUN >/dev/null; echo done'
if RUN >/dev/null; then echo yes; else echo no; fi
RUN >/dev/null; if [ $? -ne 0 ]; then exit 3; fi
(cd . && RUN) |& tail -1
true && RUN 2>&1 | tail -1 && echo OK
for i in 1 2; do RUN | tail -1; done
for i in 1 2; do RUN >/dev/null || exit 1; done
"""


@pytest.mark.parametrize("line", TELLING.strip().splitlines())
@pytest.mark.parametrize(("result", "output"), [("passed", PASSED), ("failed", FAILED)])
def test_the_result_is_recovered_from_what_a_real_shell_returns(tmp_path, line, result, output):
    require("bash")
    runner = tmp_path / "pytest"
    runner.write_text(f"#!/bin/sh\nprintf '%s' '{output}'\nexit {int(result == 'failed')}\n")
    runner.chmod(0o755)
    line = line.replace("RUN", "./pytest")
    done = subprocess.run(
        ["bash", "-c", line], cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )
    reading = read(line, done.returncode, done.stdout + done.stderr)
    assert (reading.result, reading.hidden) == (result, result == "failed" and done.returncode == 0)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("pytest 2>&1 | tail", "bash: line 1: pytest: command not found"),
        ("pytest 2>&1 | tail", "(eval):1: command not found: pytest"),
        ("python -m pytest 2>&1 | tail", "/usr/bin/python3: No module named pytest"),
        ("npm test 2>&1 | tail", "sh: 1: jest: not found"),
        ("make test 2>&1 | tail", "make: *** No rule to make target 'test'.  Stop."),
    ],
)
def test_a_check_that_could_not_start_failed(line, output):
    [check] = read(line, 0, output).checks
    assert (check.result, check.unstarted) == ("failed", True)


def test_filters_and_the_way_to_the_folder_are_no_part_of_identity():
    plain, filtered = read("pytest -q"), read("cd /app && pytest -q 2>&1 | tail; echo $?", cwd="/app/src")
    assert (plain.identity, plain.checks[0].identity) == (filtered.identity, filtered.checks[0].identity)
    assert plain.filters != filtered.filters
    assert len({read(line).identity for line in ("pytest -q", "pytest -x", "cd a && pytest -q")}) == 3


def test_a_task_takes_its_language_and_family_from_what_ran_inside():
    [tests], [types] = read("make ci", 2, FAILED).checks, read("make ci", 2, "a.ts(1,1): error TS1: x").checks
    assert (tests.family, tests.language, types.family, types.language) == (
        "test",
        "python",
        "types",
        "javascript",
    )
    assert read("make test").checks[0].language is None
    assert (read("make quick", 0, PASSED).kind, read("make quick").kind) == ("check", "other")


def test_a_projects_own_check_is_known_however_it_is_called():
    own = (OwnCheck(("./scripts/ci",), "lint"),)
    for line in ("./scripts/ci", "bash scripts/ci", "cd scripts && ./ci", "/app/scripts/ci"):
        assert [(check.family, check.result) for check in read(line, 1, own_checks=own).checks] == [
            ("lint", "failed")
        ]
    assert read("cat scripts/ci", own_checks=own).kind == "search"


def test_the_longest_of_a_projects_own_checks_that_fits_gives_the_family():
    own = (OwnCheck(("./ci",)), OwnCheck(("./ci", "style"), "lint"))
    families = [read(line, 1, own_checks=own).checks[0].family for line in ("./ci style", "./ci unit")]
    assert families == ["lint", "test"]


def test_no_match_and_a_probe_are_not_failures():
    assert [read(line, 1).result for line in ("rg x", "cd a && grep x b", "test -f a", "diff a b")] == [
        "passed"
    ] * 4
    assert [read("rg '('", 2).result, read("cat a", 1, "cat: a: No such").result, read("./a", 1).result] == [
        "failed"
    ] * 3


def test_ships_only_what_may_have_gone_through():
    assert read("git commit -m x && git push").ships == "push"
    assert read("git commit -m x && git push", 1, "[main abc1234] x\n" + REJECTED).ships == "commit"
    assert read("git push 2>&1 | tail", 0, REJECTED).ships is None
    assert read("pytest && git commit -m x", 1, FAILED).ships is None
    assert read("git push --dry-run").ships is None


def test_a_hint_or_a_missing_end_keeps_silence_from_passing():
    assert read("tsc | tail", failure_hint=True).result == "failed"
    assert read("tsc | tail", truncated=True).result == "unknown"
    assert read("go test ./... || true", 0, GO_OK, truncated=True).result == "unknown"


def test_a_failure_behind_a_filter_reaches_the_journal(sandbox):
    sandbox.record(
        shell("pytest | tail -5", 0, FAILED),
        shell("pytest || true", 0, FAILED),
        shell("pytest | tail -5", 0, "F.."),
    )
    assert [step["result"] for step in sandbox.steps()] == ["failed", "failed", "unknown"]


PROGRAMS = (
    *("pytest", "go test", "npm run", "make", "git", "uv run", "npx", "docker exec", "python -m", "mvn"),
    *("tox -e", "pnpm", "env -x", "timeout", "sudo -p", "cargo", "just", "xargs", "pdm run", "cd", "grep"),
    *(
        "mix",
        "cargo xtask",
        "melos run",
        "sail",
        "ddev exec",
        "valgrind",
        "python",
        "dotnet",
        "dart",
        "./dev",
    ),
)
ARGUMENTS = ("SECRET", "--SECRET", "test:SECRET", "'a SECRET'", "$SECRET", "A=SECRET", "> SECRET", "test")
KEYWORDS = ("||", "&&", "$(", "<<E", "2>&1", "if", "then", "fi", "for", "do", "done", "case")
PIECES = (*PROGRAMS, *KEYWORDS, *"|&;(){}!'\"`E\n\0\udc80\\")


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)), st.none() | st.integers(-1, 255), st.text())
def test_no_line_crashes_the_reader(pieces, exit_code, output):
    assert read(" ".join(pieces), exit_code, output + FAILED).result in ("passed", "failed", "unknown")


@settings(max_examples=600)
@given(
    st.sampled_from(["", "A='x SECRET' ", "cd /SECRET && ", "/SECRET/", "$SECRET/"]),
    st.sampled_from(PROGRAMS),
    st.lists(st.sampled_from(ARGUMENTS), max_size=4),
)
def test_no_argument_reaches_a_label(before, program, arguments):
    if program == "timeout":
        arguments = ["9", "ls", *arguments]
    reading = read(before + " ".join([program, *arguments]), 0, PASSED)
    assert "SECRET" not in repr([reading.label, *(check.label for check in reading.checks)])


@pytest.mark.parametrize(
    "piece", ["(", "$(", "a|", "a&&", "if a; then ", "bash -c ", "for a in b c; do ", "<<a\n"]
)
def test_a_line_past_the_limits_is_never_a_pass(piece):
    assert {check.result for check in read(piece * 20_000 + "pytest | tail").checks} <= {"unknown"}


def test_a_check_is_found_after_a_long_heredoc_and_at_the_end_of_a_long_output():
    line = "cat > a <<'EOF'\n" + "it's (text\n" * 100_000 + "EOF\npytest | cat"
    assert read_call(line, 0, "noise\n" * 1_000_000 + FAILED, cwd="/app", root="/app").result == "failed"


@pytest.mark.parametrize(
    ("line", "output", "ended", "result"),
    [
        ("tsc --noEmit", "", True, "passed"),
        ("tsc --noEmit", "", False, "unknown"),
        ("go test ./...", "ok  \tshop\t0.1s\n", True, "passed"),
        ("pytest", "collecting ...\n", True, "unknown"),
        (
            "mise run test",
            "[test] rg: a.bats: No such file (os error 2)\nFinished in 4.73s\n",
            True,
            "unknown",
        ),
    ],
)
def test_a_line_that_ended_with_no_exit_code_is_read_by_its_output(line, output, ended, result):
    assert read_call(line, None, output, cwd="/p", root="/p", ended=ended).result == result
