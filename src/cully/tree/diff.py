"""The two sides of the files that a content has changed since a commit. They are read, and never stored."""

from collections.abc import Collection
from typing import NamedTuple

from cully.tree.cases import SIZE_LIMIT
from cully.tree.commit import CommitContent
from cully.tree.git import GitFailed
from cully.tree.objects import EXECUTABLE, PLAIN, list_tree, read_blobs
from cully.tree.snapshot import Snapshot

FILES_LIMIT = 2000


class Sides(NamedTuple):
    """None where there is no such file."""

    old: str | None
    new: str | None


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def read_sides(content: Snapshot, commit: str, paths: Collection[str]) -> dict[str, Sides] | None:
    """Of those that differ, and that are text of a readable size on both sides. None if Git cannot say."""
    inner = tuple(content.inner)
    if not (paths := [path for path in paths if not path.startswith(inner)]):
        return {}
    if len(paths) > FILES_LIMIT:
        return None
    try:
        entries = list_tree(content.root, commit, paths)
    except GitFailed:
        return None
    blobs = {path: entry.blob for path, entry in entries.items() if entry.mode in (PLAIN, EXECUTABLE)}
    stored = dict(read_blobs(content.root, blobs.values(), SIZE_LIMIT))
    there = [path for path in paths if path in content.files]
    if isinstance(content, CommitContent):
        now = dict(content.blobs((path for path in there if path not in content.links), SIZE_LIMIT))
    else:
        files = (path for path in there if not (content.root / path).is_symlink())
        now = {path: data for path in files if (data := content.read(path)) is not None}
    sides = {}
    for path in sorted(paths):
        old, new = stored.get(blobs.get(path, "")), now.get(path)
        unread = (old is None and path in entries) or (new is None and path in content.files)
        if not unread and all(
            len(data) <= SIZE_LIMIT and b"\0" not in data for data in (old or b"", new or b"")
        ):
            sides[path] = Sides(*(None if data is None else _text(data) for data in (old, new)))
    return {path: each for path, each in sides.items() if each.old != each.new}
