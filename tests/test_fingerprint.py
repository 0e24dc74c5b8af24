import os
import time

import pytest

from cully.config import ProjectConfig
from cully.fingerprint import changed_since, file_clock, fingerprint
from cully.git import Change, read_state
from cully.project import find_project

IS_PROSE = ProjectConfig().is_prose


def taken(sandbox, key=b"k"):
    return fingerprint(sandbox.project, read_state(sandbox.project), key, IS_PROSE)


@pytest.fixture
def committed(sandbox):
    for name in ("app.py", "pkg/util.py", "README.md"):
        sandbox.write(name, name)
    sandbox.write(".gitignore", "*.log\n")
    sandbox.commit()
    return sandbox


def test_committing_changes_nothing(committed):
    committed.git("config", "core.autocrlf", "input")
    committed.write("app.py", "changed\r\n")
    committed.write('odd "name"\n\udcff.py', "new")
    (committed.project / "pkg/util.py").rename(committed.project / "moved.py")
    (committed.project / "link").symlink_to("nowhere")
    before = taken(committed)
    committed.git("add", "-A")
    staged = taken(committed)
    committed.commit()
    assert before is not None
    assert before == staged == taken(committed)


@pytest.mark.parametrize(
    ("path", "differs"),
    [
        ("app.py", True),
        ("new.py", True),
        ("README.md", False),
        ("a.log", False),
        ("__pycache__/a.pyc", False),
    ],
)
def test_only_code_counts(committed, path, differs):
    before = taken(committed)
    committed.write(path, "other")
    assert (taken(committed) != before) == differs


def test_it_is_keyed_and_writes_nothing_to_the_repository(committed):
    committed.write("app.py", "changed")

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (committed.project / ".git").rglob("*")}

    before = stamps()
    assert taken(committed, b"one") != taken(committed, b"two")
    assert stamps() == before


@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize("change", ["write", "delete", "prose", "none"])
def test_a_change_after_the_check_is_noticed_even_once_committed(committed, change, commit):
    committed.write("dirty.py", "before the check")
    time.sleep(0.05)
    moment = file_clock()
    if change == "delete":
        (committed.project / "pkg/util.py").unlink()
    elif change != "none":
        committed.write("app.py" if change == "write" else "README.md", "after the check")
    if commit:
        committed.commit()
    late = changed_since(committed.project, read_state(committed.project), moment, IS_PROSE)
    assert late == (change in ("write", "delete"))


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
