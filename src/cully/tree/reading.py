"""One reading of a work tree: every file that Git lists, and the repositories inside it."""

import contextlib
import os
import stat
import time
from array import array
from collections.abc import Collection, Iterable
from itertools import compress, count, filterfalse
from operator import not_
from pathlib import Path

from cully import __version__
from cully.base.hashing import short_hash
from cully.config.documentation import is_documentation
from cully.config.project import ProjectConfig
from cully.journal.store import cache_path
from cully.tree.clock import file_clock
from cully.tree.contents import Contents, stamp_of_file
from cully.tree.file_kinds import is_litter, is_placeholder
from cully.tree.folders import Folders
from cully.tree.index import Index, state_of
from cully.tree.listing import (
    FILES_LIMIT,
    Incomparable,
    Listing,
    ignored_repositories,
    is_sibling_worktree,
    list_files,
    named_files,
)
from cully.tree.snapshot import TIME_LIMIT, Snapshot, folders_of, may_not_count
from cully.tree.steady import Steady


class _Reader:
    def __init__(self, snapshot: Snapshot, home: Path, deadline: float, *, cached: bool) -> None:
        self._snapshot, self._root, self._deadline = snapshot, snapshot.root, deadline
        self._began = file_clock()
        self._index = Index(self._root, deadline)
        self._steady_cache = cache_path(home, self._root, "steady") if cached else None
        cache = cache_path(home, self._root, "blobs") if cached else None
        self.contents = Contents(cache, snapshot.key, deadline)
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
        listing = self._list("")
        paths, steady = listing.tracked, self._steady(listing.tracked)
        teach = (
            self._index.begin_teaching(self.contents) if len(paths) > 2 * len(self.contents.known) else None
        )
        parents = [path.rpartition("/")[0] for path in paths]
        folders, stirred = self._folders.stirred_among(self._with_those_above(set(parents)), steady.plain)
        doubted = set(
            paths if self._folders.respelled else compress(paths, map(stirred.__contains__, parents))
        )
        doubted.difference_update(*map(self._folders.entries_of, stirred))  # the rest are gone, or respelled
        self.whole = not (steady.stamps and self._index.touched())
        if self.whole:
            steady.stamps = self._stamps_now(paths)
            self.contents.used.update(steady.stamps)
        if teach:
            teach()
        touched = self._snapshot.touched = self._index.touched()
        if not (touched or self.whole):
            doubted.update(paths)
        self._read_tracked(paths, steady.stamps, doubted, touched.entries if touched else {})
        others = self._read_others(listing._replace(tracked=[]), "")
        self._snapshot.unwatched.update(map(self._folders.as_spelled, listing.unwatched))
        self._look_into(stirred | (others - folders), folders, others)
        if touched and not self._folders.respelled:
            steady.save(self._folders.plain)

    def _steady(self, paths: list[str]) -> Steady:
        config = self._snapshot.config
        facts = repr((__version__, self._index.state, self._own, config.prose, config.checks))
        basis = short_hash(os.fsencode("\0".join((facts, *paths))), self._snapshot.key, 16)
        return Steady(self._steady_cache, self.contents.seal, basis)

    def _may_be_steady(self, path: str) -> bool:
        """Whether a document counts depends on other files."""
        config = self._snapshot.config
        prose = is_documentation(path) or (config.prose and config.is_prose(path))
        return not (prose or self._is_left_out(path, tracked=True))

    def _stamps_now(self, paths: list[str]) -> "array[int]":
        """0 for a file that needs a closer look."""
        suspects = paths if self._own != "\0" else may_not_count(paths, self._snapshot.config)
        others, root, stamps = set(filterfalse(self._may_be_steady, suspects)), f"{self._root}/", array("q")
        for path in paths:
            try:
                stamps.append(0 if path in others else stamp_of_file(os.lstat(root + path)))
            except OSError:
                stamps.append(0)
        return stamps

    def _read_tracked(
        self, paths: list[str], stamps: "array[int]", doubted: set[str], touched: Collection[str]
    ) -> None:
        """Take each file by its stamp, if that is known and not in doubt. Look at the others."""
        files, found = self._snapshot.files, list(map(self.contents.known.get, stamps))
        doubted.update(touched)
        doubts = (map(not_, found), map(doubted.__contains__, paths) if doubted else ())
        places = sorted({place for doubt in doubts for place in compress(count(), doubt)})
        for place in places:
            found[place] = None
        files.update(compress(zip(paths, found, strict=True), found))  # type: ignore[arg-type]
        for place in places:
            stamps[place], path = 0, self._folders.as_spelled(paths[place])
            if self._is_left_out(path, tracked=True):
                continue
            details = self.read_file(path, True)
            if path in touched:
                continue
            if details is None or details.st_ctime_ns >= self._began:  # perhaps after Git compared it
                self._snapshot.touched = None
            elif stat.S_ISREG(details.st_mode) and path == paths[place] and self._may_be_steady(path):
                stamps[place] = stamp_of_file(details) if details.st_ctime_ns < self.contents.settled else 0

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
    snapshot.index = state.changed if (state := state_of(root)) else 0
    reader.contents.save(whole=reader.whole)
    return snapshot
