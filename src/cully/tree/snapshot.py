"""One look at every file of a work tree. It ignores HEAD and the index, so committing changes nothing."""

import contextlib
import functools
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from cully.base.hashing import short_hash
from cully.config.project import ProjectConfig
from cully.journal.event import FINGERPRINT_DIGITS, Family
from cully.journal.store import cache_path
from cully.tree.clock import file_moment, touched_since
from cully.tree.contents import Content, Contents
from cully.tree.file_kinds import is_litter, is_source, is_test, may_hold_tests
from cully.tree.listing import (
    FILES_LIMIT,
    Incomparable,
    ignored_repositories,
    is_sibling_worktree,
    list_files,
    would_list,
)
from cully.tree.project import VERSION_CONTROL, find_project

TIME_LIMIT = 5.0


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _latest(times: Iterable[int]) -> int:
    now = time.time_ns()
    return max((moment for moment in times if moment <= now), default=0)


class Snapshot:
    def __init__(self, root: Path, key: bytes) -> None:
        self.root, self._key = root, key
        self.files: dict[str, Content] = {}
        self.untracked: set[str] = set()
        self.folders: dict[str, int] = {}
        """When each folder last lost or gained an entry, unless an entry that is there now explains it."""
        self.finished = 0.0
        """When the last file had been read."""
        self._removals: dict[str, int] = {}

    def _hash(self, paths: Iterable[str]) -> str:
        names = sorted(paths)
        listing = (
            os.fsencode("\0".join(names)) + b"\0\0" + b"".join(self.files[name].digest for name in names)
        )
        return short_hash(listing, self._key, FINGERPRINT_DIGITS // 2)

    @functools.cached_property
    def fingerprint(self) -> str:
        return self._hash(self.files)

    @functools.cached_property
    def without_tests(self) -> str:
        return self._hash(path for path in self.files if not is_test(path))

    @property
    def suppressions(self) -> int:
        return sum(content.suppressions for content in self.files.values())

    @functools.cached_property
    def changed(self) -> int:
        """When anything last changed, by the clock that stamps files. A time in the future says nothing."""
        return _latest([*self.folders.values(), self.written])

    @functools.cached_property
    def written(self) -> int:
        """The same for the files alone."""
        return _latest(content.changed for content in self.files.values())

    def removed_since(self, moment: int, before: "Snapshot | None") -> list[str]:
        gone = before.files.keys() - self.files.keys() if before else ()
        return [path for path in gone if touched_since(self.root / path, moment)]

    def removed_by(self, path: str) -> int:
        """The latest that a file can have gone, if it is gone and would count. Otherwise 0."""
        if path not in self._removals:
            self._removals[path] = 0
            if path not in self.files and not is_litter(path, tracked=False):
                with contextlib.suppress(OSError, ValueError):
                    self._removals[path] = self._find_removal(path)
        return self._removals[path]

    def _find_removal(self, path: str) -> int:
        left = next((name for name in (path, *_folders_of(path)) if os.path.lexists(self.root / name)), "")
        if left == path or (left and not any(name.startswith(f"{left}/") for name in self.files)):
            return 0
        folder = self.root / left
        return folder.lstat().st_ctime_ns if would_list(folder, path.removeprefix(f"{left}/")) else 0

    def differences(self, other: "Snapshot") -> set[str]:
        ours, theirs = ({(path, file.digest) for path, file in tree.files.items()} for tree in (self, other))
        return {path for path, _ in ours ^ theirs}

    def changed_during(
        self, moment: int, before: "Snapshot | None", *, undisturbed: bool, fresh: bool
    ) -> list[str]:
        """The files that changed while a check ran from `moment` on, apart from what it may have made.

        `before` is the tree as the check found it. If nothing else is known to have run meanwhile, a file
        that was written again with the same content has not changed. If it is `fresh`, it was taken for
        this check, and whatever differs from it has changed, however the file is stamped.
        """
        git_dir = find_project(self.root).git_dir
        # A stash and its pop leave every file as it was, and the check may have run between them.
        by_git = git_dir and (git_dir / "index").exists() and touched_since(git_dir / "index", moment)
        same = before.files if before and undisturbed and not by_git else {}
        now = time.time_ns()
        written = (
            path
            for path, content in self.files.items()
            if moment <= content.changed <= now and (path not in same or same[path].digest != content.digest)
        )
        untracked = self.untracked | (before.untracked if before else set())
        paths = {*written, *self.removed_since(moment, before)}
        if before and fresh and before.fingerprint != self.fingerprint:
            paths |= self.differences(before)
        return sorted(path for path in paths if path not in untracked or is_source(path))

    def predates(self, started: float, earlier: "Snapshot | None") -> bool:
        """Whether this is the tree as a check found it: read before it began, or with no change since."""
        return self.finished <= started or not self.changed_during(
            file_moment(started), earlier, undisturbed=False, fresh=False
        )

    def lies_within(self, family: Family, is_checked: Callable[[str], bool]) -> bool:
        """Whether these folders hold all that a family of checks is about: the tests, or else the source."""
        source = [path for path in self.files if is_source(path)]
        wanted = (family == "test" and list(filter(may_hold_tests, source))) or source
        checked = functools.cache(is_checked)
        return bool(wanted) and all(any(map(checked, _folders_of(path))) for path in wanted)


class _Reader:
    def __init__(
        self, snapshot: Snapshot, home: Path, contents: Contents, config: ProjectConfig, deadline: float
    ) -> None:
        self._snapshot, self._contents, self._deadline = snapshot, contents, deadline
        self._root, self._is_prose = snapshot.root, config.is_prose
        self._newest: dict[str, int] = {}
        own = Path(os.path.realpath(home))
        self._own = f"{own.relative_to(self._root)}/" if own.parent.is_relative_to(self._root) else "\0"

    def read(self, prefix: str = "") -> None:
        """`prefix` leads to a repository inside the project, and ends with a slash."""
        listing, folders, inner = list_files(self._root / prefix, self._deadline), {prefix[:-1]}, set()
        if len(listing) + len(self._snapshot.files) > FILES_LIMIT:
            raise Incomparable("too-many")
        for name, tracked in listing.items():
            path = prefix + name
            if path.startswith(self._own) or is_litter(path, tracked=tracked):
                continue
            if (folder := path.rpartition("/")[0]) not in folders:
                folders.update(
                    (folder, *(above for above in _folders_of(folder) if len(above) >= len(prefix)))
                )
            if not self._read_file(path, folder, tracked):
                inner.add(path)
        for path in inner - folders:
            # Agents keep their worktrees in such a folder, and each has a verdict of its own.
            if not ("/." in f"/{path}" and is_sibling_worktree(self._root, self._root / path)):
                self.read(f"{path}/")
        for folder in folders:
            for unlisted in self._note_folder(folder) - folders - inner:
                self._note_if_emptied(unlisted)
                for path in ignored_repositories(self._root, unlisted):
                    self.read(f"{path}/")

    def _read_file(self, path: str, folder: str, tracked: bool) -> bool:
        """False if it is a folder."""
        whole = f"{self._root}/{path}"
        try:
            details = os.lstat(whole)
            if stat.S_ISDIR(details.st_mode):
                return False
            if not self._is_prose(path):
                self._snapshot.files[path] = self._contents.of(whole, details)
                self._newest[folder] = max(self._newest.get(folder, 0), details.st_ctime_ns)
                if not tracked:
                    self._snapshot.untracked.add(path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            raise Incomparable("unreadable", f"{path}: {error.strerror}") from None
        return True

    def _note_if_emptied(self, folder: str) -> None:
        """Git no longer lists a folder that has lost its last file."""
        with contextlib.suppress(OSError), os.scandir(self._root / folder) as entries:
            if all(
                is_litter(f"{folder}/{entry.name}/", tracked=False) for entry in entries
            ) and not is_litter(f"{folder}/", tracked=False):
                self._note_folder(folder)

    def _note_folder(self, folder: str) -> set[str]:
        """Returns the folders in it."""
        whole = f"{self._root}/{folder}"
        try:
            changed = os.lstat(whole).st_ctime_ns
            entries = [entry for entry in os.scandir(whole) if entry.name not in VERSION_CONTROL]
        except (FileNotFoundError, NotADirectoryError):
            return set()
        except OSError as error:
            raise Incomparable("unreadable", f"{folder}/: {error.strerror}") from None
        if self._newest.get(folder, 0) < changed and not any(_changed(entry) >= changed for entry in entries):
            self._snapshot.folders[folder] = changed
        return {os.path.join(folder, entry.name) for entry in entries if entry.is_dir(follow_symlinks=False)}


def _changed(entry: os.DirEntry[str]) -> int:
    with contextlib.suppress(OSError):
        return entry.stat(follow_symlinks=False).st_ctime_ns
    return 0


def take_snapshot(
    root: Path, home: Path, key: bytes, config: ProjectConfig, time_limit: float = TIME_LIMIT
) -> Snapshot | Incomparable:
    deadline = time.monotonic() + time_limit
    snapshot, contents = Snapshot(root, key), Contents(cache_path(home, root, "contents"), key, deadline)
    try:
        _Reader(snapshot, home, contents, config, deadline).read()
    except Incomparable as problem:
        contents.save(whole=False)
        return problem
    except RecursionError:
        return Incomparable("too-many")
    snapshot.finished = time.time()
    contents.save(whole=True)
    return snapshot
