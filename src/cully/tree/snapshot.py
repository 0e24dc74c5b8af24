"""The content of a work tree at one moment. It is that of the files, so committing changes nothing."""

import contextlib
import copy
import functools
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import Self

from cully.base.hashing import short_hash
from cully.config.documentation import may_hold_documents
from cully.config.project import ProjectConfig
from cully.journal.event import FINGERPRINT_DIGITS
from cully.tree.contents import Content
from cully.tree.file_kinds import CACHE_ENDINGS, is_litter
from cully.tree.index import Touched
from cully.tree.listing import would_list

TIME_LIMIT = 5.0
MANIFEST_LIMIT = 8 << 20


def folders_of(path: str) -> Iterator[str]:
    """The nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def may_not_count(paths: Collection[str], config: ProjectConfig) -> set[str]:
    """At least those tracked files that are prose or litter. It is far quicker than asking of each."""
    if config.prose:
        return set(paths)
    parents = [path.rpartition("/")[0] for path in paths]
    odd = {each for each in set(parents) if may_hold_documents(each) or is_litter(f"{each}/", tracked=True)}
    named = filter(methodcaller("endswith", CACHE_ENDINGS), paths)
    return {*compress(paths, map(odd.__contains__, parents)), *named}


def disturbed(ours: Mapping[str, object], theirs: Mapping[str, object]) -> set[str]:
    """The files that differ in any way, as by their times."""
    return {path for path, _ in ours.items() ^ theirs.items()}


def differences(ours: Mapping[str, Content], theirs: Mapping[str, Content]) -> set[str]:
    return {
        path
        for path in disturbed(ours, theirs)
        if path not in ours or path not in theirs or ours[path].digest != theirs[path].digest
    }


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
        self.touched: Touched | None = None
        """If Git's comparison with its index holds for these very files."""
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
        digests = b"".join(map(attrgetter("digest"), map(files.__getitem__, names)))
        return short_hash(
            os.fsencode("\0".join(names)) + b"\0\0" + digests, self.key, FINGERPRINT_DIGITS // 2
        )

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
        times, now = [self.emptied, *map(attrgetter("changed"), self.files.values())], time.time_ns()
        return last if (last := max(times)) <= now else max(filter(now.__ge__, times), default=0)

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
