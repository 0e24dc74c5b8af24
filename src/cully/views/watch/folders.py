"""The folders of a work tree in which a change may change its fingerprint."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from cully.tree.file_kinds import is_litter
from cully.tree.git import TIME_LIMIT, run_git, split_names
from cully.tree.listing import ignored_repositories, is_sibling_worktree
from cully.tree.project import VERSION_CONTROL, find_repository

FOLDERS_LIMIT = 20_000


class Survey(NamedTuple):
    folders: dict[str, str]
    """Each with the repository whose ignore rules hold in it. All paths are absolute."""
    linked: set[str]
    """The files that symbolic links lead to."""
    git_lists: set[str]
    """Git's own files that say what is tracked and what is ignored."""
    settings: dict[str, int]
    """Git's settings and global ignore file, with their times. To listen there would take in all of HOME."""
    remote: bool = False
    """On a network drive, where the system does not tell of another machine's changes."""

    @property
    def settings_changed(self) -> bool:
        return any(_written(path) != time for path, time in self.settings.items())

    @property
    def complete(self) -> bool:
        return len(self.folders) <= FOLDERS_LIMIT


def _written(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def _settings(repository: str, shared: Path | None) -> dict[str, int]:
    own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    user = os.environ.get("GIT_CONFIG_GLOBAL") or str(Path.home() / ".gitconfig")
    times = {path: _written(path) for path in (user, f"{own}/config", f"{shared}/config")}
    named = os.fsdecode(run_git(Path(repository), "config", "--path", "core.excludesFile") or b"")
    ignore = os.path.join(repository, named.removesuffix("\n") or f"{own}/ignore")
    return times | {ignore: _written(ignore)}


def _is_remote(root: Path) -> bool:
    """`df -l` lists only local file systems, on Linux and macOS alike."""
    try:
        listed = subprocess.run(["df", "-lP", root], capture_output=True, timeout=TIME_LIMIT, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return True
    return listed.stdout.count(b"\n") < 2 and root.is_dir()


def ignored(repository: str, paths: Collection[str]) -> set[str]:
    """Those that Git ignores and does not track. None of them, if Git cannot say."""
    if not paths or not os.path.lexists(f"{repository}/.git"):
        return set()
    feed = b"\0".join(map(os.fsencode, paths))
    words = ("-c", "core.fsmonitor=false", "check-ignore", "-z", "--stdin")
    return set(split_names(run_git(Path(repository), *words, feed=feed) or b""))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if entry.name not in VERSION_CONTROL]
    except OSError:
        return []


def _walk(survey: Survey, root: Path, repository: str) -> list[str]:
    """One repository, a level at a time, since each level is one question to Git. Returns those inside it."""
    level, inner = [repository], list[str]()
    _, git_dir, shared = find_repository(repository)
    if git_dir:
        survey.git_lists.update((f"{git_dir}/index", f"{shared}/info/exclude"))
        survey.settings.update(_settings(repository, shared))
    while level and survey.complete:
        survey.folders.update(dict.fromkeys(level, repository))
        entries = [entry for folder in level for entry in _entries(folder)]
        links = (entry.path for entry in entries if entry.is_symlink())
        survey.linked.update(map(os.path.realpath, filter(os.path.isfile, links)))
        below = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        below = [folder for folder in below if not is_litter(f"{folder[len(str(root)) :]}/", tracked=True)]
        left_out, level = ignored(repository, below), []
        for folder in below:
            name = os.path.relpath(folder, root)
            if folder in left_out:
                inner += (f"{root}/{clone}" for clone in ignored_repositories(root, name))
            elif not os.path.lexists(f"{folder}/.git"):
                level.append(folder)
            elif not ("/." in f"/{name}" and is_sibling_worktree(root, Path(folder))):
                inner.append(folder)
    return inner


def survey_folders(root: Path) -> Survey:
    survey, repositories = Survey({}, set(), set(), {}, _is_remote(root)), [str(root)]
    while repositories:
        repositories += _walk(survey, root, repositories.pop())
    return survey
