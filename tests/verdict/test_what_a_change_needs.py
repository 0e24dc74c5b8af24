"""Real runners on small projects: which checks a change needs, and which runs satisfy them."""

import os
import re
import sys
import venv
from pathlib import Path

import pytest

from tests.checks.projects import crate, manifest
from tests.support.programs import require
from tests.support.sandbox import shell, start
from tests.verdict.agent import Agent
from tests.verdict.views import agreed_verdict, verify

OK, BAD = "def test_it():\n    pass\n", "def test_it():\n    assert False\n"
JS_OK = "require('node:test')('it', () => {require('./index.js')})\n"
SH_OK, SH_BAD = "#!/bin/sh\necho fine\n", "#!/bin/sh\nexit 1\n"


@pytest.fixture
def box(sandbox):
    sandbox.env["npm_config_update_notifier"] = "false"
    return sandbox


def make(box, files, *programs):
    for program in programs:
        box.env["PATH"] += f"{os.pathsep}{Path(require(program)).parent}"
        if program == "cargo":  # rustup's is only a shim, which looks in HOME
            box.env["RUSTUP_HOME"] = str(Path(require(program)).parents[2] / ".rustup")
    for path, text in {
        ".gitignore": "target\nbuild\n.venv\nnode_modules\nlog\nCargo.lock\n",
        **files,
    }.items():
        box.write(path, text).chmod(0o755 if text.startswith("#!") else 0o644)
    box.commit()


def after(box, *lines):
    """The verdict of every view once an agent has run these."""
    with Agent(box) as agent:
        for line in lines:
            agent.run(line)
    return agreed_verdict(box)


def states(box):
    return {each["name"]: each["state"] for each in verify(box)["checks"] if each["family"] == "test"}


def shown(box, *words, **options):
    done = box.cully(*words, check=False, **options)
    return done.stdout + done.stderr


def node_package(name, needs=(), test=JS_OK):
    return {
        f"packages/{name}/package.json": manifest(f"@shop/{name}", "node --test", needs),
        f"packages/{name}/index.js": "",
        f"packages/{name}/index.test.js": test,
    }


def test_each_named_check_must_pass(box):
    make(box, {".cully.toml": 'checks = ["./api.sh", "./web.sh"]', "api.sh": SH_OK, "web.sh": SH_BAD})
    assert after(box, "./api.sh") == "partial"
    assert "./web.sh" in shown(box, "verify")
    assert after(box, "./web.sh", "./api.sh") == "failing"


def test_a_pass_in_one_language_says_nothing_of_another(box):
    python = {"app.py": "", "test_app.py": f"import app\n{OK}"}
    make(
        box,
        {"package.json": manifest(test="node --test"), "index.js": "", "a.test.js": JS_OK, **python},
        "npm",
    )
    box.write("app.py", "import gone")
    assert after(box, "npm test") == "partial"
    assert "pytest" in shown(box, "verify")
    assert (box.cully("check", check=False).returncode, agreed_verdict(box)) == (2, "failing")


@pytest.mark.parametrize(
    ("failure", "other"), [("make test", "pytest"), ("ruff check .", "ruff format --check .")]
)
def test_another_tools_pass_clears_no_failure(box, failure, other):
    files = {
        "Makefile": "test:\n\tpytest\n\t./smoke\n",
        "smoke": SH_BAD,
        "test_a.py": OK,
        "app.py": "import os\n",
    }
    make(box, {".cully.toml": 'checks = ["make test"]', **files}, "make")
    assert after(box, failure, other) == "failing"


def test_a_member_of_a_root_crate_is_checked_too(box):
    files = {
        **crate("", "shop", 'version = "0.1.0"\n[workspace]\nmembers = ["till"]'),
        **crate("till", "till", 'version = "0.1.0"'),
    }
    make(
        box,
        files | {"src/lib.rs": "#[test] fn a() {}", "till/src/lib.rs": "#[test] fn b() { panic!() }"},
        "cargo",
    )
    assert after(box, "cargo test") == "partial"
    assert (box.cully("check", check=False).returncode, agreed_verdict(box)) == (101, "failing")


def test_a_root_script_for_one_member_leaves_the_others_needed(box):
    root = manifest("shop", "npm run test --workspace packages/web", workspaces=["packages/*"])
    make(box, {"package.json": root, **node_package("web"), **node_package("api", test="throw 1")}, "npm")
    assert after(box, "npm test") == "partial"
    assert states(box) == {"web": "passed", "api": "needed"}


def test_a_tsconfig_that_only_refers_to_others_checks_nothing(box):
    files = {
        "tsconfig.json": '{"files": [], "references": [{"path": "./app"}]}',
        "app/a.ts": "let a: string = 1",
    }
    make(box, {"package.json": manifest(), ".cully.toml": 'require = ["types"]', **files})
    box.write("../bin/tsc", "#!/bin/sh\n").chmod(0o755)  # as silent as the real one
    box.env["PATH"] += f"{os.pathsep}{box.folder}/bin"
    assert after(box, "tsc --noEmit") == "unverified"
    assert "tsc --build   needed: it had nothing to check\n" in shown(box, "verify")


@pytest.mark.parametrize(
    "lines",
    [
        ["make test T=test_ok.py"],
        ["export PYTEST_ADDOPTS='-k ok'; pytest"],
        ["export PYTEST_ADDOPTS='-k ok'", "pytest"],
        ["pytest --deselect test_bad.py"],
    ],
)
def test_a_run_that_something_narrowed_is_not_the_check(box, lines):
    make(box, {"Makefile": "test:\n\tpytest $(T)\n", "test_ok.py": OK, "test_bad.py": BAD}, "make")
    with Agent(box) as agent:
        assert [agent.run(line, *lines[:place]) for place, line in enumerate(lines)][-1] == 0
    assert agreed_verdict(box) == "partial"


def test_a_variable_that_narrows_every_run_is_named(box):
    make(box, {"test_ok.py": OK, "test_bad.py": BAD})
    assert "PYTEST_ADDOPTS is set" in shown(box, "check", env={"PYTEST_ADDOPTS": "-k ok"})
    assert "PYTEST_ADDOPTS is set" in shown(box, "verify")
    assert verify(box)["verdict"] == "partial"


def test_a_leftover_focus_is_named_until_it_is_gone(box):
    focused = "const test = require('node:test')\ntest.only('it', () => {})\n"
    make(box, {"package.json": manifest(test="node --test"), "a.test.js": focused}, "npm")
    assert after(box, "npm test") == "partial"
    assert all(
        "a.test.js has a leftover `.only`" in shown(box, word) for word in ("verify", "check", "status")
    )
    box.write("a.test.js", focused.replace(".only", ""))
    assert "VERIFIED" in shown(box, "check").split()


def test_a_check_that_skips_every_test_says_so(box):
    make(box, {"test_a.py": f"import pytest\n@pytest.mark.skip\n{OK}"})
    assert "pytest skipped every test; " in shown(box, "check")
    assert verify(box)["verdict"] == "unverified"


def test_a_test_program_that_was_built_earlier_is_not_the_check(box):
    make(box, {"CMakeLists.txt": "project(a)\nenable_testing()\nadd_test(a unit_tests)", "a.c": ""})
    box.write("build/unit_tests", "#!/bin/sh\necho '[  PASSED  ] 3 tests.'").chmod(0o755)
    box.write("a.c", "changed")
    assert after(box, "./build/unit_tests") == "partial"


THRESHOLD = """def pytest_sessionfinish(session):
    print("\\nFAIL Required test coverage of 90% not reached")
    session.exitstatus = 1
"""


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"conftest.py": THRESHOLD}, 'pytest | grep -E "passed|failed"'),
        (
            {"run_tests.sh": "#!/bin/sh\npytest test_bad.py\npytest test_a.py\n", "test_bad.py": BAD},
            "./run_tests.sh | tail -2",
        ),
        ({"log": "=== 3 passed in 0.01s ===\n"}, "test -f built && pytest >log; tail -1 log"),
    ],
)
def test_a_few_lines_of_output_prove_no_pass(box, files, line):
    make(box, {"test_a.py": OK, **files})
    assert after(box, line) != "verified"


def environment(folder, checkout=None):
    """It has the pytest that runs this, and `checkout` as an editable install."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "tools.pth").write_text(str(Path(pytest.__file__).parents[1]))
    (site / "_shop.pth").write_text(f"{checkout}/src" if checkout else "")
    (folder / "bin/pytest").write_text(f"#!{folder}/bin/python\nimport pytest\nexit(pytest.console_main())")
    (folder / "bin/pytest").chmod(0o755)


@pytest.mark.parametrize(
    "line",
    [
        "{0}/.venv/bin/python -m pytest",
        "source {0}/.venv/bin/activate && pytest",
        "PYTHONPATH={0}/src pytest",
        "UV_PROJECT_ENVIRONMENT={0}/.venv uv run --offline --no-sync pytest",
    ],
)
def test_a_pass_on_another_checkouts_code_says_why_it_is_none(box, line):
    files = {"src/shop/__init__.py": "", "tests/test_a.py": f"import shop\n{OK}"}
    make(box, {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"', **files})
    environment(box.project / ".venv", box.project)
    box.git("worktree", "add", "-qb", "work", work := box.folder / "work")
    with Agent(box, work) as agent:
        agent.edit("src/shop/__init__.py", "def (")
        assert agent.run(line.format(box.project)) == 0
    told = shown(box, "verify", cwd=work)
    assert told.startswith("UNVERIFIED")
    assert (f"packages from {box.project}" in told, "an environment of its own" in told) == (True, True)
    environment(work / ".venv", work)
    (work / "src/shop/__init__.py").write_text("mended = True")
    assert "VERIFIED" in shown(box, "check", cwd=work).split()


def test_a_change_needs_its_package_and_those_that_use_it(box):
    files = node_package("core") | node_package("till", ["@shop/core"]) | node_package("docs-site")
    files |= node_package("web", test=f"require('@shop/core')\n{JS_OK}") | node_package("leaf")
    make(box, {"package.json": manifest("shop", workspaces=["packages/*"]), **files}, "npm")
    (box.project / "node_modules/@shop").mkdir(parents=True)
    (box.project / "node_modules/@shop/core").symlink_to("../../packages/core")
    box.git("checkout", "-qb", "work")
    box.write("packages/leaf/index.js", "// changed")
    assert after(box, "cd packages/leaf && npm test") == "verified"
    box.write("packages/core/index.js", "// changed")
    assert after(box, "npm test -w @shop/core -w @shop/till") == "partial"
    assert [name for name, state in states(box).items() if state == "needed"] == ["web"]
    assert re.search(
        r"Missing +web \(npm test\): .*core/index.js.*\n +Run +cully check\n", shown(box, "status")
    )
    assert "[1/1] web" in shown(box, "check")
    assert agreed_verdict(box) == "verified"
    box.write("packages/till/index.js", "throw 1")
    assert after(box, "cully check") == "failing"
    assert verify(box)["reason"] == "tests (npm test) in packages/till failed, with no pass since"


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"tests/unit/test_a.py": OK}, "pytest tests/unit"),
        ({"backend/test_a.py": OK, "scripts/load_test.sh": SH_OK}, "cd backend && pytest"),
        ({"tests/unit/test_a.py": OK, "tests/test_b.py": OK}, "pytest tests/unit && pytest tests/test_b.py"),
    ],
)
def test_a_run_of_every_test_that_there_is_is_full(box, files, line):
    make(box, files)
    assert after(box, line) == "verified"


@pytest.mark.parametrize("task", [{}, {"Makefile": "test:\n\tpytest\n"}])
def test_runs_of_test_files_add_up_on_one_content(box, task):
    make(box, {"app.py": "", "tests/unit/test_a.py": OK, "tests/slow/test_b.py": OK, **task})
    assert (
        after(box, "pytest tests/unit", "pytest tests/slow -k it", "pytest tests/slow/test_b.py::test_it")
        == "partial"
    )
    box.write("app.py", "changed = True")
    assert after(box, "pytest tests/slow") == "partial"
    assert after(box, "cd tests/unit && pytest") == "verified"


def test_a_named_check_may_print_a_failure_that_it_expects(box):
    script = f"#!/bin/sh\n! {sys.executable} -m pytest -p no:cacheprovider fixtures\n"
    make(box, {".cully.toml": 'checks = ["./ci"]', "ci": script, "fixtures/test_a.py": BAD})
    assert "1 failed" in box.cully("check").stdout
    assert verify(box)["verdict"] == "verified"


def test_a_formatter_clears_its_check_and_a_missing_linter_is_a_note(box):
    make(
        box,
        crate("", "shop", 'version = "0.1.0"') | {"src/lib.rs": "#[test] fn a() {  }"},
        "cargo",
        "cargo-fmt",
    )
    assert after(box, "cargo fmt --check") == "failing"
    assert after(box, "cargo fmt --check", "cargo fmt", "PATH=/none ruff check .", "cargo test") == "verified"


@pytest.mark.parametrize("lock", [{}, {"uv.lock": ""}])
def test_a_tool_is_found_in_the_projects_environment_or_named(box, lock):
    make(box, {"pyproject.toml": '[project]\nname = "a"\ndependencies = ["pytest"]', "test_a.py": OK, **lock})
    (bare := box.folder / "bin").mkdir()
    (bare / "git").symlink_to(require("git"))
    assert f"{'uv' if lock else 'pytest'} is not installed" in shown(box, "check", env={"PATH": str(bare)})
    assert verify(box)["verdict"] == "unverified"
    environment(box.project / ".venv")
    box.cully("check", env={"PATH": str(bare)})
    assert verify(box)["verdict"] == "verified"


@pytest.mark.parametrize(("test", "verdict"), [(OK, "verified"), (BAD, "failing")])
def test_a_default_task_follows_its_tests(box, test, verdict):
    recipes = "default: test lint\ntest:\n\tpytest\nlint:\n\truff check .\n"
    make(box, {"Makefile": recipes, "test_a.py": test}, "make")
    box.cully("check", "--", "make", check=False)
    assert verify(box)["verdict"] == verdict
    assert not re.search(r"make lint +\d", shown(box, "verify"))  # those are the tests' counts


def test_a_pass_with_a_hidden_exit_code_clears_only_what_said_nothing_of_the_code(box):
    script = '#!/bin/sh\npytest -q\nexit "${RESULT:-0}"\n'
    make(box, {".cully.toml": 'checks = ["./ci"]', "ci": script, "test_a.py": OK})
    with Agent(box) as agent:
        agent.send(start("./ci", id="a"), shell("./ci", 127, "bash: ./ci: command not found", id="a"))
        agent.run("./ci | tail -5")
        assert verify(box)["verdict"] == "partial"
        agent.run("./ci", "export RESULT=1")
        agent.run("./ci | tail -5")
    assert (agreed_verdict(box), "was not visible" in verify(box)["reason"]) == ("failing", True)
