"""Each file's digest in the contents that runs saw, so that what has changed since can be named.

Most are stored as their differences from a recent whole one. If one is missing, only the names are.
"""

import contextlib
import functools
import gzip
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path

from cully.base.hashing import keyed_hash
from cully.config.home import write_private
from cully.journal.schema import DAMAGE
from cully.journal.store import last_written
from cully.tree.snapshot import Snapshot
from cully.verdict.store import RUNS_KEPT

Manifest = dict[str, str]
"""By path, a digest. Without names, a path is `/` and its keyed hash."""

WHOLES_KEPT = 12
_DIFFERENCES_LIMIT = 200
UNNAMED = "a removed file"


def hidden_name(key: bytes, path: str) -> str:
    return "/" + keyed_hash(key, "path", path)


@functools.lru_cache(2)
def _whole(path: Path) -> Manifest:
    return dict(json.loads(gzip.decompress(path.read_bytes()))["files"])


def load_manifest(folder: Path, fingerprint: str) -> Manifest | None:
    with contextlib.suppress(OSError, EOFError, zlib.error, *DAMAGE):
        if (whole := folder / f"{fingerprint}.whole").exists():
            return _whole(whole)
        stored = json.loads(gzip.decompress((folder / f"{fingerprint}.diff").read_bytes()))
        files = _whole(folder / f"{stored['from']}.whole") | stored["files"]
        return {path: digest for path, digest in files.items() if digest}
    return None


def _differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> set[str]:
    return {path for path, _ in ours.items() ^ theirs.items()}


def _newest_first(folder: Path, ending: str) -> list[Path]:
    return sorted(folder.glob(f"*.{ending}"), key=last_written, reverse=True)


def save_manifest(folder: Path, snapshot: Snapshot, *, names: bool) -> None:
    """Under the store's lock. Raises OSError."""
    name = snapshot.fingerprint
    files = {p if names else hidden_name(snapshot.key, p): f.digest.hex() for p, f in snapshot.files.items()}
    wholes, path, stored = _newest_first(folder, "whole"), folder / f"{name}.whole", {"files": files}
    if path not in wholes and wholes and (base := load_manifest(folder, wholes[0].stem)) is not None:
        differing = _differences(files, base)
        if len(differing) <= min(_DIFFERENCES_LIMIT, len(files) // 2):
            os.utime(wholes[0])  # it must not be pruned before what leans on it
            path = folder / f"{name}.diff"
            stored = {"from": wholes[0].stem, "files": {p: files.get(p, "") for p in differing}}  # type: ignore[dict-item]
    if path in wholes:
        os.utime(path)
        return
    write_private(path, gzip.compress(json.dumps({"version": 1, **stored}).encode(), 1), durable=False)
    # Small ones cost next to nothing.
    large = [whole for whole in wholes if whole.stat().st_size > 100_000]
    for old in {*large[WHOLES_KEPT:], *wholes[RUNS_KEPT:], *_newest_first(folder, "diff")[RUNS_KEPT:]}:
        old.unlink(missing_ok=True)


def changed_files(folder: Path, fingerprint: str, snapshot: Snapshot) -> list[str] | None:
    """From that content to this one. None if it is no longer known."""
    if (then := load_manifest(folder, fingerprint)) is None:
        return None
    nameless = any(path.startswith("/") for path in then)
    names = {hidden_name(snapshot.key, path) if nameless else path: path for path in snapshot.files}
    now = {name: snapshot.files[path].digest.hex() for name, path in names.items()}
    return sorted({names.get(name, UNNAMED if nameless else name) for name in _differences(now, then)})
