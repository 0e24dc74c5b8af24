"""One reading of every file of a work tree. It ignores HEAD and the index, so committing changes nothing."""

import contextlib
import copy
import functools
import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

from cully.base.hashing import short_hash
from cully.config.project import ProjectConfig
from cully.journal.event import FINGERPRINT_DIGITS
from cully.journal.store import cache_path
from cully.tree.contents import Content, Contents
from cully.tree.file_kinds import is_litter, is_placeholder
from cully.tree.listing import (
    FILES_LIMIT,
    Incomparable,
    ignored_repositories,
    is_sibling_worktree,
    list_files,
    named_files,
    would_list,
)
from cully.tree.project import VERSION_CONTROL, find_project

TIME_LIMIT = 5.0
MANIFEST_LIMIT = 8 << 20


def folders_of(path: str) -> Iterator[str]:
    """The nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def differences(ours: Mapping[str, Content], theirs: Mapping[str, Content]) -> set[str]:
    unlike = {path for path, file in ours.items() if path not in theirs or theirs[path].digest != file.digest}
    return unlike | (theirs.keys() - ours.keys())


class Snapshot:
    def __init__(self, root: Path, key: bytes, config: ProjectConfig) -> None:
        self.root, self.key, self.config = root, key, config
        self.began = time.monotonic()
        self.files: dict[str, Content] = {}
        """The content: what a verdict is about."""
        self.prose: dict[str, Content] = {}
        self.outputs: dict[str, Content] = {}
        """Files that are just as a check made them."""
        self.untracked: set[str] = set()
        self.unwatched: set[str] = set()
        """Tracked files whose changes Git is told to pass over."""
        self.inner: dict[str, bool] = {}
        """The repositories inside this one, each with its slash, and whether it is a submodule."""
        self.folders: dict[str, tuple[int, int]] = {}
        """When each folder's entries last changed, and when the folder itself did, as by a move."""
        self.index = 0
        """When Git's index last changed."""
        self.emptied = 0
        """When a folder last lost an entry, as far as its time shows."""
        self._removals: dict[str, int] = {}

    def hash_of(self, paths: Iterable[str], files: Mapping[str, Content] | None = None) -> str:
        names, files = sorted(paths), self.files if files is None else files
        listing = os.fsencode("\0".join(names)) + b"\0\0" + b"".join(files[name].digest for name in names)
        return short_hash(listing, self.key, FINGERPRINT_DIGITS // 2)

    @functools.cached_property
    def fingerprint(self) -> str:
        return self.hash_of(self.files)

    @property
    def prose_fingerprint(self) -> str:
        return self.hash_of(self.prose, self.prose)

    def without_outputs(self, paths: Collection[str]) -> Self:
        if not paths:
            return self
        rest = copy.copy(self)
        vars(rest).pop("fingerprint", None)
        rest.files = dict(self.files)
        rest.outputs = self.outputs | {path: rest.files.pop(path) for path in paths if path in self.files}
        return rest

    def read(self, path: str) -> bytes | None:
        """For a manifest. None for what is no file of the content, or is too large."""
        with contextlib.suppress(OSError):
            if path in self.files and (file := self.root / path).is_file():
                return file.read_bytes() if file.stat().st_size <= MANIFEST_LIMIT else None
        return None

    @functools.cached_property
    def changed(self) -> int:
        """When anything last changed, by the clock that stamps files. A time in the future says nothing."""
        times, now = (self.emptied, *(content.changed for content in self.files.values())), time.time_ns()
        return max((moment for moment in times if moment <= now), default=0)

    def removed_by(self, path: str) -> int:
        """The latest that a file can have gone, if it is gone and would count. Otherwise 0."""
        if path not in self._removals:
            self._removals[path] = 0
            if path not in self.files and not is_litter(path, tracked=False):
                with contextlib.suppress(OSError, ValueError):
                    self._removals[path] = self._find_removal(path)
        return self._removals[path]

    def _find_removal(self, path: str) -> int:
        left = next((name for name in (path, *folders_of(path)) if os.path.lexists(self.root / name)), "")
        if left == path or (left and not any(name.startswith(f"{left}/") for name in self.files)):
            return 0
        folder = self.root / left
        return folder.lstat().st_ctime_ns if would_list(folder, path.removeprefix(f"{left}/")) else 0


class _Reader:
    def __init__(self, snapshot: Snapshot, home: Path, contents: Contents, deadline: float) -> None:
        self._snapshot, self._contents, self._deadline = snapshot, contents, deadline
        self._root, self._is_prose = snapshot.root, snapshot.config.is_prose
        self._newest: dict[str, int] = {}
        self._entries: dict[str, dict[str, os.DirEntry[str]]] = {}
        own = Path(os.path.realpath(home))
        self._own = f"{own.relative_to(self._root)}/" if own.parent.is_relative_to(self._root) else "\0"

    def read(self, prefix: str = "") -> None:
        """`prefix` leads to a repository inside the project, and ends with a slash."""
        listing, folders, inner = list_files(self._root / prefix, self._deadline), {prefix[:-1]}, {}
        if len(listing) + len(self._snapshot.files) > FILES_LIMIT:
            raise Incomparable("too-many")
        for name, standing in listing.items():
            path, tracked = self._as_spelled(prefix + name), standing != "untracked"
            if path.startswith(self._own) or is_litter(path, tracked=tracked):
                continue
            if (folder := path.rpartition("/")[0]) not in folders:
                folders.update(
                    (folder, *(above for above in folders_of(folder) if len(above) >= len(prefix)))
                )
            if not self.read_file(path, tracked):
                inner[path] = tracked
            elif standing == "unwatched" and not prefix:
                self._snapshot.unwatched.add(path)
        for path in inner.keys() - folders:
            # Agents keep their worktrees in such a folder, and each has a verdict of its own.
            if not ("/." in f"/{path}" and is_sibling_worktree(self._root, self._root / path)):
                self._read_inner(path, inner[path])
        for folder in folders:
            for unlisted in self._note_folder(folder) - folders - inner.keys():
                self._note_if_emptied(unlisted)
                for path in ignored_repositories(self._root, unlisted):
                    self._read_inner(path, False)

    def _read_inner(self, path: str, tracked: bool) -> None:
        self._snapshot.inner[f"{path}/"] = tracked
        self.read(f"{path}/")

    def _entries_of(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self._entries:
            if time.monotonic() > self._deadline:
                raise Incomparable("slow")
            try:
                self._entries[folder] = {entry.name: entry for entry in os.scandir(f"{self._root}/{folder}")}
            except (FileNotFoundError, NotADirectoryError):
                self._entries[folder] = {}
            except OSError as error:
                raise Incomparable("unreadable", f"{folder}/: {error.strerror}") from None
        return self._entries[folder]

    def _as_spelled(self, path: str) -> str:
        """Where names ignore case, Git goes on listing a renamed file under its old name."""
        folder, slash, name = path.rpartition("/")
        if name in self._entries.get(folder, ()):
            return path
        if slash and not self._entries.get(folder):
            folder = self._as_spelled(folder)
        if name not in (entries := self._entries_of(folder)):
            name = next((other for other in entries if other.lower() == name.lower()), name)
        return folder + slash + name

    def read_file(self, path: str, tracked: bool) -> bool:
        """False if it is a folder."""
        snapshot, whole = self._snapshot, f"{self._root}/{path}"
        try:
            details = os.lstat(whole)
            if stat.S_ISDIR(details.st_mode):
                return False
            if self._is_prose(path):
                with contextlib.suppress(OSError):
                    snapshot.prose[path] = self._contents.of(whole, details)
            elif tracked or not is_placeholder(path, details):
                snapshot.files[path] = self._contents.of(whole, details)
                folder = path.rpartition("/")[0]
                self._newest[folder] = max(self._newest.get(folder, 0), details.st_ctime_ns)
                if not tracked:
                    snapshot.untracked.add(path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            raise Incomparable("unreadable", f"{path}: {error.strerror}") from None
        return True

    def _note_if_emptied(self, folder: str) -> None:
        """Git no longer lists a folder that has lost its last file."""
        with contextlib.suppress(OSError), os.scandir(self._root / folder) as entries:
            empty = all(is_litter(f"{folder}/{entry.name}/", tracked=False) for entry in entries)
            if empty and not is_litter(f"{folder}/", tracked=False):
                self._note_folder(folder)

    def _note_folder(self, folder: str) -> set[str]:
        """Returns the folders in it."""
        entries = [entry for name, entry in self._entries_of(folder).items() if name not in VERSION_CONTROL]
        with contextlib.suppress(OSError):
            details = os.lstat(f"{self._root}/{folder}")
            changed = details.st_ctime_ns
            if folder in self._newest or entries:
                self._snapshot.folders[folder] = details.st_mtime_ns, changed
            explained = self._newest.get(folder, 0) >= changed or any(_changed(e) >= changed for e in entries)
            if not explained and changed <= time.time_ns():
                self._snapshot.emptied = max(self._snapshot.emptied, changed)
        return {os.path.join(folder, entry.name) for entry in entries if entry.is_dir(follow_symlinks=False)}


def _changed(entry: os.DirEntry[str]) -> int:
    with contextlib.suppress(OSError):
        return entry.stat(follow_symlinks=False).st_ctime_ns
    return 0


def take_snapshot(
    root: Path,
    home: Path,
    key: bytes,
    config: ProjectConfig,
    time_limit: float = TIME_LIMIT,
    *,
    cached: bool = True,
) -> Snapshot | Incomparable:
    deadline = time.monotonic() + time_limit
    snapshot = Snapshot(root, key, config)
    contents = Contents(cache_path(home, root, "blobs") if cached else None, key, deadline)
    reader = _Reader(snapshot, home, contents, deadline)
    try:
        reader.read()
        named = named_files(root, [glob for check in config.checks for glob in check.paths], deadline)
        for path in named - snapshot.files.keys():
            reader.read_file(path, False)
    except Incomparable as problem:
        contents.save(whole=False)
        return problem
    except RecursionError:
        return Incomparable("too-many")
    with contextlib.suppress(OSError):
        snapshot.index = os.stat((find_project(root).git_dir or root) / "index").st_ctime_ns
    contents.save(whole=True)
    return snapshot
