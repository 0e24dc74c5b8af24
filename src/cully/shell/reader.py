"""Read one shell call: what it ran, and how it ended. docs/reference/checks.md gives the rules.

parse/      the line as a tree
roles/      its steps, what each is for, and where its output goes
recipes.py  what the project's files say of its tasks
judge/      one result for each check, from the exit code and the output
runners/    the table of runners, which the last two read
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from cully.config.project import OwnCheck
from cully.journal.event import Result, Shipment
from cully.shell.judge.case import Setting, Visibility
from cully.shell.judge.decide import decide, first_fit
from cully.shell.judge.echoes import read_echoes, routine_outcomes, went_through
from cully.shell.judge.flow import Observed, Ways, follow
from cully.shell.judge.output import Output, clean
from cully.shell.model import Reach, Reading, Recipes
from cully.shell.recipes import formats, with_recipes
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.roles.planner import make_plan
from cully.shell.roles.programs import is_chore, is_probe, label_of
from cully.shell.roles.reach import reach
from cully.shell.roles.scope import narrows, readers

CACHED_LINES, CACHED_LENGTH = 128, 2000
_STOPPED = (129, 130, 137, 141, 143)
"""A signal from outside ended the line, which says nothing of its work."""

_COMPLAINT = re.compile(r"(?i)\berror\b|not found|no such|no module|failed to|denied|:\d+:\d+: ")
_NO_OUTPUT = Output("", gapped=False)
_cached_plan = lru_cache(CACHED_LINES)(make_plan)


def read_call(
    command: str,
    exit_code: int | None,
    output: str,
    *,
    cwd: str,
    root: str,
    own_checks: Sequence[OwnCheck] = (),
    failure_hint: bool = False,
    truncated: bool = False,
    recipes: Recipes | None = None,
    exported: Collection[str] = (),
    final: bool = False,
    ended: bool = False,
) -> Reading:
    """Never raises, and does no I/O but through `recipes`, which looks up what a task runs.

    `failure_hint` is the agent's own suspicion of a failure behind exit code 0. `truncated` means that some
    of the output is missing, which may be its end or all of it. `exported` names the narrowing variables in
    force, from earlier `Reading.exports` or `narrowing_variables`. `final` is for a named check that Cully
    ran itself: its exit code decides, whatever it printed. `ended` says that a line with no exit code ran
    to its end, so that its output tells as much as it does behind a pipe.
    """
    try:
        return read_or_raise(
            command,
            exit_code,
            output,
            cwd,
            root,
            tuple(own_checks),
            failure_hint,
            truncated,
            recipes,
            exported,
            final,
            ended,
        )
    except Exception:  # a fault in here must not cost the step, and a traceback could hold the command
        return Reading("other", None, command, "", "unknown")


def reach_of(command: str, *, cwd: str, root: str, recipes: Recipes | None = None) -> tuple[Reach, ...]:
    """What each check of the line would check, going by its words and the project's files alone.

    A runner that is known to check nothing is left out. Such a task is not opaque, and has nothing inside.
    """
    plan = _plan_of(command, cwd, root, ())
    steps = (with_recipes(plan, recipes, root) if recipes else plan).steps
    checks = [(step, step.check) for step in steps if step.check]
    return tuple(reach(step, x) for step, x in checks if not x.tentative and (x.delegates or not x.idle))


def narrowing_variables(environment: Mapping[str, str]) -> frozenset[str]:
    """Of a whole environment, only those count that some runner is known to read."""
    return frozenset(name for name in readers() if narrows(name, environment.get(name, "")))


def may_check(
    command: str, *, cwd: str, root: str, own_checks: Sequence[OwnCheck] = (), recipes: Recipes | None = None
) -> bool:
    """Whether any exit code and output could make the line a check. Never raises."""
    try:
        plan = _plan_of(command, cwd, root, tuple(own_checks))
        if plan.guessed and not any(step.check for step in plan.steps):
            plan = _plan_of(command, cwd, root, tuple(own_checks), False)
        return any(step.check for step in plan.steps)
    except Exception:  # `read_call` finds no check in such a line either
        return False


def folders_of_line(command: str, *, cwd: str, root: str) -> set[str]:
    """Where its commands run. Some may be folders that cannot be known, such as `$DIR`. Never raises."""
    try:
        steps = _plan_of(command, cwd, root, ()).steps
        folders = {
            reach(step, step.check).folder if step.check else step.folder
            for step in steps
            if step.role != "setup"
        }
    except Exception:
        return {cwd}
    return folders or {cwd}


def _plan_of(command: str, cwd: str, root: str, own: tuple[OwnCheck, ...], guess: bool = True) -> LinePlan:
    return (_cached_plan if len(command) <= CACHED_LENGTH else make_plan)(command, cwd, root, own, guess)


def read_or_raise(
    command: str,
    exit_code: int | None,
    raw: str,
    cwd: str,
    root: str,
    own_checks: tuple[OwnCheck, ...] = (),
    failure_hint: bool = False,
    truncated: bool = False,
    recipes: Recipes | None = None,
    exported: Collection[str] = (),
    final: bool = False,
    ended: bool = False,
) -> Reading:
    # zsh ends the line at `status=$?`, so that the exit code is no command's.
    if exit_code and (exit_code < 0 or exit_code in _STOPPED or "read-only variable: " in raw[-300:]):
        exit_code, truncated = None, True
    plan, setting = _plan_of(command, cwd, root, own_checks), Setting(recipes, exported, final, ended)
    known = with_recipes(plan, recipes, root) if recipes else plan
    reading = _read(known, exit_code, raw, failure_hint, truncated, setting)
    if plan.guessed and not reading.checks:  # no launcher after all, so its arguments are no programs
        plan = _plan_of(command, cwd, root, own_checks, False)
        reading = _read(plan, exit_code, raw, failure_hint, truncated, setting)
    left = dict(plan.exports).items()
    reading.exports = tuple((name, value is not None and narrows(name, value)) for name, value in left)
    return reading


def _read(
    plan: LinePlan, exit_code: int | None, raw: str, failure_hint: bool, truncated: bool, setting: Setting
) -> Reading:
    checks = [step.check for step in plan.steps if step.check]
    if not checks and not exit_code and (search := _plain_search(plan)):
        label = label_of(search.call, trusted=plan.understood)
        return Reading(
            "search", label, plan.identity, plan.filters, "unknown" if exit_code is None else "passed"
        )
    output = _NO_OUTPUT
    if checks or exit_code or any(step.ships for step in plan.steps):
        numbered = any(step.role == "filter" and _numbers_lines(step) for step in plan.steps)
        output = clean(raw, tasks=any(check.delegates for check in checks), numbered=numbered)
    finished = (exit_code is not None or setting.ended) and not truncated
    routine = Observed(None if exit_code is None else exit_code == 0, routine_outcomes(plan, output.text))
    marks = read_echoes(plan, output, routine, complete=finished and bool(checks))
    if checks:
        seen = Visibility(output, finished and plan.understood, failure_hint, truncated)
        outcome = decide(plan, exit_code, routine, marks, seen, failure_hint, setting)
        if outcome.checks:
            failed = [check for check in outcome.checks if check.result == "failed"]
            tests = [check for check in outcome.checks if check.family == "test"]
            return Reading(
                "check",
                (failed or tests or outcome.checks)[0].label,
                plan.identity,
                plan.filters,
                outcome.result,
                tuple(outcome.checks),
                hidden=outcome.result == "failed" and exit_code == 0,
                ships=_ships(plan, outcome.ways, exit_code, output.text),
                formatted=_formatted(plan, outcome.ways, exit_code, raw),
            )
    return _read_other(
        plan, exit_code, routine, first_fit(plan, marks.facts, routine), output.text or raw[-2000:]
    )


def _plain_search(plan: LinePlan) -> Step | None:
    """The first search of a line that does nothing else. Unless it fails, there is no more to find out."""
    acting = [step for step in plan.steps if step.role not in ("setup", "filter")]
    return acting[0] if acting and all(step.role == "search" for step in acting) else None


def _numbers_lines(step: Step) -> bool:
    return step.call.program in ("grep", "egrep", "rg") and any(
        word.startswith("-") and word[1:2].isalpha() and "n" in word for word in step.call.arguments
    )


def _read_other(plan: LinePlan, exit_code: int | None, routine: Observed, ways: Ways, text: str) -> Reading:
    acting = [step for step in plan.steps if step.role not in ("setup", "filter")]
    working = [step for step in acting if step.role != "search" and not is_probe(step.call)]
    searches = not working and any(step.role == "search" for step in acting)
    failed = [step for step in working if ways.outcome(step) is False]
    main = next(iter(failed or _what_matters(working, ways) or acting or plan.steps), None)
    label = None
    if main:
        trusted = plan.understood and _is_a_program(main, exit_code, ways, text)
        named = main.check and (trusted or main.check.runner.name != "script")
        label = main.check.label if main.check and named else label_of(main.call, trusted=trusted)
    result: Result
    if exit_code is None or any(
        step.call.words[1:2] == ("check",) for step in working if step.call.program == "cully"
    ):
        result = "unknown"
    elif exit_code == 0:
        result = "passed" if not working or (not failed and ways.outcome(working[-1])) else "unknown"
    elif _only_an_answer(plan, exit_code, routine):
        result = "unknown" if working else "passed"
    else:
        result = "failed"
    kind: Literal["search", "other"] = "search" if searches else "other"
    folder = next((step.folder for step in plan.steps if step.ships), "")
    return Reading(
        kind,
        label,
        plan.identity,
        plan.filters,
        result,
        ships=_ships(plan, ways, exit_code, text),
        folder=folder,
        formatted=_formatted(plan, ways, exit_code, text),
    )


def _what_matters(steps: list[Step], ways: Ways) -> list[Step]:
    """A commit or push, or else what is more than a chore."""
    shipping = [step for step in steps if step.ships and ways.may_run(step)]
    # A word that may never have been run is named only if it is a program that Cully knows.
    named = [
        step
        for step in steps
        if ways.surely_ran(step) or (ways.may_run(step) and label_of(step.call, trusted=False))
    ]
    return shipping or [step for step in named if not is_chore(step.call)] or steps


def _is_a_program(step: Step, exit_code: int | None, ways: Ways, text: str) -> bool:
    """A word that the shell could not run may be anything, such as a token after a stray space."""
    if ways.outcome(step):
        return True
    word = "".join(step.call.words[:1])
    stray = step.call.assignments and (step.call.assignments[-1].endswith("=") or "/" not in word)
    refused = (
        re.search(rf"(?m)^\S+ (?:.* )?{re.escape(word[:200])}(?: ?: |$)", text[-2000:])
        if word in text
        else None
    )
    return not (stray or refused or exit_code in (126, 127))


def _only_an_answer(plan: LinePlan, exit_code: int, routine: Observed) -> bool:
    """Whether a search with no match, or a probe, is enough to explain the exit code."""
    probes = {step.index for step in plan.steps if is_probe(step.call, exit_code)}
    if not probes or not plan.understood:
        return False
    others = {step.index: True for step in plan.steps if step.index not in probes}
    return follow(plan, replace(routine, outcomes=others)) is not None


def _ships(plan: LinePlan, ways: Ways, exit_code: int | None, text: str) -> Shipment | None:
    shipped = {
        step.ships
        for step in plan.steps
        if step.ships
        and ways.may_pass(step)
        and (ways.outcome(step) or went_through(step, text, line_failed=bool(exit_code)))
    }
    return "push" if "push" in shipped else "commit" if "commit" in shipped else None


def _formatted(plan: LinePlan, ways: Ways, exit_code: int | None, text: str) -> tuple[str, ...]:
    """Where the exit code is another command's, a formatter that did not complain has done its work."""
    tools: list[str] = []
    for step in plan.steps:
        if (found := formats(step, step.check)) and ways.may_pass(step) and ways.surely_ran(step):
            heard = exit_code is not None and step.errors.hides_nothing and not step.background
            if ways.outcome(step) or (heard and not _COMPLAINT.search(text[-20_000:])):
                tools += found
    return tuple(dict.fromkeys(tools))
