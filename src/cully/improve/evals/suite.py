"""What a suite is: a module with `checks`, and perhaps `measure`."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple


class Bench(NamedTuple):
    scratch: Path
    """Empty, and removed afterwards. The only place where a suite writes."""
    home: Path
    """The user's Cully directory, to read from."""

    def folder(self) -> Path:
        """A new empty folder."""
        return Path(tempfile.mkdtemp(dir=self.scratch))


class Expectation(NamedTuple):
    name: str
    """Stable between releases, since proposals remember it, and never made from the user's data."""
    holds: Callable[[], bool]


Checks = Iterable[Expectation]


def plant(folder: Path, files: Mapping[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def snapshot(folder: Path) -> dict[str, bytes | str | None]:
    """Each file's bytes, each link's target, and None for each folder."""

    def content(path: Path) -> bytes | str | None:
        return os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None

    return {path.relative_to(folder).as_posix(): content(path) for path in folder.rglob("*")}
