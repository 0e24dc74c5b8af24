"""Values that are kept only to save time. One that is damaged, or made by other code, is not read."""

import contextlib
import functools
import os
import pickle
import zlib
from pathlib import Path
from typing import Any

from cully.config.home import write_private

PACKAGE = Path(__file__).parents[1]


@functools.cache
def code_stamp(*folders: str) -> int:
    """Of the source's text, since an install from Git can change it and keep its version."""
    stamp = 0
    for place, _, names in sorted(found for folder in folders for found in os.walk(PACKAGE / folder)):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{place}/{name}", "rb", buffering=0) as file:
                stamp = zlib.crc32(file.read(), stamp)
    return stamp


def rules_stamp() -> int:
    """For what is derived from a journal."""
    return code_stamp("insight", "verdict", "journal")


def keep(path: Path, value: object, stamp: int) -> None:
    body = pickle.dumps(value)
    with contextlib.suppress(OSError):
        write_private(path, zlib.crc32(body, stamp).to_bytes(4) + body, durable=False)


def kept(path: Path, stamp: int) -> Any:
    """None unless it is whole, and was kept with this stamp."""
    with contextlib.suppress(OSError):
        data = path.read_bytes()
        if data[4:] and data[:4] == zlib.crc32(data[4:], stamp).to_bytes(4):
            return pickle.loads(data[4:])
    return None
