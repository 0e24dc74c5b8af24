"""Know a task or a script by what the project's own files say that it runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.changes import may_change_files
from cully.shell.roles.checks import script_and_arguments
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.roles.planner import make_plan
from cully.shell.roles.programs import PLACEHOLDER

Recipes = Callable[[str, str, str], str | None]
"""From a runner's name, a task's name or a script's path, and a folder, to the commands that it runs."""
MAX_DEPTH = 3


def with_recipes(plan: LinePlan, recipes: Recipes) -> LinePlan:
    if not any(step.check and step.check.delegates for step in plan.steps):
        return plan
    checks = [_looked_up(step, recipes, 0) for step in plan.steps]
    if all(check is step.check for check, step in zip(checks, plan.steps, strict=True)):
        return plan
    steps = [
        replace(step, check=check) if check else step for check, step in zip(checks, plan.steps, strict=True)
    ]
    return replace(plan, steps=steps)


@lru_cache(64)
def _plan(recipe: str, folder: str) -> LinePlan:
    return make_plan(recipe, folder, folder, ())


def _looked_up(step: Step, recipes: Recipes, depth: int) -> CheckCall | None:
    check = step.check
    if not check or not check.delegates or step.call.partial or check.elsewhere or depth > MAX_DEPTH:
        return check
    name = check.task or (script_and_arguments(step.call)[0] if check.runner.name == "script" else "")
    recipe = recipes(check.runner.name, name, step.folder) if name else None
    if not recipe or not (plan := _plan(recipe, step.folder)).understood:
        return check
    if PLACEHOLDER.fullmatch(recipe):
        return replace(check, placeholder=True)
    found = [_looked_up(each, recipes, depth + 1) for each in plan.steps if each.check]
    inner = [each for each in found if each and not each.tentative]
    check = replace(check, mends=any(each.rewrites for each in inner))
    others = len(found) > len(inner) or any(not each.check and may_change_files(each) for each in plan.steps)
    if not inner or others:
        return check
    # Behind `;`, `|` or `||`, the exit code is not the checks' own, and their silence is not the task's.
    if not _stops_at_a_failure(plan):
        return check
    check = replace(check, inside=tuple(runner for each in inner for runner in each.inside or (each.runner,)))
    if not check.tentative and not check.general:
        return check
    main = next((each for each in inner if each.family == "test"), inner[-1])
    narrowed = main.narrowed or (check.narrowed and not check.tentative) or _has_arguments(step, name)
    several = len({each.family for each in inner}) > 1
    return replace(check, family=main.family, narrowed=narrowed, tentative=False, general=several)


def _stops_at_a_failure(plan: LinePlan) -> bool:
    """Whether the recipe exits 0 only if each of its checks did."""
    links = plan.block.links
    if any(len(link.stages) > 1 or link.after == "||" or link.negated or link.background for link in links):
        return False
    return all(isinstance(link.stages[0], Step) for link in links) and all(
        following.after == "&&" or link.errexit is not False or not _is_check(link.stages[0])
        for link, following in pairwise(links)
    )


def _is_check(node: object) -> bool:
    return isinstance(node, Step) and node.check is not None


def _has_arguments(step: Step, name: str) -> bool:
    return step.call.words[-1] != name
