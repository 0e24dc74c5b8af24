"""What the output tells of a task or a script: whether it is a check, of what, and in which language."""

import re

from cully.journal.event import Family
from cully.shell.judge.banners import announced
from cully.shell.judge.plain_words import last_lines
from cully.shell.judge.shares import OutputShare

_SUBJECT = re.compile(r"(?i)\b(?:checks?|tests?|lint|validation|verification)\b")
_VERDICT = re.compile(r"(?i)\b(?:pass(?:ed)?|ok|succeeded|failed)\W*$")


def is_a_check(share: OutputShare, text: str) -> bool:
    """One whose words leave doubt has to show a runner at work."""
    check = share.check
    if not check.tentative:
        return True
    told = [
        line.runner for line in share.found if line.runner.family and (line.closes or line.kind == "failure")
    ]
    if any(runner.family == "test" for runner in told):
        return True
    if not check.delegates:
        return any(line.runner.family for line in share.found)
    if check.general and check.script and _gives_a_verdict(share, text):
        return True
    if not check.general or not share.alone:
        return False
    inner = announced(text[share.start : share.end]) if check.task or check.script else []
    return bool(told) or (bool(inner) and all(inner))


def _gives_a_verdict(share: OutputShare, text: str) -> bool:
    """For a script that is named like a check: it counts its results, relays a failure, or ends in a word."""
    if any(x.runner is share.check.runner and (x.closes or x.kind == "trouble") for x in share.found):
        return True
    if {bool(line.runner.family) for line in share.found if line.failed} == {True, False}:
        return True  # a compiler's errors, and then its task's failure
    last = last_lines(text[share.start : share.end])[-1:]
    is_a_file = "/" in share.check.script or "." in share.check.script  # and not `go run`, say
    return is_a_file and share.alone and any(_VERDICT.search(line) and _SUBJECT.search(line) for line in last)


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
