"""Tasks, package scripts and build goals: which are checks, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from cully.journal.event import Family
from cully.shell.parse.words import ASSIGNMENT, Words, first_operand, names, operands, options, value_of
from cully.shell.roles.arguments import NAME_FILTERS, CheckCall, checks_nothing, is_narrowed, valued_options
from cully.shell.roles.launchers import Invocation
from cully.shell.runners.row import Runner

PACKAGE_MANAGERS = names("npm pnpm yarn bun")

_Purpose = Family | Literal["general"]
_PURPOSES: dict[_Purpose, frozenset[str]] = {
    "types": names("typecheck typechecks types type typing tsc mypy pyright phpstan stan psalm dialyzer"),
    "lint": names(
        "lint lints linter eslint clippy vet ruff flake8 rubocop shellcheck biome stylelint analyze "
        "analyse checkstyle detekt ktlint pmd spotbugs knip credo phpcs swiftlint"
    ),
    "test": names(
        "test tests spec specs e2e unit unittest integration coverage cov pytest jest vitest rspec "
        "phpunit pest ctest eunit smoke"
    ),
    "build": names("build compile assemble classes jar"),
    "general": names("check checks ci verify validate qa precommit preflight"),
}
_FORMATTERS = names("fmt format prettier spotless style")
_CHORES = names(
    "watch serve start clean install setup prepare seed generate gen codegen update "
    "deploy publish "
    "push up down reset migrate open list init report help apply stop create release log logs"
)
_PLACES = names("dev server ui deps")
"""Chores by themselves, but `build:dev` and `lint:ui` are checks."""
_EVERYTHING = names("all ci run full cov coverage fix check verbose quiet once prod production no emit race")
_PLAIN_WORDS = _EVERYTHING.union(_FORMATTERS, _PLACES, *_PURPOSES.values())

_BUILT_IN = names(
    "add audit bin cache ci config create dedupe dlx env exec i import info init install link list "
    "ls outdated "
    "pack patch pm prune publish rebuild remove rm store uninstall unlink up update upgrade use "
    "version view why x "
    "doctor plugins settings tasks trust which where require show dump-autoload validate fmt"
)
_RUN = names("run run-script r task")
_MAVEN_TESTS = names("test verify package install integration-test")


def task_words(call: Invocation) -> tuple[Words, bool]:
    """A package manager's words from the script's name on, and whether it picked some packages."""
    words = call.arguments
    valued = names("--filter -F --workspace -C --dir --prefix --cwd --cd --loglevel --workspace-concurrency")
    valued |= {"-w"} if call.program == "npm" else set()
    partial = False
    for _ in range(3):
        start = first_operand(words, valued)
        partial |= bool(options(words[:start]) & valued & {"--filter", "-F", "--workspace", "-w"})
        words = words[start:]
        if words[:1] == ("workspace",):
            words, partial = words[2:], True
        elif words[:2] == ("workspaces", "foreach"):
            words = words[2:]
        elif words[:1] and words[0] in _RUN | {"workspaces"}:
            words = words[1:]
    return words, partial


def task_check(call: Invocation, runner: Runner) -> CheckCall | None:
    if checks_nothing(runner, call.arguments):
        return None
    if runner.name in PACKAGE_MANAGERS | {"mise", "deno task", "composer"}:
        check = _package_script(call, runner)
    elif runner.name == "node --run":
        task = value_of(call.arguments, ("--run",)) or ""
        rest = call.arguments[call.arguments.index("--") :] if "--" in call.arguments else ()
        check = named_task("node --run", runner, [task], rest) or unnamed_task("node --run", runner, task)
    elif runner.language == "java":
        check = _build_goals(call, runner)
    elif runner.name == "pre-commit":
        check = _hooks(call, runner)
    else:
        check = _targets(call, runner)
    if check is None:
        return None
    narrowed = check.narrowed or call.partial or is_narrowed(runner, call.arguments, ())
    given = frozenset(options(call.arguments))
    return replace(check, narrowed=narrowed, options=given, by_name=bool(given & NAME_FILTERS))


def named_task(
    prefix: str, runner: Runner, tasks: Sequence[str], rest: Sequence[str] = ()
) -> CheckCall | None:
    """The check that these tasks make together. `prefix` is the label without a task's name."""
    judged = [(task, *_purpose(task)) for task in tasks]
    checks = [(task, purpose, partial) for task, purpose, partial in judged if purpose]
    if not checks:
        return None
    purposes = {purpose for _, purpose, _ in checks}
    task, purpose, partial = next((each for each in checks if each[1] == "test"), checks[-1])
    partial |= bool(options(rest) & NAME_FILTERS) or is_narrowed(
        runner, (), operands(rest, valued_options(runner))
    )
    return CheckCall(
        f"{prefix} {task}" if _is_plain(task) else prefix,
        runner,
        "lint" if purpose == "general" else purpose,
        partial,
        general=purpose == "general" or len(purposes) > 1,
        task=task,
    )


def _words_of(task: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", task[:80])]


def _is_plain(task: str) -> bool:
    """Whether a name such as `test:unit` is made of listed words alone. Any other word could be private."""
    return len(task) <= 40 and _PLAIN_WORDS.issuperset(re.split("[:_-]", task))


def is_chore(task: str) -> bool:
    words = _words_of(task)
    chores = _CHORES - {"release"} if words[:1] in (["build"], ["assemble"], ["test"]) else _CHORES
    return not chores.isdisjoint(words) or not _PLACES.isdisjoint(words[:1])


@lru_cache(256)
def _purpose(task: str) -> tuple[_Purpose | None, bool]:
    """What a name such as `test:unit` or `typeCheck` says, and whether it names only a part."""
    words = _words_of(task)
    if "\0" in task or is_chore(task) or re.search(r"\.[a-zA-Z]\w{0,3}$", task):
        return None, False
    if _FORMATTERS.intersection(words) and "check" in words:
        return "lint", True
    found = [purpose for word in words for purpose, known in _PURPOSES.items() if word in known]
    if not found:
        return None, False
    purpose = next((each for each in found if each != "general"), found[0])
    others = [word for word in words if word not in _EVERYTHING]
    return purpose, len(others) > 1 or not {"unit", "e2e", "integration", "smoke"}.isdisjoint(others)


def unnamed_task(label: str, runner: Runner, task: str) -> CheckCall | None:
    if is_chore(task):
        return None
    return CheckCall(label, runner, "test", narrowed=True, general=True, tentative=True, task=task)


def _package_script(call: Invocation, runner: Runner) -> CheckCall | None:
    words, partial = task_words(call)
    if not words:
        return None
    explicit = not _RUN.isdisjoint(call.arguments[: -len(words)])
    task = "test" if words[0] == "t" and not explicit else words[0]
    if not explicit and (task in _BUILT_IN or (call.program in ("npm", "deno") and task != "test")):
        return None
    if call.program == "deno" and "task" not in call.arguments:
        return None
    prefix = call.program
    if explicit:
        prefix += " task" if call.program == "deno" else " run"
    check = named_task(prefix, runner, [task], words[1:]) or unnamed_task(prefix, runner, task)
    return check and replace(check, narrowed=check.narrowed or partial)


def _targets(call: Invocation, runner: Runner) -> CheckCall | None:
    program, arguments = call.program, call.arguments
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    words = [word for word in operands(own, valued_options(runner)) if not word.isdigit()]
    tasks = [word for word in words if not ASSIGNMENT.match(word) and word not in ("run", "run-many")]
    rest = [
        *arguments[len(own) :],
        *(word for word in words if re.match(r"(?i)\w*(?:test|pkg|file|arg)\w*=", word)),
    ]
    if runner.name in ("tox", "nox"):
        chosen = value_of(own, ("-e", "-s", "--session", "--sessions"))
        check = named_task(program, runner, (chosen or "").split(","), rest)
        if check or (chosen and not re.match(r"py|\d", chosen)):
            return replace(check, label=program) if check else unnamed_task(program, runner, chosen or "")
        return CheckCall(program, runner, "test", bool(operands(rest)))
    if runner.name == "nx" and (chosen := value_of(own, ("-t", "--target", "--targets"))):
        tasks, rest = chosen.split(","), [*rest, *{"affected"}.intersection(tasks)]
    elif runner.name in ("nx", "bazel", "just", "poe") and not all(_purpose(task)[0] for task in tasks):
        tasks, rest = tasks[:1], [*rest, *tasks[1:]]  # the others are the task's arguments
    if program == "make" and not set(tasks) - {"all", "clean"} and tasks[-1:] != ["clean"]:
        return CheckCall("make", runner, "build")
    if program == "rake" and not tasks:
        return CheckCall("rake", runner, "test")
    return named_task(program, runner, tasks, rest) or (
        unnamed_task(program, runner, tasks[-1]) if tasks else None
    )


def first_task(call: Invocation, verbs: Sequence[str], runner: Runner) -> CheckCall | None:
    """`melos run test`, `cargo xtask lint`, `mix precommit`: the first word is the task, if it is any."""
    words = [word for word in operands(call.arguments) if word != "run"]
    if words[: len(verbs)] != verbs or checks_nothing(runner, call.arguments):
        return None
    tasks = words[len(verbs) :]
    return named_task(" ".join([call.program, *verbs]), runner, tasks[:1], tasks[1:])


def _hooks(call: Invocation, runner: Runner) -> CheckCall | None:
    words = operands(call.arguments, valued_options(runner))
    if words[:1] != ["run"]:
        return None
    everything = len(words) == 1 and bool(options(call.arguments) & {"-a", "--all-files"})
    return CheckCall(f"{call.program} run", runner, "lint", narrowed=not everything)


def _build_goals(call: Invocation, runner: Runner) -> CheckCall | None:
    """Maven's `package` and Gradle's `build` run the tests too, unless they are told not to."""
    goals = operands(call.arguments, valued_options(runner))
    skips = any(re.fullmatch(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?", word) for word in call.arguments)
    skips |= value_of(call.arguments, ("-x", "--exclude-task")) == "test"
    testing = _MAVEN_TESTS if runner.name == "maven" else names("test build check")
    for goal in reversed(goals):
        if (name := goal.rpartition(":")[2]) in testing and (runner.name != "maven" or name == goal):
            return CheckCall(
                f"{call.program} {name}",
                runner,
                "build" if skips else "test",
                ":" in goal.lstrip(":"),
                also_builds=name in ("package", "install", "build"),
            )
    check = named_task(
        call.program, runner, ["compile" if goal == "test-compile" else goal for goal in goals]
    )
    return check and replace(check, general=False)
