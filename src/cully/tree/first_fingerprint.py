"""The fingerprint as 0.2.0 stored it, by which its journals can still be compared with a work tree."""

import os
import stat
from hashlib import blake2b

from cully.base.hashing import short_hash
from cully.tree.contents import READ_LIMIT
from cully.tree.snapshot import Snapshot

DIGITS = 24


def first_fingerprint(snapshot: Snapshot) -> str:
    """It reads every file. Raises OSError."""

    def digest(data: bytes) -> bytes:
        return blake2b(data, key=snapshot.key, digest_size=16).digest()

    def of_file(path: str) -> bytes:
        details = os.stat(path)
        if details.st_size > READ_LIMIT:
            facts = details.st_dev, details.st_ino, details.st_size, details.st_mtime_ns, details.st_ctime_ns
            return digest(b"%d %d %d %d %d" % facts)
        with open(path, "rb") as file:
            return digest((b"x" if details.st_mode & stat.S_IXUSR else b"-") + file.read())

    def of(path: str) -> bytes:
        content = of_file(path) if os.path.isfile(path) else b""
        if os.path.islink(path):
            return digest(b"link\0%s\0%s" % (os.fsencode(os.readlink(path)), content))
        return content or digest(b"special")

    names = sorted(snapshot.files)
    digests = b"".join(of(f"{snapshot.root}/{name}") for name in names)
    return short_hash(os.fsencode("\0".join(names)) + b"\0\0" + digests, snapshot.key, DIGITS // 2)
