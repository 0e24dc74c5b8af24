"""A work tree's checks, found again only when something that they were found from has changed."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cully.base.hashing import short_hash
from cully.config import settings
from cully.config.cache import code_stamp, keep, kept
from cully.config.checks import ProjectChecks
from cully.journal.store import cache_path
from cully.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from cully.checks.imports import Neighbours


class _Finding(NamedTuple):
    """It holds paths, digests, the checks and the names of packages, but no other text of a file."""

    basis: str
    """A hash of the list of files and of the named checks."""
    found: ProjectChecks
    read: dict[str, bytes]
    """The digest of each file that was read for it."""
    neighbours: "Neighbours | None"
    searched: dict[str, tuple[bytes, frozenset[str]]]
    """For each source file, its digest and the places that it reaches."""


_latest: dict[Path, _Finding] = {}
"""At most one, for a process that asks again, even where nothing may be stored."""


class _Finder:
    def __init__(self, content: Snapshot, earlier: _Finding | None) -> None:
        self._content, self._earlier = content, earlier
        self.read: dict[str, bytes] = {}
        self.neighbours: Neighbours | None = None
        self.searched: dict[str, tuple[bytes, frozenset[str]]] = {}
        self._known: dict[str, tuple[bytes, frozenset[str]]] = {}
        self.sound = True
        """Each file was still as its digest says when it was read. A commit's never are."""

    def _bytes(self, path: str) -> bytes | None:
        data = self._content.read(path)
        try:
            self.sound &= (
                os.stat(f"{self._content.root}/{path}").st_ctime_ns <= self._content.files[path].changed
            )
        except OSError:
            self.sound = False
        return data

    def _read(self, path: str) -> bytes | None:
        self.read[path] = self._content.files[path].digest
        return self._bytes(path)

    def _search(self, neighbours: "Neighbours", path: str) -> frozenset[str]:
        if neighbours is not self.neighbours:
            earlier, self.neighbours = self._earlier, neighbours
            self._known = earlier.searched if earlier and earlier.neighbours == neighbours else {}
        digest, known = self._content.files[path].digest, self._known.get(path)
        reached = (
            known[1] if known and known[0] == digest else neighbours.reached_from(path, self._bytes(path))
        )
        self.searched[path] = digest, reached
        return reached

    def _renewed(self, earlier: _Finding) -> _Finding | None:
        """Most edits touch no manifest, and no import of another package."""
        files = self._content.files
        if any(files[path].digest != digest for path, digest in earlier.read.items()):
            return None
        edited = [path for path, (digest, _) in earlier.searched.items() if files[path].digest != digest]
        if not edited or not earlier.neighbours:
            return earlier
        if any(self._search(earlier.neighbours, path) != earlier.searched[path][1] for path in edited):
            return None
        return earlier._replace(searched=earlier.searched | self.searched)

    def finding(self) -> _Finding:
        content, earlier = self._content, self._earlier
        listing = "\0".join((repr(content.config.checks), *sorted(content.files)))
        basis = short_hash(os.fsencode(listing), size=16)
        if earlier and earlier.basis == basis and (renewed := self._renewed(earlier)):
            return renewed
        from cully.checks.finding import find_checks

        found = find_checks(content.files.keys(), self._read, content.config, self._search)
        return _Finding(basis, found, self.read, self.neighbours, self.searched)


def _stamp() -> int:
    return code_stamp("checks", "shell", "config", "tree")


def checks_of(home: Path, content: Snapshot) -> ProjectChecks:
    path = cache_path(home, content.root, "found")
    stored = settings.JOURNAL_PATHS.enabled() and os.path.exists(home / "key")
    earlier = _latest.get(path) or (kept(path, _stamp()) if stored else None)
    finder = _Finder(content, earlier)
    finding = finder.finding()
    if finder.sound and not finding.found.problems:
        _latest.clear()
        _latest[path] = finding
        if stored and finding is not earlier:
            keep(path, finding, _stamp())
    return finding.found
