"""Hear from the system which files changed, so that nothing has to be read while none does."""

import os
import sys
from collections.abc import Collection, Generator, Iterable, Mapping
from pathlib import Path

from watchfiles import Change, watch

_FAULTS = (OSError, RuntimeError, ValueError)
# macOS watches a whole tree for the price of one folder. On Linux that would take in every ignored one.
_BY_TREE = sys.platform == "darwin"

_Stream = Generator[set[tuple[Change, str]], None, None]


def _tops(folders: set[str]) -> Iterable[str]:
    return (folder for folder in folders if os.path.dirname(folder) not in folders)


class Changes:
    def __init__(self) -> None:
        self._stream: _Stream | None = None
        self._heard: set[str] | None = set()

    def _read(self, stream: _Stream) -> None:
        paths = {path for _, path in next(stream)}
        self._heard = None if self._heard is None else self._heard | paths

    def _start(self, folders: set[str]) -> _Stream | None:
        wanted = list(filter(os.path.isdir, _tops(folders) if _BY_TREE else folders))
        if not wanted:
            return None
        at_once = {"debounce": 1, "step": 1, "rust_timeout": 1}
        stream = watch(
            *wanted,
            watch_filter=None,
            recursive=_BY_TREE,
            yield_on_timeout=True,
            ignore_permission_denied=False,
            **at_once,  # type: ignore[arg-type]
        )
        self._read(stream)
        return stream

    def listen(self, trees: Mapping[Path, Collection[str]]) -> set[Path]:
        """To these folders from now on. Returns the trees that the system would not take."""
        refused: set[Path] = set()
        try:
            stream = self._start({folder for folders in trees.values() for folder in folders})
        except _FAULTS:
            stream, taken = None, set[str]()
            for root in sorted(trees, key=lambda root: len(trees[root])):
                try:
                    stream = self._start(taken | set(trees[root]))
                    taken.update(trees[root])
                except _FAULTS:
                    refused.add(root)
        self._drain()  # only now, so that nothing falls between the old watch and the new
        self.close()
        self._stream = stream
        return refused

    def _drain(self) -> None:
        try:
            if self._stream:
                self._read(self._stream)
        except _FAULTS:
            self._stream = self._heard = None

    def take(self) -> set[str] | None:
        """The paths that changed since the last call. None if some were missed, and listening has stopped."""
        self._drain()
        heard, self._heard = self._heard, set()
        return heard

    def close(self) -> None:
        if self._stream:
            self._stream.close()
