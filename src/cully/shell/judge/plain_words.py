"""The last lines of a run that no row of the table knows: a compressor's wording, or a script's own."""

import re

from cully.journal.event import TestCounts
from cully.shell.judge.output import LINE_CHARS
from cully.shell.judge.runner_lines import RunnerLine
from cully.shell.roles.arguments import CheckCall

_LAST_LINES = 3
_ENDS = r"(?= *(?:[,.;:!|()]|$)| (?:in|out of|of|and) )"
_OPENS = r"(?:^[^\w✓✔✅]*|[:,;|(] *)"
"""A count stands by itself. Within a sentence, it may be a test's name."""
_FAILED = re.compile(
    rf"{_OPENS}(?:[1-9]\d*(?: of \d+|/\d+)? (?:(?:test|check|spec|suite|example|step)s? )?"
    rf"fail(?:ed|ing|ures?){_ENDS}|(?i:fail(?:ed|ures)?)[:=] ?[1-9]\d*\b(?![.:]))"
    rf"|^\W*(?:[\w-]+:? ){{0,2}}FAILED{_ENDS}|^\W*FAIL\W+[1-9]"
    rf"|^\W*(?:(?i:(?:some )?(?:test|check|lint|build)s? failed)\W*$|(?:Found )?[1-9]\d* errors?{_ENDS})"
)
_NOTHING = re.compile(
    r"(?i)^\W*(?:[\w-]+:? ){0,3}(?:no (?:\w+ )?(?:test|spec|scenario|file|package|project)s?"
    r"(?: files| cases)?"
    r"(?: (?:(?:are|were|is|was) )?(?:found|present|matched|collected|executed|ran|run|defined|specified"
    r"|yet|configured|to (?:run|test|check|lint|analy[sz]e))\b|\W*$)|0 (?:tests? )?passed\b"
    r"|nothing to (?:test|check|lint))|\bskipping (?:all |the )?(?:\w+ )?tests\W*$"
)
_WORKED = re.compile(r"\b[1-9]\d* (?:\w+ )?(?:ok|passed|passing)\b")
_PASSED = re.compile(
    r"\W*(?:[\w -]{1,20}: )?(?:(?i:ok|pass)\W+)?(?P<passed>[1-9]\d{0,8})(?:/(?P=passed))? (?:tests? )?passed"
    r"(?:, (?:0 failed|\d+ (?:skipped|ignored|warnings?)))*(?: in [\d.]+m?s| \([\d.]+m?s\))?\W*"
)
_ALARMING = re.compile(r"[✗✘❌]|\W*(?i:error|fatal|fehler|erreur|errore|erro|ошибка|错误|エラー) ?[:：]")
_REASSURING = re.compile(
    r"(?i)\b(?:ok|pass(?:ed|es|ing)?|success\w*|green|good|(?:0|no) fail\w*)\b|[✓✔✅]|^\.+(?: |$)"
)


def last_lines(text: str) -> list[str]:
    lines = [line[:LINE_CHARS].strip() for line in text.rstrip().rsplit("\n", 2 * _LAST_LINES)]
    return [line for line in lines[-2 * _LAST_LINES :] if line][-_LAST_LINES:]


def casts_doubt(text: str, *, tests_expected: bool) -> bool:
    """It can only take a pass away: the output ends in an error, or has no word of the tests that ran."""
    lines = last_lines(text)
    if not lines or _REASSURING.search(lines[-1]):
        return False
    return any(map(_ALARMING.match, lines)) or (tests_expected and not any(map(_REASSURING.search, lines)))


def read_plain_words(
    check: CheckCall, text: str, start: int, end: int, *, reworded: bool, closed: bool
) -> list[RunnerLine]:
    """`reworded` says that an unknown launcher stands before the runner, and may speak for it.

    `closed` says that the runner's own closing line is there, which leaves open only whether it did any work.
    """
    lines, runner = last_lines(text[start:end]), check.runner
    if (reworded or check.delegates) and not closed and any(map(_FAILED.search, lines)):
        return [RunnerLine(start, end, runner, "trouble", failed=True)]
    if check.family != "build" and any(map(_NOTHING.search, lines)) and not any(map(_WORKED.search, lines)):
        return [RunnerLine(start, end, runner, "empty", failed=False, work="idle")]
    if (
        reworded
        and not closed
        and len(lines) == 1
        and check.family == "test"
        and (match := _PASSED.fullmatch(lines[0]))
    ):
        tests = TestCounts(int(match["passed"]), 0)
        return [RunnerLine(start, end, runner, "summary", failed=False, tests=tests, work="some")]
    return []
