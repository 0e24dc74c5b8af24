"""Change a copy's files, and take away what a check left among them."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cully.checks.scratch import Unknown
from cully.checks.scratch.folder import remove
from cully.checks.scratch.places import Places
from cully.tree.snapshot import folders_of


class File(NamedTuple):
    data: bytes
    """For a link, where it leads."""
    mode: int


Changes = Mapping[str, File | None]
"""By path. None is no file."""
Stamps = dict[str, int]
"""When each file last changed, by its whole path. 0 for a folder."""


def _behind_a_link(root: Path, path: str) -> bool:
    return any((root / folder).is_symlink() for folder in folders_of(path))


def read_file(root: Path, path: str) -> File | None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        mode = 0 if _behind_a_link(root, path) else (root / path).lstat().st_mode
        if stat.S_ISLNK(mode):
            return File(os.fsencode(os.readlink(root / path)), stat.S_IFLNK)
        if stat.S_ISREG(mode):
            return File((root / path).read_bytes(), 0o755 if mode & stat.S_IXUSR else 0o644)
    return None


def write_files(places: Places, changes: Changes) -> None:
    copy = places.copy
    for path in (path for path in changes if not _behind_a_link(copy, path)):
        with contextlib.suppress(NotADirectoryError):
            if (copy / path).is_symlink() or not (copy / path).is_dir():
                (copy / path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Python would take an empty folder for a package
            for folder in folders_of(path):
                (copy / folder).rmdir()
    for path, file in changes.items():
        if file is None:
            continue
        if _behind_a_link(copy, path):
            raise Unknown(f"{path} would lie behind a link")
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if file.mode == stat.S_IFLNK:
            (copy / path).symlink_to(places.link_target(path, os.fsdecode(file.data)))
        else:
            (copy / path).write_bytes(file.data)
            (copy / path).chmod(file.mode)


def _walk(folder: str) -> Iterator[tuple[str, int]]:
    """A folder that the caller removes is not entered."""
    for entry in list(os.scandir(folder)):
        is_folder = entry.is_dir(follow_symlinks=False)
        yield entry.path, 0 if is_folder else entry.stat(follow_symlinks=False).st_ctime_ns
        if is_folder and entry.name != ".git" and os.path.isdir(entry):
            yield from _walk(entry.path)


def stamps_of(folder: Path) -> Stamps:
    return dict(_walk(str(folder)))


def restamp(folder: Path, stamps: Stamps, paths: Iterable[str]) -> None:
    """After these files were written or removed, and their folders with them."""
    for whole in {f"{folder}/{each}" for path in paths for each in (path, *folders_of(path))}:
        stamps.pop(whole, None)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            details = os.lstat(whole)
            stamps[whole] = 0 if stat.S_ISDIR(details.st_mode) else details.st_ctime_ns


def changed_files(folder: Path, stamps: Stamps, *, tidying: bool) -> list[str]:
    """Those that were changed or removed since, by their path in it. `tidying` removes what is new."""
    intact = set()
    for path, changed in _walk(str(folder)):
        if changed == stamps.get(path):
            intact.add(path)
        elif tidying and path not in stamps:
            remove(path)
    return sorted(os.path.relpath(path, folder) for path in stamps.keys() - intact)
