"""Did the check do any work, and how many tests did it run?"""

import re

from cully.journal.event import TestCounts
from cully.shell.judge.banners import announces_placeholder
from cully.shell.judge.case import CheckCase
from cully.shell.judge.failures import standing
from cully.shell.judge.passes import passed_in_silence, summary_passed
from cully.shell.judge.plain_words import casts_doubt
from cully.shell.judge.runner_lines import RunnerLine

NO_TESTS_EXIT_CODE = 5
"""pytest's and unittest's, which tells an empty run from a failed one."""


def did_no_work(case: CheckCase) -> bool:
    # Some runners exit with an error for an empty run. A task may have failed for any other reason.
    said_so = not case.check.delegates and any(line.kind == "empty" for line in case.found)
    if False in (case.exited, case.echoed) and case.exit_code != NO_TESTS_EXIT_CODE and not said_so:
        return False
    idle = case.check.idle or _nothing_ran(case)
    return (idle or _never_began(case) or _only_printed(case)) and not standing(case)


def _only_printed(case: CheckCase) -> bool:
    if not case.check.delegates or case.check.declared or case.found:
        return False
    return case.check.placeholder or (case.start_is_shown and announces_placeholder(case.text))


def _never_began(case: CheckCase) -> bool:
    """A run that is allowed to find nothing shows no work, in whatever language it says so."""
    check = case.check
    if not case.exited or case.passes or not case.share.alone:
        return False
    if "--if-present" in check.options:
        return not case.lines and not check.silenced and case.all_is_shown
    return check.runner.always_counts and bool(case.lines) and case.all_is_shown and not case.found


def may_have_had_no_files(case: CheckCase) -> bool:
    """With an empty list, `xargs` and a loop succeed as quietly as the tool would."""
    if not (case.step.over_a_list or "xargs" in case.step.call.launchers) or case.check.declared:
        return False
    if case.found or (case.share.alone and case.lines):
        return False
    return bool(case.exited or case.echoed or case.deduced) or passed_in_silence(case)


def only_its_wrapper_passed(case: CheckCase) -> bool:
    """A script may go on past an error, and an unknown launcher may only have queued the run."""
    check, reworded = case.check, case.step.reworded
    if not (case.exited and (check.delegates or reworded)) or case.passes or not case.share.alone:
        return False
    if case.found:
        return bool(standing(case))
    expected = reworded and check.family == "test" and not check.delegates and not check.silent
    return casts_doubt(case.text, tests_expected=expected and case.all_is_shown)


def shows_only_empty_parts(case: CheckCase) -> bool:
    """Of many packages, the ones that a filter left ran no tests. The others may have."""
    if (
        not case.step.out.filters
        or case.check.parts
        or not any(line.runner.passing or line.runner.last_part for line in case.passes)
    ):
        return False
    in_parts = all(line.kind == "part" for line in case.passes)
    return in_parts and did_no_work(case) and not case.start_is_shown


def only_built(case: CheckCase) -> bool:
    return case.check.also_builds and bool(case.exited or summary_passed(case)) and did_no_work(case)


def _nothing_ran(case: CheckCase) -> bool:
    """Some line says that there was nothing to do, and none shows work."""
    if not any(line.work in ("idle", "vacant") or line.kind == "skipping" for line in case.found):
        return False
    lines = [line for line in case.found if case.check.family == "test" or not line.runner.is_about_tests]
    # `cargo test | tail` ends with the documentation's "0 passed", and the real run is above the cut.
    rest_unseen = not case.start_is_shown and not case.check.by_name
    idle = [line for line in lines if line.work == "idle" or (line.work == "vacant" and not rest_unseen)]
    if rest_unseen and any(x.runner.last_part and re.search(x.runner.last_part, case.text) for x in idle):
        return False
    if case.check.runner.empty_per_operand and len(idle) < len(case.check.scope.paths):
        return False
    if counts(case) == (0, 0) and skipped(case):
        return True
    if skips := [line for line in lines if line.kind == "skipping"]:
        idle += skips
        lines = [line for line in lines if line.tests or not (line.closes and line.runner is skips[0].runner)]
    idlers = {line.runner for line in idle}
    return bool(idle) and not any(
        line.work == "some"
        or (line.closes and line.runner not in idlers and line.runner.family == case.check.family)
        for line in lines
    )


def _counted(case: CheckCase) -> list[RunnerLine]:
    counted = list({line.start: line for line in case.found if line.tests}.values())
    summaries = [line for line in counted if line.kind == "summary"]
    if summaries and not case.check.delegates and case.step.rounds == 1:
        counted = summaries[-1:]
    return [line for line in counted if line.runner.name != "script"] or counted


def _skipped_singly(case: CheckCase) -> int:
    return sum(line.kind == "skipping" for line in case.found)


def counts(case: CheckCase) -> TestCounts | None:
    tests = [line.tests for line in _counted(case) if line.tests]
    if not tests:
        return None
    passed = max(sum(each.passed for each in tests) - _skipped_singly(case), 0)  # CTest counts them in
    return TestCounts(passed, sum(each.failed for each in tests))


def skipped(case: CheckCase) -> int | None:
    """None unless the output tells: `go test` lists its tests only with `-v`."""
    if counted := _counted(case):
        return sum(line.skipped for line in counted) + _skipped_singly(case)
    listed = any(line.kind in ("passing", "skipping") and line.runner.skipping for line in case.found)
    return _skipped_singly(case) if listed and case.all_is_shown else None
