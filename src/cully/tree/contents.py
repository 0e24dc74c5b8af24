"""The digest of each file's content. A file is read again only when the system says that it changed.

A digest is a keyed hash of the file's mode and of the id that Git gives those very bytes, so it can be
compared with a commit. The cache holds keyed hashes, and no names. The time of change that it
goes by is the inode's, which no program can set back.
"""

import contextlib
import os
import stat
import struct
import time
import zlib
from hashlib import blake2b, sha1, sha256
from pathlib import Path
from typing import NamedTuple

from cully.config.home import write_private
from cully.tree.listing import Incomparable

READ_LIMIT = 32 << 20  # a larger file is known by its size and times
_SETTLED_NANOSECONDS = 2 * 10**9  # some file systems stamp two writes this close with one time
_ENTRY = struct.Struct("<16s16s")
_CACHE_FORMAT = 2  # the checksum starts from it


class Content(NamedTuple):
    digest: bytes
    changed: int
    """By the clock that stamps files."""


def blob_digest(key: bytes, mode: str, blob: str) -> bytes:
    """For a mode and an object id as Git prints them."""
    return blake2b(f"{mode} {blob}".encode(), key=key, digest_size=16).digest()


def blob_id(data: bytes, digits: int = 40) -> str:
    """The id that Git gives these bytes, in a repository whose ids are that long."""
    algorithm = sha1 if digits == 40 else sha256
    return algorithm(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def link_digest(key: bytes, target: bytes, behind: bytes) -> bytes:
    """`behind` is the digest of the file that it leads to, if it leads to one."""
    return blake2b(b"link\0%s\0%s" % (target, behind), key=key, digest_size=16).digest()


class Contents:
    def __init__(self, cache: Path | None, key: bytes, deadline: float) -> None:
        self._cache, self._key, self._deadline = cache, key, deadline
        self._hash = blake2b(key=key, digest_size=16)
        self._settled = time.time_ns() - _SETTLED_NANOSECONDS
        self._known: dict[bytes, bytes] = {}
        self._used: dict[bytes, bytes] = {}
        with contextlib.suppress(OSError, struct.error):
            data = cache.read_bytes() if cache else b""
            if data[:4] == zlib.crc32(data[4:], _CACHE_FORMAT).to_bytes(4):
                self._known = dict(_ENTRY.iter_unpack(data[4:]))

    def _digest(self, data: bytes) -> bytes:
        hashed = self._hash.copy()
        hashed.update(data)
        return hashed.digest()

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
            link_digest(self._key, target, content.digest),
            max(details.st_ctime_ns, content.changed),
        )

    def _of_file(self, path: str, details: os.stat_result) -> Content:
        changed = details.st_ctime_ns
        name = self._digest(
            b"%d %d %d %d %d"
            % (details.st_dev, details.st_ino, details.st_size, details.st_mtime_ns, changed)
        )
        if known := self._known.get(name):
            self._used[name] = known
            return Content(known, changed)
        if details.st_size > READ_LIMIT:
            return Content(name, changed)
        if time.monotonic() > self._deadline:
            raise Incomparable("slow")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            data = file.read() or b""
            changed = os.fstat(file.fileno()).st_ctime_ns  # it may have been written meanwhile
        mode = "100755" if details.st_mode & stat.S_IXUSR else "100644"
        known = blob_digest(self._key, mode, blob_id(data))
        if changed < self._settled:
            self._used[name] = known
        return Content(known, changed)

    def save(self, *, whole: bool) -> None:
        """After a look that was cut short, keep what was known too, so that the next one gets further."""
        entries = self._used if whole else self._known | self._used
        if self._cache and entries.keys() != self._known.keys():
            data = b"".join(_ENTRY.pack(name, known) for name, known in entries.items())
            with contextlib.suppress(OSError):
                write_private(self._cache, zlib.crc32(data, _CACHE_FORMAT).to_bytes(4) + data, durable=False)
