"""`cully verify --commit`: a commit is judged by its own files, whatever the work tree holds by now."""

import os
import shutil

import pytest

from tests.support.programs import require
from tests.support.sandbox import shell
from tests.verdict.views import verify


@pytest.fixture
def box(sandbox):
    """Its one check passes unless the home folder holds a file named `red`."""
    sandbox.write("ci", '#!/bin/sh\ntest ! -e "$HOME/red"\n').chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]\n')
    sandbox.write("app.py", "one\ntwo\n")
    sandbox.commit()
    return sandbox


def verdict(box, commit="HEAD", cwd=None):
    return verify(box, cwd, commit)["verdict"]


def reason(box, commit="HEAD"):
    document = verify(box, commit=commit)
    assert document["verdict"] != "verified"
    return document["reason"]


def test_a_pass_from_before_the_commit_counts_whatever_comes_later(box):
    box.write("app.py", "three\n")
    box.cully("check")
    assert "another version of app.py" in reason(box)
    box.git("add", "-A")
    assert verdict(box) == "unverified"
    box.commit()
    box.git("commit", "--amend", "-qm", "other words")
    box.write("scratch.txt", "x")
    box.write(".cully.toml", "not toml")
    box.git("worktree", "add", "-q", "--detach", "../other", "HEAD~")
    document = box.json("verify", "--commit", "main", cwd=box.folder / "other")
    assert (document["verdict"], document["commit"]) == ("verified", box.git("rev-parse", "HEAD").strip())
    assert verdict(box, "HEAD~") == "unverified"


@pytest.mark.parametrize("names", ["1", "0"])
def test_a_file_that_was_never_added_is_named(box, names):
    box.write("util.py", "x")
    box.write("app.py", "import util\n")
    box.cully("check", env={"CULLY_JOURNAL_PATHS": names})
    box.git("commit", "-qam", "use util")
    assert "had util.py, which the commit lacks" in reason(box)
    assert verify(box, commit="HEAD")["checks"][0]["changed"] == ["util.py"]


def test_only_a_failure_on_its_own_files_is_the_commits(box):
    box.cully("check")
    box.write("app.py", "broken\n")
    (box.home / "red").touch()
    box.cully("check", check=False)
    assert verdict(box) == "verified"
    box.git("checkout", "app.py")
    box.cully("check", "--all", check=False)
    assert verdict(box) == "failing"


def test_a_failure_on_converted_files_is_the_commits_too(box):
    box.git("config", "core.autocrlf", "true")
    box.cully("check")
    box.write("app.py", "one\r\ntwo\r\n")
    (box.home / "red").touch()
    box.cully("check", check=False)
    assert verdict(box) == "failing"


def test_events_that_were_lost_after_the_pass_leave_it_in_doubt(box):
    box.record(shell("./ci"))
    assert verdict(box) == "verified"
    box.git("worktree", "add", "-q", "--detach", "../other")
    box.cully("run", "sh", "-c", "echo '{' | cully hook generic", check=False)
    assert verify(box, box.folder / "other", "HEAD")["cause"] == "lost"


def test_a_rebase_keeps_the_pass_of_a_check_whose_inputs_are_the_same(box):
    box.write(".cully.toml", 'checks = [{ command = "./ci", paths = ["app.py"] }]\n')
    box.commit()
    box.git("checkout", "-qb", "topic")
    box.write("app.py", "three\n")
    box.cully("check")
    box.commit()
    box.git("checkout", "-q", "main")
    box.write("other.txt", "x")
    box.commit()
    box.git("rebase", "-q", "main", "topic")
    assert verdict(box, "topic") == "verified"


@pytest.mark.parametrize(
    ("attributes", "data", "expected"),
    [
        ("app.py text eol=crlf", b"one\r\n", "verified"),
        ("* text=auto", b"mixed\r\nends\n", "verified"),
        ("app.py ident", b"$Id: 123 $\n", "verified"),
        ("app.py text working-tree-encoding=UTF-16", "one\n".encode("utf-16"), "verified"),
        ("app.py -text", b"one\r\ntwo\r\n", "unverified"),
    ],
)
def test_what_git_converts_is_the_same_file(box, attributes, data, expected):
    box.write(".gitattributes", attributes)
    box.write("app.py", data)
    (box.project / "link").symlink_to("app.py")
    box.cully("check")
    if expected != "verified":
        box.git("checkout", "app.py")
    box.commit()
    (box.project / ".gitattributes").unlink()
    assert verdict(box) == expected


@pytest.mark.parametrize("size", [10, (32 << 20) + 1])
@pytest.mark.parametrize("lfs", [False, True])
def test_large_files_and_lfs(box, size, lfs):
    if lfs:
        require("git-lfs")
        box.git("lfs", "install", "--local", "--skip-repo")
        box.git("lfs", "track", "*.bin")
    box.write("model.bin", bytes(size))
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"
    box.write("model.bin", b"x" + bytes(size - 1))
    box.commit()
    assert "another version of model.bin" in reason(box)
    assert size > 10 or verdict(box, "HEAD~") == "verified"


def test_no_program_of_the_repositorys_runs_and_nothing_is_written_there(box):
    box.write(".gitattributes", "app.py filter=upper diff=upper\n")
    box.git("config", "filter.upper.clean", "touch ~/ran; tr a-z A-Z")
    box.write("app.py", "three\n")
    box.cully("check")
    box.commit()
    for name in ("core.fsmonitor", "diff.upper.textconv", "diff.external", "filter.upper.smudge"):
        box.git("config", name, "touch ~/ran; false")
    box.git("config", "core.splitIndex", "true")
    box.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ~/ran").chmod(0o755)
    (box.home / "ran").unlink()
    before = {path: path.stat().st_mtime_ns for path in (box.project / ".git").rglob("*")}
    assert "app.py, which Git stores through a filter" in reason(box)
    assert before == {path: path.stat().st_mtime_ns for path in (box.project / ".git").rglob("*")}
    assert not (box.home / "ran").exists()


def test_links(box):
    box.write(".gitignore", ".env\n")
    box.write(".env", "x")
    box.write("lib/real.py", "x")
    links = {"a": "lib", "b": "a/../a/real.py", "c": "gone", "d": ".env", "e": "e", "f": shutil.which("sh")}
    for name, target in links.items():
        (box.project / name).symlink_to(target)
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"
    (box.project / "c").unlink()
    (box.project / "c").symlink_to("app.py")
    box.commit()
    assert "another version of c" in reason(box)


def test_a_submodule_counts_by_the_commit_that_is_recorded(box):
    box.git("clone", "-q", ".", "../library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(box.folder / "library"), "lib")
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"
    box.write("lib/app.py", "three\n")
    box.git("commit", "-qam", "inner", cwd=box.project / "lib")
    assert verdict(box) == "verified"
    box.commit()
    assert "another version of lib/app.py" in reason(box)
    shutil.rmtree(box.project / "lib")
    (box.project / "lib").mkdir()
    box.cully("check")
    assert "submodule lib" in reason(box)


@pytest.mark.parametrize("partial", [False, True])
def test_a_sparse_checkout_verifies_only_the_checks_whose_inputs_it_has(box, partial):
    box.write("api/a.py", "a")
    box.write("web/b.js", "b")
    box.commit()
    box.git("config", "uploadpack.allowFilter", "true")
    flags = ["--filter=blob:none"] if partial else []
    box.git("clone", "-q", "--sparse", *flags, f"file://{box.project}", "../sparse")
    box.project = box.folder / "sparse"
    box.git("sparse-checkout", "set", "api")
    box.cully("check")
    assert "did not have web/b.js" in reason(box)
    box.write(".cully.toml", 'checks = [{ command = "./ci", paths = ["api/"] }]\n')
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"


def test_what_git_ignores_is_the_environment_unless_paths_names_it(box):
    box.write(".gitignore", ".env\nvendored/\n")
    box.write(".cully.toml", 'checks = [{ command = "./ci", paths = ["*.py", ".env"] }]\n')
    box.write(".env", "x")
    box.git("clone", "-q", ".", "vendored")
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"
    box.write(".env", "y")
    assert ".env" in reason(box)


@pytest.mark.parametrize("committed", [False, True])
def test_a_checks_output_may_be_committed_or_not(box, committed):
    box.write("ci", "#!/bin/sh\necho $$ > report.json\n")
    box.cully("check")
    box.git("add", "-A" if committed else "-u")
    box.git("commit", "-qm", "work")
    assert verdict(box) == "verified"


def test_a_repository_with_longer_ids(box):
    shutil.rmtree(box.project / ".git")
    box.git("init", "-qb", "main", "--object-format=sha256")
    box.cully("check")
    box.commit()
    assert verdict(box) == "verified"
    box.write("app.py", "three\n")
    box.commit()
    assert reason(box).endswith("had another version of app.py")


def test_where_git_distrusts_modes_only_a_script_needs_its_bit(box):
    box.git("config", "core.fileMode", "false")
    os.chmod(box.project / "app.py", 0o755)
    box.cully("check")
    assert verdict(box) == "verified"
    box.git("update-index", "--chmod=-x", "ci")
    box.git("commit", "-qm", "work")
    assert "another version of ci" in reason(box)


@pytest.mark.parametrize("revision", ["nowhere", "--all", "", "HEAD:app.py", "^HEAD"])
def test_what_is_no_commit_is_an_error(box, revision):
    done = box.cully("verify", f"--commit={revision}", check=False)
    assert (done.returncode, "is no commit" in done.stderr) == (2, True)
