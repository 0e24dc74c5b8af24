"""What a step's check was asked to check, and whether that is plainly everything."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from cully.shell.model import Reach
from cully.shell.roles.arguments import CheckCall, moved, named_folder
from cully.shell.roles.formatters import tool_of
from cully.shell.roles.plan import Step
from cully.shell.roles.scope import narrows, readers

PREBUILT = "a test program that this line did not build"
_PICKING_LAUNCHERS = frozenset(("xargs", "parallel", "ssh", "kubectl", "oc"))
"""They pick the files, or run another machine's copy."""
_WHOLE = re.compile(r"\.|\.\.\.|tests?|specs?|[^/]+\.slnx?|tsconfig\.json")
_SOURCES = re.compile(r"src|lib|app")
"""Everything for a linter, but tests may be kept elsewhere."""


def reach(step: Step, check: CheckCall, exported: Collection[str] = ()) -> Reach:
    """`exported` names the narrowing variables that were in force before the line."""
    call, scope = step.call, check.scope
    # A named check's step stays in the folder from which it was named.
    folder = moved(step.folder, named_folder(call.program, call.arguments)) if check.declared else step.folder
    tools = {each.tool for each in check.runs}
    found = Reach(
        check.runner.name,
        check.family,
        check.runner.language,
        folder,
        check.task or check.script,
        call.words,
        tuple(moved(folder, path) for path in scope.paths),
        scope.packages,
        scope.all_packages,
        inside=check.runs,
        opaque=check.delegates and not check.is_read,
        tool=(tools.pop() if len(tools) == 1 and check.is_read else "")
        if check.delegates
        else tool_of(call, check),
        before=call.before,
        variables=step.variables,
    )
    picking = [name for name in call.launchers if name in _PICKING_LAUNCHERS]
    found = filtered_by(found, [*scope.filters, *picking, *[PREBUILT] * check.prebuilt])
    variables = dict(step.variables)
    for name in [name for name in sorted(exported) if name not in variables]:
        found = _with_variable(found, name, name)
    for name, value in variables.items():
        if value is not None and narrows(name, value):
            found = _with_variable(found, name, f"{name}={value}")
    return found


def filtered_by(found: Reach, filters: Sequence[str]) -> Reach:
    """What narrows a task narrows each of its commands."""
    if not filters:
        return found
    inside = tuple(filtered_by(each, filters) for each in found.inside)
    return replace(found, filtered=True, filters=(*found.filters, *filters), inside=inside)


def _with_variable(found: Reach, name: str, words: str) -> Reach:
    """`PYTEST_ADDOPTS` leaves `go test` whole. A variable that no row lists may be read by anything."""
    inside = tuple(_with_variable(each, name, words) for each in found.inside)
    known = readers().get(name)
    if known and not found.opaque and inside == found.inside and all(x.name != found.runner for x in known):
        return found
    return replace(found, filtered=True, filters=(*found.filters, words), inside=inside)


def is_narrowed(found: Reach, check: CheckCall) -> bool:
    """Without the project's files. What a named check or a task's recipe filters is the project's choice."""
    named = check.named
    if not set(found.filters) <= {*named.filters, *[PREBUILT] * check.declared} or check.part:
        return True
    if check.declared and (check.scope.paths, check.scope.packages) == (named.paths, named.packages):
        return False
    if found.packages or not all(_is_whole(found, path) for path in found.paths):
        return True
    return not check.declared and _runs_one_member(found)


def _is_whole(found: Reach, path: str) -> bool:
    inner = "." if path == found.folder else path.removeprefix(posixpath.join(found.folder, ""))
    if found.language == "go" and found.runner != "gofmt":
        return inner == "..."  # `.` is one package
    return bool(_WHOLE.fullmatch(inner) or (found.family != "test" and _SOURCES.fullmatch(inner)))


def _runs_one_member(task: Reach) -> bool:
    """Several members may be all of them, which only the project's files can tell."""
    own = [each for each in task.inside if each.family == task.family]
    members = {name for each in own for name in each.packages}
    if len(members) > 1 or any("*" in name for name in members):
        return False
    return bool(own) and not task.opaque and all(each.packages or _runs_one_member(each) for each in own)
