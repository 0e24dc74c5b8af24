"""When the output proves a pass: by a summary that speaks for the whole run, or by true silence."""

import re

from cully.shell.judge.banners import BANNER, announced, is_narration
from cully.shell.judge.case import CheckCase
from cully.shell.judge.output import LINE_CHARS, SHORT_OUTPUT
from cully.shell.judge.runner_lines import RunnerLine
from cully.shell.roles.checks import runner_of
from cully.shell.roles.filters import SCREEN, Route

# After a part that passed. It can only take a pass away: an error word, a place in a file, another script.
_DOUBT = re.compile(
    r"(?i)(?<!\b0 )(?<!\bno )(?<![\w/.-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception|traceback"
    r"|abort(?:ed)?|killed|terminated|cannot|could not|unable to|not found|no such|denied|not ok)"
    r"(?![\w/-]|\.\w|:? +0\b)|[✗✖✘❌]|\.\w{1,5}(?::\d+:\d+:|\(\d+,\d+\))|[^\W\0-\u024f]{2}"
)
_PROSE = re.compile(r"(?=.*[a-zA-Z]{3})[^\d|]*")
"""A line that is neither a figure nor a table's, as a report's last lines are."""


def is_proven(case: CheckCase) -> bool:
    """For a pass: an exit code showed it, or else nothing that the runner closes with could be hidden."""
    if case.exited or case.echoed or case.deduced or case.final:
        return True
    if case.check.delegates or case.step.reworded or case.seen.suspect or case.share.beside_files:
        return False
    return any(_closing_is_shown(case, out, errors) for out, errors, _ in case.step.views)


def _closing_is_shown(case: CheckCase, out: Route, errors: Route) -> bool:
    start_cut, end_cut = case.cuts(out)
    if end_cut or not (out.hides_nothing and errors.hides_nothing):
        return False
    if not start_cut or not case.lines:
        return True
    runner = case.check.runner
    listed = sum(bool(re.match(runner.appendix, line)) for line in case.lines) if runner.appendix else 0
    limits = [each.tail for each in out.filters if each.tail is not None]
    return case.step.rounds == 1 and all(limit - listed >= runner.closing_lines for limit in limits)


def summary_passed(case: CheckCase) -> bool:
    return bool(case.passes) and _covers_the_run(case, case.passes)


def last_line_passed(case: CheckCase) -> bool:
    runner = case.check.runner
    if not runner.last_word or not case.share.alone or case.check.silenced or not case.surely_ran:
        return False
    before, _, line = case.text.rstrip().rpartition("\n")
    if not re.match(runner.last_word, line[:LINE_CHARS].strip()):
        return False
    if case.check.family == "test" and not case.passes and _DOUBT.search(before):
        return False  # the task ended well, but showed an error and no test
    last = RunnerLine(case.share.start + len(before), case.share.end, runner, "part", failed=False)
    return _covers_the_run(case, [last])


def _covers_the_run(case: CheckCase, passes: list[RunnerLine]) -> bool:
    share, check, views = case.share, case.check, case.step.views
    if share.contested:
        return False
    if case.step.rounds is None:
        return share.alone and len(passes) == len(case.lines) and case.all_is_shown
    if case.step.rounds > 1 and not _every_round_is_shown(case, passes, case.step.rounds):
        return False
    if share.beside_files and all(_may_hide_its_end(case, out) for out, _, _ in views):
        return False
    own = [line for line in passes if not check.delegates or line.runner is check.runner]
    if all(out.selects for out, _, _ in views):
        own = [line for line in own if not line.runner.needs_context]
    if any(line.kind == "summary" for line in own) or 0 < check.parts <= len(own):
        return True
    if _named_tests_passed(case, passes[-1]):
        return True
    if case.seen.suspect or _goes_on(case, case.after(passes[-1])):
        return False
    latest = [line for line in passes if line.start == passes[-1].start or not check.delegates]
    return any(_failure_would_show(case, latest, out, errors) for out, errors, _ in views)


def _named_tests_passed(case: CheckCase, last: RunnerLine) -> bool:
    """With no exit code, more parts may be yet to come. But tests that were picked by name have run."""
    if case.exit_code is not None or case.seen.cut_short or case.seen.suspect or case.step.background:
        return False
    plain = case.share.alone and not case.check.delegates and not case.step.out.filters
    return (
        plain
        and case.check.by_name
        and bool(last.tests and last.tests.passed)
        and not case.after(last).strip()
    )


def _may_hide_its_end(case: CheckCase, out: Route) -> bool:
    return out.target != SCREEN or out.selects or case.cuts(out)[1]


def _every_round_is_shown(case: CheckCase, passes: list[RunnerLine], rounds: int) -> bool:
    cut = any(
        any(each.looped and (each.head, each.tail) != (None, None) for each in out.filters)
        and any(case.cuts(out))
        for out, _, _ in case.step.views
    )
    return len({line.start for line in passes}) >= rounds and not cut


def _goes_on(case: CheckCase, after: str) -> bool:
    """Whether what follows a part that passed may be another part, which did not."""
    check = case.check
    if (check.delegates or check.runner.family != "test") and _DOUBT.search(after):
        return True
    if check.delegates and case.share.alone and not check.runner.reports_every_failure:
        chatter = [line.runner.chatter for line in case.found if line.runner.chatter]
        for line in after.splitlines()[:200]:
            known = is_narration(line, check) or any(re.match(each, line.strip()) for each in set(chatter))
            if not known and _PROSE.fullmatch(line[:LINE_CHARS]):
                return True
    return check.delegates and case.share.alone and not all(each and each.silent for each in announced(after))


def _failure_would_show(case: CheckCase, last: list[RunnerLine], out: Route, errors: Route) -> bool:
    check, runner = case.check, last[0].runner
    if out.target != SCREEN or errors.target != SCREEN:
        return False
    start_cut, end_cut = case.cuts(out)
    # Whatever its options, a Makefile that CMake wrote ends with its error.
    keeps_going = check.keeps_going and runner.name != "cmake"
    told_last = any(line.kind == "summary" or line.runner.fails_last for line in last)
    if end_cut or (start_cut and (keeps_going or not told_last)):
        return False
    if not out.selects:
        return True
    only_tests = check.family == "test" and not check.general
    if check.delegates and not only_tests and not check.runner.alarm:
        return False
    alarm = runner.alarm if only_tests else check.runner.alarm or runner.alarm
    if not alarm and last[0].kind == "summary":
        return out.keeps_any_count
    ways = [way.split("\n")[-1 if start_cut else 0 :] for way in alarm]
    return bool(ways) and all(any(map(out.lets_through, lines)) for lines in ways)


def passed_in_silence(case: CheckCase) -> bool:
    """A tool that prints only its findings ran to its end, could be heard, and printed nothing."""
    check, step, seen = case.check, case.step, case.seen
    if seen.suspect or seen.output.gapped or not seen.finished or step.background or not case.surely_ran:
        return False
    if case.deduced is False:
        return False
    if case.found or case.share.contested or any("timeout" in name for name in step.call.launchers):
        return False
    if not any(out.hides_nothing and errors.hides_nothing for out, errors, _ in step.views):
        return False
    lines = case.share.possible
    if check.delegates:
        silent = check.family != "test" and _runs_only_silent_tools(case, lines)
    else:
        silent = check.silent
    # Harmless lines may have filled the filter, and pushed a failure out.
    cuts = [case.filter_cuts(out) for out, _, _ in step.views]
    if not silent or any(end if check.delegates else lines and (start or end) for start, end in cuts):
        return False
    return len(lines) < SHORT_OUTPUT and all(is_narration(line, check) for line in lines)


def _runs_only_silent_tools(case: CheckCase, lines: list[str]) -> bool:
    check = case.check
    if check.runner.reports_every_failure and not check.silenced and BANNER.search("\n".join(lines)):
        return not check.general  # it announced a command, and would have said that it failed
    inner = announced("\n".join(lines)) or list(check.inside)
    if check.runner.name == "make":  # it echoes its commands bare
        inner = [runner_of(line) for line in lines if not line.startswith("make")] or inner
    return bool(inner) and all(each and each.silent for each in inner)
