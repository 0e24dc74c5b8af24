"""One reading of a work tree: every file that Git lists, and the repositories inside it."""

import contextlib
import os
import stat
import time
from array import array
from collections.abc import Iterable
from itertools import compress, count, filterfalse, repeat
from operator import not_
from pathlib import Path

from cully.base.hashing import short_hash
from cully.config.documentation import is_documentation
from cully.config.project import ProjectConfig
from cully.journal.store import cache_path
from cully.tree.clock import file_clock
from cully.tree.contents import Contents, stamp_of_file
from cully.tree.file_kinds import is_litter, is_placeholder
from cully.tree.folders import Folders
from cully.tree.index import Index
from cully.tree.listing import (
    FILES_LIMIT,
    Incomparable,
    Listing,
    ignored_repositories,
    is_sibling_worktree,
    list_files,
    named_files,
)
from cully.tree.project import find_project
from cully.tree.snapshot import TIME_LIMIT, Snapshot, folders_of, may_not_count
from cully.tree.steady import Steady


class _Reader:
    def __init__(self, snapshot: Snapshot, home: Path, deadline: float, *, cached: bool) -> None:
        self._snapshot, self._root, self._deadline = snapshot, snapshot.root, deadline
        self._began = file_clock()
        self._index = Index(self._root, deadline) if os.path.lexists(self._root / ".git") else None
        if self._index:
            self._index.compare()
        self._steady_cache = cache_path(home, self._root, "steady") if cached else None
        cache = cache_path(home, self._root, "blobs") if cached else None
        self.contents = Contents(cache, snapshot.key, deadline)
        if self._index and not self.contents.known:
            self._index.list_entries()  # it will be needed, so the sooner the better
        self.whole = True
        """Each file's stamp was found anew."""
        self._folders = Folders(snapshot, self.contents.settled, deadline)
        own = Path(os.path.realpath(home))
        self._own = f"{own.relative_to(self._root)}/" if own.parent.is_relative_to(self._root) else "\0"
        self._inner: dict[str, bool] = {}
        """The folders that Git lists as if they were files, and whether each is tracked."""

    def _list(self, prefix: str) -> Listing:
        listing = list_files(self._root / prefix, self._deadline)
        if sum(map(len, listing)) + len(self._snapshot.files) > FILES_LIMIT:
            raise Incomparable("too-many")
        return listing

    def _with_those_above(self, folders: Iterable[str], top: str = "") -> set[str]:
        found = {top}
        for folder in folders:
            if folder not in found and not self._is_left_out(f"{folder}/", tracked=True):
                found.update((folder, *(above for above in folders_of(folder) if len(above) > len(top))))
        return found

    def _is_left_out(self, path: str, *, tracked: bool) -> bool:
        return path.startswith(self._own) or is_litter(path, tracked=tracked)

    def read(self) -> None:
        listing, index = self._list(""), self._index
        steady = self._steady(listing.tracked)
        if index and not steady.stamps:
            index.list_entries()
        parents = [path.rpartition("/")[0] for path in listing.tracked]
        tracked = self._with_those_above(set(parents))
        stirred = {folder for folder in tracked if not self._folders.is_as_before(folder, steady.plain)}
        if any(self._folders.as_spelled(folder) != folder for folder in stirred - {""}):
            self._snapshot.folders.clear()
            stirred = tracked = {folder and self._folders.as_spelled(folder) for folder in tracked}
            doubted = set(listing.tracked)
        else:
            doubted = set(compress(listing.tracked, map(stirred.__contains__, parents)))
        doubted.difference_update(*map(self._folders.entries_of, stirred))  # the rest are gone, or respelled
        if index and steady.stamps and index.wait():
            self.whole = False
        else:
            steady.stamps = self._stamps_in_index(listing.tracked)
        self._read_tracked(listing.tracked, steady.stamps, doubted)
        others = self._read_others(listing._replace(tracked=[]), "")
        self._snapshot.unwatched.update(map(self._folders.as_spelled, listing.unwatched))
        self._look_into(stirred | (others - tracked), tracked, others)
        self.contents.used.update(steady.stamps if self.whole else ())
        if index and index.state:
            steady.save(self._folders.plain)

    def _steady(self, tracked: list[str]) -> Steady:
        state, config = self._index and self._index.state, self._snapshot.config
        basis = os.fsencode("\0".join((repr((state, self._own, config.prose, config.checks)), *tracked)))
        cache = self._steady_cache if state else None
        return Steady(cache, self.contents.seal, short_hash(basis, self._snapshot.key, 16))

    def _may_be_steady(self, path: str) -> bool:
        """Whether a document counts depends on other files."""
        config = self._snapshot.config
        prose = is_documentation(path) or (config.prose and config.is_prose(path))
        return not (prose or self._is_left_out(path, tracked=True))

    def _stamps_in_index(self, tracked: list[str]) -> "array[int]":
        """Of the files that need no look, and 0 for the others."""
        index = self._index
        suspects = tracked if self._own != "\0" else may_not_count(tracked, self._snapshot.config)
        others = dict.fromkeys(filterfalse(self._may_be_steady, suspects), 0)
        indexed = index.stamps(self.contents) if index and index.wait() else {}
        indexed.update(others)
        return array("q", map(indexed.get, tracked, repeat(0)))

    def _read_tracked(self, tracked: list[str], stamps: "array[int]", doubted: set[str]) -> None:
        files, index = self._snapshot.files, self._index
        touched, found = (index and index.touched) or {}, list(map(self.contents.known.get, stamps))
        doubted.update(touched)
        doubts = (map(not_, found), map(doubted.__contains__, tracked) if doubted else ())
        places = sorted({place for doubt in doubts for place in compress(count(), doubt)})
        files.update(zip(tracked, found, strict=True))  # type: ignore[arg-type]
        for place in places:
            del files[tracked[place]]
        late = False
        for place in places:
            stamps[place], path = 0, self._folders.as_spelled(tracked[place])
            if self._is_left_out(path, tracked=True):
                continue
            details = self.read_file(path, True)
            if path in touched:
                continue
            if details is None or details.st_ctime_ns >= self.contents.settled:
                late = late or details is None or details.st_ctime_ns >= self._began
            elif stat.S_ISREG(details.st_mode) and path == tracked[place] and self._may_be_steady(path):
                stamps[place] = stamp_of_file(details)
        if index and late:  # a file may have changed after Git compared it
            index.compare()
            index.wait()
        self._snapshot.touched = index.touched if index else None

    def _read_others(self, listing: Listing, prefix: str) -> set[str]:
        """Returns the folders that hold them. `prefix` leads to a repository inside, with its slash."""
        parents = set()
        for names, tracked in zip(listing, (True, True, False), strict=True):
            for path in map(self._folders.as_spelled, (prefix + name for name in names)):
                if not self._is_left_out(path, tracked=tracked):
                    parents.add(path.rpartition("/")[0])
                    self.read_file(path, tracked)
        return self._with_those_above(parents, prefix[:-1])

    def _look_into(self, folders: set[str], tracked: set[str], others: set[str]) -> None:
        """Note these folders, and read the repositories that lie in them."""
        inner, self._inner = self._inner, {}
        for path in inner.keys() - tracked - others:
            # Agents keep their worktrees in such a folder, and each has a verdict of its own.
            if not ("/." in f"/{path}" and is_sibling_worktree(self._root, self._root / path)):
                self._read_inner(path, inner[path])
        for folder in folders:
            for unlisted in self._folders.note(folder, tracked) - others - inner.keys():
                self._folders.note_if_emptied(unlisted)
                for path in ignored_repositories(self._root, unlisted):
                    self._read_inner(path, False)

    def _read_inner(self, path: str, tracked: bool) -> None:
        self._snapshot.inner[f"{path}/"] = tracked
        folders = self._read_others(self._list(f"{path}/"), f"{path}/")
        self._look_into(folders, set(), folders)

    def read_file(self, path: str, tracked: bool) -> os.stat_result | None:
        """None if it is gone."""
        snapshot, whole = self._snapshot, f"{self._root}/{path}"
        try:
            details = os.lstat(whole)
            if stat.S_ISDIR(details.st_mode):
                self._inner[path] = tracked
            elif snapshot.config.is_prose(path):
                with contextlib.suppress(OSError):
                    snapshot.prose[path] = self.contents.of(whole, details)
            elif tracked or not is_placeholder(path, details):
                snapshot.files[path] = self.contents.of(whole, details)
                if not tracked:
                    snapshot.untracked.add(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Incomparable("unreadable", f"{path}: {error.strerror}") from None
        return details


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
    reader = _Reader(snapshot, home, deadline, cached=cached)
    try:
        reader.read()
        for path in named_files(root, [glob for check in config.checks for glob in check.paths], deadline):
            if path not in snapshot.files:
                reader.read_file(path, False)
    except Incomparable as problem:
        reader.contents.save(whole=False)  # so that the next reading gets further
        return problem
    except RecursionError:
        return Incomparable("too-many")
    with contextlib.suppress(OSError):
        snapshot.index = os.stat((find_project(root).git_dir or root) / "index").st_ctime_ns
    reader.contents.save(whole=reader.whole)
    return snapshot
