"""Share out a line's output among its checks: which lines belong to which."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby

from cully.shell.judge.banners import BANNER
from cully.shell.judge.echoes import Echoes
from cully.shell.judge.flow import Ways
from cully.shell.judge.output import LINE_CHARS
from cully.shell.judge.plain_words import read_plain_words
from cully.shell.judge.runner_lines import RunnerLine, find_runner_lines
from cully.shell.parse.words import base_name
from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.filters import SCREEN
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.runners import BY_NAME, RUNNERS
from cully.shell.runners.row import Runner
from cully.shell.runners.shared import CRASH, LAUNCH, REWORDED


@dataclass(slots=True, eq=False)
class OutputShare:
    step: Step
    check: CheckCall
    start: int = 0
    end: int = 0
    alone: bool = True
    """No other command wrote to this part of the output."""
    among_checks: bool = True
    """Only checks did."""
    beside_files: bool = False
    """A command such as `cat` wrote there too, and may have shown an old log."""
    owns_the_rest: bool = False
    """A failure further down is still its own, whatever `echo` seems to stand between."""
    found: list[RunnerLine] = field(default_factory=list)
    contested: bool = False
    """A line that went to another check may have been this one's."""
    old_log: bool = False
    """What is shown of it may be an earlier run's."""
    possible: list[str] = field(default_factory=list)
    """For a check that gave no sign: the lines that are not plainly another check's."""


@cache
def own_runners(runner: Runner) -> tuple[Runner, ...]:
    return (runner, *(BY_NAME[name] for name in runner.borrows.split(", ") if name))


@lru_cache(64)
def _runners_in(called: tuple[Runner, ...], anything: bool) -> tuple[Runner, ...]:
    """Whose lines to look for. Task runners go last: what their tasks printed tells whose their lines are."""
    own = {each for runner in called for each in own_runners(runner)}
    return (
        *(runner for runner in RUNNERS if runner in own or (anything and not runner.plain_lines)),
        REWORDED,
        LAUNCH,
        CRASH,
    )


def gather(plan: LinePlan, text: str, marks: Echoes, ways: Ways) -> list[OutputShare]:
    shares = [_locate(plan, step, step.check, text, marks) for step in plan.steps if step.check]
    visible = [each for each in shares if each.step.views and ways.may_run(each.step)]
    if len(visible) > 1:
        visible = [each for each in visible if each is visible[0] or not _left_no_trace(each, ways, text)]
    if not visible or not text:
        return shares
    runners = _runners_in(
        tuple(runner for each in visible for runner in (each.check.runner, *each.check.via)),
        any(each.check.delegates for each in visible),
    )
    for runner, group in groupby(
        _best_readings(find_runner_lines(text, runners), visible), lambda line: line.runner
    ):
        by_claimants: dict[tuple[OutputShare, ...], list[RunnerLine]] = {}
        for line in group:
            by_claimants.setdefault(_claimants(line, visible, text), []).append(line)
        for claimants, theirs in by_claimants.items():
            if claimants:
                _deal(theirs, _surest(list(claimants), theirs, plan, ways), runner, ways)
    for each in visible:
        each.found.sort(key=lambda line: line.start)
        if _is_untold(each):
            each.found += read_plain_words(
                each.check, text, each.start, each.end, reworded=each.step.reworded, closed=bool(each.found)
            )
    for each in visible:
        if not each.found:
            each.possible = _between_neighbours(each, visible, text)
    return shares


def _is_untold(share: OutputShare) -> bool:
    """Its end is shown, and no known line says whether it did any work."""
    if not share.alone or any(share.check.delegates or line.work or line.failed for line in share.found):
        return False
    return any(out.keeps_the_end for out, _, _ in share.step.views)


def _best_readings(lines: list[RunnerLine], visible: list[OutputShare]) -> list[RunnerLine]:
    """`Found 1 error.` may be a linter's or a compiler's. It is whichever the line has a check for."""
    if len(visible) == 1:
        return lines
    families = {each.check.family for each in visible}
    expected = {line.start for line in lines if line.runner.family in families}
    return [line for line in lines if line.start not in expected or line.runner.family in (None, *families)]


def _between_neighbours(share: OutputShare, visible: list[OutputShare], text: str) -> list[str]:
    """Commands print in turn, so its output lies between the earlier checks' lines and the later ones'."""
    start, end, step = share.start, share.end, share.step
    neighbours = [
        each for each in visible if each.found and each.start < share.end and share.start < each.end
    ]
    if share.alone or step.errors != step.out:
        return text[start:end].strip("\n").splitlines()
    for each in neighbours:
        if each.step.index < step.index:
            start = max(start, (text + "\n").find("\n", each.found[-1].end))
        else:
            end = min(end, each.found[0].start)
    runners = {each.check.runner for each in neighbours} | {
        x.runner for each in neighbours for x in each.found
    }
    chatter = [runner.chatter for runner in runners if runner.chatter]
    lines = text[start:end].strip("\n").splitlines()
    return [line for line in lines if not any(re.match(each, line[:LINE_CHARS].strip()) for each in chatter)]


def _left_no_trace(share: OutputShare, ways: Ways, text: str) -> bool:
    """In `vitest && pnpm check`, a pnpm that neither announced nor reported anything claims no lines."""
    check, step = share.check, share.step
    if not check.runner.reports_every_failure or check.silenced or ways.surely_ran(step):
        return False
    if step.out.filters or step.errors.target != SCREEN or BANNER.search(text):
        return False
    return not any(line.failed for line in find_runner_lines(text, (check.runner, LAUNCH)))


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
    return OutputShare(
        step, check, start, end, not others, all(other.check for other in others), beside_files, owns_the_rest
    )


def _prefer(claimants: list[OutputShare], fits: Callable[[OutputShare], object]) -> list[OutputShare]:
    return [each for each in claimants if fits(each)] or claimants if len(claimants) > 1 else claimants


def _claimants(line: RunnerLine, visible: list[OutputShare], text: str) -> tuple[OutputShare, ...]:
    able = [each for each in visible if _could_print(each, line)]
    claimants = [each for each in able if each.start <= line.start < each.end]
    if not claimants and line.failed and line.runner is not CRASH:
        claimants = [each for each in able if each.owns_the_rest and each.end <= line.start]
    if line.runner is CRASH:
        return tuple(each for each in claimants if each.alone or (len(visible) == 1 and each.among_checks))
    if line.runner.family:
        family = line.runner.family
        if family != "test":
            claimants = _prefer(
                claimants,
                lambda each: line.runner in own_runners(each.check.runner) or each.check.family != "test",
            )
        return tuple(
            _prefer(
                claimants,
                lambda each: not each.check.delegates or each.check.general or each.check.family == family,
            )
        )
    words = text[line.start : line.start + LINE_CHARS].partition("\n")[0]
    claimants = _prefer(claimants, lambda each: each.check.runner is line.runner)
    named = [(each, each.check.task) for each in claimants if each.check.task]
    quoted = [
        each for each, task in named if any(form % task in words for form in ('"%s"', "`%s`", " %s]", "'%s'"))
    ]
    return tuple(quoted or claimants)


def _could_print(each: OutputShare, line: RunnerLine) -> bool:
    if line.runner is LAUNCH:
        call = each.step.call
        names = {
            base_name(word) for word in (*call.words[:2], *(word for word in call.words if "*" in word))
        } | {name.split()[0] for name in call.launchers}
        name = base_name(line.name).strip("'")
        if not name:
            return bool(call.launchers)
        return name in names or (name.rstrip("3") == "python" and "python" in names) or each.check.delegates
    inside = each.check.delegates and not line.runner.plain_lines
    return inside or line.runner in (CRASH, *each.check.via, *own_runners(each.check.runner))


def _surest(
    claimants: list[OutputShare], lines: list[RunnerLine], plan: LinePlan, ways: Ways
) -> list[OutputShare]:
    """In `cargo test && cargo build`, a lone `Finished` is the first's: the second may never have run."""
    closings = sum(line.closes for line in lines)
    while 0 < closings < len(claimants) and not ways.surely_ran(claimants[-1].step):
        if claimants[-2].check.delegates or any(link.after == "||" for link in plan.block.links):
            break
        claimants.pop()
    return claimants


def _deal(lines: list[RunnerLine], claimants: list[OutputShare], runner: Runner, ways: Ways) -> None:
    closings = [line for line in lines if line.closes]
    if len(closings) != len(claimants):
        claimants = _prefer(claimants, lambda each: runner in own_runners(each.check.runner))
        claimants = _prefer(claimants, lambda each: not each.check.tentative)
        if closings:
            claimants = _prefer(claimants, lambda each: each.check.runner is runner)
    if len(claimants) == 1:
        claimants[0].found += lines
    elif len(closings) == len(claimants):
        _deal_in_turn(lines, claimants)
    elif failures := [line for line in lines if line.failed]:
        suspects = _prefer(claimants, lambda each: ways.outcome(each.step) is not True)
        if runner.family is None:
            suspects = _prefer(suspects, lambda each: any(line.failed for line in each.found))
            suspects = _prefer(suspects, lambda each: all(line.failed for line in each.found))
        suspects[0].found += lines if len(suspects) == 1 else failures
        for each in suspects[1:]:
            each.contested = True
    elif len(closings) > len(claimants):
        for each in claimants:
            each.found += (
                lines if each is claimants[-1] else [line._replace(tests=None, skipped=0) for line in lines]
            )
    else:  # one of them ended without its summary, and nothing tells which
        for each in claimants:
            each.contested = True


def _deal_in_turn(lines: list[RunnerLine], claimants: list[OutputShare]) -> None:
    """As many summaries as checks: each takes the lines up to its own, and the last words of its failure."""
    turn, closed = 0, None
    for line in lines:
        if closed and not (closed.failed and line.kind == "failure") and turn + 1 < len(claimants):
            turn, closed = turn + 1, None
        claimants[turn].found.append(line)
        closed = line if line.closes else closed
