"""Tasks, package scripts and build goals: which are checks, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from cully.journal.event import Family
from cully.shell.parse.words import ASSIGNMENT, Words, first_operand, names, options, value_of
from cully.shell.roles.arguments import NAME_FILTERS, CheckCall, checks_nothing, scope_of
from cully.shell.roles.launchers import Invocation
from cully.shell.roles.scope import Scope, narrows, read_words, valued_options, with_filters, with_packages
from cully.shell.runners import BY_NAME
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
    "doctor plugins settings tasks trust which where require show dump-autoload validate"
)
_RUN = names("run run-script r task")
_SKIPS_TESTS = re.compile(r"-D[ =]?(?:skipTests|maven\.test\.skip)(?:=true)?|(?:-x|--exclude-task)[ =]test")
_MAVEN_TESTS = names("test verify package install integration-test")


def task_words(call: Invocation) -> tuple[Words, Words]:
    """A package manager's own words, and those from the script's name on."""
    words = call.arguments
    valued = names("--filter -F --workspace -C --dir --prefix --cwd --cd --loglevel --workspace-concurrency")
    valued |= {"-w"} if call.program == "npm" else {"-j", "--jobs"}
    for _ in range(3):
        words = words[first_operand(words, valued) :]
        if words[:1] == ("workspace",) or words[:2] == ("workspaces", "foreach"):
            words = words[2:]
        elif words[:1] and words[0] in _RUN | {"workspaces"}:
            words = words[1:]
    return call.arguments[: len(call.arguments) - len(words)], words


def manager_scope(call: Invocation, runner: Runner, own: Sequence[str]) -> Scope:
    """With Yarn's `workspace web` and `workspaces foreach`."""
    scope, words = scope_of(call, runner, own)
    return with_packages(scope, words[1:2] if "workspace" in words[:1] else ["*"] * ("workspaces" in words))


def forwarded_filters(words: Sequence[str]) -> Words:
    """Where the runner that gets a task's arguments is not known, only the commonest are harmless."""
    scope, others = read_words(BY_NAME["script"], words)
    return (*scope.filters, *others)


def forwarding(scope: Scope, words: Sequence[str]) -> Scope:
    words = [word for at, word in enumerate(words) if at or word != "--"]
    return with_filters(scope, forwarded_filters(words))._replace(forwarded=tuple(words)) if words else scope


def _split(words: Words) -> tuple[Words, Words]:
    """Before and after `--`."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


def task_check(call: Invocation, runner: Runner) -> CheckCall | None:
    if checks_nothing(runner, call.arguments):
        return None
    if runner.name in PACKAGE_MANAGERS | {"mise", "deno task", "composer"}:
        check = _package_script(call, runner)
    elif runner.name == "node --run":
        task = value_of(call.arguments, ("--run",)) or ""
        own, rest = _split(call.arguments)
        check = named_task("node --run", runner, [task]) or unnamed_task("node --run", runner, task)
        check = check and replace(check, scope=forwarding(scope_of(call, runner, own)[0], rest))
    elif runner.language == "java":
        check = _build_goals(call, runner)
    elif runner.name == "pre-commit":
        check = _hooks(call, runner)
    else:
        check = _targets(call, runner)
    given = frozenset(options(call.arguments))
    return check and replace(check, options=given, by_name=bool(given & NAME_FILTERS))


def named_task(prefix: str, runner: Runner, tasks: Sequence[str]) -> CheckCall | None:
    """The check that these tasks make together. `prefix` is the label without a task's name."""
    judged = [(task, *_purpose(task)) for task in tasks]
    checks = [(task, purpose, partial) for task, purpose, partial in judged if purpose]
    if not checks:
        return None
    purposes = {purpose for _, purpose, _ in checks}
    task, purpose, partial = next((each for each in checks if each[1] == "test"), checks[-1])
    return CheckCall(
        f"{prefix} {task}" if _is_plain(task) else prefix,
        runner,
        "lint" if purpose == "general" else purpose,
        part=partial,
        general=purpose == "general" or len(purposes) > 1,
        task=task,
        tasks=tuple(tasks),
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
    return CheckCall(
        label, runner, "test", part=True, general=True, tentative=True, task=task, tasks=(task,) * bool(task)
    )


def _package_script(call: Invocation, runner: Runner) -> CheckCall | None:
    own, words = task_words(call)
    if not words:
        return None
    explicit = not _RUN.isdisjoint(own)
    task = "test" if words[0] == "t" and not explicit else words[0]
    if not explicit and (task in _BUILT_IN or (call.program in ("npm", "deno") and task != "test")):
        return None
    if (call.program == "deno" and "task" not in own) or (call.program, task, explicit) == (
        "mise",
        "fmt",
        False,
    ):
        return None
    prefix = call.program
    if explicit:
        prefix += " task" if call.program == "deno" else " run"
    check = named_task(prefix, runner, [task]) or unnamed_task(prefix, runner, task)
    rest = words[1:]
    if call.program == "npm":  # it keeps the options that come before `--`
        before, after = _split(rest)
        own, rest = (*own, *before), (*read_words(runner, before)[1], *after)
    return check and replace(check, scope=forwarding(manager_scope(call, runner, own), rest))


def _targets(call: Invocation, runner: Runner) -> CheckCall | None:
    own, rest = _split(call.arguments)
    if runner.name in ("just", "poe"):  # the options after a task's name are the task's
        start = first_operand(own, valued_options(runner))
        end = next((at for at in range(start, len(own)) if own[at].startswith("-")), len(own))
        own, rest = own[:end], (*own[end:], *rest)
    scope, words = scope_of(call, runner, own)
    settings = [word for word in words if ASSIGNMENT.match(word)]
    scope = with_filters(scope, [word for word in settings if narrows(*word.split("=", 1))])
    tasks = [word for word in words if word not in settings and word not in ("run", "run-many")]
    if runner.name in ("tox", "nox"):
        check = _environments(call, runner)
        return check and replace(check, scope=forwarding(scope, rest))
    if runner.name in ("turbo", "nx"):
        scope, tasks = _across_packages(call, scope, tasks)
    elif runner.name in ("bazel", "just", "poe") and not all(_purpose(task)[0] for task in tasks):
        tasks, rest = tasks[:1], (*(word for word in tasks[1:] if word not in ("//...", "...")), *rest)
    program = call.program
    if program == "make" and not set(tasks) - {"all", "clean"} and tasks[-1:] != ["clean"]:
        check = CheckCall("make", runner, "build", tasks=tuple(tasks[-1:]))
    elif program == "rake" and not tasks:
        check = CheckCall("rake", runner, "test")
    elif tasks or runner.name in ("just", "task"):
        check = named_task(program, runner, tasks) or unnamed_task(program, runner, "".join(tasks[-1:]))
    else:
        return None
    return check and replace(check, scope=forwarding(scope, rest), tasks=check.tasks and tuple(tasks))


def _environments(call: Invocation, runner: Runner) -> CheckCall | None:
    program, chosen = (
        call.program,
        value_of(_split(call.arguments)[0], ("-e", "-s", "--session", "--sessions")),
    )
    if check := named_task(program, runner, (chosen or "").split(",")):
        return replace(check, label=program, tasks=())
    if chosen and not re.match(r"py|\d", chosen):
        return unnamed_task(program, runner, chosen)
    return CheckCall(program, runner, "test")


def _across_packages(call: Invocation, scope: Scope, words: list[str]) -> tuple[Scope, list[str]]:
    """Turbo, Lerna and Nx run a task in every package, unless some are named: `web#test`, `nx test web`."""
    if call.program == "nx" and (chosen := value_of(call.arguments, ("-t", "--target", "--targets"))):
        scope = with_filters(scope, ["affected"] * ("affected" in words))
        words = [*chosen.split(","), *(word for word in words if word != "affected")]
    elif call.program == "nx" and "run" not in call.arguments:
        return with_packages(scope, words[1:]), words[:1]
    elif call.program == "nx":
        words = [word.replace(":", "#", 1) for word in words]
    scope = with_packages(scope, [word.partition("#")[0] for word in words if "#" in word])
    return scope._replace(all_packages=not scope.packages), [word.rpartition("#")[2] for word in words]


def first_task(call: Invocation, verbs: Sequence[str], runner: Runner) -> CheckCall | None:
    """`melos run test`, `cargo xtask lint`, `mix precommit`: the first word is the task, if it is any."""
    scope, words = scope_of(call, runner, call.arguments)
    words = [word for word in words if word != "run"]
    if words[: len(verbs)] != verbs or checks_nothing(runner, call.arguments):
        return None
    tasks = words[len(verbs) :]
    check = named_task(" ".join([call.program, *verbs]), runner, tasks[:1])
    return check and replace(check, scope=with_filters(scope, tasks[1:]))


def _hooks(call: Invocation, runner: Runner) -> CheckCall | None:
    scope, words = scope_of(call, runner, call.arguments)
    if words[:1] != ["run"]:
        return None
    staged = ["only the staged files"] * options(call.arguments).isdisjoint(("-a", "--all-files"))
    return CheckCall(f"{call.program} run", runner, "lint", with_filters(scope, [*words[1:], *staged]))


def _build_goals(call: Invocation, runner: Runner) -> CheckCall | None:
    """Maven's `package` and Gradle's `build` run the tests too, unless they are told not to."""
    scope, goals = scope_of(call, runner, call.arguments)
    skips = [each for each in scope.filters if _SKIPS_TESTS.fullmatch(each)]
    scope = scope._replace(filters=tuple(each for each in scope.filters if each not in skips))
    if runner.name == "sbt":  # `testOnly a.B` and `core/test` are commands of its own
        scope = with_filters(
            scope, [goal for goal in goals if not goal.isalpha() or goal.startswith("testOnly")]
        )
    testing = _MAVEN_TESTS if runner.name == "maven" else names("test build check")
    runs = [
        goal for goal in goals if (goal if runner.name == "maven" else goal.rpartition(":")[2]) in testing
    ]
    if runs:
        name = runs[-1].rpartition(":")[2]
        return CheckCall(
            f"{call.program} {name}",
            runner,
            "build" if skips else "test",
            _with_projects(scope, runs),
            also_builds=name in ("package", "install", "build"),
        )
    check = named_task(
        call.program, runner, ["compile" if goal == "test-compile" else goal for goal in goals]
    )
    if check and runner.name == "gradle":
        scope = _with_projects(scope, [check.task])
    # Such a goal may be any part of its family's work: `surefire:test` does not even compile.
    return check and replace(check, general=False, scope=with_filters(scope, [check.task] * check.part))


def _with_projects(scope: Scope, goals: Sequence[str]) -> Scope:
    """Gradle's `:a:b:test` is for the project `:a:b`, and `:test` for the root alone."""
    if not all(":" in goal for goal in goals):
        return scope
    return with_packages(scope, [":" + goal.rpartition(":")[0].lstrip(":") for goal in goals])
