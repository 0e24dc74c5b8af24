"""What one check's share of the output says. A pass needs a summary, or proof that nothing was hidden."""

import re
from typing import NamedTuple

from cully.shell.judge.banners import BANNER, announced
from cully.shell.judge.echoes import SHORT_OUTPUT
from cully.shell.judge.output import LINE_CHARS, Output
from cully.shell.judge.runner_lines import RunnerLine
from cully.shell.judge.shares import OutputShare
from cully.shell.roles.filters import SCREEN, Route
from cully.shell.runners.shared import CRASH

_DOUBT = re.compile(
    r"(?i)(?<!\b0 )(?<!\bno )(?<![\w/.-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception"
    r"|traceback|abort(?:ed)?"
    r"|killed|terminated|cannot|could not|unable to|not found|no such|denied|not ok)(?![\w/-]|\.\w"
    r"|:? +0\b)|[✗✖✘❌]"
)
_DIAGNOSTIC = re.compile(r"\.\w{1,5}(?::\d+:|\(\d+,\d+\))|^\t(?:have|want) ", re.MULTILINE)
_TASK_CHATTER = re.compile(
    r"yarn run v|Done\b|Finished in |Scope: |g?make(?:\[\d+\])?: (?:Enter|Leav|Nothing to be done)"
)
_COMPLAINT = re.compile(r"(?:[\w.-]+: )?(?:[Ee]rror|ERROR|[Ff]atal(?: error)?): \S")
MAX_COMPLAINT_LINES = 8
_ERROR = re.compile(r"^ {0,8}(?:\d+ |\S{1,300}:\d+: )?error(?:\[[\w-]{1,40}\])?: \S", re.MULTILINE)
_HARMLESS_PATTERNS = ("^#", "^$", r"^\s*$")


class Judgement(NamedTuple):
    passed: bool | None
    why: str
    firm: bool = False
    """The runner itself said so, rather than a line that a test might have logged."""
    unstarted: bool = False


class Visibility(NamedTuple):
    """How far the output can be relied on to be all there."""

    output: Output
    finished: bool
    """The line has ended, and the end of its output is there."""
    suspect: bool
    """Something says that a failure is hidden here, so the lack of one proves nothing."""


def judge(share: OutputShare, seen: Visibility) -> Judgement:
    passes = _passes(share)
    failures = _standing_failures(share, passes)
    if failures:
        firm = any(sign.closes or sign.kind == "failure" for sign in failures if sign.runner.family)
        unstarted = not firm and any(sign.kind == "unstarted" for sign in failures)
        if unstarted:
            return Judgement(False, "the output says that it could not start", unstarted=True)
        return Judgement(
            False, "the output reports a failure", any(sign.kind != "trouble" for sign in failures)
        )
    if not share.step.views:
        return Judgement(None, "its output is not shown")
    if share.contested:
        return Judgement(None, "its output cannot be told from another check's")
    if not passes:
        if (last := _last_word(share, seen)) and _covers_the_run(share, [last], seen):
            return Judgement(True, "it ended as only a pass does")
        if _only_complained(share, seen):
            return Judgement(False, "all that it printed is an error", unstarted=True)
        if _shows_errors(share, seen):
            return Judgement(False, "the output shows its errors")
        if _passed_in_silence(share, seen):
            return Judgement(True, "it prints only when it fails, and it printed nothing")
        if _reported_no_error(share, seen):
            return Judgement(True, "it reports every failure, and all of its output shows none")
        return Judgement(None, "the output has no summary")
    if _covers_the_run(share, passes, seen):
        return Judgement(True, "its summary says that it passed", firm=True)
    return Judgement(None, "some of it passed, but a failure could have been hidden")


def _standing_failures(share: OutputShare, passes: list[RunnerLine]) -> list[RunnerLine]:
    """Failures that no later pass shows to be a test's own logging, or an earlier run's."""
    single = not share.check.delegates and share.step.rounds == 1
    summary = max((sign.start for sign in passes if sign.kind == "summary"), default=-1)
    tests = max((sign.start for sign in passes if sign.runner.family == "test"), default=-1)
    standing = []
    for sign in share.signs:
        if not sign.failed or (sign.kind == "failure" and share.check.tolerant):
            continue
        if share.beside_files and sign.closes:
            logged = False
        elif single and sign.kind in ("summary", "trouble", "unstarted"):
            logged = sign.start < (summary if sign.kind == "summary" else max(summary, tests))
        elif sign.kind in ("trouble", "unstarted") and share.step.rounds == 1:
            logged = sign.start < (tests if sign.runner.family != "test" else min(tests, summary))
            logged |= sign.start < summary and sign.runner.family is None
        else:
            logged = False
        if not logged and not (sign.runner is CRASH and passes):
            standing.append(sign)
    return standing


def _passes(share: OutputShare) -> list[RunnerLine]:
    """Passing summaries of the right kind: a finished compilation says nothing of the tests that follow."""
    check = share.check
    closings = [sign for sign in share.signs if sign.closes and not sign.failed]
    if check.delegates:
        closings = [sign for sign in closings if sign.end - sign.start > len("OK")]  # anything may print that
        needs_tests = check.family == "test" and not check.general
        return [sign for sign in closings if not needs_tests or sign.runner.family in ("test", None)]
    has_its_own = check.runner.summary or check.runner.part
    return [sign for sign in closings if not has_its_own or sign.runner.family == check.runner.family]


def _last_word(share: OutputShare, seen: Visibility) -> RunnerLine | None:
    runner = share.check.runner
    if not runner.last_word or not share.alone or share.check.silenced:
        return None
    text = seen.output.text
    before, _, line = text[share.start : share.end].rstrip().rpartition("\n")
    if not re.match(runner.last_word, line[:LINE_CHARS].strip()):
        return None
    return RunnerLine(share.start + len(before), share.end, runner, "part", failed=False)


def _lines(share: OutputShare, seen: Visibility) -> list[str]:
    return seen.output.text[share.start : share.end].strip("\n").splitlines()


def _framing(share: OutputShare, lines: list[str]) -> int:
    """A package manager sets its banner off with blank lines, so that one more than usual may be trimmed."""
    return int(share.check.delegates and bool(lines) and lines[-1].startswith("> "))


def _cuts(share: OutputShare, route: Route, seen: Visibility) -> tuple[bool, bool]:
    lines = _lines(share, seen)
    start, end = route.cuts(len(lines) + _framing(share, lines))
    end |= len(lines) >= SHORT_OUTPUT and any(each.head is not None for each in route.filters)
    return start or seen.output.gapped, end or not seen.finished or share.step.background


def _covers_the_run(share: OutputShare, passes: list[RunnerLine], seen: Visibility) -> bool:
    check, step = share.check, share.step
    if step.rounds != 1:
        looped = any(
            each.looped and each != each._replace(head=None, tail=None)
            for out, _, _ in step.views
            for each in out.filters
        )
        cut = looped and any(any(_cuts(share, out, seen)) for out, _, _ in step.views)
        if step.rounds is None:
            return len(passes) == len(_lines(share, seen)) and _all_is_shown(share, seen)
        if len({sign.start for sign in passes}) < step.rounds or cut:
            return False
    if share.beside_files and all(out.selects or _cuts(share, out, seen)[1] for out, _, _ in step.views):
        return False
    last = passes[-1]
    closing = [
        sign
        for sign in passes
        if (sign.kind == "summary" or check.one_part) and (not check.delegates or sign.runner is check.runner)
    ]
    if closing:
        return True
    if seen.suspect:
        return False
    after = seen.output.text[last.end : share.end].partition("\n")[2]
    if (check.delegates or check.runner.family != "test") and _DOUBT.search(after):
        return False
    if check.delegates and share.alone and not all(runner and runner.silent for runner in announced(after)):
        return False
    latest = [sign for sign in passes if sign.start == last.start or not check.delegates]
    return any(_failure_would_show(share, latest, out, errors, seen) for out, errors, _ in step.views)


def _failure_would_show(
    share: OutputShare, last: list[RunnerLine], out: Route, errors: Route, seen: Visibility
) -> bool:
    check = share.check
    if out.target != SCREEN or errors.target != SCREEN:
        return False
    start_cut, end_cut = _cuts(share, out, seen)
    # Whatever its options, a Makefile that CMake wrote ends with its error.
    keeps_going = check.keeps_going and last[0].runner.name != "cmake"
    told_last = any(sign.kind == "summary" or sign.runner.fails_last for sign in last)
    if end_cut or (start_cut and (keeps_going or not told_last)):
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
    ways = [way.split("\n")[-1 if start_cut else 0 :] for way in alarm]
    return bool(ways) and all(any(map(out.lets_through, lines)) for lines in ways)


def _shows_any_count(route: Route) -> bool:
    """For a summary with the same words whether it passed or not: the `grep` must not ask for a number."""
    return not any(
        each.opaque or (each.pattern and re.search(r"0|\bok\b|OK", each.pattern.pattern))
        for each in route.filters
    )


def _silence_is_telling(share: OutputShare, seen: Visibility) -> bool:
    """The check ran to its end, and gave no sign although it could have been heard."""
    step = share.step
    if seen.suspect or seen.output.gapped or not seen.finished or step.background or share.signs:
        return False
    return not any("timeout" in name for name in step.call.launchers) and any(map(_hides_nothing, step.views))


def _reported_no_error(share: OutputShare, seen: Visibility) -> bool:
    """For `make build` that only echoes its commands, or a compiler that only warns. Tests need a summary."""
    check = share.check
    if not check.runner.reports_every_failure or check.silenced or not _silence_is_telling(share, seen):
        return False
    if not check.silent and (check.family == "test" or check.runner.summary):
        return False
    lines = _lines(share, seen)
    return len(lines) < SHORT_OUTPUT and _all_is_shown(share, seen) and not any(map(_DOUBT.search, lines))


def _passed_in_silence(share: OutputShare, seen: Visibility) -> bool:
    check, step = share.check, share.step
    if not _silence_is_telling(share, seen):
        return False
    text = seen.output.text[share.start : share.end]
    inner = announced(text) if check.delegates and check.family != "test" else []
    if not share.alone:
        inner = [runner for runner in inner if runner and runner.family == check.family]
    if not (check.silent or (inner and all(runner and runner.silent for runner in inner))):
        return False
    if not share.alone:
        return not (_DOUBT.search(text) or _DIAGNOSTIC.search(text))
    lines = _lines(share, seen)
    cuts = [out.cuts(len(lines) + _framing(share, lines)) for out, _, _ in step.views]
    # Harmless lines may have filled the filter, and pushed a failure out.
    if any(end if check.delegates else lines and (start or end) for start, end in cuts):
        return False
    chatter = check.runner.chatter
    return all(
        not line.strip()
        or BANNER.match(line)
        or _TASK_CHATTER.match(line)
        or (chatter and re.match(chatter, line))
        for line in lines
    )


def _all_is_shown(share: OutputShare, seen: Visibility) -> bool:
    return share.alone and any(
        _hides_nothing(view) and not any(_cuts(share, view[0], seen)) for view in share.step.views
    )


def _only_complained(share: OutputShare, seen: Visibility) -> bool:
    """A runner that opens with an error and stops there never got to its work."""
    if share.check.delegates:
        return False
    lines = _lines(share, seen)
    if not 0 < len(lines) <= MAX_COMPLAINT_LINES or not _COMPLAINT.match(lines[0]):
        return False
    return _all_is_shown(share, seen)


def _shows_errors(share: OutputShare, seen: Visibility) -> bool:
    """A compiler or linter runs no tests that could log an `error:`. Or the line has `grep -c "error TS"`."""
    check, text = share.check, seen.output.text[share.start : share.end].strip()
    if not share.alone:
        return False
    if any(each.counts_errors for out, _, _ in share.step.views for each in out.filters):
        return text.isdigit() and text != "0" and check.family != "test"
    return not check.delegates and check.family != "test" and "error" in text and bool(_ERROR.search(text))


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
