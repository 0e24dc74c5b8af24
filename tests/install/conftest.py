import os

import pytest


@pytest.fixture
def on_path(sandbox):
    """Puts stand-ins for the named programs on the sandbox's PATH, which has no other agent."""
    folder = sandbox.folder / "bin"
    folder.mkdir()
    sandbox.env["PATH"] = str(folder)

    def add(*programs):
        for program in programs:
            (folder / program).write_text("#!/bin/sh\necho started\n")
            (folder / program).chmod(0o755)

    return add


@pytest.fixture
def snapshot():
    """Every folder, link and file below a folder, with modes and contents."""

    def entry(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return lambda folder, without=None: {
        path: entry(path) for path in folder.rglob("*") if not (without and path.is_relative_to(without))
    }
