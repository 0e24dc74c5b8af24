"""The owner-only folder of a copy. It is locked while in use, so the next run knows one that was left."""

import contextlib
import fcntl
import os
import re
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from cully.checks.scratch import Unknown

PREFIX = "cully-copy-"


def _places(root: Path, home: Path) -> list[Path]:
    """A strict sandbox can write only to the last. `tempfile` would fall back on the work tree."""
    named = (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp", home, "/dev/shm")
    places = dict.fromkeys(Path(os.path.realpath(place)) for place in named)
    return [place for place in places if not place.is_relative_to(root)]


def remove(path: str | Path) -> None:
    """Whatever is there, though a test has made it read-only. No link is followed."""
    if os.path.islink(path) or not os.path.isdir(path):
        Path(path).unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


@contextlib.contextmanager
def _held(folder: Path, how: int = 0) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | how)
        yield descriptor
    finally:
        os.close(descriptor)


def remove_left_copies(root: Path, home: Path) -> None:
    for place in _places(root, home):
        with contextlib.suppress(OSError):
            for name in (
                name for name in os.listdir(place) if re.fullmatch(rf"{PREFIX}[0-9a-f]{{12}}", name)
            ):
                with contextlib.suppress(OSError), _held(place / name, fcntl.LOCK_NB) as descriptor:
                    details = os.fstat(descriptor)
                    if details.st_uid == os.geteuid() and not details.st_mode & 0o077:
                        remove(place / name)


def _make(root: Path, home: Path, stack: contextlib.ExitStack) -> Path:
    problems = []
    for place in _places(root, home):
        try:
            if os.statvfs(place).f_flag & getattr(os, "ST_NOEXEC", 0):
                raise OSError(0, "no program may run there")
            while True:  # another run may take it for a left one, before it is locked
                folder = place / f"{PREFIX}{os.urandom(6).hex()}"
                folder.mkdir(0o700)
                with contextlib.suppress(FileNotFoundError):
                    stack.enter_context(_held(folder))
                if folder.exists():
                    return folder
        except OSError as error:
            problems.append(f"{place}: {error.strerror}")
    raise Unknown(f"no folder can take a copy ({', '.join(problems[:1])}); name one with TMPDIR")


@contextlib.contextmanager
def scratch_folder(root: Path, home: Path) -> Iterator[Path]:
    remove_left_copies(root, home)
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda caught, _: sys.exit(128 + caught))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        folder = _make(root, home, stack)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):  # the next run tries again
                remove(folder)
