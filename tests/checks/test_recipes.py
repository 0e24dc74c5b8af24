"""Tasks and scripts are known by what the project's files say that they run."""

import json

import pytest

from cully.capture.explanation import explain_call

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
