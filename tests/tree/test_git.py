import os

import pytest

from cully.tree.git import Change, read_state
from cully.tree.project import find_project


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
