import shutil
from pathlib import Path

import pytest

from cully.memory.place import find_place, remote_name
from cully.memory.store import Store

REMOTE = "https://example.invalid/team/app.git"


def save(store, folder, summary="the note"):
    return store.save(find_place(folder, with_head=True), {"summary": summary}).id


def seen(store, folder):
    return [note.id for note in store.search(store.project_of(find_place(folder)), "note", 5).notes]


def repository(sandbox, name, remote=None):
    folder = sandbox.folder / name
    sandbox.git("init", "-qb", "main", str(folder))
    sandbox.git("commit", "-qm", name, "--allow-empty", cwd=folder)
    if remote:
        sandbox.git("remote", "add", "origin", remote, cwd=folder)
    return folder


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Team/App.git",
        "https://user:dummy@GitHub.com/team/app/",
        "https://user:du@m/my@github.com:443/team/app?token=dummy",
        "git@github.com:team/app.git",
        "github.com:team/app",
        "ssh://git@github.com:22/team/app.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_name_without_credentials(url):
    assert remote_name(url, Path("/")) == "github.com/team/app"


def test_different_remotes_have_different_names():
    urls = ["https://a.invalid/x/app", "https://a.invalid/y/app", "https://a.invalid:8443/x/app", "../app"]
    assert len({remote_name(url, Path("/code/here")) for url in urls}) == len(urls)


def test_subfolders_and_worktrees_share_memory(sandbox, store):
    sandbox.write("pkg/a.py", "")
    sandbox.commit()
    sandbox.git("worktree", "add", "-qb", "side", "../side")
    note = save(store, sandbox.folder / "side")
    assert seen(store, sandbox.project / "pkg") == [note]
    assert store.get(str(sandbox.project), note).branch == "side"


def test_clones_of_one_remote_share_memory_and_namesakes_do_not(sandbox, store):
    note = save(store, repository(sandbox, "one/app", REMOTE))
    assert seen(store, repository(sandbox, "two/copy", "git@example.invalid:team/app")) == [note]
    assert seen(store, repository(sandbox, "three/app", "git@example.invalid:other/app")) == []
    assert seen(store, repository(sandbox, "four/app")) == []


def test_notes_stay_as_a_folder_becomes_a_repository_and_gains_a_remote(sandbox, store):
    (folder := sandbox.folder / "app").mkdir()
    first = save(store, folder)
    second = save(store, repository(sandbox, "app"))
    sandbox.git("remote", "add", "origin", REMOTE, cwd=folder)
    assert seen(store, folder) == [second, first]
    assert seen(store, repository(sandbox, "clone", REMOTE)) == [second, first]
    assert store.projects() == {"example.invalid/team/app": 2}


def test_another_repository_cloned_to_the_same_path_inherits_nothing(sandbox, store):
    save(store, folder := repository(sandbox, "app"))
    shutil.rmtree(folder)
    repository(sandbox, "other", REMOTE).rename(folder)
    assert seen(store, folder) == []


@pytest.mark.parametrize("git", [["init", "-q"], None], ids=["a new repository", "a plain folder"])
def test_an_earlier_repositorys_notes_are_set_aside_until_they_are_adopted(sandbox, git):
    folder = repository(sandbox, "app")
    sandbox.cully("memory", "add", "Herons", cwd=folder)
    shutil.rmtree(folder / ".git")
    if git:
        sandbox.git(*git, cwd=folder)
    assert "cully memory projects" in sandbox.cully("memory", "list", cwd=folder).stdout
    (earlier,) = sandbox.json("memory", "projects")["projects"]
    assert earlier["name"].startswith(f"{folder}@")
    sandbox.cully("memory", "adopt", earlier["name"], cwd=folder)
    assert "Herons" in sandbox.cully("memory", "list", cwd=folder).stdout


def test_notes_imported_here_stay_whatever_their_commits(sandbox):
    sandbox.cully("memory", "add", "Herons", cwd=(old := repository(sandbox, "old")))
    export, fresh = sandbox.cully("memory", "export", cwd=old).stdout, {"CULLY_HOME": f"{old}-home"}
    sandbox.cully("memory", "import", "--here", stdin=export, env=fresh)
    assert "Herons" in sandbox.cully("memory", "list", env=fresh).stdout


def test_notes_on_a_detached_head_outlast_the_next_commit(sandbox, store):
    sandbox.commit()
    sandbox.git("checkout", "-q", "--detach")
    note = save(store, sandbox.project)
    sandbox.commit()
    place = find_place(sandbox.project)
    assert [latest.id for latest in store.latest_on_branch(place.project, place.branch, 3)] == [note]


def test_machines_share_a_project_by_its_remote_and_never_by_its_path(sandbox, postgres):
    url = postgres.emptied()
    pushed = repository(sandbox, "pushed", "https://user:dummy@example.invalid/team/app")
    with Store(sandbox.folder / "laptop", url) as laptop, Store(sandbox.folder / "desktop", url) as desktop:
        shared, local = save(laptop, pushed), save(laptop, sandbox.project)
        assert seen(desktop, pushed) == [shared]
        assert seen(desktop, sandbox.project) == []
        assert seen(laptop, sandbox.project) == [local]
    assert "dummy" not in str(postgres.run("SELECT * FROM cully.projects"))
