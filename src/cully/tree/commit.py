"""A commit's content, with the digests that a checkout of its very bytes would have."""

import contextlib
import os
import posixpath
from collections.abc import Iterable
from itertools import repeat
from pathlib import Path

from cully.config.project import ProjectConfig, config_from
from cully.tree.contents import (
    READ_LIMIT,
    Content,
    Contents,
    blob_contents,
    blob_digest,
    blob_id,
    link_digest,
)
from cully.tree.file_kinds import is_litter
from cully.tree.git import GitFailed, run_git
from cully.tree.listing import FILES_LIMIT, Incomparable
from cully.tree.objects import LINK, SUBMODULE, Entry, changed_between, list_tree, read_blobs
from cully.tree.snapshot import MANIFEST_LIMIT, Snapshot, may_not_count

_LINKS_FOLLOWED = 40


class CommitContent(Snapshot):
    """It has no times, and nothing untracked. Its submodules' files are among its own."""

    def __init__(self, root: Path, key: bytes, commit: str) -> None:
        super().__init__(root, key, ProjectConfig())
        self.commit = commit
        self.entries: dict[str, Entry] = {}
        """Every file, whether it counts or not. A submodule is here only if its files are not known."""
        self.links: dict[str, str] = {}
        """What each symbolic link says."""
        self.absent: set[str] = set()
        """Files that were asked for, and that this clone does not have."""
        self.disk = Contents(None, key, float("inf"))

    def owner(self, path: str) -> str:
        """The submodule that holds a file, with its slash, or nothing."""
        return max((prefix for prefix in self.inner if path.startswith(prefix)), key=len, default="")

    def blobs(self, paths: Iterable[str], limit: int = READ_LIMIT) -> Iterable[tuple[str, bytes]]:
        """Each of these files as Git stores it, if this clone has it and it is not too large."""
        wanted: dict[str, dict[str, list[str]]] = {}
        for path in paths:
            wanted.setdefault(self.owner(path), {}).setdefault(self.entries[path].blob, []).append(path)
        for prefix, blobs in wanted.items():
            for blob, data in read_blobs(self.root / prefix, blobs, limit):
                yield from ((path, data) for path in blobs[blob])

    def destination(self, path: str) -> str:
        """Where a path leads, through the commit's links. It may be outside the project."""
        done, left = "", path.split("/")
        for _ in range(_LINKS_FOLLOWED):
            while left and done not in self.links:
                done = posixpath.normpath(posixpath.join(done, left.pop(0)))
            if done not in self.links:
                return done
            target = self.links[done]
            done, left = (
                "/" if target.startswith("/") else posixpath.dirname(done),
                [*target.split("/"), *left],
            )
        return "."

    def read(self, path: str) -> bytes | None:
        path = self.destination(path)
        if (entry := self.entries.get(path)) is None or entry.mode == SUBMODULE:
            return None
        with contextlib.suppress(OSError):  # the work tree often has it, which saves asking Git
            if (file := self.root / path).is_file() and file.stat().st_size <= MANIFEST_LIMIT:
                data = file.read_bytes()
                if blob_id(data, len(entry.blob)) == entry.blob:
                    return data
        if (stored := run_git(self.root / self.owner(path), "cat-file", "blob", entry.blob)) is None:
            self.absent.add(path)
        return stored if len(stored or b"") <= MANIFEST_LIMIT else None

    def on_disk(self, path: str, root: Path | None = None) -> bytes:
        """The digest of what a work tree has at a path. Nothing if that is no file."""
        with contextlib.suppress(OSError, ValueError):
            if os.path.isfile(whole := os.path.join(root or self.root, path)):
                return self.disk.of(whole, os.stat(whole)).digest
        return b""

    def digest_of(self, path: str) -> bytes:
        if path not in self.links:
            return blob_digest(self.key, *self.entries[path])
        end = self.destination(path)
        # What no commit holds is the environment, and is taken as it is now.
        behind = blob_digest(self.key, *self.entries[end]) if end in self.entries else self.on_disk(end)
        return link_digest(self.key, os.fsencode(self.links[path]), behind)

    def changed_since(self, commit: str) -> set[str] | None:
        """The files that count and are not as in another commit, removed ones too. None if Git cannot say."""
        if (paths := changed_between(self.root, commit, self.commit)) is None:
            return None
        changed = {
            path
            for path in paths
            if not (self.config.is_prose(path) or path in self.outputs or is_litter(path, tracked=True))
        }
        changed |= {link for link in self.links if link in self.files and self.destination(link) in paths}
        within = tuple(f"{path}/" for path in paths if f"{path}/" in self.inner)
        return changed | {path for path in self.files if path.startswith(within)} if within else changed

    def add_tree(self, commit: str, prefix: str = "") -> None:
        """Raises GitFailed."""
        entries = list_tree(self.root / prefix, commit)
        self.entries |= {prefix + path: entry for path, entry in entries.items()} if prefix else entries
        for path in [prefix + name for name, entry in entries.items() if entry.mode == SUBMODULE]:
            with contextlib.suppress(GitFailed):
                if os.path.lexists(self.root / path / ".git"):
                    self.add_tree(self.entries[path].blob, f"{path}/")
                    self.inner[f"{path}/"] = True
                    del self.entries[path]


def read_commit(root: Path, key: bytes, commit: str) -> CommitContent | Incomparable:
    """`commit` is a full id. `root` is any work tree of its repository."""
    content = CommitContent(root, key, commit)
    try:
        content.add_tree(commit)
    except GitFailed as failure:
        return Incomparable("slow" if failure.how == "slow" else "git", failure.words)
    if len(content.entries) > FILES_LIMIT:
        return Incomparable("too-many")
    links = [path for path, entry in content.entries.items() if entry.mode == LINK]
    content.links = {path: os.fsdecode(target) for path, target in content.blobs(links)}
    content.config = config_from(content.read)
    entries = content.entries
    content.files = dict(zip(entries, blob_contents(key, entries.values(), repeat(0)), strict=True))
    content.files.update((path, Content(content.digest_of(path), 0)) for path in content.links)
    for path in may_not_count(entries, content.config):
        if is_litter(path, tracked=True):
            del content.files[path]
        elif content.config.is_prose(path):
            content.prose[path] = content.files.pop(path)
    return content
