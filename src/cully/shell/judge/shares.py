"""Share out a line's output among its checks: which signs belong to which."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby

from cully.shell.judge.echoes import Echoes
from cully.shell.judge.flow import Ways
from cully.shell.judge.output import LINE_CHARS
from cully.shell.judge.runner_lines import RunnerLine, find_runner_lines
from cully.shell.parse.words import base_name
from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.runners import BY_NAME, RUNNERS
from cully.shell.runners.row import Runner
from cully.shell.runners.shared import CRASH, LAUNCH


@dataclass(slots=True, eq=False)
class OutputShare:
    step: Step
    check: CheckCall
    start: int = 0
    end: int = 0
    alone: bool = True
    """No other command wrote to this part of the output."""
    beside_files: bool = False
    """A command such as `cat` wrote there too, and may have shown an old log."""
    owns_the_rest: bool = False
    """A failure further down is still its own, whatever `echo` seems to stand between."""
    signs: list[RunnerLine] = field(default_factory=list)
    contested: bool = False
    """A sign that went to another check may have been this one's."""


@cache
def own_runners(runner: Runner) -> tuple[Runner, ...]:
    return (runner, *(BY_NAME[name] for name in runner.borrows.split(", ") if name))


@lru_cache(64)
def _runners_in(called: tuple[Runner, ...]) -> tuple[Runner, ...]:
    """Whose lines to look for. Task runners go last: what their tasks printed tells whose their lines are."""
    anything = any(runner.delegates for runner in called)
    own = {each for runner in called for each in own_runners(runner)}
    return (*(runner for runner in RUNNERS if anything or runner in own), LAUNCH, CRASH)


def gather(plan: LinePlan, text: str, marks: Echoes, ways: Ways) -> list[OutputShare]:
    found = [_locate(plan, step, step.check, text, marks) for step in plan.steps if step.check]
    visible = [each for each in found if each.step.views and ways.may_run(each.step)]
    if not visible or not text:
        return found
    runners = _runners_in(tuple(each.check.runner for each in visible))
    for runner, group in groupby(find_runner_lines(text, runners), lambda sign: sign.runner):
        by_claimants: dict[tuple[OutputShare, ...], list[RunnerLine]] = {}
        for sign in group:
            by_claimants.setdefault(_claimants(sign, visible, text), []).append(sign)
        for claimants, theirs in by_claimants.items():
            if claimants:
                _deal(theirs, list(claimants), runner, ways)
    for each in visible:
        each.signs.sort(key=lambda sign: sign.start)
    return found


def _locate(plan: LinePlan, step: Step, check: CheckCall, text: str, marks: Echoes) -> OutputShare:
    if not step.views:
        return OutputShare(step, check)
    shown_by = [index for _, _, index in step.views]
    first, last = min(shown_by), len(plan.steps) if step.background else max(shown_by)
    before = max((index for index in marks.places if index < first), default=-1)
    after = min((index for index in marks.places if index > last), default=len(plan.steps))
    others = [
        other
        for other in plan.steps[before + 1 : after]
        if other is not step and other.prints and other.role not in ("filter", "setup")
    ]
    followed = any(other.prints and other.role not in ("filter", "setup") for other in plan.steps[last + 1 :])
    # Some agents report standard error after all of standard output.
    owns_the_rest = not followed or (step.errors != step.out and not step.errors.filters)
    beside_files = any(other.role == "search" for other in others)
    start, end = marks.span(first, last, len(text))
    return OutputShare(step, check, start, end, not others, beside_files, owns_the_rest)


def _prefer(claimants: list[OutputShare], fits: Callable[[OutputShare], object]) -> list[OutputShare]:
    return [each for each in claimants if fits(each)] or claimants if len(claimants) > 1 else claimants


def _claimants(sign: RunnerLine, visible: list[OutputShare], text: str) -> tuple[OutputShare, ...]:
    able = [each for each in visible if _could_print(each, sign)]
    claimants = [each for each in able if each.start <= sign.start < each.end]
    if not claimants and sign.failed and sign.runner is not CRASH:
        claimants = [each for each in able if each.owns_the_rest and each.end <= sign.start]
    if sign.runner is CRASH:
        return tuple(each for each in claimants if each.alone)
    if sign.runner.family:
        family = sign.runner.family
        return tuple(
            _prefer(
                claimants,
                lambda each: not each.check.delegates or each.check.general or each.check.family == family,
            )
        )
    line = text[sign.start : sign.start + LINE_CHARS].partition("\n")[0]
    claimants = _prefer(claimants, lambda each: each.check.runner is sign.runner)
    named = [(each, each.check.task) for each in claimants if each.check.task]
    quoted = [
        each for each, task in named if any(form % task in line for form in ('"%s"', "`%s`", " %s]", "'%s'"))
    ]
    return tuple(quoted or claimants)


def _could_print(each: OutputShare, sign: RunnerLine) -> bool:
    if sign.runner is LAUNCH:
        call = each.step.call
        names = {base_name(word) for word in call.words[:2]} | {name.split()[0] for name in call.launchers}
        name = base_name(sign.name).strip("'")
        if not name:
            return bool(call.launchers)
        return name in names or (name.rstrip("3") == "python" and "python" in names) or each.check.delegates
    return each.check.delegates or sign.runner is CRASH or sign.runner in own_runners(each.check.runner)


def _deal(signs: list[RunnerLine], claimants: list[OutputShare], runner: Runner, ways: Ways) -> None:
    closings = [sign for sign in signs if sign.closes]
    if len(closings) != len(claimants):
        claimants = _prefer(claimants, lambda each: runner in own_runners(each.check.runner))
        claimants = _prefer(claimants, lambda each: not each.check.tentative)
        if closings:
            claimants = _prefer(claimants, lambda each: each.check.runner is runner)
    if len(claimants) == 1:
        claimants[0].signs += signs
    elif len(closings) == len(claimants):
        _deal_in_turn(signs, claimants)
    elif failures := [sign for sign in signs if sign.failed]:
        suspects = _prefer(claimants, lambda each: ways.outcome(each.step) is not True)
        if runner.family is None:
            suspects = _prefer(suspects, lambda each: any(sign.failed for sign in each.signs))
            suspects = _prefer(suspects, lambda each: all(sign.failed for sign in each.signs))
        suspects[0].signs += signs if len(suspects) == 1 else failures
        for each in suspects[1:]:
            each.contested = True
    elif len(closings) > len(claimants):
        for each in claimants:
            each.signs += signs if each is claimants[-1] else [sign._replace(tests=None) for sign in signs]
    else:  # one of them ended without its summary, and nothing tells which
        for each in claimants:
            each.contested = True


def _deal_in_turn(signs: list[RunnerLine], claimants: list[OutputShare]) -> None:
    """As many summaries as checks: each takes the signs up to its own, and the last words of its failure."""
    turn, closed = 0, None
    for sign in signs:
        if closed and not (closed.failed and sign.kind == "failure") and turn + 1 < len(claimants):
            turn, closed = turn + 1, None
        claimants[turn].signs.append(sign)
        closed = sign if sign.closes else closed
