"""What a line does besides its checks: whether it may change files, and where it leaves its shell."""

import contextlib
import os
import re
import shlex
from itertools import takewhile

from cully.shell.parse.syntax import MARK
from cully.shell.roles.changes import may_change_files
from cully.shell.roles.plan import LinePlan
from cully.shell.roles.planner import make_plan
from cully.tree.file_kinds import is_source

_UNKNOWN = f"/{MARK}"
_IN_PLACE = r"-[a-zA-Z0-9]{0,3}i|--in-place"
_SCRIPT_WRITES = r"""write_text\(|writeFileSync\(|open\([^)]*, *['"][wa]"""
_MOVE = r"(?<![\w./-])(?:cd|pushd|popd)(?![\w./-])"


def _understood(command: str, cwd: str, root: str) -> LinePlan | None:
    with contextlib.suppress(Exception):  # a fault in here must not cost the step
        return plan if (plan := make_plan(command, cwd, root, ())).understood else None
    return None


def only_looks(command: str) -> bool:
    """Whether the line is known to leave the project's files alone, however it ends."""
    plan = _understood(command, "/", "/")
    return plan is not None and not any(map(may_change_files, plan.steps))


def edits_source(command: str, cwd: str, root: str) -> bool:
    """Whether the line plainly writes a source file under `root`, after any check that it has."""
    plan = _understood(command, cwd, root)
    for step in takewhile(lambda step: not step.check, reversed(plan.steps if plan else ())):
        call, written = step.call, [step.out.target] * step.writes
        in_place = call.program in ("sed", "perl") and any(re.match(_IN_PLACE, x) for x in call.arguments)
        if in_place or call.program in ("rm", "mv", "tee", "cp"):
            written += call.arguments[-1 if call.program == "cp" else 0 :]
        elif re.search(_SCRIPT_WRITES, step.identity):
            written += re.findall(r"""['"]([\w./-]+)['"]""", step.identity)
        paths = (os.path.normpath(os.path.join(step.folder, path)) for path in written)
        if any(path.startswith(f"{root}/") and is_source(path) for path in paths):
            return True
    return False


def folder_after(command: str, start: str | None, root: str, *, whole: bool) -> str | None:
    """None stands for a folder that cannot be known. With `whole`, the line ran to its end."""
    if not re.search(_MOVE, command):
        return start
    plan = _understood(f"cd {shlex.quote(start)}\n{command}" if start else command, _UNKNOWN, root)
    if plan is None:
        return None
    if plan.ends_in == start and whole and "||" not in command:
        return start
    # A move that is not the line's first command may have been passed over.
    first_only = [move.start() for move in re.finditer(_MOVE, command.lstrip())] == [0]
    sure = first_only or (whole and not re.search(r"\|\||\b(?:if|for|while|case)\b", command))
    known = sure and os.path.isabs(plan.ends_in) and MARK not in plan.ends_in
    return plan.ends_in if known and os.path.isdir(plan.ends_in) else None
