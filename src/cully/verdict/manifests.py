"""Each file's digest in the contents that runs saw, so that what has changed since can be named.

Most are stored as their differences from a recent whole one. If one is missing, only the names are.
"""

import contextlib
import functools
import gzip
import json
import os
import struct
import zlib
from operator import itemgetter
from pathlib import Path

from cully.base.hashing import keyed_hash
from cully.config.home import write_private
from cully.journal.schema import DAMAGE
from cully.journal.store import last_written
from cully.tree.snapshot import Snapshot, disturbed
from cully.verdict.store import RUNS_KEPT

Manifest = dict[str, bytes]
"""By path, a digest. Without names, a path is `/` and its keyed hash."""

WHOLES_KEPT = 12
_DIFFERENCES_LIMIT = 200
UNNAMED = "a removed file"
_DIGEST = struct.Struct("16s")
_REMOVED = bytes(_DIGEST.size)


def hidden_name(key: bytes, path: str) -> str:
    return "/" + keyed_hash(key, "path", path)


def manifest_of(snapshot: Snapshot, *, names: bool = True) -> Manifest:
    paths = snapshot.files if names else (hidden_name(snapshot.key, path) for path in snapshot.files)
    return dict(zip(paths, map(itemgetter(0), snapshot.files.values()), strict=True))


def _packed(files: Manifest, **more: str) -> bytes:
    """Digests do not compress, and trying takes most of the time."""
    head = json.dumps({"version": 1, "files": len(files), **more}).encode() + b"\n"
    names = os.fsencode("\0".join(files))
    return gzip.compress(head + b"".join(files.values()), 0) + gzip.compress(names, 1)


def _unpacked(path: Path) -> tuple[Manifest, str | None]:
    head, _, rest = gzip.decompress(path.read_bytes()).partition(b"\n")
    fields = json.loads(head)
    end = fields["files"] * _DIGEST.size
    names = os.fsdecode(rest[end:]).split("\0") if end else []
    return dict(zip(names, map(itemgetter(0), _DIGEST.iter_unpack(rest[:end])), strict=True)), fields.get(
        "from"
    )


@functools.lru_cache(2)
def _whole(path: Path) -> Manifest:
    return _unpacked(path)[0]


def load_manifest(folder: Path, fingerprint: str) -> Manifest | None:
    with contextlib.suppress(OSError, EOFError, zlib.error, struct.error, *DAMAGE):
        if (whole := folder / f"{fingerprint}.whole").exists():
            return _whole(whole)
        differing, base = _unpacked(folder / f"{fingerprint}.diff")
        files = _whole(folder / f"{base}.whole") | differing
        for path in [path for path, digest in differing.items() if digest == _REMOVED]:
            del files[path]
        return files
    return None


def _newest_first(folder: Path, ending: str) -> list[Path]:
    return sorted(folder.glob(f"*.{ending}"), key=last_written, reverse=True)


def save_manifest(folder: Path, snapshot: Snapshot, *, names: bool) -> None:
    """Under the store's lock. Raises OSError."""
    wholes, path = _newest_first(folder, "whole"), folder / f"{snapshot.fingerprint}.whole"
    if path in wholes:
        os.utime(path)
        return
    files, more = manifest_of(snapshot, names=names), {}
    if wholes and (base := load_manifest(folder, wholes[0].stem)) is not None:
        differing = disturbed(files, base)
        if len(differing) <= min(_DIFFERENCES_LIMIT, len(files) // 2):
            os.utime(wholes[0])  # it must not be pruned before what leans on it
            path, more = path.with_suffix(".diff"), {"from": wholes[0].stem}
            files = {name: files.get(name, _REMOVED) for name in sorted(differing)}
    write_private(path, _packed(files, **more), durable=False)
    # Small ones cost next to nothing.
    large = [whole for whole in wholes if whole.stat().st_size > 100_000]
    for old in {*large[WHOLES_KEPT:], *wholes[RUNS_KEPT:], *_newest_first(folder, "diff")[RUNS_KEPT:]}:
        old.unlink(missing_ok=True)


def changed_files(folder: Path, fingerprint: str, snapshot: Snapshot) -> list[str] | None:
    """From that content to this one. None if it is no longer known."""
    if (then := load_manifest(folder, fingerprint)) is None:
        return None
    if not next(iter(then), "").startswith("/"):
        return sorted(disturbed(manifest_of(snapshot), then))
    now = manifest_of(snapshot, names=False)
    names = dict(zip(now, snapshot.files, strict=True))
    return sorted({names.get(name, UNNAMED) for name in disturbed(now, then)})
