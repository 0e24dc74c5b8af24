"""When the output shows a failure, whether the check could run at all, and what it was that failed."""

import re

from cully.shell.judge.banners import is_narration
from cully.shell.judge.case import CheckCase
from cully.shell.judge.cues import cue_of
from cully.shell.judge.output import LINE_CHARS, lines_with
from cully.shell.judge.runner_lines import RunnerLine, compiled
from cully.shell.parse.words import names
from cully.shell.roles.filters import FILTERS
from cully.shell.runners import BY_PROGRAM
from cully.shell.runners.failure_names import FAILED_TESTS, FINDINGS
from cully.shell.runners.shared import CRASH, LAUNCH, NO_WAY_TO_RUN, SANDBOXED, USAGE

MAX_COMPLAINT_LINES = 8
MAX_FAILURES = 8
_SHIMS = names("rbenv pyenv nodenv asdf rvm nvm volta")
_COMPLAINT = re.compile(r"(?:[\w.-]+: )?(?:[Ee]rror|ERROR|[Ff]atal(?: error)?): \S")
_ERROR = re.compile(r"^ {0,8}(?:\d+ |\S{1,300}:\d+: )?error(?:\[[\w-]{1,40}\])?: \S", re.MULTILINE)


def standing(case: CheckCase) -> list[RunnerLine]:
    """Failures that no later pass shows to be a test's own logging, or an earlier run's."""
    failures = [line for line in case.found if line.failed]
    if not failures:
        return []
    once = case.step.rounds == 1
    summary = max((line.start for line in case.passes if line.kind == "summary"), default=-1)
    tests = max((line.start for line in case.passes if line.runner.family == "test"), default=-1)

    def outweighed(line: RunnerLine) -> bool:
        if line.runner is CRASH or line.kind == "failure":
            return bool(case.passes) if line.runner is CRASH else case.check.tolerant
        if (
            not once
            or _never_began(case, line)
            or line.kind == "part"
            or (line.closes and case.share.beside_files)
        ):
            return False
        if not case.check.delegates:
            return line.start < (summary if line.closes else max(summary, tests))
        if line.closes:
            return False
        limits = {"test": min(tests, summary), None: max(tests, summary)}
        return line.start < limits.get(line.runner.family, tests)

    return [line for line in failures if not outweighed(line)]


def _never_began(case: CheckCase, line: RunnerLine) -> bool:
    """A script went on after one of its runners could not start. Another's pass does not make up for it."""
    by_a_runner = line.runner.delegates and (line.runner is not LAUNCH or line.name in BY_PROGRAM)
    return bool(case.check.script) and line.kind == "unstarted" and by_a_runner and case.share.alone


def swallowed(case: CheckCase) -> list[RunnerLine]:
    """The failures of a run that exited 0. A task, a script or a launcher need not pass its runner's on."""
    if not (case.exited or case.echoed) or case.share.beside_files or not any(x.failed for x in case.found):
        return []
    if case.exited and not case.check.delegates and not case.step.call.launchers:
        return [line for line in standing(case) if line.tests and line.tests.failed and case.share.alone]
    # Behind a launcher that passes the exit code on, a mere finding may be one that is tolerated.
    doubted = case.share.alone and not case.passes and (case.check.delegates or case.step.reworded)
    return [
        line
        for line in standing(case)
        if (line.closes or line.kind == "failure" or doubted or _never_began(case, line))
        and (case.share.alone or line.runner.family == case.check.family)
        and (line.kind != "trouble" or line.runner.family in (None, case.check.family) or case.check.general)
    ]


def passed_later(case: CheckCase, failures: list[RunnerLine]) -> bool:
    """Each failure is followed by a pass of the same runner: a retry, or another suite."""
    summaries = [line for line in case.passes if line.kind == "summary"]
    # A build that is told to ignore its tests still ends in success, which counts none.
    return bool(failures) and all(
        any(
            x.runner is line.runner and x.start > line.start and (x.tests or not line.tests)
            for x in summaries
        )
        for line in failures
    )


def only_complained(case: CheckCase) -> bool:
    """A runner that opens with an error and stops there never got to its work."""
    if any(not line.failed for line in case.found) or not (case.share.alone or case.share.beside_files):
        return False
    lines = [line.strip() for line in case.lines[:200] if not is_narration(line, case.check)]
    if not lines or not case.step.views or lines[0].partition(":")[0] in FILTERS:
        return False
    if any(USAGE.match(line[:LINE_CHARS]) for line in (*lines[: 2 - case.share.alone], lines[-1])):
        return True
    if case.check.delegates or not case.share.alone or len(lines) > MAX_COMPLAINT_LINES:
        return False
    by_name = case.check.runner.complains_as and re.match(case.check.runner.complains_as, lines[0])
    return bool(_COMPLAINT.match(lines[0]) or by_name) and case.all_is_shown


def shows_errors(case: CheckCase) -> bool:
    """A compiler or linter runs no tests that could log an `error:`."""
    if not case.share.alone or case.passes or not case.step.views:
        return False
    check, text = case.check, case.text
    return not check.delegates and check.family != "test" and "error" in text and bool(_ERROR.search(text))


def counts_errors(case: CheckCase) -> bool:
    """The line is like `tsc | grep -c "error TS"`, and its count is not 0."""
    number = case.text.strip()
    if not case.share.alone or not number.isdigit() or not number.strip("0"):
        return False
    return any(out.counts_failures(tests=case.check.family == "test") for out, _, _ in case.step.views)


def could_not_run(case: CheckCase, *, named: bool) -> bool:
    """For a check that failed: was it stopped by its surroundings, rather than by a fault that it found?"""
    if any(line.work == "some" and (line.tests or not line.failed) for line in case.found):
        return False
    failures = standing(case)
    if case.exited is False and case.exit_code in (126, 127):
        return True
    text = case.text[-20_000:] if case.step.views else ""
    if named:
        return bool(SANDBOXED.search(text))
    if any(line.kind == "unstarted" for line in failures) or NO_WAY_TO_RUN.search(text):
        return True
    if not case.found and _launcher_objected(case):
        return True
    found_faults = any(line.runner.family for line in failures)
    return not found_faults and (only_complained(case) or any(line.work == "idle" for line in case.found))


def _launcher_objected(case: CheckCase) -> bool:
    """All that it printed is a few words from a launcher, or from the shim of a version manager."""
    if not case.share.alone or not 0 < len(case.lines) <= 3 or not case.all_is_shown:
        return False
    launchers = {name.split()[0] for name in case.step.call.launchers}
    opening = re.findall(r"[a-z]+", case.lines[0][:LINE_CHARS].lower())[:1]
    by_name = not (launchers | _SHIMS).isdisjoint(opening)
    return by_name or (opening == ["error"] and bool(launchers) and case.check.runner.family == "test")


def failure_names(case: CheckCase) -> tuple[str, ...]:
    """The tests that failed, or else the findings, without digits. Sorted, so that two runs keep the same."""
    text = case.text if case.step.views else ""
    for sources in (FAILED_TESTS, FINDINGS)[case.check.family != "test" and not case.check.general :]:
        found = set()
        for source in [source for source in sources if cue_of(source) in text]:
            for start in lines_with(cue_of(source), text):
                if match := compiled(source).match(text, start, start + LINE_CHARS):
                    words = " ".join(group or "" for group in match.groups())
                    found.add(" ".join(re.sub(r"\d+", "", words).split()))
        # Go reports a test as well as its failed subtests, and only they tell one failure from another.
        if found := found - {name.rpartition("/")[0] for name in found} - {""}:
            return tuple(sorted(found)[:MAX_FAILURES])
    return ()
