"""Judge each check of a line, and let those that are decided decide the others."""

from dataclasses import dataclass, replace

from cully.journal.event import Result
from cully.shell.judge import work
from cully.shell.judge.case import CheckCase, Setting, Visibility
from cully.shell.judge.details import describe, is_a_check
from cully.shell.judge.echoes import Echoes
from cully.shell.judge.failures import could_not_run, failure_names, standing
from cully.shell.judge.flow import Observed, Ways, follow
from cully.shell.judge.left_out import left_out
from cully.shell.judge.passes import is_proven, passed_in_silence
from cully.shell.judge.rules import JudgingRule, first_rule
from cully.shell.judge.shares import OutputShare, gather
from cully.shell.model import CheckReading
from cully.shell.roles.changes import changes_around
from cully.shell.roles.filters import FILTERS
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.roles.reach import filtered_by, is_narrowed, reach

_Rulings = dict[CheckCase, JudgingRule]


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
    plan: LinePlan,
    exit_code: int | None,
    routine: Observed,
    echoes: Echoes,
    seen: Visibility,
    hint: bool,
    setting: Setting,
) -> LineResult:
    by_exit = follow(plan, routine)
    if by_exit is None:  # such as `pytest | tail` exiting 1, in a shell that has `pipefail` set
        by_exit, seen = first_fit(plan), seen._replace(suspect=True)
        routine, echoes.facts.succeeded = replace(routine, succeeded=None), None
    facts, by_echo = routine, by_exit
    for candidate in (echoes.facts, replace(echoes.facts, skipped=0)) if echoes.facts != routine else ():
        if candidate != routine and (ways := follow(plan, candidate)):
            facts, by_echo = candidate, ways
            break
    shares = gather(plan, seen.output.text, echoes, by_exit)
    for share in shares:
        if _may_be_an_old_log(plan, facts, share.step, by_echo):
            share.found, share.old_log = [], True
    cases = [
        CheckCase(
            each,
            seen,
            exit_code,
            _told(by_exit, each),
            _told(by_echo, each),
            by_echo.surely_ran(each.step),
            final=setting.final,
        )
        for each in shares
        if setting.final or is_a_check(each, seen.output.text)
    ]
    rulings = {case: first_rule(case) for case in cases}
    ways, unexplained = _deduce(plan, facts, rulings, by_echo)
    if hint and not any(rule.result == "failed" for rule in rulings.values()):
        for case in [case for case in _undecided(rulings) if ways.may_run(case.step)][-1:]:
            case.flagged = True
            rulings[case] = first_rule(case)
    ran = [case for case in cases if ways.may_run(case.step) or rulings[case].result == "failed"] or cases
    others = [step for step in plan.steps if ways.may_run(step)]
    checks = [
        _reading(case, rulings[case], others, {case.step.index for case in cases}, setting) for case in ran
    ]
    results = {check.result for check in checks}
    failed = unexplained or bool(setting.final and exit_code) or "failed" in results
    return LineResult(checks, "failed" if failed else "passed" if results == {"passed"} else "unknown", ways)


def _may_be_an_old_log(plan: LinePlan, facts: Observed, step: Step, ways: Ways) -> bool:
    """In `make && pytest >log; tail log`, the log is shown whether or not the check wrote it anew."""
    if ways.surely_ran(step):
        return False
    readers = [index for _, _, index in step.views if plan.steps[index].call.program in FILTERS]
    return any(
        follow(plan, replace(facts, ran=facts.ran | 1 << index, skipped=facts.skipped | 1 << step.index))
        for index in readers
    )


def _told(ways: Ways, share: OutputShare) -> bool | None:
    outcome = ways.outcome(share.step)
    return None if outcome and share.check.always_zero else outcome


def _undecided(rulings: _Rulings) -> list[CheckCase]:
    return [case for case, rule in rulings.items() if rule.result == "unknown"]


def _deduce(plan: LinePlan, given: Observed, rulings: _Rulings, ways: Ways) -> tuple[Ways, bool]:
    """Narrow the ways by what is decided. Also says whether a check that is left must have failed."""
    lone = len(rulings) == 1 and not _undecided(rulings)
    if len(plan.steps) == 1 or (lone and not any(step.ships for step in plan.steps)):
        return ways, False
    facts = replace(given, outcomes=dict(given.outcomes))
    for case, rule in rulings.items():
        if case.check.always_zero or _may_be_an_earlier_ones(case, rulings):
            continue
        if rule.result != "unknown" and case.step.rounds == 1 and not (case.exited or case.echoed):
            facts.outcomes[case.step.index] = rule.result == "passed"
        if rule.result != "unknown" or (case.found and not case.share.contested):
            facts.ran |= 1 << case.step.index
    narrower = follow(plan, facts)
    if narrower is None:
        return _deduce(plan, given, rulings, ways) if _withdraw_weak_results(rulings) else (ways, False)
    for case in _undecided(rulings):
        case.deduced, case.surely_ran = _told(narrower, case.share), narrower.surely_ran(case.step)
        rulings[case] = first_rule(case)
    # A check whose own end is known, but says nothing of the work tree, has no failure to account for.
    left = [case for case in _undecided(rulings) if case.deduced is None and not case.step.other_code]
    facts.outcomes.update((case.step.index, True) for case in left)
    return narrower, bool(left) and follow(plan, facts) is None


def _withdraw_weak_results(rulings: _Rulings) -> bool:
    """Where the results cannot all be true, take back those that rest on silence or on another's lines."""
    failed = [case for case, rule in rulings.items() if rule.applies is standing]
    firm = [case for case in failed if any(x.failed and x.kind != "trouble" for x in case.own_lines)]
    weak = [case for case in failed if firm and case not in firm and not case.share.alone]
    weak += [case for case, rule in rulings.items() if rule.applies is passed_in_silence]
    for case in weak:
        case.found = [line for line in case.found if not line.failed]
        case.seen = case.seen._replace(suspect=True)
        rulings[case] = first_rule(case)
    return bool(weak)


def _may_be_an_earlier_ones(case: CheckCase, rulings: _Rulings) -> bool:
    """In `npm run ci && npm test`, a failed test does not show that `ci` passed: it may run tests too."""
    return not case.surely_ran and any(
        other.step.index < case.step.index
        and other.check.delegates
        and (other.check.general or other.check.family == case.check.family or not case.own_lines)
        and other.share.end > case.share.start
        for other in _undecided(rulings)
    )


def _reading(
    case: CheckCase, rule: JudgingRule, steps: list[Step], checks: set[int], setting: Setting
) -> CheckReading:
    check, step, failed = case.check, case.step, rule.result == "failed"
    family, language = describe(case.share, case.text, failed=failed)
    family = "build" if rule.applies is work.only_built else family
    names = failure_names(case) if failed else ()
    after_changes, then_changed = changes_around(step, steps, checks)
    counted = bool(case.found) and not step.other_code
    asked = replace(reach(step, check, setting.exported), family=family, language=language)
    if family == "test" and rule.result == "passed":
        asked = filtered_by(asked, left_out(case, asked, setting.recipes))
    return CheckReading(
        check.label,
        step.identity,
        family,
        rule.result,
        language,
        is_narrowed(asked, check),
        failed and could_not_run(case, named=bool(names)),
        work.counts(case) if counted else None,
        rule.reason,
        step.folder,
        rule.name,
        work.skipped(case) if counted else None,
        names,
        after_changes,
        then_changed,
        asked,
        rule.result == "passed" and is_proven(case),
    )
