"""Whether a work tree's file is a commit's, although its bytes are not those that Git stores.

It is if Git would store it as the commit has it. Git's own conversions and LFS are worked out here. Any
other filter is a program of the project's, and is never run.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cully.tree.commit import CommitContent
from cully.tree.contents import READ_LIMIT, blob_digest, blob_id
from cully.tree.git import run_git, split_names
from cully.tree.objects import EXECUTABLE, LINK, PLAIN, SUBMODULE, Entry, attributes_in
from cully.tree.project import find_project

_ATTRIBUTES = ("text", "eol", "crlf", "ident", "filter", "working-tree-encoding")
_POINTER = re.compile(rb"version https://git-lfs[^\n]+\noid sha256:([0-9a-f]{64})\n")
_TRUE = ("true", "yes", "on", "1")


class Conversion(NamedTuple):
    """What Git does to a file as it is added."""

    text: str = ""
    """`set`, `auto` or nothing."""
    ident: bool = False
    encoding: str = ""
    filter: str = ""
    any_mode: bool = False
    """The file system's executable bits are not to be trusted."""

    def stored(self, data: bytes) -> bytes:
        if self.encoding:
            with contextlib.suppress(LookupError, ValueError):
                data = data.decode(re.sub("(?i)[LB]E-BOM$", "", self.encoding)).encode()
        if self.text == "set" or (self.text and not re.search(rb"\0|\r(?!\n)", data)):
            data = data.replace(b"\r\n", b"\n")
        return re.sub(rb"\$Id:[^$\n]*\$", b"$Id$", data) if self.ident else data


def _conversions(
    content: CommitContent, prefix: str, paths: Collection[str]
) -> Iterator[tuple[str, Conversion]]:
    root = content.root / prefix
    said = run_git(root, "config", "-z", "--get-regexp", r"^core\.(autocrlf|filemode)$") or b""
    settings = {
        line.partition("\n")[0]: line.partition("\n")[2] or "true" for line in split_names(said.lower())
    }
    automatic = settings.get("core.autocrlf") in (*_TRUE, "input")
    any_mode = settings.get("core.filemode", "true") not in _TRUE
    rules = {
        path.removeprefix(prefix): entry
        for path, entry in content.entries.items()
        if path.endswith(".gitattributes") and content.owner(path) == prefix
    }
    found = attributes_in(root, rules, [path.removeprefix(prefix) for path in paths], _ATTRIBUTES)
    for path in paths:
        own = found.get(path.removeprefix(prefix), {})
        text = (
            own.get("text")
            or own.get("crlf")
            or ("set" if "eol" in own else "auto" if automatic else "unset")
        )
        named = {name: value for name, value in own.items() if value not in ("set", "unset")}
        yield (
            path,
            Conversion(
                {"unset": "", "auto": "auto"}.get(text, "set"),
                own.get("ident") == "set",
                named.get("working-tree-encoding", ""),
                named.get("filter", ""),
                any_mode,
            ),
        )


def _hash_of_file(file: Path, algorithm: str, start: bytes = b"") -> str:
    with open(file, "rb") as opened:
        return hashlib.file_digest(opened, lambda: hashlib.new(algorithm, start)).hexdigest()


def _modes(entry: Entry, conversion: Conversion, stored: bytes) -> tuple[str, ...]:
    """A script that ran here, and that is committed without its bit, would not run in a clone."""
    lost_bit = entry.mode == PLAIN and stored.startswith(b"#!")
    return (PLAIN, EXECUTABLE) if conversion.any_mode and not lost_bit else (entry.mode,)


class Forms:
    """Of the digests that runs saw at some of a commit's paths, those that are the commit's file."""

    def __init__(
        self, content: CommitContent, seen: Mapping[str, Collection[bytes]], worktrees: Collection[Path]
    ) -> None:
        self._content, self._worktrees = content, worktrees
        self._same: set[tuple[str, bytes]] = set()
        self.conversions: dict[str, Conversion] = {}
        owned: dict[str, list[str]] = {}
        for path in seen:
            if content.entries[path].mode not in (LINK, SUBMODULE):
                owned.setdefault(content.owner(path), []).append(path)
        for prefix, paths in owned.items():
            self.conversions.update(_conversions(content, prefix, paths))
        # A work tree's digests go by SHA-1, whichever hash the repository has.
        converted = [
            path
            for path, conversion in self.conversions.items()
            if any(conversion) or len(content.entries[path].blob) > 40
        ]
        for path, stored in content.blobs(converted):
            for digest in self._digests(path, stored, seen[path]):
                self._same.add((path, digest))
                if all((path, each) in self._same for each in seen[path]):
                    break
        for path in self.conversions:
            self._same.update((path, digest) for digest in self._large(path, seen[path]))

    def __contains__(self, seen: tuple[str, bytes]) -> bool:
        return seen in self._same

    def _files(self, path: str, seen: Collection[bytes], *, large: bool) -> Iterator[tuple[Path, bytes]]:
        """Those of the work trees that are still as a run saw them."""
        for root in self._worktrees:
            with contextlib.suppress(OSError):
                if (os.stat(f"{root}/{path}").st_size > READ_LIMIT) == large:
                    digest = self._content.on_disk(path, root)
                    if digest in seen and (path, digest) not in self._same:
                        yield root / path, digest

    def _digests(self, path: str, stored: bytes, seen: Collection[bytes]) -> Iterator[bytes]:
        """What a checkout would write, and then what only a file itself can show, such as mixed line ends."""
        content, conversion = self._content, self.conversions[path]
        modes = _modes(content.entries[path], conversion, stored)

        def digests(data: bytes) -> list[bytes]:
            return [blob_digest(content.key, mode, blob_id(data)) for mode in modes]

        yield from digests(stored)
        if conversion.filter == "lfs" and (pointer := _POINTER.match(stored)):
            name, repository = (
                pointer[1].decode(),
                find_project(content.root / content.owner(path)).repository,
            )
            kept = Path(repository or content.root, "lfs", "objects", name[:2], name[2:4], name)
            for file in (kept, *(file for file, _ in self._files(path, seen, large=False))):
                with contextlib.suppress(OSError):
                    if file.stat().st_size <= READ_LIMIT:
                        data = file.read_bytes()
                        yield from digests(data) if hashlib.sha256(data).hexdigest() == name else ()
            for file, digest in self._files(path, seen, large=True):
                yield from [digest] if self._still(file, digest, modes, "sha256", b"", name) else ()
        elif conversion.text or conversion.ident or conversion.encoding:
            if conversion.stored(crlf := stored.replace(b"\n", b"\r\n")) == stored:
                yield from digests(crlf)
            for file, _ in self._files(path, seen, large=False):
                with contextlib.suppress(OSError):
                    data = file.read_bytes()
                    yield from digests(data) if conversion.stored(data) == stored else ()

    def _large(self, path: str, seen: Collection[bytes]) -> Iterator[bytes]:
        """Such a file's digest tells nothing of its bytes, so it must still be there."""
        entry = self._content.entries[path]
        modes, algorithm = _modes(entry, self.conversions[path], b""), "sha256" if entry.blob[40:] else "sha1"
        for file, digest in self._files(path, seen, large=True):
            with contextlib.suppress(OSError):
                if self._still(
                    file, digest, modes, algorithm, b"blob %d\0" % file.stat().st_size, entry.blob
                ):
                    yield digest

    def _still(
        self, file: Path, digest: bytes, modes: Collection[str], algorithm: str, start: bytes, wanted: str
    ) -> bool:
        """Whether a large file has this hash, and has not changed while it was read."""
        with contextlib.suppress(OSError):
            fits = (EXECUTABLE if file.stat().st_mode & 0o100 else PLAIN) in modes
            return (
                fits
                and _hash_of_file(file, algorithm, start) == wanted
                and self._content.on_disk(str(file)) == digest
            )
        return False
