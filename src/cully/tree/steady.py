"""The tracked files that need no look, because Git would tell if they had been touched since the last one.

Git compares a file's inode and times with its index, if only to the second. Take a file that agreed with
the index, and was older than that, when Cully looked at it: while the index stays the same and the file
still agrees with it, it has not been written. Files are known here by their places in Git's list.
"""

from array import array
from pathlib import Path

from cully.config.cache import keep, kept


class Steady:
    def __init__(self, cache: Path | None, seal: int, basis: str) -> None:
        """`basis` is a hash of the index, and of all else that decides which files count."""
        self._cache, self._seal, self._basis = cache, seal, basis
        self._stored = cache and kept(cache, seal)
        _, stamps, plain = self._stored if self._stored and self._stored[0] == basis else ("", (), set())
        self.stamps = array("q", stamps)
        """Each file's, or 0 where it has to be looked at. There are none for a new index."""
        self.plain: set[int] = plain
        """The stamps of the folders that held nothing to look into."""

    def save(self, plain: set[int]) -> None:
        if self._cache and (now := (self._basis, self.stamps, plain)) != self._stored:
            keep(self._cache, now, self._seal)
