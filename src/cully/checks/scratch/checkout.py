"""A commit's files in a folder, which becomes a repository of its own that reads the project's objects."""

import os
from pathlib import Path

from cully.checks.scratch import Unknown
from cully.checks.scratch.places import Places
from cully.checks.scratch.process import run_grouped
from cully.tree.git import GitFailed, ask_git, run_git, split_names

_TIME_LIMIT = 600.0
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"),
)
# Each of these would write to the project's repository, run its hooks, or leave files out.
_SETTINGS = (
    *("core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false", "index.sparse=false"),
    *("core.sparseCheckout=false", "submodule.recurse=false", "protocol.allow=never"),
)


def without_repository(environment: dict[str, str]) -> dict[str, str]:
    """In a Git hook, these would lead a check's own `git` to the project."""
    return {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}


def _lend_history(source: Path, commit: str, target: Path) -> None:
    """For tests that ask Git for a version or a list of files. There is no remote to push to."""
    asked = ("--show-object-format", "--git-path", "objects", "--git-path", "shallow")
    kind, objects, shallow = os.fsdecode(ask_git(source, "rev-parse", *asked)).splitlines()
    ask_git(target, "init", "--quiet", "--template=", f"--object-format={kind}")
    own = target / ".git"
    (own / "objects/info/alternates").write_bytes(bytes(source / objects) + b"\n")
    if (source / shallow).is_file():
        (own / "shallow").write_bytes((source / shallow).read_bytes())
    tags = ask_git(source, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    quietly = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsync=none", "-c", "core.logAllRefUpdates=false")
    moves = tags + f"option no-deref\nupdate HEAD {commit}\n".encode()
    ask_git(target, *quietly, "update-ref", "--stdin", feed=moves, time_limit=_TIME_LIMIT)


def check_out(places: Places, commit: str, prefix: str = "") -> None:
    """With the project's own filters and line endings. `prefix` is a submodule's folder, with its slash."""
    source, target = places.root / prefix, places.copy / prefix
    target.mkdir(parents=True, exist_ok=True)
    _lend_history(source, commit, target)
    own = {"GIT_INDEX_FILE": str(target / ".git/index"), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    git = ("git", *(word for each in _SETTINGS for word in ("-c", each)), f"--work-tree={target}")
    environment = without_repository(dict(os.environ)) | own
    ended = run_grouped([*git, "read-tree", "--reset", "-u", commit], source, environment, _TIME_LIMIT)
    if ended.exit_code != 0:
        raise GitFailed("refused" if ended.exit_code else "slow", ended.output.partition("\n")[0])
    for entry in split_names(ask_git(source, "ls-tree", "-rz", "--full-tree", commit, time_limit=60)):
        if entry.startswith("100"):
            continue
        (mode, _, found), path = entry.partition("\t")[0].split(), prefix + entry.partition("\t")[2]
        if mode == "160000" and os.path.lexists(places.root / path / ".git"):
            if run_git(places.root / path, "cat-file", "-e", found) is None:
                raise Unknown(f"the submodule {path} lacks commit {found[:7]}; fetch it there")
            check_out(places, found, f"{path}/")
        elif (link := places.copy / path).is_symlink():
            leads_to = places.link_target(path, os.readlink(link))
            link.unlink()
            link.symlink_to(leads_to)
