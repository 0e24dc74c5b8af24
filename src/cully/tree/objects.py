"""Git's own objects: commits, their files, and the attributes that they give them. All of it only reads."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cully.tree.git import GitFailed, ask_git, run_git, split_names

LINK, SUBMODULE, EXECUTABLE, PLAIN = "120000", "160000", "100755", "100644"
TIME_LIMIT = 30.0
_PATHS_AT_ONCE = 200
_BYTES_AT_ONCE = 64 << 20


class Entry(NamedTuple):
    mode: str
    blob: str


ABSENT = Entry("000000", "0")


def commit_of(root: Path, revision: str) -> str | None:
    found = run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found and found.strip().isalnum() else None


def list_tree(root: Path, commit: str, paths: Collection[str] = ()) -> dict[str, Entry]:
    """At least these paths, and by default all. Raises GitFailed."""
    words = ("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", commit)
    listing = ask_git(
        root, *words, *(paths if len(paths) <= _PATHS_AT_ONCE else ()), time_limit=TIME_LIMIT, only_here=True
    )
    fields = re.split(r"(?a)(\d++) \w++ (\w++)\t([^\0]++)\0", os.fsdecode(listing))
    entries = map(partial(tuple.__new__, Entry), zip(fields[1::4], fields[2::4], strict=True))
    return dict(zip(fields[3::4], entries, strict=True))


def raw_changes(listing: bytes) -> dict[str, Entry]:
    """The old side of each path in the output of a diff with `--raw -z --no-renames`."""
    fields = split_names(listing)
    sides = (line[1:].split() for line in fields[::2])
    return {path: Entry(side[0], side[2]) for side, path in zip(sides, fields[1::2], strict=True)}


def changed_between(root: Path, old: str, new: str) -> list[str] | None:
    """None if Git cannot say."""
    words = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", old, new)
    listing = run_git(root, *words, time_limit=TIME_LIMIT)
    return None if listing is None else split_names(listing)


def _contents(root: Path, blobs: Collection[str]) -> Iterator[tuple[str, bytes]]:
    output = ask_git(root, "cat-file", "--batch", feed="\n".join(blobs).encode(), time_limit=TIME_LIMIT)
    start = 0
    for blob in blobs:
        body = output.index(b"\n", start) + 1
        end = body + int(output[start:body].split()[2])
        yield blob, output[body:end]
        start = end + 1


def read_blobs(root: Path, blobs: Iterable[str], limit: int) -> Iterator[tuple[str, bytes]]:
    """Those that this clone has, and that are no larger than `limit`."""
    if not (feed := "\n".join(set(blobs)).encode()):
        return
    # Unlike cat-file, rev-list passes over what a partial clone lacks.
    words = (
        "rev-list",
        "--objects",
        "--no-object-names",
        "--missing=allow-any",
        "--ignore-missing",
        "--stdin",
    )
    with contextlib.suppress(GitFailed):
        present = ask_git(root, *words, feed=feed + b"\n", time_limit=TIME_LIMIT)
        batch, total = [], 0
        for line in ask_git(
            root, "cat-file", "--batch-check", feed=present, time_limit=TIME_LIMIT
        ).splitlines():
            blob, kind, *size = line.decode().split()
            if kind == "blob" and int(size[0]) <= limit:
                batch.append(blob)
                if (total := total + int(size[0])) > _BYTES_AT_ONCE:
                    yield from _contents(root, batch)
                    batch, total = [], 0
        yield from _contents(root, batch) if batch else ()


def attributes_in(
    root: Path, entries: Mapping[str, Entry], paths: Collection[str], names: Collection[str]
) -> dict[str, dict[str, str]]:
    """What a commit's own `.gitattributes` say of each path: a value, `set` or `unset`."""
    import tempfile

    found: dict[str, dict[str, str]] = {}
    rules = "".join(
        f"{entry.mode} {entry.blob}\t{path}\0"
        for path, entry in entries.items()
        if path.endswith(".gitattributes")
    )
    settings = (
        "-c",
        "core.splitIndex=false",
        "-c",
        "core.sparseCheckout=false",
        "-c",
        "core.hooksPath=/dev/null",
    )
    # Before Git 2.40, attributes are read only from a work tree or an index.
    with contextlib.suppress(OSError, GitFailed), tempfile.TemporaryDirectory(prefix="cully-") as folder:
        index = Path(folder, "index")
        ask_git(root, *settings, "update-index", "-z", "--index-info", feed=os.fsencode(rules), index=index)
        words = ("check-attr", "--cached", "-z", "--stdin", *names)
        feed = os.fsencode("\0".join(paths))
        fields = split_names(ask_git(root, *settings, *words, feed=feed, index=index, time_limit=TIME_LIMIT))
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if value != "unspecified":
                found.setdefault(path, {})[name] = value
    return found
