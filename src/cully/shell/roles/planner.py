"""Make a line's plan: follow its folders, options and redirections, and give each command its role."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from cully.config.project import OwnCheck
from cully.shell.parse import syntax
from cully.shell.parse.parser import parse
from cully.shell.parse.words import Words
from cully.shell.roles.arguments import CheckCall, moved, named_folder
from cully.shell.roles.changes import mark_other_code
from cully.shell.roles.checks import recognise
from cully.shell.roles.filters import FILTERS, NOWHERE, OPAQUE, SCREEN, Filter, Route, filter_of, redirected
from cully.shell.roles.launchers import Invocation, inline_script, unwrap
from cully.shell.roles.plan import Block, Fork, LinePlan, Node, PlannedPipeline, Repeat, Step, Variables
from cully.shell.roles.programs import SETUP, is_search, label_of, shipment
from cully.shell.roles.scope import readers
from cully.shell.roles.wrappers import Wrapped, look_inside

MAX_STEPS = 200
MAX_NESTING = 12
_ROOT = re.compile(r"^\0\$\(git rev-parse --show-toplevel\)\0")
_ACTIVATE = re.compile(r"((?:.*/)?bin)/activate(?:\.\w+)?")
_VARIABLE = re.compile(r"\0\$\{?(\w+)\}?\0")


@dataclass(slots=True)
class _Shell:
    """What `cd` and `set` change, and a subshell takes a copy of."""

    folder: str
    earlier: Words = ()
    pipefail: bool = False
    errexit: bool | None = False
    own: bool = True
    scope: Words = ()
    bash: bool = False
    doubtful: bool = False
    """It is not sure that the program around it is a launcher."""
    variables: Variables = ()

    def copy(self) -> "_Shell":
        return _Shell(
            self.folder,
            self.earlier,
            self.pipefail,
            self.errexit,
            self.own,
            self.scope,
            self.bash,
            self.doubtful,
            self.variables,
        )


class _Place(NamedTuple):
    out: Route = Route()
    errors: Route = Route()
    rounds: int | None = 1
    looping: bool = False
    tested: bool = False
    """Its status is being asked for, so `set -e` does not act on it."""
    background: bool = False
    piped: bool = False
    depth: int = 0

    # These two are `_replace`, at a third of its cost.
    def within(self, tested: bool, background: bool) -> "_Place":
        return _Place(
            self.out, self.errors, self.rounds, self.looping, tested, background, self.piped, self.depth
        )

    def stage(self, out: Route, errors: Route, piped: bool) -> "_Place":
        return _Place(
            out, errors, self.rounds, self.looping, self.tested, self.background, piped, self.depth + 1
        )


_TOP = _Place()


def make_plan(
    line: str,
    cwd: str,
    root: str,
    own_checks: Sequence[OwnCheck],
    guess: bool = True,
    *,
    own_shell: bool = True,
) -> LinePlan:
    """With `guess`, it also looks through programs that only have the shape of a launcher.

    `own_shell` is false for a recipe, which does not run in the agent's shell.
    """
    script, understood = parse(line)
    root, folder = _folders(root, cwd)
    planner = _Planner(root, own_checks, guess)
    shell = _Shell(folder, own=own_shell)
    block = planner.block(script, shell, _TOP)
    understood &= planner.understood
    if not understood:
        _distrust_names(planner.steps)
    if planner.has_checks and len(planner.steps) > 1:
        mark_other_code(planner.steps, folder)
    acting = [step.identity for step in planner.steps if step.role not in ("setup", "filter")]
    identity = (
        "\n".join([*acting, *planner.headers])
        if acting and understood
        else f"{planner.relative(cwd)}\n{line}"
    )
    return LinePlan(
        planner.steps,
        block,
        understood,
        identity,
        "\n".join(planner.left_out),
        planner.guessed,
        shell.variables,
        shell.folder,
    )


def _distrust_names(steps: list[Step]) -> None:
    """In a line that was misparsed, what looks like a script's name may be an argument."""
    for step in steps:
        if step.check and step.check.runner.name == "script":
            step.check = replace(step.check, label=label_of(step.call, trusted=False) or "script")


@lru_cache(16)
def _folders(root: str, cwd: str) -> tuple[str, str]:
    return posixpath.normpath(root), posixpath.normpath(posixpath.join(root, cwd))


class _Planner:
    def __init__(self, root: str, own_checks: Sequence[OwnCheck], guess: bool) -> None:
        self.guess, self.guessed = guess, False
        self.root = root
        self.own_checks = own_checks
        self.steps: list[Step] = []
        self.left_out: list[str] = []
        self.headers: list[str] = []
        self.understood = True
        self.has_checks = False

    def relative(self, folder: str) -> str:
        return "." if folder == self.root else folder.removeprefix(self.root + "/")

    def block(self, script: syntax.Script, shell: _Shell, place: _Place, *, subshell: bool = False) -> Block:
        shell = shell.copy() if subshell else shell
        links = []
        for index, pipeline in enumerate(script):
            if (
                len(self.steps) >= MAX_STEPS
                or place.depth > MAX_NESTING
                or len(pipeline.stages) > MAX_NESTING
            ):
                self.understood = False
                break
            followed = index + 1 < len(script) and script[index + 1].after != ";"
            tested = place.tested or followed or pipeline.negated
            inner = place
            if tested or pipeline.background:
                inner = place.within(tested, place.background or pipeline.background)
            first = len(self.steps)
            link = PlannedPipeline([], pipeline.after, pipeline.negated, pipeline.background, shell.pipefail)
            link.errexit = False if tested else shell.errexit
            link.stages = self.stages(pipeline.stages, shell, inner)
            link.steps = 0 if place.looping else (1 << len(self.steps)) - (1 << first)
            links.append(link)
        return Block(links, subshell)

    def stages(self, stages: list[syntax.Stage], shell: _Shell, place: _Place) -> list[Node]:
        if len(stages) == 1 and isinstance(only := stages[0], syntax.SimpleCommand) and not only.redirects:
            return [
                self.node(only, unwrap(tuple(only.words)), shell, place.stage(place.out, place.errors, False))
            ]
        calls = [
            unwrap(tuple(stage.words)) if isinstance(stage, syntax.SimpleCommand) else None
            for stage in stages
        ]
        places, out = [], place.out
        for index in reversed(range(len(stages))):
            stage, call = stages[index], calls[index]
            out, errors = redirected(out, place.errors, stage.redirects)
            places.append(place.stage(out, errors, index > 0))
            if index:
                out = out.behind(
                    filter_of(call.program, call.arguments) if call and not call.launchers else OPAQUE
                )
        nodes = []
        for stage, call, where in zip(stages, calls, reversed(places), strict=True):
            self.left_out += map("".join, stage.redirects)
            nodes.append(self.node(stage, call, shell.copy() if len(stages) > 1 else shell, where))
        return nodes

    def node(self, stage: syntax.Stage, call: Invocation | None, shell: _Shell, place: _Place) -> Node:
        if isinstance(stage, syntax.Group):
            return self.block(stage.body, shell, place, subshell=stage.subshell)
        if isinstance(stage, syntax.Branch):
            condition = self.block(stage.condition, shell, place._replace(tested=True))
            return Fork(
                condition, self.block(stage.then, shell, place), self.block(stage.otherwise, shell, place)
            )
        if isinstance(stage, syntax.LoopClause):
            self.headers.append(stage.header)
            rounds = place.rounds and stage.rounds and place.rounds * stage.rounds
            out, errors = (
                Route(tuple(each._replace(looped=True) for each in route.filters), route.target)
                for route in (place.out, place.errors)
            )
            first = len(self.steps)
            body = self.block(
                stage.body, shell, place._replace(out=out, errors=errors, rounds=rounds, looping=True)
            )
            for step in self.steps[first:]:
                step.over_a_list |= not stage.rounds and ("$" in stage.header or "`" in stage.header)
            return Repeat(body, counted=stage.header.startswith("for"), once=stage.rounds == 1)
        assert call is not None
        if stage.captured:
            variable = "$" + stage.words[0].partition("=")[0]
            return self.block(stage.captured, shell, place._replace(out=Route((), variable)), subshell=True)
        if inline := inline_script(call, stage.stdin):
            return self.inner_shell(call, *inline, shell, place)
        check = recognise(call, moved(shell.folder, call.folder), self.root, self.own_checks)
        doubted = not check or check.tentative or (check.task and check.runner.name == "script")
        if self.guess and doubted and place.depth < MAX_NESTING and (wrapped := look_inside(call)):
            return self.wrapped(call, wrapped, shell, place)
        if call.detached:
            step = self.step(stage, call, check, shell, place._replace(background=True))
            return Block([PlannedPipeline([step], background=True)])
        return self.step(stage, call, check, shell, place)

    def wrapped(self, call: Invocation, inner: Wrapped, shell: _Shell, place: _Place) -> Node:
        self.guessed, first = True, len(self.steps)
        script = [syntax.Pipeline([syntax.SimpleCommand(list(inner.words))])]
        if inner.is_line:
            script, understood = parse(inner.words[0].replace(syntax.MARK, ""))
            self.understood &= understood
        if inner.detached or call.detached:
            script = [syntax.Pipeline([syntax.Group(script, subshell=True)], background=True)]
        scope = shell.scope + call.scope + call.assignments + inner.scope
        inside = _Shell(
            moved(shell.folder, call.folder),
            scope=scope,
            doubtful=shell.doubtful or not inner.sure,
            variables=shell.variables + _assigned(call.assignments),
        )
        block = self.block(script, inside, place._replace(piped=False), subshell=True)
        for step in self.steps[first:]:
            step.call.launchers = (*call.launchers, call.program, *step.call.launchers)
            step.call.before = call.before + step.call.before
        return block

    def inner_shell(self, call: Invocation, line: str, flags: Words, shell: _Shell, place: _Place) -> Node:
        script, understood = parse(line.replace(syntax.MARK, ""))
        self.understood &= understood
        if call.program == "eval":
            return self.block(script, shell, place)
        inner = _Shell(
            moved(shell.folder, call.folder),
            own=False,
            scope=shell.scope + call.scope + call.assignments,
            bash=call.program == "bash",
            doubtful=shell.doubtful,
            variables=shell.variables + _assigned(call.assignments),
        )
        _set_options(inner, flags)
        place = place._replace(
            tested=False, piped=False, rounds=None if "xargs" in call.launchers else place.rounds
        )
        first = len(self.steps)
        block = self.block(script, inner, place, subshell=True)
        for step in self.steps[first:]:
            step.call.launchers = call.launchers + step.call.launchers
            step.call.before = call.before + step.call.before
        return block

    def step(
        self,
        command: syntax.SimpleCommand,
        call: Invocation,
        check: CheckCall | None,
        shell: _Shell,
        place: _Place,
    ) -> Step:
        folder = moved(shell.folder, call.folder)
        if check and shell.doubtful:
            check = replace(check, tentative=True, general=check.delegates)
        if check and check.prebuilt and any(map(_builds, self.steps)):
            check = replace(check, prebuilt=False)
        words = (call.program or "".join(call.words[:1]), *call.arguments)
        if call.words and "/" in call.words[0] and not check:
            words = call.words
        identity = (
            self.relative(folder),
            *shell.scope,
            *call.scope,
            *call.assignments,
            *words,
            command.stdin or "",
        )
        step = Step(len(self.steps), call, "other", "\x1f".join(identity), place.out, place.errors, check)
        step.rounds, step.background = place.rounds, place.background
        step.ships, step.folder = shipment(call), folder
        writes = place.out.target not in (SCREEN, NOWHERE) and any(
            ">" in each.operator for each in command.redirects
        )
        step.writes, step.in_bash = writes, shell.bash
        step.only_prints = writes and (call.program in SETUP or is_search(call))
        if check:
            step.role, step.variables = "check", shell.variables + _assigned(call.assignments)
            if not check.declared:
                step.folder = moved(folder, named_folder(call.program, call.arguments))
            self.has_checks = True
            if SCREEN in (place.out.target, place.errors.target):
                step.views.append((place.out, place.errors, step.index))
        elif self.shows_a_log(step, command) or (
            place.piped and call.program in FILTERS and not call.launchers
        ):
            step.role = "filter"
        elif not writes and (not call.words or call.program in SETUP or _asks_for_a_status(call)):
            step.role = "setup"
            self.prepare(call, shell)
        elif not writes and is_search(call):
            step.role = "search"
        if step.role == "filter" or call.program in ("echo", "printf", "true", ":"):
            self.left_out.append(" ".join(call.words))
        self.steps.append(step)
        return step

    def shows_a_log(self, step: Step, command: syntax.SimpleCommand) -> bool:
        """`tail log` after `pytest > log`, or `echo "$out"` after `out=$(pytest)`."""
        call, echoes = step.call, step.call.program in ("echo", "printf")
        if not self.has_checks or not (echoes or call.program in FILTERS):
            return False
        words = [
            *call.arguments,
            command.stdin or "",
            *(each.target for each in command.redirects if each.operator == "<"),
        ]
        named = {word.removeprefix("./") for word in words} if not echoes else set()
        named |= {"$" + found[1] for word in words if (found := _VARIABLE.fullmatch(word))}
        named -= {SCREEN, NOWHERE}
        shown = False
        for earlier in self.steps:
            saved = [
                _saved_in(route, named) if earlier.check else None for route in (earlier.out, earlier.errors)
            ]
            if saved != [None, None]:
                reader = Filter() if echoes else filter_of(call.program, call.arguments)
                out, errors = (
                    Route(
                        (*filters, reader._replace(looped=step.rounds == 1), *step.out.filters),
                        step.out.target,
                    )
                    if filters is not None
                    else route
                    for filters, route in zip(saved, (earlier.out, earlier.errors), strict=True)
                )
                if step.out.target == SCREEN:
                    earlier.views.append((out, errors, step.index))
                shown = True
        return shown

    def prepare(self, call: Invocation, shell: _Shell) -> None:
        targets = [word for word in call.arguments if word not in ("-P", "-L", "--")]
        shell.variables += _exported(call)
        if call.words[:1] in (("source",), (".",)) and (script := _ACTIVATE.fullmatch("".join(targets[:1]))):
            programs = moved(shell.folder, script[1])
            shell.variables += (
                ("VIRTUAL_ENV", posixpath.dirname(programs)),
                ("PATH", f"{programs}:\0$PATH\0"),
            )
        elif call.program in ("set", "setopt"):
            _set_options(shell, call.arguments)
        elif call.program == "popd" or (call.program == "cd" and targets == ["-"]):
            shell.folder, shell.earlier = (shell.earlier or (shell.folder,))[-1], shell.earlier[:-1]
        elif call.program in ("cd", "pushd"):
            shell.earlier += (shell.folder,)
            shell.folder = moved(shell.folder, _ROOT.sub(lambda _: self.root, targets[0]) if targets else "~")


def _builds(step: Step) -> bool:
    return step.check is not None and (step.check.family == "build" or step.check.runner.name == "make")


def _asks_for_a_status(call: Invocation) -> bool:
    return call.program in ("[", "test") and "$?" in "".join(call.arguments)


def _saved_in(route: Route, files: set[str]) -> tuple[Filter, ...] | None:
    """The filters that the output passed on its way into one of these files."""
    for index, each in enumerate(route.filters):
        if files.intersection(each.copies):
            return route.filters[:index]
    return route.filters if route.target in files else None


def _assigned(words: Words) -> Variables:
    return tuple((name.rstrip("+"), value) for name, _, value in (word.partition("=") for word in words))


def _exported(call: Invocation) -> Variables:
    """What a command changes in the environment of those after it."""
    named = [word for word in call.arguments if not word.startswith("-")]
    if call.program == "unset" or (call.program == "export" and "-n" in call.arguments):
        return tuple((name, None) for name in named)
    if call.program == "export" or (call.program == "declare" and "-x" in call.arguments):
        return _assigned(tuple(word if "=" in word else f"{word}={syntax.MARK}" for word in named))
    # A plain assignment reaches a runner if the variable was exported before, as a runner's own may be.
    return () if call.words else tuple(each for each in _assigned(call.assignments) if each[0] in readers())


def _set_options(shell: _Shell, words: Words) -> None:
    on = True
    for word in words:
        if word.startswith(("-", "+")):
            on = word[0] == "-"
        if word.lower().replace("_", "") == "pipefail":
            shell.pipefail = on
        elif word == "errexit" or (re.fullmatch(r"[-+][a-zA-Z]+", word) and "e" in word):
            shell.errexit = None if on and shell.own else on
