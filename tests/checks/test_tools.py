import os
import subprocess
import sys
import venv
from functools import partial

import pytest

from cully.checks.borrowing import borrowed_by, borrowed_from
from cully.checks.finding import checks_at
from cully.checks.recipes import find_recipe
from cully.checks.tools import prepare
from cully.config.project import ProjectConfig
from cully.shell.reader import reach_of
from tests.checks.projects import manifest


def program(sandbox, path, text="#!/bin/sh\necho ran\n"):
    sandbox.write(path, text).chmod(0o755)


def prepared(sandbox):
    check = checks_at(sandbox.project, ProjectConfig()).checks[0]
    return prepare(check, sandbox.project, {"PATH": str(sandbox.project / "tools")})


@pytest.mark.parametrize("lock", ["notes.txt", "uv.lock", "poetry.lock", "pdm.lock"])
def test_a_virtual_environment_serves_without_being_activated(sandbox, lock):
    for path in (lock, "api/pyproject.toml", "api/test_a.py"):
        sandbox.write(path, "")
    assert prepared(sandbox) == ("pytest" if lock == "notes.txt" else lock.removesuffix(".lock"))
    sandbox.write(".venv/pyvenv.cfg", "")
    program(sandbox, ".venv/bin/pytest")
    argv, environment = prepared(sandbox)
    assert subprocess.check_output(argv, env=environment, text=True) == "ran\n"


def test_uv_is_used_where_it_is_installed(sandbox):
    for path in ("uv.lock", "test_a.py"):
        sandbox.write(path, "")
    program(sandbox, "tools/uv")
    assert prepared(sandbox).argv == ["uv", "run", "pytest"]


@pytest.mark.parametrize("script", ["vitest", "NODE_ENV=test vitest --watch=true"])
def test_a_missing_module_is_named_and_an_installed_one_does_not_watch(sandbox, script):
    sandbox.write("package.json", manifest(test=script))
    sandbox.write("a.test.js", "")
    assert prepared(sandbox) in ("npm", "npx")
    program(sandbox, "tools/npm")
    program(sandbox, "tools/npx")
    assert prepared(sandbox) == "vitest"
    program(sandbox, "node_modules/.bin/vitest")
    assert prepared(sandbox).environment["CI"] == "true"


@pytest.mark.parametrize(
    ("script", "needs", "runs"),
    [("node --test", "core", True), ("node --test", "lodash", False), ("npm run unit", "core", False)],
)
def test_only_other_peoples_modules_must_be_installed(sandbox, script, needs, runs):
    sandbox.write("package.json", manifest(workspaces=["*"], devDependencies={"mocha": "11"}))
    for name, text in (("app", manifest("app", script, [needs])), ("core", manifest("core"))):
        sandbox.write(f"{name}/package.json", text)
        sandbox.write(f"{name}/index.js", "")
    for tool in ("npm", "node"):
        program(sandbox, f"tools/{tool}")
    assert prepared(sandbox) == ((["npm", "test"], {"CI": "true"}) if runs else "node_modules")


def test_a_wrapper_that_lost_its_mode_is_run_by_the_shell(sandbox):
    for path in ("gradlew", "build.gradle", "src/test/java/A.java"):
        sandbox.write(path, "")
    assert prepared(sandbox) == "java"
    program(sandbox, "tools/java")
    assert prepared(sandbox).argv == ["sh", "./gradlew", "test"]


@pytest.fixture(params=["project/.worktrees/work", "work"])
def worktree(sandbox, request):
    sandbox.write("src/shop/__init__.py", "")
    sandbox.write("packages/core/package.json", manifest("core"))
    sandbox.write("package.json", manifest())
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", sandbox.folder / request.param)
    return sandbox.folder / request.param


@pytest.mark.parametrize(
    ("file", "text"),
    [("_shop.pth", "{0}/src\n"), ("__editable___shop_finder.py", "MAPPING = {{'shop': '{0}/src/shop'}}")],
)
def test_an_editable_install_of_another_checkout_is_seen(sandbox, worktree, file, text):
    venv.create(sandbox.folder / "env", symlinks=True)
    site = sandbox.folder / "env/lib/python{}.{}/site-packages".format(*sys.version_info)
    (site / file).write_text(text.format(sandbox.project))
    (site / "other.pth").write_text(f"{sandbox.home}\nimport os\n")
    program(sandbox, "../env/bin/pytest", f"#!{sandbox.folder}/env/bin/python\n")
    environment = {"PATH": f"{sandbox.folder}/env/bin{os.pathsep}/usr/bin"}
    for name in ("pytest", "python", "make", f"{sandbox.folder}/env/bin/pytest"):
        assert borrowed_from("", worktree, name, environment) == sandbox.project
        assert borrowed_from("", sandbox.project, name, environment) is None
    assert borrowed_from("", worktree, "pytest", {**environment, "PYTHONPATH": "src"}) is None
    (worktree / "pytest.ini").write_text("[pytest]\npythonpath = src")
    assert borrowed_from("", worktree, "pytest", environment) is None


@pytest.mark.parametrize(
    ("line", "borrows"),
    [
        ("{env}/bin/python -m pytest", True),
        ("timeout 9 ~/../env/bin/python -X dev -m pytest", True),
        ("source {env}/bin/activate && pytest", True),
        (". {env}/bin/activate; bash -c 'python -m pytest'", True),
        ("PATH={env}/bin:$PATH pytest", True),
        ("UV_PROJECT_ENVIRONMENT={env} uv run --no-sync pytest", True),
        ("VIRTUAL_ENV={env} poetry run pytest", True),
        ("PYTHONPATH={main}/src .venv/bin/pytest", True),
        ("export PYTHONPATH={main}/src; uv run pytest", True),
        ("make test", True),
        ("source {env}/bin/activate && uv run pytest", False),
        ("source {env}/bin/activate && source .venv/bin/activate && pytest", False),
        ("PYTHONPATH=src {env}/bin/python -m pytest", False),
        ('export PYTHONPATH="$PWD/src:$PYTHONPATH"; {env}/bin/pytest', False),
        ("cd $SOMEWHERE && {env}/bin/pytest", False),
    ],
)
def test_the_environment_is_the_one_that_the_line_chose(sandbox, worktree, line, borrows):
    env = sandbox.folder / "env"
    for prefix, checkout in ((env, sandbox.project), (worktree / ".venv", worktree)):
        sandbox.write(prefix / "lib/python3.12/site-packages/_shop.pth", f"{checkout}/src\n")
        program(sandbox, prefix / "bin/python")
        program(sandbox, prefix / "bin/pytest", f"#!{prefix}/bin/python\n")
    (worktree / "Makefile").write_text(f"test:\n\t{env}/bin/python -m pytest\n")
    line, recipes = line.format(env=env, main=sandbox.project), partial(find_recipe, worktree)
    (reach,) = reach_of(line, cwd=str(worktree), root=str(worktree), recipes=recipes)
    found = borrowed_by(reach, worktree, {"PATH": "/usr/bin", "HOME": str(sandbox.home)})
    assert found == (sandbox.project if borrows else None)


def test_a_link_to_another_checkouts_package_is_seen(sandbox, worktree):
    (sandbox.project / "node_modules/@shop").mkdir(parents=True)
    (sandbox.project / "node_modules/@shop/core").symlink_to("../../packages/core")
    if not worktree.is_relative_to(sandbox.project):
        (worktree / "node_modules").symlink_to(sandbox.project / "node_modules")
    assert borrowed_from("", worktree, "npm", {}) == sandbox.project
    assert borrowed_from("", sandbox.project, "npm", {}) is None
    (worktree / "packages/node_modules/@shop").mkdir(parents=True)
    (worktree / "packages/node_modules/@shop/core").symlink_to("../../core")
    assert borrowed_from("packages/core", worktree, "npm", {}) is None
