"""Know a task, a script or a runner by what the project's own files say of it."""

import re
import shlex
from dataclasses import replace
from functools import lru_cache

from cully.shell.judge.flow import Observed, follow
from cully.shell.model import CHECKS_NOTHING, Recipes
from cully.shell.parse.syntax import MARK
from cully.shell.parse.words import Words, names, options
from cully.shell.roles.arguments import CheckCall, moved
from cully.shell.roles.changes import may_change_files
from cully.shell.roles.formatters import rewriting_tool
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.roles.planner import make_plan
from cully.shell.roles.reach import is_narrowed, reach
from cully.shell.roles.tasks import forwarded_filters

MAX_DEPTH, MAX_LOOKUPS = 6, 64
_ARGUMENTS = re.compile(r'"\$(?:[@*]|\{[@*]\})"|\$(?:[@*]|\{[@*]\})')
_APPENDING = frozenset(("npm", "pnpm", "yarn", "bun", "node --run", "deno task", "composer", "mise"))
"""They put a task's arguments after its last command."""
_OTHER_FILE = names("-f --file --makefile --justfile")


def with_recipes(plan: LinePlan, recipes: Recipes, root: str) -> LinePlan:
    lookup = _Lookup(recipes, root)
    checks = [step.check and lookup.check(step, step.check, 0) for step in plan.steps]
    if all(check is step.check for check, step in zip(checks, plan.steps, strict=True)):
        return plan
    steps = [
        replace(step, check=check) if check else step for check, step in zip(checks, plan.steps, strict=True)
    ]
    return replace(plan, steps=steps)


@lru_cache(64)
def _plan(recipe: str, folder: str, root: str) -> LinePlan:
    return make_plan(recipe, folder, root, (), own_shell=False)


class _Lookup:
    def __init__(self, recipes: Recipes, root: str) -> None:
        self.recipes, self.root, self.count = recipes, root, 0

    def check(self, step: Step, check: CheckCall, depth: int) -> CheckCall:
        if check.runner.name == "tsc":
            return replace(check, idle=True) if self.has_no_files(step, check) else check
        if not check.delegates or depth > MAX_DEPTH or _is_elsewhere(check):
            return check
        recipe = self.recipe(step, check)
        if not recipe:
            return check
        plain = self.read(step, replace(check, prebuilt=False), recipe, (), depth)
        forwarded = check.scope.forwarded
        if not forwarded or any(MARK in word for word in forwarded):
            return plain
        given = self.read(step, replace(check, prebuilt=False), recipe, forwarded, depth)
        if given.runs == plain.runs:  # the arguments went to no check that is known
            return plain
        # The runner that gets them knows better than the task whether they are harmless.
        filters = [each for each in given.scope.filters if each not in forwarded_filters(forwarded)]
        if _extent(given) != _extent(plain):
            filters.append(" ".join(forwarded))
        return replace(given, scope=given.scope._replace(filters=tuple(filters)))

    def has_no_files(self, step: Step, check: CheckCall) -> bool:
        """Only `tsc --build` follows a project's references."""
        if not check.options.isdisjoint(("-b", "--build")) or _is_elsewhere(check):
            return False
        projects = [moved(step.folder, path) for path in check.scope.paths or (".",)]
        return all(self.recipes("tsc", CHECKS_NOTHING, path) for path in projects)

    def recipe(self, step: Step, check: CheckCall) -> str | None:
        name, tasks = check.runner.name, check.tasks
        self.count += 1
        if self.count > MAX_LOOKUPS:
            return None
        if len(tasks) > 1:
            return " && ".join(f"{step.call.program} {shlex.quote(task)}" for task in tasks)
        return self.recipes(name, check.script or "".join(tasks), step.folder)

    def read(self, step: Step, check: CheckCall, recipe: str, arguments: Words, depth: int) -> CheckCall:
        if check.runner.name in _APPENDING and not _ARGUMENTS.search(recipe):
            recipe = recipe.rstrip() + " $@"
        plan = _plan(_ARGUMENTS.sub(lambda _: shlex.join(arguments), recipe), step.folder, self.root)
        if not plan.understood:
            return check
        if all(map(_only_prints, plan.steps)):
            return replace(check, placeholder=True, is_read=True)
        found = {each: self.check(each, each.check, depth + 1) for each in plan.steps if each.check}
        # Behind `;`, `|` or `||`, a command may fail or be left out while the task exits 0.
        ways = follow(plan, Observed(succeeded=True))
        certain = [each for each in plan.steps if ways and ways.outcome(each)]
        empty = [each for each, inner in found.items() if inner.idle or inner.placeholder]
        inner = {
            each: replace(found[each], prebuilt=False)
            for each in certain
            if each in found and each not in empty and not found[each].tentative
        }
        rest = [
            x for x in plan.steps if x.role not in ("setup", "filter") and x not in inner and x not in empty
        ]
        check = replace(
            check,
            runs=tuple(reach(*pair) for pair in inner.items()),
            is_read=not rest,
            idle=not inner and not rest and any(found[each].idle for each in empty),
            placeholder=not inner and not rest and bool(empty),
            mends=any(each.rewrites for each in found.values()),
            formats=tuple(tool for each in certain for tool in formats(each, found.get(each))),
        )
        alone = not any(each in found or may_change_files(each) for each in rest)
        return _known_by(check, list(inner.values()), alone=alone) if inner else check


def formats(step: Step, check: CheckCall | None) -> Words:
    """The formatters that a step runs to rewrite files."""
    if check and (check.formats or not check.tentative):
        return check.formats
    return tuple(filter(None, [rewriting_tool(step.call)]))


def _known_by(check: CheckCall, inner: list[CheckCall], *, alone: bool) -> CheckCall:
    """A task whose name says little takes after its checks. With `alone`, its exit code is theirs."""
    if alone:
        check = replace(check, inside=tuple(x for each in inner for x in each.inside or (each.runner,)))
    main = next((each for each in inner if each.family == "test"), inner[-1])
    by_default = not check.task and not check.script and not check.declared
    if not (check.tentative or check.general or by_default) or not (alone or main.family == "test"):
        return check
    several = len({each.family for each in inner}) > 1 or not alone
    part = is_narrowed(check.runs[inner.index(main)], main) if check.tentative else check.part
    return replace(
        check, family=main.family, part=part, tentative=check.tentative and not alone, general=several
    )


def _extent(check: CheckCall) -> list[object]:
    return [(each.filters, each.paths, each.packages) for each in check.runs]


def _is_elsewhere(check: CheckCall) -> bool:
    """Its task is each package's own, or another file's."""
    scope = check.scope
    other_file = not _OTHER_FILE.isdisjoint(options([each.split(" ")[0] for each in scope.filters]))
    return bool(scope.packages) or scope.all_packages or other_file


def _only_prints(step: Step) -> bool:
    call = step.call
    if step.writes or any(MARK in word for word in call.words):
        return False
    return call.program in ("echo", "true", ":", "cd") or call.words == ("exit", "0")
