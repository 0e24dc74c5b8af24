"""The digest of each file's content. A file is read again only when the system says that it changed.

A digest is a keyed hash of the file's mode and of the id that Git gives those very bytes, so it can be
compared with a commit. The cache holds hashes and times, and no names. The time of change that it goes by
is the inode's, which no program can set back.
"""

import os
import stat
import struct
import time
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import blake2b, sha1, sha256
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from cully.config.cache import keep, kept
from cully.tree.listing import Incomparable

READ_LIMIT = 32 << 20  # a larger file is known by its size and times
_CONTENT = struct.Struct("16sq")
_CACHE_FORMAT = b"3"


class Content(NamedTuple):
    digest: bytes
    changed: int
    """By the clock that stamps files."""


_as_content = partial(tuple.__new__, Content)  # twice as quick as the constructor


def blob_digest(key: bytes, mode: str, blob: str) -> bytes:
    """For a mode and an object id as Git prints them."""
    return next(blob_contents(key, [(mode, blob)], [0])).digest


def blob_contents(key: bytes, entries: Iterable[tuple[str, str]], times: Iterable[int]) -> Iterator[Content]:
    """The same for many files, each with its time of change."""
    keyed = blake2b(key=key, digest_size=16)
    for (mode, blob), changed in zip(entries, times, strict=False):
        (hashed := keyed.copy()).update(f"{mode} {blob}".encode())
        yield _as_content((hashed.digest(), changed))


def blob_id(data: bytes, digits: int = 40) -> str:
    """The id that Git gives these bytes, in a repository whose ids are that long."""
    algorithm = sha1 if digits == 40 else sha256
    return algorithm(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def link_digest(key: bytes, target: bytes, behind: bytes) -> bytes:
    """`behind` is the digest of the file that it leads to, if it leads to one."""
    return blake2b(b"link\0%s\0%s" % (target, behind), key=key, digest_size=16).digest()


def settled_before() -> int:
    """A file that last changed before this cannot change again and keep its times, on any file system."""
    return time.time_ns() - 2 * 10**9


def stamp_of(inode: int, size: int, modified: int, changed: int, executable: bool) -> int:
    """What tells one state of a file from any other, out of what Git's index also keeps."""
    return hash((inode & 0xFFFFFFFF, size, modified, changed, executable))


def stamp_of_file(details: os.stat_result) -> int:
    executable = details.st_mode & stat.S_IXUSR != 0
    return stamp_of(details.st_ino, details.st_size, details.st_mtime_ns, details.st_ctime_ns, executable)


_latest: dict[tuple[Path, int], dict[int, Content]] = {}
"""At most one cache, for a process that reads a tree again and again."""


def _load(cache: Path, seal: int) -> dict[int, Content]:
    if (known := _latest.get((cache, seal))) is None:
        stamps, packed = kept(cache, seal) or ((), b"")
        known = dict(zip(stamps, map(_as_content, _CONTENT.iter_unpack(packed)), strict=True))
        _latest.clear()
        _latest[cache, seal] = known
    return known.copy()


class Contents:
    def __init__(self, cache: Path | None, key: bytes, deadline: float) -> None:
        self._cache, self.key, self._deadline = cache, key, deadline
        self.settled = settled_before()
        self.seal = int.from_bytes(self._digest(_CACHE_FORMAT)[:4])
        """For caches of digests, which are no use under another key."""
        self.known = _load(cache, self.seal) if cache else {}
        """By stamp."""
        self._stored = len(self.known)
        self.used: set[int] = set()

    def _digest(self, data: bytes) -> bytes:
        return blake2b(data, key=self.key, digest_size=16).digest()

    def of(self, path: str, details: os.stat_result) -> Content:
        """Raises OSError. `details` are the path's own, which is no folder."""
        if stat.S_ISREG(details.st_mode):
            return self._of_file(path, details)
        if not stat.S_ISLNK(details.st_mode):
            return Content(self._digest(b"special"), details.st_ctime_ns)
        target, content = os.fsencode(os.readlink(path)), Content(b"", 0)
        if os.path.isfile(path):  # what it leads to may be ignored, or lie outside
            content = self._of_file(path, os.stat(path))
        return Content(
            link_digest(self.key, target, content.digest),
            max(details.st_ctime_ns, content.changed),
        )

    def _of_file(self, path: str, details: os.stat_result) -> Content:
        stamp, changed = stamp_of_file(details), details.st_ctime_ns
        self.used.add(stamp)
        if (known := self.known.get(stamp)) and known.changed == changed:
            return known
        if details.st_size > READ_LIMIT:
            facts = details.st_dev, details.st_ino, details.st_size, details.st_mtime_ns, changed
            return Content(self._digest(b"%d %d %d %d %d" % facts), changed)
        if time.monotonic() > self._deadline:
            raise Incomparable("slow")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            data = file.read() or b""
            changed = os.fstat(file.fileno()).st_ctime_ns  # it may have been written meanwhile
        mode = "100755" if details.st_mode & stat.S_IXUSR else "100644"
        content = Content(blob_digest(self.key, mode, blob_id(data)), changed)
        if changed < self.settled:
            self.known[stamp] = content
        return content

    def save(self, *, whole: bool) -> None:
        """`whole` says that `used` has every file's stamp, so that the others are of no more use."""
        grown = len(self.known) > self._stored
        for stamp in (stale := self.known.keys() - self.used if whole else ()):
            del self.known[stamp]
        if self._cache and (grown or stale):
            _latest.clear()
            _latest[self._cache, self.seal] = self.known
            packed = b"".join(starmap(_CONTENT.pack, self.known.values()))
            keep(self._cache, (array("q", self.known), packed), self.seal)
