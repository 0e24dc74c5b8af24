"""What the output tells of a task or a script: whether it is a check, of what, and in which language."""

import re

from cully.journal.event import Family
from cully.shell.judge.banners import announced
from cully.shell.judge.shares import OutputShare

_PARTIAL_LAUNCHERS = frozenset(("xargs", "parallel", "ssh", "kubectl", "oc"))
"""They pick the files, or run another machine's copy."""
_SELECTING = re.compile(r"PYTEST_ADDOPTS=.*(?:-[km]|--(?:deselect|ignore|lf))|GOFLAGS=.*-(?:run|skip|short)")
_LEFT_OUT = re.compile(r"\b[1-9]\d* (?:deselected|filtered out)")


def is_partial(share: OutputShare, text: str) -> bool:
    """Whether it ran less than everything here: by its words, its launchers, its variables or its summary."""
    check, call = share.check, share.step.call
    if check.narrowed or not _PARTIAL_LAUNCHERS.isdisjoint(call.launchers):
        return True
    if any(map(_SELECTING.match, call.assignments)):
        return True
    # What a task or a declared check leaves out is the project's own choice.
    summaries = () if check.delegates or check.declared else [line for line in share.found if line.closes]
    return any(_LEFT_OUT.search(text[line.start : line.start + 300].partition("\n")[0]) for line in summaries)


def is_a_check(share: OutputShare, text: str) -> bool:
    """One whose words leave doubt has to show a runner at work."""
    check = share.check
    if not check.tentative:
        return True
    if (
        check.general
        and not check.task
        and any(x.kind == "trouble" and x.runner is check.runner for x in share.found)
    ):
        return True  # a script that is named like a check, and counts its failures
    told = [
        line.runner for line in share.found if line.runner.family and (line.closes or line.kind == "failure")
    ]
    if any(runner.family == "test" for runner in told):
        return True
    if not check.delegates:
        return any(line.runner.family for line in share.found)
    if not check.general or not share.alone:
        return False
    inner = announced(text[share.start : share.end]) if check.task else []
    return bool(told) or (bool(inner) and all(inner))


def describe(share: OutputShare, text: str, *, failed: bool) -> tuple[Family, str | None]:
    """The check's family and language, which for a task depend on what ran inside it."""
    check = share.check
    if not check.delegates:
        return check.family, check.runner.language
    found = [line for line in share.found if line.runner.language]
    found = [line for line in found if line.failed == failed and (failed or line.closes)] or found
    by_line: dict[int, set[str | None]] = {}
    for line in found:
        by_line.setdefault(line.start, set()).add(line.runner.language)
    inner = [line.runner for line in found if len(by_line[line.start]) == 1]
    if not inner and share.alone:
        inner = [runner for runner in announced(text) if runner]
    inner = inner or list(check.inside)
    languages = {runner.language for runner in inner}
    families = [runner.family for runner in inner or [line.runner for line in found] if runner.family]
    family = check.family
    if check.general and families:
        family = "test" if "test" in families else families[-1]
    return family, languages.pop() if len(languages) == 1 else check.runner.language
