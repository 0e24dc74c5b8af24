"""A real `git push` to a bare repository, through Cully's own hook and through the real pre-commit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def run(box, *words, cwd=None, **variables):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(words, cwd=cwd or box.project, env=box.env | variables, text=True, **options)


def push(box, *refs, **options):
    return run(box, shutil.which("git"), "push", "origin", *refs, **options)


@pytest.fixture
def box(sandbox):
    sandbox.write("ci", "#!/bin/sh\n. ./app.sh\n").chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]\n')
    sandbox.write("app.sh", "true\n")
    sandbox.commit()
    sandbox.git("init", "-q", "--bare", "../remote")
    sandbox.git("remote", "add", "origin", str(sandbox.folder / "remote"))
    return sandbox


def use_pre_commit(box):
    hooks = box.folder / "hooks"
    hooks.mkdir()
    shutil.copy(REPOSITORY / ".pre-commit-hooks.yaml", hooks)
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "hooks")):
        box.git(*words, cwd=hooks)
    revision = box.git("rev-parse", "HEAD", cwd=hooks).strip()
    example = (REPOSITORY / "docs/ci.md").read_text().split("```yaml\n")[1].partition("```")[0]
    config = example.replace("CULLY_GIT_URL", str(hooks)).replace("COMMIT", f'"{revision}"')
    box.write(".pre-commit-config.yaml", config)
    box.commit()
    assert run(box, "pre-commit", "install", "--hook-type", "pre-push").returncode == 0


@pytest.mark.parametrize("install", [use_pre_commit, lambda box: box.cully("init", "--pre-push")])
def test_the_pushed_commit_is_judged_and_not_the_work_tree(box, install):
    def refusal(*refs):
        before, done = box.git("ls-remote", "origin"), push(box, *refs)
        assert (done.returncode, box.git("ls-remote", "origin")) == (1, before)
        return done.stdout

    install(box)
    assert "no check has run" in refusal("main")
    box.cully("check")
    box.write("scratch.txt", "x")
    assert push(box, "main").returncode == 0
    (box.project / "scratch.txt").unlink()

    box.git("checkout", "-qb", "broken")
    box.write("app.sh", "false\n")
    box.commit()
    box.write("app.sh", "true # mended\n")
    box.git("add", "-A")
    box.cully("check")
    assert "another version of app.sh" in refusal("broken")
    box.git("checkout", "-qf", "main")
    assert "broken (" in refusal("broken")

    box.write("util.sh", "true\n")
    box.write("app.sh", ". ./util.sh\n")
    box.cully("check")
    box.git("commit", "-qam", "use util")
    assert "Commit util.sh if it belongs there" in refusal("main")
    box.commit()
    box.git("worktree", "add", "-qb", "topic", "../other")
    assert push(box, "topic", cwd=box.folder / "other").returncode == 0
    assert push(box, ":topic").returncode == 0


def test_every_ref_is_judged_with_a_short_path_and_no_variable_of_cullys(box):
    box.env["CULLY_HOME"] = str(box.folder / "it's elsewhere")
    box.cully("init", "--pre-push")
    box.cully("check")
    del box.env["CULLY_HOME"]
    box.git("tag", "-am", "one", "v1")
    box.git("tag", "key", "HEAD:ci")
    box.git("notes", "add", "-m", "a note")
    box.git("checkout", "-qb", "topic")
    box.write("app.sh", "false\n")
    box.commit()
    assert "topic (" in push(box, "main", "topic", PATH="/nowhere").stdout
    assert box.git("ls-remote", "origin") == ""
    for _ in range(2):
        assert push(box, "main", "v1", "key", "refs/notes/commits", PATH="/nowhere").returncode == 0


def test_the_command_that_a_refusal_names_lets_the_push_through(box):
    box.cully("init", "--pre-push")
    box.write("app.sh", "false\n")
    box.cully(*push(box, "main").stdout.partition("Run: cully ")[2].partition("\n")[0].split())
    assert push(box, "main").returncode == 0


LOG = 'echo "${0##*/} $1" > ~/log; cat >> ~/log; exit 1\n'
PYTHON = f"""#!{sys.executable} -B
import os, sys, beside
open(os.path.dirname(__file__) + "/../../app.sh")
os.execlp("sh", "sh", "-c", beside.LOG, *sys.argv)
"""


@pytest.mark.parametrize("kind", ["shell", "python", "link", "elsewhere", "off", "none"])
def test_a_hook_that_is_there_goes_on_working_and_is_put_back(box, kind):
    def listing():
        paths = (path for folder in (hooks, box.project / "tools") for path in folder.rglob("*"))
        return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}

    hooks = box.project / ("my hooks" if kind == "elsewhere" else ".git/hooks")
    if kind == "elsewhere":
        box.git("config", "core.hooksPath", "my hooks")
    if kind != "none":
        place = box.project / "tools/all" if kind == "link" else hooks / "pre-push"
        box.write(place, PYTHON if kind == "python" else f"#!/usr/bin/env bash\n{LOG}")
        place.chmod(0o644 if kind == "off" else 0o755)
    if kind == "python":
        box.write(hooks / "beside.py", f"LOG = {LOG!r}")
    if kind == "link":
        (hooks / "pre-push").symlink_to("../../tools/all")
    before = listing()
    for _ in range(2):
        box.cully("init", "--pre-push")
    assert str(box.home).encode() not in (hooks / "pre-push").read_bytes()
    box.commit()
    assert "not verified" in push(box, "main").stdout
    box.cully("check")
    done, head = push(box, "main"), box.git("rev-parse", "HEAD").strip()
    assert (done.stdout.count("is verified"), done.returncode) == (1, kind not in ("off", "none"))
    if done.returncode:
        line = f"refs/heads/main {head} refs/heads/main {'0' * 40}"
        assert (box.home / "log").read_text() == f"pre-push origin\n{line}\n"
    box.cully("init", "--pre-push", "--undo")
    assert (listing(), list(box.project.rglob("hooks-before-cully"))) == (before, [])


def test_input_that_is_not_gits_is_an_error(box):
    done = box.cully("verify", "--push", "origin", os.devnull, stdin="main\n", check=False)
    assert (done.returncode, "Line 1" in done.stderr) == (2, True)
    assert box.cully("verify", "origin", check=False).returncode == 2
