"""What Git's index tells of a work tree. It only saves time: without it, each file is looked at and read."""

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

SMALL_INDEX = 25_000
"""In bytes. Its 300 files or so are read as quickly as Git could say what they hold."""

EVERY_DETAIL = ("-c", "core.trustctime=true", "-c", "core.checkStat=default")
_NOT_CONVERTED = ":(attr:!filter !working-tree-encoding)"  # any other conversion changes the size
# Git's care for a file that is written twice in an instant goes by its date, so that must not have been set.
_LAST_WRITTEN = (
    r"(?a)(100...) (\w{40}) 0\t([^\0]++)\0  ctime: ((\d++):(\d++))\n  mtime: \4\n"
    r"[^\t]++\tino: (\d++)\n.++\n  size: (\d++).++\n"
)
_CHECKSUM_BYTES = 32


class State(NamedTuple):
    """What tells one index from any other."""

    size: int
    inode: int
    changed: int
    checksum: bytes


class Touched(NamedTuple):
    state: State
    entries: dict[str, Entry]
    """Those whose files are not as Git last saw them, even if only by their times."""


def state_of(root: Path) -> State | None:
    with contextlib.suppress(OSError), open((find_project(root).git_dir or root) / "index", "rb") as file:
        details = os.fstat(file.fileno())
        end = os.pread(file.fileno(), _CHECKSUM_BYTES, max(details.st_size - _CHECKSUM_BYTES, 0))
        return State(details.st_size, details.st_ino, details.st_ctime_ns, end)
    return None


class Index:
    """Git is asked at once, and on threads, so that the caller can get on."""

    def __init__(self, root: Path, deadline: float) -> None:
        self._root, self._deadline = root, deadline
        self.state = state_of(root) if os.path.lexists(root / ".git") else None
        self._differences = self._ask(*EVERY_DETAIL, "diff-files", "--raw", "-z", "--no-renames")

    def _ask(self, *words: str, feed: bytes = b"") -> Callable[[], bytes | None]:
        """Returns what waits for the answer. Most of the time is kept for doing without one."""
        answers: list[bytes] = []
        limit = (self._deadline - time.monotonic()) / 3

        def ask() -> None:
            here = "--work-tree=."  # a copied repository's settings may name the original's
            with contextlib.suppress(GitFailed):
                answers.append(
                    ask_git(
                        self._root, here, *words, feed=feed, time_limit=limit, only_here=True, strict=True
                    )
                )

        def answer() -> bytes | None:
            thread.join()
            return answers[0] if answers else None

        if not self.state:
            return lambda: None
        (thread := threading.Thread(target=ask)).start()
        return answer

    def touched(self) -> Touched | None:
        """None if Git cannot tell, or has written its index meanwhile."""
        listing = self._differences()
        if listing is None or not self.state or state_of(self._root) != self.state:
            return None
        return Touched(self.state, raw_changes(listing))

    def begin_teaching(self, contents: Contents) -> Callable[[], None]:
        """Returns what tells `contents` the digests of the files that Git stores byte for byte.

        They go by their stamps, to the nanosecond, so one that Git is wrong about is still read.
        """
        if not self.state or self.state.size <= SMALL_INDEX:
            return lambda: None
        listing = self._ask("ls-files", "-zs", "--debug", _NOT_CONVERTED)
        return lambda: self._teach(contents, listing() or b"")

    def _teach(self, contents: Contents, listing: bytes) -> None:
        if not (touched := self.touched()):
            return
        fields = re.split(_LAST_WRITTEN, os.fsdecode(listing))
        modes, blobs, paths, _, seconds, rests, inodes, sizes = (fields[column::9] for column in range(1, 9))
        stored = self._ask(
            "cat-file", "--buffer", "--batch-check=%(objectsize)", feed="\n".join(blobs).encode()
        )
        times = [int(whole) * 10**9 + int(rest) for whole, rest in zip(seconds, rests, strict=True)]
        lengths, executable = list(map(int, sizes)), map(EXECUTABLE.__eq__, modes)
        stamps = map(stamp_of, map(int, inodes), lengths, times, times, executable)
        found = list(
            zip(stamps, blob_contents(contents.key, zip(modes, blobs, strict=True), times), strict=True)
        )
        as_stored, settled = map(eq, sizes, (stored() or b"").decode().splitlines()), contents.settled
        sure = (
            same and changed < settled and length <= READ_LIMIT and path not in touched.entries
            for same, changed, length, path in zip(as_stored, times, lengths, paths, strict=False)
        )
        contents.known.update(compress(found, sure))
