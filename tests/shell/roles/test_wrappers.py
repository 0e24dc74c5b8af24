"""Launchers that are on no list, and words that are no programs."""

import pytest

from cully.shell.reader import read_or_raise

PASSED = "3 passed in 0.1s"
FAILED = "1 failed, 2 passed in 0.1s"


def read(line, output="", exit_code=0):
    return read_or_raise(line, exit_code, output, "/app", "/app")


@pytest.mark.parametrize(
    "line",
    [
        "squeeze -c 'pytest -q'",
        "vault exec dev -- pytest",
        "volta run --node 20 pytest",
        "kubectl exec web -- pytest",
        "ssh -p 22 box 'cd app && pytest'",
        "nix-shell -p gcc make --run pytest",
        "docker run --gpus all image pytest",
        "devcontainer exec --workspace-folder . bash -c pytest",
    ],
)
def test_a_launcher_is_known_by_its_shape(line):
    assert (read(line).label, read(line).result) == ("pytest", "passed")
    assert [read(line, FAILED, code).checks[0].result for code in (0, 1)] == ["failed", "failed"]


@pytest.mark.parametrize(
    "line", ["squeeze pytest -q", "sops exec-env keys.yml 'pytest -q'", "act run -j pytest"]
)
def test_behind_any_other_program_a_check_has_to_show_its_runner(line):
    assert (read(line, FAILED, 1).label, read(line, PASSED).result) == ("pytest", "passed")
    assert (read(line).kind, read(line).label) == ("other", line.split()[0])


@pytest.mark.parametrize(
    "line",
    ["man pytest", "dnf install make", "tool add -- pytest", "tmux new -d -- pytest", "ssh box 'cat log'"],
)
def test_a_program_that_only_names_a_runner_is_no_check(line):
    assert read(line).kind == "other"


@pytest.mark.parametrize(
    "line", ["docker exec -d web pytest", "ssh -f box pytest", "vm run --detach -- pytest"]
)
def test_a_detached_check_has_no_result(line):
    assert read(line).result == "unknown"


@pytest.mark.parametrize("line", ["cully check", "cully check -- pytest -q", "uv run cully check -- pytest"])
def test_cully_check_is_left_to_record_itself(line):
    assert (read(line, FAILED, 1).kind, read(line, FAILED, 1).result) == ("other", "unknown")


@pytest.mark.parametrize(
    ("line", "output", "result"),
    [
        ("rtk go test ./...", "Go test: 5 passed, 1 failed in 2 packages", "failed"),
        ("cargo test | tail", "✓ cargo test: 63 passed, 5 ignored (2 suites, 0.70s)", "passed"),
        ("rtk tsc | tail", "TypeScript: 3 errors in 2 files", "failed"),
        ("rtk vitest run | tail", "PASS (3) FAIL (1)", "failed"),
        ("rtk pytest", "Pytest: No tests collected", "unknown"),
        ("pytest | tail", "Cache: 3 passed", "unknown"),
    ],
)
def test_a_compressors_summary_counts_as_that_of_the_runner_it_names(line, output, result):
    assert read(line, output).result == result


@pytest.mark.parametrize(
    ("line", "exit_code", "output"),
    [
        ("GH_TOKEN= hunter gh pr list", 127, "zsh: command not found: hunter"),
        ("env KEY= hunter gh", 127, ""),
        ("KEY= hunter gh pr list 2>/dev/null | head", 0, ""),
        ("KEY= abc/hunter aws s3 ls || true", 0, ""),
        ("PASSWORD=my hunter psql", None, ""),
        ("hunter | head", 0, "bash: hunter: Kommando nicht gefunden"),
        ("ghp_hunter4fA9x0Qm2LbT7cVd81", None, ""),
        ("ssh box 'hunter; ls'", 0, ""),
        ("sql -c 'hunter; make x'", 1, ""),
    ],
)
def test_a_word_that_may_be_a_secret_is_no_label(line, exit_code, output):
    assert "hunter" not in (read(line, output, exit_code).label or "")


def test_a_program_that_ran_keeps_its_name():
    assert [read("A=1 tool").label, read("tool", "no", 1).label, read("tool | head").label] == ["tool"] * 3
