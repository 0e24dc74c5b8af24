import json
import shutil
import subprocess

import pytest

from cully.checks.inline_tests import part
from cully.checks.trial import only_tests
from tests.scratch.projects import (
    BUGGY,
    FIXED,
    NEW_TEST,
    OLD_TEST,
    everything_in,
    fix,
    make_venv,
    node_test,
    node_workspace,
    outcome,
    prove,
    script_project,
    start_work,
    use,
)


def test_a_fix_is_proven_file_by_file_and_nothing_of_the_project_is_written(project):
    fix(project)
    project.write("src/ledger/export.py", "SEPARATOR = ';'\n")
    project.write("README.md", "Words.\n")
    before = everything_in(project.project)
    done = project.cully("prove", "--files")
    assert done.stdout.splitlines() == [
        "PROVEN · 1 test fails without this change, and passes with it",
        "  ✓ src/ledger/__init__.py    1 test fails without it",
        "  · src/ledger/export.py      no test notices if it is put back",
    ]
    assert "[2/2] Without src/ledger/export.py (about " in done.stderr
    assert everything_in(project.project) == before
    assert project.json("verify", check=False)["verdict"] == "unverified"
    assert "PROVEN · 1 test fails" in project.cully("verify", check=False).stdout
    assert "| src/ledger/export.py | no test" in project.cully("verify", "--markdown", check=False).stdout
    project.write("src/ledger/export.py", "")
    assert "proof" not in project.json("verify", check=False)


def test_a_refactoring_is_unproven_and_not_scolded(project):
    project.write("src/ledger/__init__.py", BUGGY.replace("items", "entries"))
    proof = prove(project)
    assert (proof["result"], "normal for a refactoring" in proof["reason"]) == ("unproven", True)


def test_a_module_that_is_named_like_a_setting_is_put_back_and_a_fixture_is_not(project):
    project.write("src/ledger/setup.py", "")
    project.write("fixtures/rows.csv", "1\n")
    project.write("setup.py", "")
    project.write("tests/test_rows.py", "def test_rows():\n    open('fixtures/rows.csv').close()\n")
    files = prove(project, "--files")["files"]
    assert [(file["path"], file["result"]) for file in files] == [("src/ledger/setup.py", "unproven")]


def test_only_the_changed_tests_are_asked_and_they_must_pass(project):
    project.write("tests/test_red.py", "def test_red():\n    assert False\n")
    project.git("checkout", "-q", "main")
    project.commit()
    project.git("checkout", "-qb", "more")
    fix(project)
    assert outcome(prove(project)) == ("proven", "failed", 1)
    project.write("tests/test_ledger.py", NEW_TEST.replace("== 2", "== 3"))
    proof = prove(project)
    assert (proof["result"], "fails with the change too" in proof["reason"]) == ("unknown", True)


def test_a_new_module_is_not_found_in_the_work_tree_even_by_a_process_with_no_environment(project):
    project.write("src/fresh.py", "VALUE = 1\n")
    child = "subprocess.run([sys.executable, '-B', '-c', 'import fresh, theirs'], env={}, check=True)"
    project.write("tests/test_fresh.py", f"import subprocess, sys\n\n{child}\n\n\ndef test_it():\n    pass\n")
    proof = prove(project)
    assert (outcome(proof), "would not load" in proof["reason"]) == (("proven", "unloaded", None), True)


def test_a_linked_worktree_that_uses_the_main_ones_active_environment(project):
    project.git("worktree", "add", "-qb", "other", other := project.folder / "other")
    (other / "src/ledger/__init__.py").write_text(FIXED)
    (other / "tests/test_ledger.py").write_text(NEW_TEST)
    venv = project.project / ".venv"
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    assert outcome(prove(project, cwd=other, env=active)) == ("proven", "failed", 1)


def test_uv_runs_the_twin_of_its_environment_and_installs_nothing(project):
    project.write("uv.lock", "version = 1\n")
    project.write("pyproject.toml", '[project]\nname = "ledger"\nversion = "1"\ndependencies = ["pytest"]\n')
    fix(project)
    before = everything_in(project.project)
    done = project.cully("prove")
    assert ("uv run pytest" in done.stderr, everything_in(project.project)) == (True, before)


def test_an_install_that_is_not_editable_gives_way_to_the_copy(project):
    fix(project)
    (project.packages / "__editable__.ledger.pth").unlink()
    shutil.copytree(project.project / "src/ledger", project.packages / "ledger")
    (project.packages / "ledger-1.0.dist-info").mkdir()
    (project.packages / "ledger-1.0.dist-info/RECORD").write_text("ledger/__init__.py,,\n")
    assert outcome(prove(project)) == ("proven", "failed", 1)


def test_an_environment_that_insists_on_the_work_tree_gives_unknown(project):
    fix(project)
    hidden = str(project.project / "src").encode().hex()
    (project.packages / "zz.pth").write_text(
        f"import sys; sys.path.insert(0, bytes.fromhex('{hidden}').decode())\n"
    )
    proof = prove(project)
    assert (proof["result"], "would not load `ledger` from the copy" in proof["reason"]) == ("unknown", True)


def test_a_setuptools_finder_leads_to_the_copy(sandbox):
    sandbox.write("pyproject.toml", '[project]\nname = "ledger"\ndependencies = ["pytest"]\n')
    sandbox.write("code/__init__.py", BUGGY)
    sandbox.write("tests/test_ledger.py", OLD_TEST)
    start_work(sandbox)
    packages = make_venv(sandbox.project / ".venv", "import __editable___ledger_finder")
    (packages / "__editable___ledger_finder.py").write_text(
        "import sys\nfrom importlib.util import spec_from_file_location as spec\n"
        f"MAPPING = {{'ledger': '{sandbox.project}/code'}}\n"
        "class Finder:\n    def find_spec(name, *_):\n"
        "        return spec(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    sandbox.write("code/__init__.py", FIXED)
    sandbox.write("tests/test_ledger.py", NEW_TEST)
    assert outcome(prove(sandbox)) == ("proven", "failed", 1)


def test_a_hang_without_the_change_is_proof_and_one_with_it_is_not(sandbox):
    script_project(sandbox, '[ "$(sh value.sh)" = new ] || sleep 60')
    assert outcome(prove(sandbox, "--timeout", 2)) == ("proven", "hung", None)
    sandbox.write("value.sh", "echo newer\n")
    assert prove(sandbox, "--timeout", 1)["result"] == "unknown"


@pytest.mark.parametrize("leftover", ["cached", "kept.txt"])
def test_what_one_run_writes_does_not_reach_the_next(sandbox, leftover):
    sandbox.write("kept.txt", "")
    script_project(sandbox, f"[ -s {leftover} ] || sh value.sh > {leftover}; grep new {leftover}")
    assert prove(sandbox)["result"] == "proven"


def test_ignored_settings_come_along_and_ignored_builds_do_not(sandbox):
    sandbox.write(".gitignore", ".env\ndist\n")
    sandbox.write(".env", "A=1\n")
    script_project(sandbox, ". ./.env && echo B=2 >> .env && git log -1 && sh value.sh | grep new")
    assert prove(sandbox)["result"] == "proven"
    assert (sandbox.project / ".env").read_text() == "A=1\n"
    sandbox.write("dist/value.sh", "echo new\n")
    sandbox.write("ci", "#!/bin/sh\ncat dist/value.sh\n")
    assert "needs dist" in prove(sandbox)["reason"]


def test_links_and_submodules_lead_to_the_copy(sandbox):
    sandbox.git("init", "-q", inner := sandbox.folder / "inner")
    (inner / "part.sh").write_text("echo part\n")
    sandbox.git("add", ".", cwd=inner)
    sandbox.git("commit", "-qm", "part", cwd=inner)
    sandbox.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner, "inner")
    (sandbox.project / "link").symlink_to(sandbox.project / "value.sh")
    script_project(sandbox, "sh inner/part.sh && sh link | grep new")
    before = everything_in(sandbox.project)
    assert prove(sandbox)["result"] == "proven"
    assert everything_in(sandbox.project) == before


def test_with_no_change_or_no_source_nothing_is_run(sandbox):
    script_project(sandbox, f"touch {sandbox.folder}/ran")
    sandbox.git("checkout", ".")
    assert "no code has changed since main" in prove(sandbox)["reason"]
    sandbox.write("tests/test_more.sh", "true\n")
    assert prove(sandbox)["result"] == "unproven"
    assert not (sandbox.folder / "ran").exists()
    assert sandbox.cully("prove", "--base", "nowhere", check=False).returncode == 2


def test_a_workspace_link_leads_to_the_copy_also_from_anothers_package(sandbox):
    node_workspace(sandbox)
    sandbox.write("node_modules/plugin/package.json", json.dumps({"peerDependencies": {"@demo/lib": "*"}}))
    sandbox.write("node_modules/plugin/index.js", "module.exports = require('@demo/lib');\n")
    sandbox.write("packages/app/direct.test.js", node_test("@demo/lib"))
    sandbox.write("packages/app/plugin.test.js", node_test("plugin"))
    before = everything_in(sandbox.project)
    assert outcome(prove(sandbox)) == ("proven", "failed", 2)
    assert everything_in(sandbox.project) == before


def test_a_package_that_is_loaded_from_its_build_is_built_in_the_copy(sandbox):
    node_workspace(sandbox, "dist/index.js", build="mkdir -p dist && cp index.js dist")
    sandbox.write("packages/lib/dist/index.js", "exports.value = 2;\n")
    sandbox.write("packages/app/direct.test.js", node_test("@demo/lib"))
    assert outcome(prove(sandbox)) == ("proven", "failed", 1)


def test_go(sandbox):
    use(sandbox, "go")
    sandbox.write("go.mod", "module example.org/demo\n\ngo 1.19\n")
    sandbox.write("value.go", "package demo\n\nconst Value = 1\n")
    start_work(sandbox)
    sandbox.write("value.go", "package demo\n\nconst Value = 2\n")
    test = "func TestValue(t *testing.T) {\n\tif Value != 2 {\n\t\tt.Fail()\n\t}\n}\n"
    sandbox.write("value_test.go", f'package demo\n\nimport "testing"\n\n{test}')
    assert outcome(prove(sandbox)) == ("proven", "failed", 1)


def rust(value, expected):
    test = f'    #[test]\n    fn works() {{ assert_eq!(super::value(), {expected}, "{{}}", "}}"); }}\n'
    return f"#[cfg(test)]\nmod tests {{\n{test}}}\npub fn value() -> u8 {{ {value} }}\n"


def test_rust_keeps_its_new_tests_and_loses_its_new_source(sandbox):
    use(sandbox, "cargo")
    sandbox.write("Cargo.toml", '[package]\nname = "demo"\nversion = "0.1.0"\n[lib]\ndoctest = false\n')
    sandbox.write("src/lib.rs", rust(1, 1))
    start_work(sandbox)
    sandbox.write("src/lib.rs", rust(2, 2))
    assert outcome(prove(sandbox)) == ("proven", "failed", 1)
    assert subprocess.check_output(["git", "status", "-s"], cwd=sandbox.project) == b" M src/lib.rs\n"


@pytest.mark.parametrize(
    ("path", "was", "now", "source", "lost"),
    [
        ("a.rs", rust(1, 1), rust(1, 2), False, False),
        ("a.rs", None, rust(1, 1), True, True),
        ("a.rs", "mod a {}", "mod a { #[test] fn b() {} }", True, True),
        ("a.rs", "fn a() {}", "/// ```\n/// a();\n/// ```\nfn a() {}", True, True),
        ("a.rs", "fn a() {}", 'fn a() { r#"#[test] {"#; }', True, False),
        ("a.rs", "fn a() {}", "fn a() {}\n#[cfg(test)]\nuse a::{b, c};", False, False),
        ("a.py", "", '"""\n>>> 1\n1\n"""', True, True),
    ],
)
def test_tests_that_cannot_be_parted_from_their_source_are_known_to_be_lost(path, was, now, source, lost):
    parted = part(path, None if was is None else was.encode(), now.encode(), doctests=True)
    assert (parted.source_changed, parted.tests_lost) == (source, lost)


@pytest.mark.parametrize(
    ("command", "tests", "narrowed"),
    [
        ("uv run pytest -q", "tests/test_a.py", "uv run pytest -q ./tests/test_a.py"),
        ("pytest tests", "tests/test_a.py", "pytest ./tests/test_a.py"),
        ("pytest tests", "other/test_a.py", None),
        ("pytest -m slow", "tests/test_a.py", None),
        ("pytest", "tests/test_a.py tests/conftest.py", None),
        ("go test ./...", "a/a_test.go b_test.go", "go test . ./a"),
        ("npm test", "a.test.js", "npm test -- ./a.test.js"),
        ("make test", "tests/test_a.py", None),
    ],
)
def test_a_check_is_narrowed_only_where_that_is_sure(command, tests, narrowed):
    assert " ".join(only_tests(command.split(), tests.split(), "jest")) == (narrowed or command)
