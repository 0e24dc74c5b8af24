"""Tasks and scripts are known by what the project's files say that they run."""

import json
import os
from functools import partial

import pytest

from cully.capture.explanation import explain_call
from cully.checks.recipes import find_recipe
from cully.shell.reader import reach_of

SCRIPTS = {
    "gate": "tsc --noEmit && npm run sweep",
    "sweep": "vitest run",
    "static": "tsc --noEmit",
    "typecheck": "tsc --noEmit",
    "lax": "vitest run || true",
    "ship": "vitest run && ./upload",
    "lint": "eslint --fix .",
    "circle": "npm run circle",
}


@pytest.fixture
def project(sandbox):
    sandbox.write("package.json", "\ufeff" + json.dumps({"scripts": SCRIPTS}))
    sandbox.write("Makefile", "gate: static\n\t@pytest -q\n\nstatic:\n\tmypy .\n")
    sandbox.write("justfile", "gate:\n    cargo clippy\n")
    sandbox.write("mise.toml", '[tasks.gate]\nrun = ["go vet ./...", "go test ./..."]\n')
    sandbox.write("tools/gate.sh", "#!/bin/sh\nset -e\nruff check .\npytest\n")
    sandbox.write("tools/lax.sh", "#!/bin/sh\npytest\necho done\n")
    return sandbox.project


def checks(project, line, exit_code=0):
    return explain_call(line, exit_code, "", project).reading.checks


@pytest.mark.parametrize(
    ("line", "family"),
    [
        ("npm run -s gate", "test"),
        ("node --run static", "types"),
        ("make gate", "test"),
        ("just gate", "lint"),
        ("mise run gate", "test"),
        ("sh tools/gate.sh", "test"),
    ],
)
def test_a_task_that_only_runs_checks_is_one(project, line, family):
    assert [(check.family, check.result, check.narrowed) for check in checks(project, line)] == [
        (family, "passed", False)
    ]
    assert checks(project, line, 1)[0].result == "failed"


@pytest.mark.parametrize(
    "line", ["npm run lax", "npm run ship", "npm run circle", "tools/lax.sh", "make -C a gate"]
)
def test_a_task_whose_exit_code_may_be_anothers_is_not(project, line):
    assert checks(project, line) == ()


def test_the_files_tell_which_tasks_are_silent_and_which_rewrite(project):
    assert checks(project, "node --run typecheck 2>&1 | head")[0].result == "passed"
    assert checks(project, "pytest && npm run lint")[0].then_changed


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"scripts": 3}', '{"scripts": {"gate": 3}}', "[" * 5000], ids=range(5)
)
def test_a_broken_file_leaves_the_task_to_its_name_and_output(sandbox, project, content):
    sandbox.write("package.json", content)
    assert (checks(project, "npm run gate"), checks(project, "npm test")[0].result) == ((), "passed")


@pytest.mark.parametrize("recipe", ["@true", "@echo 'tests come later' && exit 0"])
def test_a_task_that_only_prints_is_no_pass_unless_the_project_names_it(sandbox, recipe):
    sandbox.write("Makefile", f"test:\n\t{recipe}\n")
    assert [check.result for check in checks(sandbox.project, "make test")] == ["unknown"]
    sandbox.write(".cully.toml", 'checks = ["make test"]')
    assert [check.result for check in checks(sandbox.project, "make test")] == ["passed"]


def reaches(project, line):
    return reach_of(line, cwd=str(project), root=str(project), recipes=partial(find_recipe, project))


def leaves(project, line):
    """Each runner inside, as its words and its folder, and `?` for a task that is not read in full."""

    def walk(reach):
        if not reach.inside and not reach.opaque:
            yield f"{' '.join(reach.words)} @{os.path.relpath(reach.folder, project)}"
        for each in reach.inside:
            yield from walk(each)
        yield from "?" * reach.opaque

    return [leaf for reach in reaches(project, line) for leaf in walk(reach)]


MAKEFILE = """\
PY ?= python3
FLAGS := -q
.PHONY: all
all: lint test
test: ## Run the tests
\t@$(PY) -m pytest $(FLAGS) $(T)
lint types:
\tcd api && ruff check .

\tmypy .
lax-test:
\t-pytest
\tmypy .
some-test:
\tpytest
ifdef WEB
\tjest
endif
found-test:
\tpytest $(shell cat list)
"""
JUSTFILE = """\
set dotenv-load
flags := "-q"
alias t := test

default: test lint

# Run the tests
test *args:
    pytest {{flags}} {{ args }}

[group('static')]
@lint:
    #!/usr/bin/env bash
    set -e
    ruff check .
    mypy .
"""
MISE = """\
[tasks]
lint = "go vet ./..."
[tasks.check]
depends = ["lint", "test:go"]
[tasks.web-test]
dir = "web"
run = "vitest run"
"""
STATIC = ["ruff check . @api", "mypy . @."]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("make", [*STATIC, "pytest -q @."]),
        ("make types test", [*STATIC, "pytest -q @."]),
        ("cd web && make -C .. test", ["pytest -q @."]),
        ("make lax-test", ["mypy . @.", "?"]),
        ("make some-test", ["?"]),
        ("make -f Other.mk test", ["?"]),
        ("just", ["pytest -q @.", "ruff check . @.", "mypy . @."]),
        ("cd web && just t -x", ["pytest -q -x @."]),
        ("mise run check", ["go vet ./... @.", "go test ./... @."]),
        ("mise run web-test", ["vitest run @web"]),
        ("npm test -- --ci", ["eslint . @.", "jest --ci @."]),
        ("cd web && npm run check", ["vitest run @web", "?"]),
        ("cd web && ../scripts/test.sh", ["pytest @."]),
    ],
)
def test_a_task_reaches_what_its_recipe_does(sandbox, line, expected):
    scripts = {"pretest": "eslint .", "test": "jest", "check": "tsc; cd web && vitest run"}
    sandbox.write("package.json", json.dumps({"scripts": scripts}))
    sandbox.write("Makefile", MAKEFILE)
    sandbox.write("Justfile", JUSTFILE)
    sandbox.write("mise.toml", MISE)
    sandbox.write("mise-tasks/test/go", "#!/bin/sh\ngo test ./...\n")
    sandbox.write("scripts/test.sh", '#!/bin/sh\ncd "$(dirname "$0")/.."\nexec pytest "$@"\n')
    sandbox.write("web/index.js", "")
    assert leaves(sandbox.project, line) == expected


@pytest.mark.parametrize(
    ("file", "text", "line"), [("Makefile", MAKEFILE, "make"), ("Justfile", JUSTFILE, "just")]
)
def test_the_default_task_follows_the_tests(sandbox, file, text, line):
    sandbox.write(file, text.replace("\n", "\r\n"))
    [check] = checks(sandbox.project, line)
    assert (check.family, check.result, check.narrowed, check.proven) == ("test", "passed", False, True)


@pytest.mark.parametrize(
    ("line", "task", "runner"),
    [
        ("make test", False, False),
        ("make test T=test_ok.py", True, True),
        ("PYTEST_ADDOPTS=--lf make test", True, True),
        ("GOFLAGS=-short make test", False, False),
        ("make found-test", False, True),
        ("just test --durations=5", False, False),
        ("just test -k adds", True, True),
        ("just test --collect-only", True, None),
    ],
)
def test_what_narrows_a_task_narrows_its_runner(sandbox, line, task, runner):
    sandbox.write("Makefile", MAKEFILE)
    sandbox.write("justfile", JUSTFILE)
    [reach] = reaches(sandbox.project, line)
    assert (reach.filtered, reach.inside[0].filtered if reach.inside else None) == (task, runner)


@pytest.mark.parametrize(
    ("script", "packages", "narrowed"),
    [
        ("npm run test --workspace web", ("web",), True),
        ("turbo run test --filter=web", ("web",), True),
        ("turbo run test", (), False),
        ("npm test -w web -w api", ("web", "api"), False),
    ],
)
def test_a_roots_script_may_run_one_workspace(sandbox, script, packages, narrowed):
    sandbox.write("package.json", json.dumps({"scripts": {"test": script}}))
    [check] = checks(sandbox.project, "npm test")
    [inner] = check.reach.inside
    assert (check.narrowed, inner.packages, inner.all_packages) == (narrowed, packages, not packages)


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("npx tsc --noEmit", "unknown"),
        ("npx vue-tsc --noEmit -p tsconfig.json | head", "unknown"),
        ("npm run typecheck", "unknown"),
        ("tsc -p tsconfig.off.json", "unknown"),
        ("npx tsc -b", "passed"),
        ("npx tsc --noEmit -p tsconfig.app.json", "passed"),
        ("cd web && tsc", "passed"),
    ],
)
def test_a_tsconfig_without_files_checks_nothing(sandbox, project, line, result):
    sandbox.write("tsconfig.json", '{"files": [\n], // "include": ["src"]\n"references": [{"path": "web"}],}')
    sandbox.write("tsconfig.app.json", '{"extends": "./tsconfig", "include": ["src/**/*"]}')
    sandbox.write("tsconfig.off.json", '{"compilerOptions": {"noCheck": true}}')
    sandbox.write("web/tsconfig.json", "{}")
    assert [check.result for check in checks(project, line)] == [result]
    assert len(reaches(project, line)) == (result == "passed" or line.startswith("npm"))


def test_deselected_tests_narrow_a_run_unless_the_project_chose_that(sandbox):
    def narrowed(line):
        return (
            explain_call(line, 0, "3 passed, 2 deselected in 0.1s", sandbox.project)
            .reading.checks[0]
            .narrowed
        )

    sandbox.write("Makefile", "test:\n\tpytest\ncheck:\n\tpytest -m fast\n")
    assert [narrowed(line) for line in ("pytest", "make test", "make check")] == [True, True, False]
    sandbox.write("tests/conftest.py", "config.hook.pytest_deselected(items=slow)\n")
    assert not narrowed("pytest")
    sandbox.write("tests/conftest.py", "")
    sandbox.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = [\n  "-m", "not slow",\n]\n')
    assert not narrowed("pytest")


def test_a_formatter_is_known_behind_a_task(sandbox):
    scripts = {"fmt": "prettier --write .", "fmt:check": "prettier --check ."}
    sandbox.write("package.json", json.dumps({"scripts": scripts}))
    assert checks(sandbox.project, "npm run fmt:check", 1)[0].reach.tool == "prettier"
    for line, formatted in (("pnpm fmt", ("prettier",)), ("npm run fmt:check", ())):
        assert explain_call(line, 0, "", sandbox.project).reading.formatted == formatted


def test_a_script_with_a_programs_name_needs_no_build(sandbox):
    sandbox.write("bin/unit_tests", "#!/bin/sh\npytest\n")
    assert [checks(sandbox.project, f"{x}/unit_tests")[0].narrowed for x in ("bin", "build")] == [False, True]
