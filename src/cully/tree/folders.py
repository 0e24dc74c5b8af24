"""What a work tree's folders tell: how names are spelled, when an entry went, and what Git does not list."""

import contextlib
import os
import stat
import time
from collections.abc import Collection

from cully.tree.file_kinds import is_litter
from cully.tree.listing import Incomparable
from cully.tree.project import VERSION_CONTROL
from cully.tree.snapshot import Snapshot


class Folders:
    def __init__(self, snapshot: Snapshot, settled: int, deadline: float) -> None:
        self._snapshot, self._root = snapshot, str(snapshot.root)
        self._settled, self._deadline = settled, deadline
        self._entries: dict[str, set[str]] = {}
        self.plain: set[int] = set()
        """The stamps of those that need not be opened again for as long as they keep them."""
        self.respelled = False

    def entries_of(self, folder: str) -> set[str]:
        """By their paths from the root."""
        if folder not in self._entries:
            if time.monotonic() > self._deadline:
                raise Incomparable("slow")
            try:
                names = os.listdir(f"{self._root}/{folder}")
            except (FileNotFoundError, NotADirectoryError):
                names = []
            except OSError as error:
                raise Incomparable("unreadable", f"{folder}/: {error.strerror}") from None
            prefix = f"{folder}/" if folder else ""
            self._entries[folder] = {prefix + name for name in names if name not in VERSION_CONTROL}
        return self._entries[folder]

    def as_spelled(self, path: str) -> str:
        """Where names ignore case, Git goes on listing a renamed file under its old name."""
        folder, slash, name = path.rpartition("/")
        if path in self._entries.get(folder, ()):
            return path
        if slash:
            folder = self.as_spelled(folder)
        if (path := folder + slash + name) in (entries := self.entries_of(folder)):
            return path
        return next((other for other in entries if other.lower() == path.lower()), path)

    def _details(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self._root}/{path}")
        except OSError:
            return None

    def _is_as_before(self, folder: str, plain: Collection[int]) -> bool:
        """If it is, it has been noted."""
        if not (details := self._details(folder)):
            return False
        if (stamp := _stamp(details)) in plain:
            self.plain.add(stamp)
            self._snapshot.folders[folder] = details.st_mtime_ns, details.st_ctime_ns
        return stamp in plain

    def stirred_among(self, folders: set[str], plain: Collection[int]) -> tuple[set[str], set[str]]:
        """These folders as they are spelled now, and those of them that have to be looked into."""
        stirred = {folder for folder in folders if not self._is_as_before(folder, plain)}
        self.respelled = any(self.as_spelled(folder) != folder for folder in stirred - {""})
        if not self.respelled:
            return folders, stirred
        self._snapshot.folders.clear()
        spelled = {folder and self.as_spelled(folder) for folder in folders}
        return spelled, spelled

    def note(self, folder: str, tracked: Collection[str] = ()) -> set[str]:
        """After its files were read. Returns the folders in it that are neither litter nor `tracked`."""
        entries, files = self.entries_of(folder), self._snapshot.files
        rest = {path: details for path in entries.difference(files) if (details := self._details(path))}
        inside = (path for path, details in rest.items() if stat.S_ISDIR(details.st_mode))
        others = {path for path in inside if path not in tracked and not is_litter(f"{path}/", tracked=False)}
        if not (own := self._details(folder)):
            return others
        changed = own.st_ctime_ns
        if entries:
            self._snapshot.folders[folder] = own.st_mtime_ns, changed
        if any(each.st_ctime_ns >= changed for each in rest.values()) or any(
            files[path].changed >= changed for path in entries if path in files
        ):
            self.plain.update([_stamp(own)] if not others and changed < self._settled else [])
        elif changed <= time.time_ns():
            self._snapshot.emptied = max(self._snapshot.emptied, changed)
        return others

    def note_if_emptied(self, folder: str) -> None:
        """Git no longer lists a folder that has lost its last file."""
        with contextlib.suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
            if all(is_litter(f"{folder}/{entry.name}/", tracked=False) for entry in entries):
                self.note(folder)


def _stamp(details: os.stat_result) -> int:
    return hash((details.st_ino, details.st_mtime_ns, details.st_ctime_ns))
