"""The files that checks make. One is no part of the content for as long as it is just as a check left it."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.base.hashing import keyed_hash
from cully.config.home import installation_key, write_private
from cully.config.project import load_config
from cully.journal.schema import DAMAGE
from cully.tree.listing import Incomparable
from cully.tree.reading import take_snapshot
from cully.tree.snapshot import TIME_LIMIT, Snapshot
from cully.verdict.store import folder_of

MADE_KEPT = 50_000
_CHECKS_KEPT = 200
_DIGITS = 16


def marks_of(snapshot: Snapshot, paths: Iterable[str]) -> list[str]:
    """For each file, the start of its digest and then a hash of its name."""
    files = snapshot.files | snapshot.outputs | snapshot.prose
    return [files[path].digest.hex()[:_DIGITS] + keyed_hash(snapshot.key, "path", path) for path in paths]


class Outputs:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "outputs.json"
        self.made: list[str] = []
        self.written: dict[str, list[str]] = {}
        """By a check's hash, hashes of the names of what its last run wrote."""
        with contextlib.suppress(OSError, *DAMAGE):  # without it, outputs are learnt again
            stored = json.loads(self._path.read_bytes())
            self.made, self.written = list(map(str, stored["made"])), dict(stored["written"])

    def among(self, snapshot: Snapshot) -> list[str]:
        marks, digests = set(self.made), {mark[:_DIGITS] for mark in self.made}
        files = snapshot.files.items() if marks else ()
        likely = [path for path, file in files if file.digest.hex()[:_DIGITS] in digests]
        return [path for path, mark in zip(likely, marks_of(snapshot, likely), strict=True) if mark in marks]

    def add(self, made: Sequence[str], written: Mapping[str, list[str]]) -> None:
        """Under the store's lock."""
        if made or any(self.written.get(check, []) != names for check, names in written.items()):
            latest = [*((k, v) for k, v in self.written.items() if k not in written), *written.items()]
            stored = {
                "version": 1,
                "made": list(dict.fromkeys([*self.made, *made]))[-MADE_KEPT:],
                "written": {check: names for check, names in latest[-_CHECKS_KEPT:] if names},
            }
            write_private(self._path, json.dumps(stored).encode(), durable=False)


def content_key(home: Path) -> bytes:
    """With no key there is nothing to compare with, and no reason to make the Cully directory."""
    return installation_key(home) if os.path.exists(home / "key") else os.urandom(32)


def read_content(
    home: Path, root: Path, time_limit: float = TIME_LIMIT, key: bytes = b""
) -> Snapshot | Incomparable:
    """A work tree as it is now, without what checks made."""
    try:
        if not root.is_dir():
            return Incomparable("gone")
        known = bool(key) or os.path.exists(home / "key")
        key = key or content_key(home)
        snapshot = take_snapshot(root, home, key, load_config(root), time_limit, cached=known)
    except OSError as error:
        return Incomparable("unreadable", f"{error.filename}: {error.strerror}")
    if isinstance(snapshot, Incomparable):
        return snapshot
    return snapshot.without_outputs(Outputs(folder_of(home, root)).among(snapshot))
