"""A run of part of the project, or of another folder, must not stand for all of it."""

import pytest

from cully.config.project import OwnCheck
from cully.shell.reader import read_or_raise


def read(line, output="", own=()):
    return read_or_raise(line, 0, output, "/app", "/app", own)


@pytest.mark.parametrize(
    "line",
    [
        "make -C web test",
        "make -C web -f Makefile.dev test",
        "make -f web/Makefile test",
        "npm --prefix web test",
        "pnpm -C web test",
        "pnpm --dir=web test",
        "pnpm -C web vitest run",
        "yarn --cwd web test",
        "bun test --cwd web",
        "go -C web test ./...",
        "cargo test --manifest-path web/Cargo.toml",
        "just -f web/justfile test",
        "mvn -f web/pom.xml test",
        "mvn -f web test",
        "./gradlew -p web test",
        "vitest run --root web",
        "npx jest --config web/jest.config.js",
    ],
)
def test_an_option_may_set_the_folder(line):
    assert read(line).checks[0].folder == "/app/web"


@pytest.mark.parametrize(
    "line",
    [
        'PYTEST_ADDOPTS="-k x" pytest',
        "git diff --name-only | xargs pytest",
        "python -m unittest discover -s tests/unit",
        "pytest src",
        "go test",
        "go test .",
        "pytest --testmon",
        "pytest --splits=4 --group=1",
        "jest --shard=1/4",
        "ssh box pytest",
        "kubectl exec p -- pytest",
    ],
)
def test_part_of_the_tests_is_narrowed(line):
    assert read(line).checks[0].narrowed


@pytest.mark.parametrize(
    "line",
    [
        "go test ./...",
        "ruff check src",
        "unittest discover -s tests",
        "jest -c jest.config.js",
        "make -C . test",
    ],
)
def test_a_whole_run_stays_whole(line):
    check = read(line).checks[0]
    assert (check.narrowed, check.folder) == (False, "/app")


def test_deselected_tests_narrow_a_run_unless_the_project_declares_it():
    output = "3 passed, 2 deselected in 0.1s"
    assert read("pytest", output).checks[0].narrowed
    assert not read("pytest", output, (OwnCheck(("pytest",), "test"),)).checks[0].narrowed


@pytest.mark.parametrize(
    "line",
    ["find . -exec sed -i s/a/b/ {} +", "find . -name a -delete", "grep -rl a . | xargs sed -i s/a/b/"],
)
def test_a_search_that_edits_is_no_search(line):
    assert read(line).kind == "other"
    assert read(f"pytest && {line}").checks[0].then_changed
