import itertools
import os
import random
import shutil
import time

import pytest

from cully.config.project import ProjectConfig
from cully.tree import contents, index, listing, reading
from cully.tree.base import changed_since
from cully.tree.clock import file_clock
from cully.tree.reading import take_snapshot
from cully.tree.snapshot import differences
from tests.support.sandbox import eventually


def look(sandbox, key=b"k", **options):
    return take_snapshot(sandbox.project, sandbox.cully_home, key, ProjectConfig(), **options)


def taken(sandbox, key=b"k"):
    return look(sandbox, key).fingerprint


@pytest.fixture
def committed(sandbox):
    for name in ("app.py", "pkg/util.py", "other/more.py", "README.md"):
        sandbox.write(name, name)
    sandbox.write(".gitignore", "*.log\n/ignored/\n")
    sandbox.commit()
    return sandbox


@pytest.fixture
def settle(monkeypatch):
    """Lets the files grow old enough for the caches and Git's index, which tells only seconds apart."""
    monkeypatch.setattr(index, "SMALL_INDEX", 0)

    def wait(sandbox):
        second = (time.time_ns() // 10**9 + 1) * 10**9
        eventually(lambda: file_clock() >= second)
        monkeypatch.setattr(contents, "settled_before", lambda: second)
        if (sandbox.project / ".git").exists():
            sandbox.git("status")

    return wait


@pytest.fixture(params=["git", "jujutsu", "plain"])
def project(committed, request):
    if request.param != "git":
        shutil.rmtree(committed.project / ".git")
    if request.param == "jujutsu":
        committed.write(".jj/repo/store", "")
    return committed


def test_committing_changes_nothing(committed):
    committed.git("config", "core.autocrlf", "input")
    committed.write("app.py", "changed\r\n")
    committed.write('odd "name"\n\udcff.py', "new")
    committed.write("__pycache__/app.pyc", "")
    (committed.project / "pkg/util.py").rename(committed.project / "moved.py")
    (committed.project / "link").symlink_to("nowhere")
    before = taken(committed)
    committed.git("add", "-A")
    staged = taken(committed)
    committed.commit()
    assert before == staged == taken(committed)


@pytest.mark.parametrize(
    ("path", "differs"),
    [
        *(
            (path, True)
            for path in ("app.py", "new.py", "pkg/deep/new.json", ".cully.toml", ".github/ci.yml")
        ),
        *((path, False) for path in ("README.md", "a.log", "ignored/a.py", "__pycache__/a.pyc")),
        *((path, False) for path in ("node_modules/a/b.js", ".venv/lib/a.py")),
    ],
)
def test_only_code_counts(project, path, differs):
    before = taken(project)
    project.write(path, "other")
    assert (taken(project) != before) == differs


def test_a_log_among_tests_is_data(sandbox):
    before = taken(sandbox)
    sandbox.write("server.log", "")
    assert taken(sandbox) == before
    sandbox.write("tests/data/sample.log", "")
    assert taken(sandbox) != before


def test_an_edit_that_keeps_the_size_and_the_date_is_seen_and_so_is_going_back(project, settle):
    settle(project)
    before, file = taken(project), project.project / "app.py"
    details = file.stat()
    file.write_text("APP.PY")
    os.utime(file, ns=(details.st_atime_ns, details.st_mtime_ns))
    assert taken(project) != before
    file.write_text("app.py")
    assert taken(project) == before


def clone(sandbox, path):
    sandbox.write(f"{path}/lib.py", "one")
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "one")):
        sandbox.git(*words, cwd=sandbox.project / path)
    return f"{path}/lib.py"


def submodule(sandbox):
    path = clone(sandbox, "vendor")
    sandbox.write(".gitmodules", '[submodule "vendor"]\npath = vendor\nurl = ./vendor\nignore = dirty\n')
    sandbox.commit()
    return path


def committed_clone(sandbox):
    path = clone(sandbox, "vendor")
    sandbox.commit()
    return path


def marked(flag):
    def prepare(sandbox):
        sandbox.git("update-index", flag, "app.py")
        return "app.py"

    return prepare


def committed_although_ignored(path):
    def prepare(sandbox):
        sandbox.write(path, "one")
        sandbox.git("add", "-f", path)
        return path

    return prepare


def behind_a_link(sandbox):
    sandbox.write("ignored/real.py", "one")
    (sandbox.project / "link.py").symlink_to("ignored/real.py")
    return "ignored/real.py"


def behind_a_filter(sandbox):
    sandbox.write(".gitattributes", "*.py filter=same\n")
    sandbox.git("config", "filter.same.clean", "echo same")
    return "app.py"


def in_a_copy(sandbox):
    shutil.copytree(sandbox.project, sandbox.folder / "original")
    sandbox.git("config", "core.worktree", str(sandbox.folder / "original"))
    return "app.py"


HIDING_PLACES = {
    "skip-worktree": marked("--skip-worktree"),
    "assume-unchanged": marked("--assume-unchanged"),
    "submodule": submodule,
    "committed clone": committed_clone,
    "untracked clone": lambda sandbox: clone(sandbox, "pkg/clone"),
    "ignored clone": lambda sandbox: clone(sandbox, "ignored"),
    "ignored folder of clones": lambda sandbox: clone(sandbox, "ignored/api"),
    "clone in a clone": lambda sandbox: clone(sandbox, "a") and clone(sandbox, "a/b"),
    "committed log": committed_although_ignored("data.log"),
    "committed package": committed_although_ignored("node_modules/a/b.js"),
    "link": behind_a_link,
    "filter": behind_a_filter,
    "another work tree": in_a_copy,
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_an_edit_is_seen_wherever_gits_status_would_miss_it(committed, settle, place):
    path = HIDING_PLACES[place](committed)
    settle(committed)
    before = taken(committed)
    committed.write(path, "two")
    assert taken(committed) != before


def test_a_mode_counts_even_where_git_is_told_not_to_mind(committed, settle):
    committed.git("config", "core.fileMode", "false")
    settle(committed)
    before = taken(committed)
    (committed.project / "app.py").chmod(0o755)
    assert taken(committed) != before


def test_other_sparse_folders_are_other_content(committed):
    committed.git("sparse-checkout", "set", "pkg")
    before = taken(committed)
    committed.git("sparse-checkout", "set", "other")
    assert taken(committed) != before


def test_an_agents_worktree_and_cullys_own_folder_are_not_the_projects(committed):
    committed.cully_home = committed.project / "state"
    before = taken(committed)
    committed.git("worktree", "add", "-qb", "aside", ".claude/worktrees/aside")
    committed.write("state/journals/a.jsonl", "")
    assert taken(committed) == before


def test_it_is_keyed_stores_no_name_and_writes_nothing_to_the_repository(committed, settle):
    settle(committed)

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (committed.project / ".git").rglob("*")}

    before = stamps()
    assert taken(committed, b"one") != taken(committed, b"two")
    assert stamps() == before
    caches = [cache.read_bytes() for cache in committed.cully_home.glob("cache/*")]
    assert [b"util" in cache for cache in caches] == [False, False]


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:25] + b"?" + data[26:]])
def test_a_damaged_cache_changes_nothing(committed, settle, damage):
    settle(committed)
    before = taken(committed)
    for cache in committed.cully_home.glob("cache/*"):
        cache.write_bytes(damage(cache.read_bytes()))
    contents._latest.clear()
    assert taken(committed) == before


def test_a_file_too_large_to_read_is_known_by_its_times(committed, monkeypatch):
    monkeypatch.setattr(contents, "READ_LIMIT", 2)
    before = taken(committed)
    committed.write("app.py", "APP.PY")
    assert taken(committed) != before


@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize("change", ["write", "delete", "rename", "prose", "none"])
def test_a_change_after_the_check_is_noticed_even_once_committed(committed, change, commit):
    committed.write("dirty.py", "before the check")
    written = time.time_ns()
    moment = eventually(lambda: (now := file_clock()) > written and now)
    if change == "delete":
        (committed.project / "pkg/util.py").unlink()
    elif change == "rename":
        (committed.project / "pkg").rename(committed.project / "package")
    elif change != "none":
        committed.write("app.py" if change == "write" else "NEWS.md", "after the check")
    if commit:
        committed.commit()
    assert (look(committed).changed >= moment) == (change in ("write", "delete", "rename"))


def test_what_cannot_be_compared_says_why(committed, monkeypatch):
    assert look(committed, time_limit=-1).why == "slow"
    with monkeypatch.context() as patch:
        patch.setattr(reading, "FILES_LIMIT", 2)
        assert look(committed).why == "too-many"
    (committed.project / ".git/index").write_bytes(b"damaged")
    assert (look(committed).why, "index" in look(committed).detail) == ("git", True)
    shutil.rmtree(committed.project / ".git")
    monkeypatch.setattr(listing, "FILES_LIMIT", 2)
    assert look(committed).why == "too-many"
    monkeypatch.setenv("HOME", str(committed.project))
    assert look(committed).why == "home"


def facts(snapshot):
    return (
        snapshot.files,
        snapshot.prose,
        snapshot.untracked,
        snapshot.inner,
        snapshot.folders,
        snapshot.emptied,
        changed_since(snapshot, "HEAD"),
    )


def by_reading_every_file(sandbox, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(index, "SMALL_INDEX", 10**9)
        snapshot = look(sandbox, cached=False)
    snapshot.touched = None
    return snapshot


def test_files_that_git_shows_untouched_are_not_looked_at(committed, settle, monkeypatch):
    settle(committed)
    looked, read_file = [], reading._Reader.read_file
    monkeypatch.setattr(
        reading, "stamp_of_file", lambda details: looked.append("") or contents.stamp_of_file(details)
    )
    monkeypatch.setattr(
        reading._Reader, "read_file", lambda *given: looked.append(given[1]) or read_file(*given)
    )
    first = look(committed)
    assert list(filter(None, looked)) == ["README.md"]  # the index tells what the others hold
    looked.clear()
    committed.write("pkg/util.py", "changed")
    assert differences(first.files, look(committed).files) == {"pkg/util.py"}
    assert sorted(looked) == ["README.md", "pkg/util.py"]


def test_the_index_is_not_taken_for_what_git_converts_or_cannot_see(sandbox, settle, monkeypatch):
    sandbox.write(".gitattributes", "*.txt text\n*.py filter=upper\n")
    sandbox.git("config", "filter.upper.clean", "tr a-z A-Z")
    for name, text in {
        "a.txt": "one\r\n",
        "b.py": "one",
        "c.c": "one\r\n",
        "d.c": "one",
        "e.c": "one",
    }.items():
        sandbox.write(name, text)
    os.utime(sandbox.project / "d.c", (1, 1))
    sandbox.git("-c", "core.autocrlf=true", "add", "-A")
    sandbox.write("e.c", "two")
    os.utime(sandbox.write("d.c", "two"), (1, 1))
    settle(sandbox)
    assert facts(look(sandbox)) == facts(by_reading_every_file(sandbox, monkeypatch))


def test_an_edit_that_git_misses_within_a_second_is_seen(committed, settle, monkeypatch):
    settle(committed)  # so a second has just begun
    committed.write("app.py", "ok = 1")
    committed.git("add", "app.py")
    committed.git("update-index", "--assume-unchanged", "app.py")
    committed.write("app.py", "ok = 2")
    settle(committed)
    committed.git("update-index", "--no-assume-unchanged", "app.py")
    assert look(committed).files == by_reading_every_file(committed, monkeypatch).files


def test_longer_ids_give_a_file_no_second_digest(sandbox, settle):
    shutil.rmtree(sandbox.project / ".git")
    sandbox.git("init", "-q", "--object-format=sha256")
    file = sandbox.write("app.py", "one")
    sandbox.commit()
    settle(sandbox)
    before = taken(sandbox)
    file.touch()
    assert taken(sandbox) == before


def test_what_has_changed_holds_although_git_writes_its_index_after_the_reading(committed, settle):
    base = committed.git("rev-parse", "HEAD").strip()
    committed.write("app.py", "changed")
    committed.commit()
    settle(committed)
    content = look(committed)
    committed.git("reset", "-q", base)
    assert changed_since(content, base) == {"app.py"}


def test_a_file_that_was_added_and_then_removed_is_no_change(committed):
    file = committed.write("new.py", "")
    committed.git("add", "new.py")
    file.unlink()
    assert changed_since(look(committed), "HEAD") == set()


def _disturb(box, chance):
    folder = box.project / chance.choice(("a", "a/b", "c", "docs", "ignored"))
    file, other = folder / chance.choice(("x.py", "y.py", "z.md", ".DS_Store")), box.project / "moved"
    details = file.stat() if file.exists() else None
    match chance.randrange(9):
        case 0 | 1:
            box.write(file, chance.choice(("one", "two")))
        case 2 if details:
            file.write_text("six")
            os.utime(file, ns=(details.st_atime_ns, details.st_mtime_ns))
        case 3 if details:
            file.chmod(details.st_mode ^ 0o111)
        case 4:
            file.unlink(missing_ok=True)
        case 5 if folder.exists() and not other.exists():
            folder.rename(other)
            chance.choice((os.rename, shutil.copytree))(other, folder)
        case 6 if details:
            box.git("add", "-f", "--sparse", str(file))
            box.git("update-index", chance.choice(("--skip-worktree", "--assume-unchanged")), str(file))
        case 7:
            box.git("add", "-u", "--sparse")
        case 8:
            box.write(folder / "__pycache__/x.pyc", "")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "4"))))
def test_a_reading_by_the_index_is_what_reading_every_file_gives(sandbox, settle, monkeypatch, seed):
    chance = random.Random(seed)
    for folder, name in itertools.product(("a", "a/b", "c", "docs"), ("x.py", "y.py", "z.md")):
        sandbox.write(f"{folder}/{name}", "one")
    sandbox.write(".gitignore", "/ignored/\n")
    sandbox.commit()
    for setting in ("core.trustctime=false", "core.checkStat=minimal", "core.fileMode=false"):
        sandbox.git("config", *setting.split("=")) if chance.random() < 0.4 else None
    for _ in range(2):
        settle(sandbox)
        for _ in range(8):
            ours, plain = look(sandbox), by_reading_every_file(sandbox, monkeypatch)
            assert facts(ours) == facts(plain)
            _disturb(sandbox, chance)
