import os

import pytest

from cully.tree.project import Project, find_project


def test_a_link_to_the_git_folder_is_the_repository_that_it_leads_to(sandbox):
    real = (sandbox.project / ".git").rename(sandbox.folder / "elsewhere.git")
    (sandbox.project / ".git").symlink_to(real)
    assert find_project(sandbox.project) == Project(sandbox.project, real, real)


@pytest.mark.parametrize("content", [b"", bytes(64), b"gitdir: missing/../../.git\n", None])
def test_a_damaged_marker_leaves_a_folder_to_the_repository_around_it(sandbox, content):
    marker = sandbox.write("inner/.git", content or b"")
    if content is None:
        marker.unlink()
        os.mkfifo(sandbox.folder / "pipe")
        marker.symlink_to(sandbox.folder / "pipe")
    assert find_project(marker.parent).root == sandbox.project
