"""Write a page for its owner alone."""

import os
from pathlib import Path

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.home import write_atomic

_DOCTYPE = b"<!doctype html>"


def _refuse_to_replace(path: Path) -> None:
    """A slip such as `--html src/app.py` must cost nothing."""
    name = printable(str(path))
    if not path.is_file():
        raise CullyError(f"{name} is not a regular file.", "Name a file, or print the page with `--html -`.")
    if path.resolve().suffix.lower() not in (".html", ".htm"):
        with path.open("rb") as file:
            if file.read(len(_DOCTYPE)) not in (b"", _DOCTYPE):
                raise CullyError(
                    f"{name} exists and is no HTML file. It was left alone.", "Choose another name."
                )


def save_page(page: bytes, target: str, usual_name: str) -> Path:
    """`target` is a file, or a folder in which the page gets its usual name."""
    path = Path(os.path.expanduser(target))
    if path.is_dir() or target.endswith("/"):
        path /= usual_name
    if path.exists():
        _refuse_to_replace(path)
    try:
        write_atomic(Path(os.path.realpath(path)), page, durable=False)
    except OSError as error:
        raise CullyError(
            f"Could not write {printable(str(path))}: {error.strerror}.",
            "Name a file in a folder that exists and that you can write to.",
        ) from None
    return path
