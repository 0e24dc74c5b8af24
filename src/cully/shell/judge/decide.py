"""Weigh the exit code, the echoes and the runners' words into one result for each check."""

from dataclasses import dataclass, replace

from cully.journal.event import Result
from cully.shell.judge.details import counts, describe, reports_failed_tests
from cully.shell.judge.echoes import Echoes
from cully.shell.judge.flow import Observed, Ways, follow
from cully.shell.judge.rules import Judgement, Visibility, judge
from cully.shell.judge.shares import OutputShare, gather
from cully.shell.model import CheckReading
from cully.shell.roles.plan import LinePlan

NOT_FOUND = (126, 127)
TIMED_OUT = 124
_RESULTS: dict[bool | None, Result] = {True: "passed", False: "failed", None: "unknown"}


@dataclass(slots=True)
class LineResult:
    checks: list[CheckReading]
    result: Result
    ways: Ways


def first_fit(plan: LinePlan, *candidates: Observed) -> Ways:
    """The ways under the first set of facts that can be true."""
    for facts in candidates:
        if ways := follow(plan, facts):
            return ways
    ways = follow(plan, Observed())
    assert ways, "a line can always go some way"
    return ways


def decide(
    plan: LinePlan, exit_code: int | None, routine: Observed, marks: Echoes, seen: Visibility, hint: bool
) -> LineResult:
    by_exit = follow(plan, routine)
    if by_exit is None:  # such as `pytest | tail` exiting 1, in a shell that has `pipefail` set
        by_exit, seen = first_fit(plan), seen._replace(suspect=True)
        routine, marks.facts.succeeded = replace(routine, succeeded=None), None
    facts, by_echo = routine, by_exit
    for candidate in (marks.facts, replace(marks.facts, skipped=0)) if marks.facts != routine else ():
        if candidate != routine and (ways := follow(plan, candidate)):
            facts, by_echo = candidate, ways
            break
    found = [each for each in gather(plan, seen.output.text, marks, by_exit) if _counts_as_check(each)]
    verdicts = {each: _weigh(each, exit_code, by_exit, by_echo, seen) for each in found}
    ways, unexplained = _eliminate(plan, facts, verdicts, by_echo)
    if hint and not any(verdict.passed is False for verdict in verdicts.values()):
        for each in [each for each in found if verdicts[each].passed is None and ways.may_run(each.step)][
            -1:
        ]:
            verdicts[each] = Judgement(False, "the agent saw a failure in its output")
    ran = [each for each in found if ways.may_run(each.step) or verdicts[each].passed is False]
    checks = [_reading(each, verdicts[each], seen) for each in ran]
    checks = checks or [_reading(each, Judgement(None, "it did not run"), seen) for each in found]
    results = {check.result for check in checks}
    failed = unexplained or "failed" in results
    return LineResult(checks, "failed" if failed else "passed" if results == {"passed"} else "unknown", ways)


def _counts_as_check(share: OutputShare) -> bool:
    return not share.check.tentative or any(
        sign.closes and sign.runner.family == "test" for sign in share.signs
    )


def _weigh(
    share: OutputShare, exit_code: int | None, by_exit: Ways, by_echo: Ways, seen: Visibility
) -> Judgement:
    step, trusted = share.step, not share.check.always_zero
    own_exit = by_exit.outcome(step)
    if own_exit and trusted:
        if reports_failed_tests(share):
            return Judgement(False, "it exited 0, but its summary counts failed tests", True)
        return Judgement(True, "the exit code is its own", True)
    said, echoed = judge(share, seen), by_echo.outcome(step)
    if own_exit is False:
        if exit_code == TIMED_OUT and said.passed and said.firm:
            return Judgement(None, "it reported a pass, and then ran out of time")
        unstarted = said.unstarted or exit_code in NOT_FOUND
        return Judgement(False, "the exit code is its own", True, unstarted)
    if echoed is False:
        return Judgement(False, "the commands after it show that it failed", True, said.unstarted)
    if echoed and trusted and not (said.passed is False and said.firm) and not said.unstarted:
        return Judgement(True, "the commands after it show that it passed", True)
    if said.passed and not said.firm and not by_echo.surely_ran(step):
        return Judgement(None, "it may not have run")
    return said


def _eliminate(
    plan: LinePlan, facts: Observed, verdicts: dict[OutputShare, Judgement], ways: Ways
) -> tuple[Ways, bool]:
    """Let the decided checks decide the others. Also says whether one that is left must have failed."""
    if len(plan.steps) == 1:
        return ways, False
    lone = [verdict.passed is not None for verdict in verdicts.values()] == [True]
    if lone and not any(step.ships for step in plan.steps):
        return ways, False
    facts = replace(facts, outcomes=dict(facts.outcomes))
    for each, verdict in verdicts.items():
        if each.check.always_zero:
            continue
        if verdict.passed is not None and each.step.rounds == 1:
            facts.outcomes[each.step.index] = verdict.passed
        if verdict.passed is not None or (each.signs and not each.contested):
            facts.ran |= 1 << each.step.index
    narrower = follow(plan, facts)
    if narrower is None:
        return ways, False
    for each, verdict in verdicts.items():
        outcome = narrower.outcome(each.step)
        if verdict.passed is None and outcome is not None and not (outcome and each.check.always_zero):
            verdicts[each] = Judgement(
                outcome, "the exit code and the other commands' results leave nothing else"
            )
    if not (undecided := [each for each, verdict in verdicts.items() if verdict.passed is None]):
        return narrower, False
    facts.outcomes.update((each.step.index, True) for each in undecided)
    return narrower, follow(plan, facts) is None


def _reading(share: OutputShare, verdict: Judgement, seen: Visibility) -> CheckReading:
    check = share.check
    family, language = describe(share, seen.output.text, failed=verdict.passed is False)
    return CheckReading(
        check.label,
        share.step.identity,
        family,
        _RESULTS[verdict.passed],
        language,
        check.narrowed,
        verdict.unstarted,
        counts(share),
        verdict.why,
        share.step.folder,
    )
