"""What a check's output tells besides its verdict: the test counts, and a task's family and language."""

from cully.journal.event import Family, TestCounts
from cully.shell.judge.banners import announced
from cully.shell.judge.shares import OutputShare


def reports_failed_tests(share: OutputShare) -> bool:
    """The last word of a test runner is a failure, which a script may have swallowed."""
    closings = [sign for sign in share.signs if sign.closes and sign.tests and sign.runner.name != "script"]
    return bool(share.alone and closings and closings[-1].tests and closings[-1].tests.failed)


def counts(share: OutputShare) -> TestCounts | None:
    if not share.signs:
        return None
    counted = list({sign.start: sign for sign in share.signs if sign.tests}.values())
    summaries = [sign for sign in counted if sign.kind == "summary"]
    if summaries and not share.check.delegates and share.step.rounds == 1:
        counted = summaries[-1:]
    counted = [sign for sign in counted if sign.runner.name != "script"] or counted
    tests = [sign.tests for sign in counted if sign.tests]
    return (
        TestCounts(sum(each.passed for each in tests), sum(each.failed for each in tests)) if tests else None
    )


def describe(share: OutputShare, text: str, *, failed: bool) -> tuple[Family, str | None]:
    """The check's family and language, which for a task depend on what ran inside it."""
    check = share.check
    if not check.delegates:
        return check.family, check.runner.language
    signs = [sign for sign in share.signs if sign.runner.language]
    signs = [sign for sign in signs if sign.failed == failed and (failed or sign.closes)] or signs
    by_line: dict[int, set[str | None]] = {}
    for sign in signs:
        by_line.setdefault(sign.start, set()).add(sign.runner.language)
    inner = [sign.runner for sign in signs if len(by_line[sign.start]) == 1]
    if not inner and share.alone:
        inner = [runner for runner in announced(text[share.start : share.end]) if runner]
    languages = {runner.language for runner in inner}
    families = [runner.family for runner in inner or [sign.runner for sign in signs] if runner.family]
    family = check.family
    if check.general and families:
        family = "test" if "test" in families else families[-1]
    return family, languages.pop() if len(languages) == 1 else check.runner.language
