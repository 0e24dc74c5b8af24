"""Read one shell call: what it ran, and how it ended."""

import posixpath
import re
from collections.abc import Sequence

from cully.config import OwnCheck
from cully.journal.event import Result
from cully.shell.reading import CheckReading, Reading

_PLAIN = re.compile(r"([\w./-]+)(?: [\w ./=:-]*)?")


def read_call(
    command: str,
    exit_code: int | None,
    output: str,
    *,
    cwd: str,
    root: str,
    own_checks: Sequence[OwnCheck] = (),
    failure_hint: bool = False,
    truncated: bool = False,
) -> Reading:
    """Only a line of one plain command is understood; the result of any other is unknown."""
    identity = f"{posixpath.relpath(cwd, root)}\0{command}"
    plain = _PLAIN.fullmatch(command)
    if not plain:
        return Reading("other", None, identity, "", "unknown")
    label = posixpath.basename(plain[1])
    result: Result = "unknown" if exit_code is None else "failed" if exit_code else "passed"
    if label == "pytest":
        check = CheckReading(label, identity, "test", result, "python")
        return Reading("check", label, identity, "", result, (check,))
    return Reading("other", label, identity, "", result)
