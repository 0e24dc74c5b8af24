"""A keyed fingerprint of a work tree's content. It ignores HEAD, so committing does not change it.

Unchanged files are known by their ids in Git's index, so only changed files are read. Cully writes
nothing to the repository, but Git runs its clean filters on those files, and one such as LFS may.
"""

import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from cully.git import GitState, read_state, run_git, split_names
from cully.hashing import short_hash
from cully.project import find_project

CHANGED_FILES_LIMIT = 20_000
_READ_LIMIT = 32 << 20  # a larger file is known by its size and time

# What running a check, or Cully itself, leaves behind in projects that do not ignore it.
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__/|\.(?:pytest|mypy|ruff)_cache/|node_modules/"
    r"|(?:\.coverage|\.DS_Store|cully-replay-\w+\.html)$)"
)
_LINUX_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which Python does not name

IsProse = Callable[[str], bool]


def file_clock() -> int:
    """Now, in nanoseconds, by the clock that stamps files. On Linux it lags the ordinary one."""
    return time.clock_gettime_ns(_LINUX_FILE_CLOCK) if sys.platform == "linux" else time.time_ns()


def file_moment(seconds: float) -> int:
    """A time from a journal as a `file_clock` time, such that no later change can seem earlier."""
    lag = time.clock_getres(_LINUX_FILE_CLOCK) if sys.platform == "linux" else 0
    return int((seconds - lag - 0.001) * 1e9)


def _counted(paths: Iterable[str], is_prose: IsProse) -> list[str]:
    return [path for path in paths if not is_prose(path) and not _LITTER.search(path)]


def _indexed(root: Path) -> dict[str, str] | None:
    listing = run_git(root, "ls-files", "--stage", "-z")
    if listing is None:
        return None
    entries = (entry.partition("\t") for entry in split_names(listing))
    return {path: details[7:-2] for details, _, path in entries}  # "<mode> <id> <stage>"


def _quoted(path: str) -> bytes:
    return b'"%s"\n' % re.sub(rb'["\\\x00-\x1f]', lambda byte: b"\\%03o" % byte[0][0], os.fsencode(path))


def _special_id(path: Path, details: os.stat_result, key: bytes, is_prose: IsProse) -> str:
    if stat.S_ISLNK(details.st_mode):
        target = os.readlink(bytes(path))
        return (run_git(path.parent, "hash-object", "--stdin", feed=target) or b"").decode().strip()
    if stat.S_ISDIR(details.st_mode):  # a submodule, or a repository within this one
        state = read_state(path) if find_project(path).root == path else None
        if state and not state.changes:
            return state.head or ""
        return (state and fingerprint(path, state, key, is_prose)) or ""
    return f"{details.st_size}:{details.st_mtime_ns}"


def fingerprint(root: Path, state: GitState, key: bytes, is_prose: IsProse) -> str | None:
    """None if Git cannot say, or more files changed than are worth reading."""
    changed = _counted((change.path for change in state.changes), is_prose)
    ids = _indexed(root) if len(changed) <= CHANGED_FILES_LIMIT else None
    if ids is None:
        return None
    readable = []
    for path in changed:
        try:
            details = os.lstat(root / path)
            if stat.S_ISREG(details.st_mode) and details.st_size <= _READ_LIMIT:
                readable.append(path)
            else:
                ids[path.rstrip("/")] = _special_id(root / path, details, key, is_prose)
        except OSError:
            ids.pop(path, None)
    if readable:  # through Git, so that its line-ending conversion gives the id that a commit would
        hashed = run_git(root, "hash-object", "--stdin-paths", feed=b"".join(map(_quoted, readable)))
        if hashed is None:
            return None
        ids.update(zip(readable, hashed.decode().split(), strict=False))
    listing = "".join(f"{path}\0{ids[path]}\0" for path in sorted(_counted(ids, is_prose)))
    return short_hash(os.fsencode(listing), key)


def touched_since(path: Path, moment: int) -> bool:
    """Whether a file was written or removed at or after a `file_clock` time."""
    for candidate in (path, *path.parents):  # a removal shows in the nearest folder that is left
        try:
            return moment <= os.lstat(candidate).st_ctime_ns <= time.time_ns()
        except OSError:
            continue
    return False


def any_touched(root: Path, paths: Iterable[str], moment: int, is_prose: IsProse) -> bool:
    return any(touched_since(root / path, moment) for path in _counted(paths, is_prose))


def changed_since(
    root: Path, state: GitState, moment: int, is_prose: IsProse, earlier: GitState | None = None
) -> bool:
    """Whether content changed after `moment`, so that a fingerprint taken now is too late for it.

    `earlier` names files that may since have been put back or removed, which Git no longer lists.
    """
    suspects = [change.path for change in (*state.changes, *(earlier.changes if earlier else ()))]
    git_dir = find_project(root).git_dir
    if git_dir and (git_dir / "index").exists() and touched_since(git_dir / "index", moment):
        # A commit or checkout hides its files from `git status`.
        since = f"--since=@{moment // 10**9 - 1}"
        deleted = run_git(
            root, "log", since, "--diff-filter=D", "--no-renames", "--name-only", "--format=", "-z"
        )
        suspects += [*(_indexed(root) or ()), *split_names(deleted or b"")]
    return any_touched(root, suspects, moment, is_prose)
