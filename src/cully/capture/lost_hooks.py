"""The marks that always-on hooks leave when they reach no recorder."""

import contextlib
import os
from pathlib import Path

from cully.journal.live import lost_mark
from cully.journal.store import names_in
from cully.tree.project import find_project


def lost_in(home: Path, root: Path) -> float | None:
    """When a hook of a conversation in this project, or in an unknown one, last reached no recorder."""
    moments = []
    for name in names_in(home / "lost"):
        with contextlib.suppress(OSError, ValueError):
            mark = lost_mark(home, name)
            folder = os.fsdecode(mark.read_bytes())
            if not folder or Path(folder).is_relative_to(root) or find_project(folder).root == root:
                moments.append(mark.stat().st_mtime)
    return max(moments, default=None)
