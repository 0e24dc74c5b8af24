"""The Cully directory, and writes that are private and atomic."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from cully.config import settings

_KEY_BYTES = 32


def cully_home() -> Path:
    """Where the Cully directory is. It may not exist yet."""
    return Path(settings.directory())


def private_folder(path: Path) -> Path:
    """Create a folder and its missing parents for the owner alone, without touching the umask."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    elif path == cully_home() and path.stat().st_mode & 0o077 and not os.listdir(path):
        path.chmod(0o700)  # made for Cully, but with the user's umask
    return path


def how_to_regain(path: Path) -> str:
    """The next step when a path cannot be used. `sudo -E` leaves root's files in the Cully directory."""
    import shlex

    for part in (path, *path.parents):
        with contextlib.suppress(OSError):
            if part.is_relative_to(cully_home()) and part.lstat().st_uid != os.geteuid():
                command = f"sudo chown -R {os.geteuid()} {shlex.quote(str(part))}"
                return f"It belongs to another user, as after sudo. To take it back: {command}"
    return "Check its permissions and free space."


def open_private(path: Path, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def write_atomic(path: Path, data: bytes, mode: int = 0o600, *, durable: bool = True) -> None:
    """Replace `path` so that a reader, or a crash, sees the old bytes or the new and nothing between.

    Leave `durable` on unless the file can be made again: it waits for the disk.
    """
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(open_private(draft, os.O_WRONLY | os.O_EXCL), "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_private(path: Path, data: bytes, mode: int = 0o600, *, durable: bool = True) -> bool:
    """Make a file in the Cully directory hold `data`. Returns whether that changed anything."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == data and path.stat().st_mode & 0o777 == mode:
            return False
    private_folder(path.parent)
    write_atomic(path, data, mode, durable=durable)
    return True


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock between processes. The system releases it if the holder dies."""
    private_folder(path.parent)
    descriptor = open_private(path, os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def installation_key(home: Path) -> bytes:
    """The secret that keys every hash in this installation's journals."""
    path = home / "key"
    with contextlib.suppress(FileNotFoundError):
        if len(key := path.read_bytes()) == _KEY_BYTES:
            return key
    with locked(home / "key.lock"):
        if not path.exists() or path.stat().st_size != _KEY_BYTES:
            write_atomic(path, os.urandom(_KEY_BYTES))
        return path.read_bytes()
