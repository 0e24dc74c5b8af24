"""What Git's index tells of a work tree: which files were touched, and what the others hold.

It only saves time. A file is taken on its word where nothing that Git may be told to overlook matters.
"""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable
from itertools import compress
from operator import eq
from pathlib import Path
from typing import NamedTuple

from cully.tree.contents import READ_LIMIT, Contents, blob_contents, stamp_of
from cully.tree.git import GitFailed, ask_git
from cully.tree.objects import EXECUTABLE, Entry, raw_changes
from cully.tree.project import find_project

_EVERY_DETAIL = ("-c", "core.trustctime=true", "-c", "core.checkStat=default")
_NOT_CONVERTED = ":(attr:!filter !working-tree-encoding)"  # any other conversion changes the size
# Git's care for a file that is written twice in a second goes by the date, so that must not have been set.
_LAST_WRITTEN = (
    r"(?a)(100...) ([^ ]++) 0\t([^\0]++)\0  ctime: ((\d++):(\d++))\n  mtime: \4\n"
    r"[^\t]++\tino: (\d++)\n.++\n  size: (\d++).++\n"
)
_CHECKSUM_BYTES = 32

SMALL_INDEX = 25_000
"""In bytes. Its 300 files or so are read as quickly as Git could say what they hold."""


class State(NamedTuple):
    size: int
    inode: int
    changed: int
    checksum: bytes


def _state(path: Path) -> State | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        details = os.fstat(file.fileno())
        end = os.pread(file.fileno(), _CHECKSUM_BYTES, max(details.st_size - _CHECKSUM_BYTES, 0))
        return State(details.st_size, details.st_ino, details.st_ctime_ns, end)
    return None


class Index:
    """Git is asked on threads, so that the caller can get on. The answers are there after `wait`."""

    def __init__(self, root: Path, deadline: float) -> None:
        self._root, self._deadline = root, deadline
        self._threads: list[threading.Thread] = []
        self._entries: bytes | None = None
        self.path = (find_project(root).git_dir or root) / "index"
        self.state = _state(self.path)
        """What tells it from any other index. None if there is none, or it did not stay the same."""
        self.touched: dict[str, Entry] | None = None
        """The entries whose files are not as Git last saw them, even if only by their times."""

    def _ask(self, *words: str, feed: bytes = b"") -> bytes:
        here = "--work-tree=."  # a copied repository's settings may name the original's
        left = self._deadline - time.monotonic()
        return ask_git(self._root, here, *words, feed=feed, time_limit=left, only_here=True)

    def _start(self, work: Callable[[], None]) -> None:
        def ask() -> None:
            with contextlib.suppress(GitFailed):
                work()

        self._threads.append(threading.Thread(target=ask))
        self._threads[-1].start()

    def compare(self) -> None:
        def work() -> None:
            self.touched = raw_changes(self._ask(*_EVERY_DETAIL, "diff-files", "--raw", "-z", "--no-renames"))

        self.touched = None
        self._start(work)

    def list_entries(self) -> None:
        """For `stamps`. Where Git does not mind modes, those of its index may be untrue."""

        def work() -> None:
            if self._ask("config", "--type=bool", "--default=true", "core.fileMode") == b"true\n":
                self._entries = self._ask("ls-files", "-zs", "--debug", _NOT_CONVERTED)

        if self._entries is None and self.state and self.state.size > SMALL_INDEX:
            self._entries = b""
            self._start(work)

    def wait(self) -> bool:
        """Whether the answers are all about one index."""
        for thread in self._threads:
            thread.join()
        if self.touched is None or _state(self.path) != self.state:
            self.state = None
        return self.state is not None

    def stamps(self, contents: Contents) -> dict[str, int]:
        """By path. `contents` learns what the untouched ones hold, if Git stores them byte for byte."""
        fields = re.split(_LAST_WRITTEN, os.fsdecode(self._entries or b""))
        modes, blobs, paths, _, seconds, rests, inodes, sizes = (fields[column::9] for column in range(1, 9))
        times = [int(whole) * 10**9 + int(rest) for whole, rest in zip(seconds, rests, strict=True)]
        lengths, executable = list(map(int, sizes)), map(EXECUTABLE.__eq__, modes)
        stamps = list(map(stamp_of, map(int, inodes), lengths, times, times, executable))
        known, settled, touched = contents.known, contents.settled, self.touched or {}
        new = [
            changed < settled and length <= READ_LIMIT and stamp not in known and path not in touched
            for path, stamp, changed, length in zip(paths, stamps, times, lengths, strict=True)
        ]
        stored: list[str] = []
        if feed := "\n".join(compress(blobs, new)).encode():
            words = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
            self._start(lambda: stored.extend(self._ask(*words, feed=feed).decode().splitlines()))
            entries = compress(zip(modes, blobs, strict=True), new)
            found = list(blob_contents(contents.key, entries, compress(times, new)))
            self.wait()
            as_stored = map(eq, compress(sizes, new), stored)
            known.update(compress(zip(compress(stamps, new), found, strict=True), as_stored))
        return dict(zip(paths, stamps, strict=True))
