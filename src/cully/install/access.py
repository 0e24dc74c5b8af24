"""Find what this user cannot use in the Cully directory, such as what `sudo -E cully` left there."""

import os
from collections.abc import Iterator
from pathlib import Path

from cully.journal.store import readable_names_in


def closed_under(path: Path) -> Iterator[Path]:
    """The outermost ones. Links lead out of the directory, and a file of one's own may be kept read-only."""
    try:
        theirs = path.lstat().st_uid != os.geteuid()
    except OSError:
        return
    if path.is_symlink():
        return
    folder = path.is_dir()
    needed = os.R_OK | (os.W_OK if folder or theirs else 0) | (os.X_OK if folder else 0)
    if not os.access(path, needed):
        yield path
    elif folder:
        for name in sorted(readable_names_in(path)):
            yield from closed_under(path / name)
