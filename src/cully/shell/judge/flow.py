"""Whose exit code was it? Follows each way that the line could go, and keeps those that fit the facts.

Ways that reach the same state are merged, so the work grows with the line and not with the number of ways.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from cully.shell.roles.plan import Block, Fork, LinePlan, Node, PlannedPipeline, Repeat, Step

MAX_STATES = 128
MAX_MOVES = 20_000
CACHED_SHAPES, CACHED_STEPS = 512, 12

STATUS = re.compile(r"\$\{?(\?|[A-Za-z_]\w*)(?:\[(\d)\])?\}?")
_DECIDED = frozenset(("exit", "true", ":", "false", "[", "test"))
"""Their words can decide how they end."""
_COMPARISON = re.compile(r"(\S+) (-eq|==?|-ne|!=|-gt) 0")


@dataclass(slots=True)
class Observed:
    succeeded: bool | None = None
    """Whether the line's exit code was 0."""
    outcomes: dict[int, bool] = field(default_factory=dict)
    """How steps ended, if they ran."""
    ran: int = 0
    skipped: int = 0
    """Like `ran`, a bit for each step."""
    printed: dict[int, list[tuple[str, bool]]] = field(default_factory=dict)
    """For an `echo`, the statuses that it printed (such as `$?`) and whether each was 0."""


class Ways(NamedTuple):
    """For each step a bit: is there a way in which it passed each time, failed, or never ran?"""

    passed: int
    failed: int
    skipped: int

    def outcome(self, step: Step) -> bool | None:
        """True or False where every way agrees."""
        passed, failed = self.passed >> step.index & 1, self.failed >> step.index & 1
        return None if self.skipped >> step.index & 1 or passed == failed else bool(passed)

    def may_pass(self, step: Step) -> bool:
        return bool(self.passed >> step.index & 1)

    def may_run(self, step: Step) -> bool:
        return bool((self.passed | self.failed) >> step.index & 1)

    def surely_ran(self, step: Step) -> bool:
        return not self.skipped >> step.index & 1


class _State(NamedTuple):
    ok: bool = True
    exited: bool = False
    pipe: tuple[bool, ...] = ()
    variables: tuple[tuple[str, bool], ...] = ()
    ran: int = 0
    from_pipe: frozenset[str] = frozenset()
    """The variables that were set from a pipeline's statuses."""

    def depends_on_the_shell(self, expansion: str) -> bool:
        """`PIPESTATUS` is empty in zsh, and `pipestatus` in bash."""
        found = STATUS.fullmatch(expansion.strip("\0"))
        return bool(found and (found[1].lower() == "pipestatus" or found[1] in self.from_pipe))

    def value(self, expansion: str) -> bool | None:
        """Whether `$?`, `${PIPESTATUS[0]}` or a variable that holds one is 0."""
        found = STATUS.fullmatch(expansion.strip("\0"))
        if not found:
            return (
                int(expansion) == 0
                if expansion.isascii() and expansion.isdigit() and len(expansion) < 4
                else None
            )
        if found[1] == "?":
            return self.ok
        if found[1].lower() == "pipestatus":
            index = int(found[2] or 0) - found[1].islower()  # zsh counts from 1
            return self.pipe[index] if 0 <= index < len(self.pipe) else None
        return dict(self.variables).get(found[1])


_Worlds = dict[_State, Ways]
_followed: dict[Hashable, Ways | None] = {}


class _TooManyWays(Exception):
    pass


def follow(plan: LinePlan, facts: Observed) -> Ways | None:
    """None if the facts contradict each other. A line that is not understood could have gone any way."""
    if not plan.understood or len(plan.steps) > CACHED_STEPS or facts.printed:
        return _follow(plan, facts)
    plan.shape = plan.shape or _shape(plan.block)
    key = (plan.shape, facts.succeeded, facts.ran, facts.skipped, *facts.outcomes.items())
    try:
        return _followed[key]
    except KeyError:
        if len(_followed) >= CACHED_SHAPES:
            _followed.clear()
        ways = _followed[key] = _follow(plan, facts)
        return ways


def _shape(node: Node) -> Hashable:
    """All that `_Walk` looks at. Lines differ endlessly in their words, but come in few shapes."""
    if isinstance(node, Step):
        call = node.call
        if not call.words:
            return call.assignments
        return (node.role, node.in_bash, call.program, call.arguments) if call.program in _DECIDED else None
    if isinstance(node, Block):
        links = [
            (
                link.after,
                link.negated,
                link.background,
                link.pipefail,
                link.errexit,
                *map(_shape, link.stages),
            )
            for link in node.links
        ]
        return (node.subshell, *links)
    if isinstance(node, Fork):
        return (Fork, _shape(node.condition), _shape(node.then), _shape(node.otherwise))
    return (Repeat, node.counted, node.once, _shape(node.body))


def _follow(plan: LinePlan, facts: Observed) -> Ways | None:
    everything = (1 << len(plan.steps)) - 1
    if not plan.understood:
        return Ways(everything, everything, everything)
    try:
        worlds = _Walk(facts).block(plan.block, {_State(): Ways(0, 0, everything)})
    except _TooManyWays:
        return Ways(everything, everything, everything)
    fitting: _Worlds = {}
    for state, ways in worlds.items():
        if facts.succeeded in (None, state.ok):
            _add(fitting, _State(), ways)
    return fitting.get(_State())


def _add(worlds: _Worlds, state: _State, ways: Ways) -> None:
    known = worlds.get(state)
    worlds[state] = Ways(known[0] | ways[0], known[1] | ways[1], known[2] | ways[2]) if known else ways


class _Walk:
    def __init__(self, facts: Observed) -> None:
        self.facts = facts
        self.moves = 0

    def node(self, node: Node, worlds: _Worlds) -> _Worlds:
        self.moves += len(worlds) + 1
        if len(worlds) > MAX_STATES or self.moves > MAX_MOVES:
            raise _TooManyWays
        if isinstance(node, Step):
            return self.step(node, worlds)
        if isinstance(node, Block):
            return self.block(node, worlds)
        return self.fork(node, worlds) if isinstance(node, Fork) else self.repeat(node, worlds)

    def block(self, block: Block, worlds: _Worlds) -> _Worlds:
        for link in block.links:
            after: _Worlds = {}
            running: _Worlds = {}
            for state, ways in worlds.items():
                passes_by = state.exited or link.after == ("||" if state.ok else "&&")
                (after if passes_by else running)[state] = ways
            for state, ways in self.link(link, running).items() if running else ():
                _add(after, state, ways)
            due = self.facts.ran & link.steps
            worlds = {state: ways for state, ways in after.items() if state.ran & due == due}
        if not block.subshell:
            return worlds
        after = {}
        for state, ways in worlds.items():
            _add(after, state._replace(exited=False), ways)
        return after

    def link(self, link: PlannedPipeline, worlds: _Worlds) -> _Worlds:
        ended: list[tuple[tuple[bool, ...], _Worlds]] = [((), worlds)]
        for stage in link.stages:
            earlier, ended = ended, []
            for statuses, before in earlier:
                outcomes = self.node(stage, before)
                for ok in (True, False):
                    if some := {state: ways for state, ways in outcomes.items() if state.ok == ok}:
                        ended.append(((*statuses, ok), some))
        alone = len(link.stages) == 1
        after: _Worlds = {}
        for statuses, some in ended:
            ok = ((all(statuses) if link.pipefail else statuses[-1]) != link.negated) or link.background
            for state, ways in some.items():
                pipe = state.pipe if alone and not isinstance(link.stages[0], Step) else statuses
                state = state._replace(ok=ok, exited=state.exited and alone, pipe=pipe)
                if not ok and link.errexit is not False and (not alone or _stops_the_shell(link.stages[0])):
                    _add(after, state._replace(exited=True), ways)
                    if link.errexit:
                        continue
                _add(after, state, ways)
        return after

    def fork(self, fork: Fork, worlds: _Worlds) -> _Worlds:
        after: _Worlds = {}
        for state, ways in self.block(fork.condition, worlds).items():
            branch = fork.then if state.ok else fork.otherwise
            start = state if branch.links or state.exited else state._replace(ok=True)
            for ended, more in self.node(branch, {start: ways}).items():
                _add(after, ended, more)
        return after

    def repeat(self, repeat: Repeat, worlds: _Worlds) -> _Worlds:
        """Two rounds stand for any number: one whose status is lost, and the last."""
        first = self.node(repeat.body, worlds)
        if repeat.once:
            return first
        after = dict(self.node(repeat.body, first))
        if not repeat.counted:
            for state, ways in [*worlds.items(), *first.items(), *after.items()]:
                for ok in (state.ok,) if state.exited else (True, False):
                    _add(after, state._replace(ok=ok), ways)
        return after

    def step(self, step: Step, worlds: _Worlds) -> _Worlds:
        bit, facts, call = 1 << step.index, self.facts, step.call
        after: _Worlds = {}
        if facts.skipped & bit:
            return after
        leaves = step.role == "setup" and call.program == "exit"
        for state, (passed, failed, skipped) in worlds.items():
            if any(state.value(name) not in (None, zero) for name, zero in facts.printed.get(step.index, ())):
                continue
            state = state if call.words else _assign(state, call.assignments)
            for ok in self.outcomes(step, state):
                ways = (
                    Ways(passed | (skipped & bit), failed, skipped & ~bit)
                    if ok
                    else Ways(passed & ~bit, failed | bit, skipped & ~bit)
                )
                _add(
                    after,
                    _State(
                        ok,
                        leaves,
                        state.pipe,
                        state.variables,
                        state.ran | (facts.ran & bit),
                        state.from_pipe,
                    ),
                    ways,
                )
        return after

    def outcomes(self, step: Step, state: _State) -> tuple[bool, ...]:
        known = self.facts.outcomes.get(step.index)
        program, arguments = ("", ()) if step.check else (step.call.program, step.call.arguments)
        if program == "exit":
            known = state.value(arguments[0]) if arguments else state.ok
            if known != state.ok and not step.in_bash and state.depends_on_the_shell("".join(arguments[:1])):
                known = None  # with nothing after it, `exit` gives the last status instead
        elif program in ("true", ":", "false"):
            known = program != "false"
        elif program in ("[", "test") and (test := _COMPARISON.fullmatch(" ".join(arguments))):
            zero = None if state.depends_on_the_shell(test[1]) and not step.in_bash else state.value(test[1])
            known = None if zero is None else zero == (test[2] in ("-eq", "=", "=="))
        return (True, False) if known is None else (known,)


def _stops_the_shell(node: Node) -> bool:
    """Under `set -e`, a failed compound command counts only if it is a subshell."""
    return isinstance(node, Step) or (isinstance(node, Block) and node.subshell)


def _assign(state: _State, assignments: tuple[str, ...]) -> _State:
    variables, from_pipe = dict(state.variables), state.from_pipe
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        zero = state.value(value)
        from_pipe = from_pipe | {name} if state.depends_on_the_shell(value) else from_pipe - {name}
        if zero is None:
            variables.pop(name, None)
        else:
            variables[name] = zero
    return state._replace(variables=tuple(variables.items()), from_pipe=from_pipe)
