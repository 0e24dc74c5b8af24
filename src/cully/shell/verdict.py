"""What one check's share of the output says. A pass needs a summary, or proof that nothing was hidden."""

import re
from typing import NamedTuple

from cully.journal.event import Family, TestCounts
from cully.shell.checks import runner_of
from cully.shell.evidence import Evidence
from cully.shell.filters import SCREEN, Route
from cully.shell.landmarks import SHORT_OUTPUT
from cully.shell.output import Output
from cully.shell.runners.row import Runner
from cully.shell.runners.shared import CRASH
from cully.shell.signs import Sign

_DOUBT = re.compile(
    r"(?i)(?<!\b0 )(?<!\bno )(?<![\w/.-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception"
    r"|traceback|abort(?:ed)?"
    r"|killed|terminated|cannot|could not|unable to|not found|no such|denied|not ok)(?![\w/-]|\.\w"
    r"|:? +0\b)|[✗✖✘❌]"
)
_DIAGNOSTIC = re.compile(r"\.\w{1,5}(?::\d+:|\(\d+,\d+\))|^\t(?:have|want) ", re.MULTILINE)
_BANNER = re.compile(
    r"^[ \t]*(?:> |\$ |task: \[[^]\n]{1,60}\] |[\w.-]{1,40}: commands\[\d+\]> )(.{1,300})", re.MULTILINE
)
_TASK_CHATTER = re.compile(
    r"yarn run v|Done\b|Finished in |Scope: |g?make(?:\[\d+\])?: (?:Enter|Leav|Nothing to be done)"
)
_HARMLESS_PATTERNS = ("^#", "^$", r"^\s*$")


class Verdict(NamedTuple):
    passed: bool | None
    why: str
    firm: bool = False
    """The runner itself said so, rather than a line that a test might have logged."""
    unstarted: bool = False


class Sight(NamedTuple):
    """How far the output can be relied on to be all there."""

    output: Output
    finished: bool
    """The line has ended, and the end of its output is there."""
    suspect: bool
    """Something says that a failure is hidden here, so the lack of one proves nothing."""


def judge(evidence: Evidence, sight: Sight) -> Verdict:
    passes = _passes(evidence)
    failures = _standing_failures(evidence, passes)
    if failures:
        firm = any(sign.closes or sign.kind == "failure" for sign in failures if sign.runner.family)
        unstarted = not firm and any(sign.kind == "unstarted" for sign in failures)
        if unstarted:
            return Verdict(False, "the output says that it could not start", unstarted=True)
        return Verdict(
            False, "the output reports a failure", any(sign.kind != "trouble" for sign in failures)
        )
    if not evidence.step.views:
        return Verdict(None, "its output is not shown")
    if evidence.contested:
        return Verdict(None, "its output cannot be told from another check's")
    if not passes:
        if _passed_in_silence(evidence, sight):
            return Verdict(True, "it prints only when it fails, and it printed nothing")
        return Verdict(None, "the output has no summary")
    if _covers_the_run(evidence, passes, sight):
        return Verdict(True, "its summary says that it passed", firm=True)
    return Verdict(None, "some of it passed, but a failure could have been hidden")


def _standing_failures(evidence: Evidence, passes: list[Sign]) -> list[Sign]:
    """Failures that no later pass shows to be a test's own logging, or an earlier run's."""
    single = not evidence.check.delegates and evidence.step.rounds == 1
    summary = max((sign.start for sign in passes if sign.kind == "summary"), default=-1)
    tests = max((sign.start for sign in passes if sign.runner.family == "test"), default=-1)
    standing = []
    for sign in evidence.signs:
        if not sign.failed:
            continue
        if evidence.beside_files and sign.closes:
            logged = False
        elif single and sign.kind in ("summary", "trouble", "unstarted"):
            logged = sign.start < (summary if sign.kind == "summary" else max(summary, tests))
        elif sign.kind in ("trouble", "unstarted") and evidence.step.rounds == 1:
            logged = sign.start < (tests if sign.runner.family != "test" else min(tests, summary))
            logged |= sign.start < summary and sign.runner.family is None
        else:
            logged = False
        if not logged and not (sign.runner is CRASH and passes):
            standing.append(sign)
    return standing


def _passes(evidence: Evidence) -> list[Sign]:
    """Passing summaries of the right kind: a finished compilation says nothing of the tests that follow."""
    check = evidence.check
    closings = [sign for sign in evidence.signs if sign.closes and not sign.failed]
    if check.delegates:
        closings = [sign for sign in closings if sign.end - sign.start > len("OK")]  # anything may print that
        needs_tests = check.family == "test" and not check.general
        return [sign for sign in closings if not needs_tests or sign.runner.family in ("test", None)]
    has_its_own = check.runner.summary or check.runner.part
    return [sign for sign in closings if not has_its_own or sign.runner.family == check.runner.family]


def _lines(evidence: Evidence, sight: Sight) -> list[str]:
    return sight.output.text[evidence.start : evidence.end].strip("\n").splitlines()


def _cuts(evidence: Evidence, route: Route, sight: Sight) -> tuple[bool, bool]:
    lines = len(_lines(evidence, sight))
    start, end = route.cuts(lines)
    end |= lines >= SHORT_OUTPUT and any(each.head is not None for each in route.filters)
    return start or sight.output.gapped, end or not sight.finished or evidence.step.background


def _covers_the_run(evidence: Evidence, passes: list[Sign], sight: Sight) -> bool:
    check, step = evidence.check, evidence.step
    if step.rounds != 1:
        looped = any(
            each.looped and each != each._replace(head=None, tail=None)
            for out, _, _ in step.views
            for each in out.filters
        )
        cut = looped and any(any(_cuts(evidence, out, sight)) for out, _, _ in step.views)
        if step.rounds is None or len({sign.start for sign in passes}) < step.rounds or cut:
            return False
    if evidence.beside_files and all(
        out.selects or _cuts(evidence, out, sight)[1] for out, _, _ in step.views
    ):
        return False
    last = passes[-1]
    closing = [
        sign
        for sign in passes
        if sign.kind == "summary" and (not check.delegates or sign.runner is check.runner)
    ]
    if closing:
        return True
    if sight.suspect:
        return False
    after = sight.output.text[last.end : evidence.end].partition("\n")[2]
    if (check.delegates or check.runner.family != "test") and _DOUBT.search(after):
        return False
    if (
        check.delegates
        and evidence.alone
        and not all(runner and runner.silent for runner in _announced(after))
    ):
        return False
    latest = [sign for sign in passes if sign.start == last.start or not check.delegates]
    return any(_failure_would_show(evidence, latest, out, errors, sight) for out, errors, _ in step.views)


def _failure_would_show(
    evidence: Evidence, last: list[Sign], out: Route, errors: Route, sight: Sight
) -> bool:
    check = evidence.check
    if out.target != SCREEN or errors.target != SCREEN:
        return False
    start_cut, end_cut = _cuts(evidence, out, sight)
    told_last = any(sign.kind == "summary" or sign.runner.fails_last for sign in last)
    if end_cut or (start_cut and (check.keeps_going or not told_last)):
        return False
    if not out.selects:
        return True
    runner = last[0].runner
    alarm = (
        runner.alarm if check.family == "test" and not check.general else (check.runner.alarm or runner.alarm)
    )
    if check.delegates and (check.general or check.family != "test") and not check.runner.alarm:
        return False
    if not alarm and last[0].kind == "summary":
        return _shows_any_count(out)
    return bool(alarm) and all(map(out.lets_through, alarm))


def _shows_any_count(route: Route) -> bool:
    """For a summary with the same words whether it passed or not: the `grep` must not ask for a number."""
    return not any(
        each.opaque or (each.pattern and re.search(r"0|\bok\b|OK", each.pattern.pattern))
        for each in route.filters
    )


def _announced(text: str) -> list[Runner | None]:
    """The runners of the commands that a task runner echoes, such as `> tsc --noEmit`."""
    commands = [
        banner[1] for banner in _BANNER.finditer(text[:20_000]) if not re.match(r"\S+@\S* |\w+$", banner[1])
    ]
    commands += [
        banner[1]
        for banner in _BANNER.finditer(text[:20_000])
        if banner[1].isalnum() and runner_of(banner[1])
    ]
    runners = [runner_of(part) for command in commands[:20] for part in re.split(r" && |; ", command)[:8]]
    return [runner for runner in runners if not runner or runner.family]


def _passed_in_silence(evidence: Evidence, sight: Sight) -> bool:
    check, step = evidence.check, evidence.step
    if sight.suspect or sight.output.gapped or not sight.finished or step.background or evidence.signs:
        return False
    if any("timeout" in name for name in step.call.launchers) or not any(map(_hides_nothing, step.views)):
        return False
    text = sight.output.text[evidence.start : evidence.end]
    inner = _announced(text) if check.delegates and check.family != "test" else []
    if not evidence.alone:
        inner = [runner for runner in inner if runner and runner.family == check.family]
    if not (check.silent or (inner and all(runner and runner.silent for runner in inner))):
        return False
    if not evidence.alone:
        return not (_DOUBT.search(text) or _DIAGNOSTIC.search(text))
    lines = _lines(evidence, sight)
    if check.delegates and any(out.cuts(len(lines))[1] for out, _, _ in step.views):
        return False
    chatter = check.runner.chatter
    return all(
        not line.strip()
        or _BANNER.match(line)
        or _TASK_CHATTER.match(line)
        or (chatter and re.match(chatter, line))
        for line in lines
    )


def _hides_nothing(view: tuple[Route, Route, int]) -> bool:
    """Whatever the check printed, some of it would be seen."""
    return all(
        route.target == SCREEN
        and all(
            not each.opaque
            and (not each.pattern or (each.inverted and each.pattern.pattern in _HARMLESS_PATTERNS))
            and all(limit is None or limit >= 3 for limit in (each.head, each.tail))
            for each in route.filters
        )
        for route in view[:2]
    )


def reports_failed_tests(evidence: Evidence) -> bool:
    """The last word of a test runner is a failure, which a script may have swallowed."""
    closings = [
        sign for sign in evidence.signs if sign.closes and sign.tests and sign.runner.name != "script"
    ]
    return bool(evidence.alone and closings and closings[-1].tests and closings[-1].tests.failed)


def counts(evidence: Evidence) -> TestCounts | None:
    counted = list({sign.start: sign for sign in evidence.signs if sign.tests}.values())
    summaries = [sign for sign in counted if sign.kind == "summary"]
    if summaries and not evidence.check.delegates and evidence.step.rounds == 1:
        counted = summaries[-1:]
    counted = [sign for sign in counted if sign.runner.name != "script"] or counted
    tests = [sign.tests for sign in counted if sign.tests]
    return (
        TestCounts(sum(each.passed for each in tests), sum(each.failed for each in tests)) if tests else None
    )


def describe(evidence: Evidence, text: str, *, failed: bool) -> tuple[Family, str | None]:
    """The check's family and language, which for a task depend on what ran inside it."""
    check = evidence.check
    if not check.delegates:
        return check.family, check.runner.language
    signs = [sign for sign in evidence.signs if sign.runner.language]
    signs = [sign for sign in signs if sign.failed == failed and (failed or sign.closes)] or signs
    by_line: dict[int, set[str | None]] = {}
    for sign in signs:
        by_line.setdefault(sign.start, set()).add(sign.runner.language)
    inner = [sign.runner for sign in signs if len(by_line[sign.start]) == 1]
    if not inner and evidence.alone:
        inner = [runner for runner in _announced(text[evidence.start : evidence.end]) if runner]
    languages = {runner.language for runner in inner}
    families = [runner.family for runner in inner or [sign.runner for sign in signs] if runner.family]
    family = check.family
    if check.general and families:
        family = "test" if "test" in families else families[-1]
    return family, languages.pop() if len(languages) == 1 else check.runner.language
