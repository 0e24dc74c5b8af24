import contextlib
import os
import shutil
import subprocess

import pytest

from cully.tree.base import changed_since
from cully.tree.git import Change, read_state
from cully.tree.project import find_project
from cully.verdict.outputs import read_content
from tests.support.sandbox import edit


@pytest.fixture
def committed(sandbox):
    for name in ("app.py", "pkg/util.py", "README.md"):
        sandbox.write(name, name)
    sandbox.write(".gitignore", "*.log\n")
    sandbox.commit()
    return sandbox


def test_git_state_has_every_kind_of_change_and_a_detached_head(committed):
    committed.git("checkout", "-q", "--detach")
    committed.git("mv", "app.py", "a b.py")
    committed.write("README.md", "more")
    committed.write("new/file.py", "")
    (committed.project / "pkg/util.py").unlink()
    state = read_state(committed.project)
    assert (state.branch, state.position) == (None, find_project(committed.project).branch())
    assert set(state.changes) == {
        Change("a b.py", "renamed", "app.py"),
        Change("README.md", "modified"),
        Change("new/file.py", "untracked"),
        Change("pkg/util.py", "deleted"),
    }


def test_a_hung_git_is_ended_at_the_limit(sandbox, monkeypatch):
    sandbox.write("bin/git", "#!/bin/sh\necho $$ > pid\nexec sleep 600\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{sandbox.project}/bin:{os.environ['PATH']}")
    assert read_state(sandbox.project, time_limit=1) is None
    with pytest.raises(ProcessLookupError):
        os.kill(int((sandbox.project / "pid").read_text()), 0)


@pytest.mark.parametrize("kind", ["clean", "process"])
def test_looking_at_a_repository_runs_no_program_that_its_configuration_names(committed, kind):
    box, ran = committed, committed.folder / "ran"
    inner = box.write("vendor/app.py", "app.py").parent
    for words in ("init -q", "add -A", "commit -qm work"):
        box.git(*words.split(), cwd=inner)
    box.git("submodule", "add", "./vendor")
    box.commit()
    box.git("checkout", "-qb", "topic")
    program = box.write(box.folder / "program", f"#!/bin/sh\necho $0 >> {ran}\n")
    program.chmod(0o755)
    for name, root in (("outer", box.project), ("Inner.one", inner)):
        (root / ".git/info/attributes").write_text(f"* filter={name} diff={name}\n")
        keys = (f"filter.{name}.{kind}", f"diff.{name}.textconv", "diff.external", "core.fsmonitor")
        for key in keys:
            box.git("config", key, str(program), cwd=root)
        box.git("config", f"filter.{name}.required", "true", cwd=root)
        (root / "app.py").write_text("APP.py")  # of the same size, so Git has to read it
        os.utime(root / ".git/index", (1, 1))
    box.record(edit("app.py"))
    for command in ("status", "verify", "replay --json", "handoff --print", "check --list"):
        assert box.cully(*command.split(), check=False).returncode in (0, 1)
    assert {change.path for change in read_state(box.project).changes} == {"app.py", "vendor"}
    assert changed_since(read_content(box.cully_home, box.project), "HEAD") == {"app.py", "vendor/app.py"}
    assert not ran.exists()
    with contextlib.suppress(subprocess.CalledProcessError):
        box.git("status")
    assert ran.exists()


@pytest.mark.parametrize(
    ("rule", "size", "said"),
    [
        ("*a" * 12, 0, "line 1 of .gitignore"),
        ("**/" * 12 + "b", 0, "wildcards"),
        ("", 2 << 30, "larger than"),
    ],
)
def test_without_git_an_ignore_file_that_would_take_too_long_is_refused(sandbox, rule, size, said):
    shutil.rmtree(sandbox.project / ".git")
    sandbox.write("a" * 60 + "b", "")
    os.truncate(sandbox.write(".gitignore", rule), size or len(rule))
    done = sandbox.cully("verify", check=False)
    assert (done.returncode, said in " ".join(done.stdout.split())) == (1, True)
