"""System programs that some tests need. Without one they skip; `.ci/run` installs them all."""

import os
import shutil
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
NODE_MODULES = REPOSITORY / "tests/tools/node_modules"
CULLY = str(Path(sys.executable).with_name("cully"))


def require(program):
    """The program's path, preferring the version pinned in tests/tools."""
    search = os.pathsep.join([str(NODE_MODULES / ".bin"), os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])
    return shutil.which(program, path=search) or pytest.skip(f"needs {program}; .ci/run installs it")
