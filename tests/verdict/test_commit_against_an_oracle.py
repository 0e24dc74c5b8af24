"""For random trees, attributes and edits, a commit is verified exactly when a pass saw its inputs.

The oracle is Git itself: a pass saw what `git add -A` would have stored as it ran.
"""

import os
import random
import subprocess
import time

import pytest

from cully.checks.finding import checks_at
from cully.checks.observing import Finished, observe_call
from cully.config.home import installation_key
from cully.config.project import load_config
from cully.journal.event import Check
from cully.session.commit import gather_commit
from cully.verdict.filing import file_runs
from cully.verdict.outputs import read_content
from tests.verdict.views import as_user

PATHS = ("a/x.py", 'a/é "q"\n.txt', "a/deep/y.txt", "b/x.py", "b/z.txt", "top.txt")
TEXTS = (b"1\n2\n", b"1\r\n2\r\n", b"3\n", b"3\r\n", b"\0\r\n", b"\0\n", b"")
RULES = ("* text=auto", "*.txt text eol=crlf", "*.py -text", "*.txt eol=lf", "a/** binary", "*.py text", "")
SETTINGS = 'checks = [{ command = "./a", paths = ["a/"] }, { command = "./b", paths = ["b/", "top.txt"] }]'
INPUTS = {"./a": ("a/",), "./b": ("b/", "top.txt")}


def inputs_in(box, tree):
    return {name: box.git("ls-tree", "-r", tree, *paths) for name, paths in INPUTS.items()}


def as_git_would_add(box):
    def git(*words):
        return subprocess.run(
            ["git", *words], cwd=box.project, env=env, capture_output=True, check=True
        ).stdout

    env = box.env | {"GIT_INDEX_FILE": str(box.folder / os.urandom(4).hex())}
    git("add", "-A")
    return git("write-tree").decode().strip()


def record_pass(box, command):
    home, root = box.cully_home, box.project
    content = read_content(home, root, key=installation_key(home))
    check = next(each for each in checks_at(root, load_config(root)).checks if each.command == command)
    ran = [(Check(command, "test", "passed"), None)]
    finished = Finished(root, None, "", time.time(), ran, content, check=check, in_full=True)
    file_runs(home, observe_call(home, finished, content, names=True).filing, content, names=True)


def edit(box, chance):
    path, move = box.project / chance.choice(PATHS), chance.random()
    if move < 0.15 and path.is_file() and not path.is_symlink():
        path.chmod(path.stat().st_mode ^ 0o111)
        return
    old = path.read_bytes() if path.is_file() else b"3\n"
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    if move < 0.55:
        path.write_bytes(old.replace(b"\r\n", b"\n") if b"\r" in old else old.replace(b"\n", b"\r\n"))
    elif move < 0.65:
        path.symlink_to(chance.choice(("nowhere", "elsewhere")))
    elif move < 0.9:
        path.write_bytes(chance.choice(TEXTS))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "8"))))
def test_a_commit_is_verified_exactly_when_a_pass_saw_its_inputs(sandbox, seed):
    box, chance = sandbox, random.Random(seed)
    box.git("config", "core.autocrlf", chance.choice(("false", "true", "input")))
    box.write(".gitattributes", "\n".join(chance.sample(RULES, 2)))
    box.write(".cully.toml", SETTINGS)
    for path in PATHS:
        box.write(path, chance.choice(TEXTS))
    seen, commits = set(), []
    with as_user(box):
        for _ in range(6):
            for command in INPUTS:
                if chance.random() < 0.7:
                    record_pass(box, command)
                    seen.add((command, inputs_in(box, as_git_would_add(box))[command]))
                if chance.random() < 0.4:
                    edit(box, chance)
            box.git("add", "-u" if commits and chance.random() < 0.3 else "-A")
            box.git("commit", "-qm", "work", "--allow-empty")
            commits.append(box.git("rev-parse", "HEAD").strip())
            edit(box, chance)
        verified = [
            gather_commit(box.cully_home, box.project, each).verdict().name == "verified" for each in commits
        ]
    assert verified == [inputs_in(box, each).items() <= seen for each in commits]
