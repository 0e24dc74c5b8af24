"""Is this command a check? If so: which runner, which family, and over how much of the project."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from cully.config.project import OwnCheck
from cully.journal.event import Family
from cully.shell.parse.words import Words, base_name, first_operand, names, operands, options
from cully.shell.roles.arguments import NAME_FILTERS, CheckCall, checks_nothing, has_nothing_to_do, scope_of
from cully.shell.roles.launchers import SHELLS, TASK_LAUNCHERS, Invocation, unwrap
from cully.shell.roles.programs import NEVER_CHECKS, label_of, name_of
from cully.shell.roles.scope import Scope, valued_options, with_filters, with_operands, with_packages
from cully.shell.roles.tasks import (
    PACKAGE_MANAGERS,
    first_task,
    forwarding,
    is_chore,
    manager_scope,
    named_task,
    task_check,
    task_words,
    unnamed_task,
)
from cully.shell.runners import BY_NAME, BY_PROGRAM
from cully.shell.runners.row import Runner

_SCRIPT, _OTHER_TOOLS = BY_NAME["script"], BY_NAME["other build tools"]
_ONE_PART = re.compile(r"(?:\.\w\wproj|\.dll|[\w.]Tests?/?)$|^\./[\w/-]+$")
_INTERPRETERS = SHELLS | names("python node ruby")
_TOOLCHAINS = names("cargo dart dotnet flutter go mix php swift")
"""Like interpreters, they run the project's own code and plug-ins."""
_SPOKEN_FOR = NEVER_CHECKS.union(BY_PROGRAM) - _INTERPRETERS - _TOOLCHAINS
_HINT = re.compile(
    r"(?<![a-z])(?:tests?|specs?|checks?|verify|validate|ci|e2e|lint|typecheck|qa)(?![a-z])|[a-z.]Tests?\b"
)
_TEST_HINT = re.compile(r"(?<![a-z])(?:tests?|specs?|e2e)(?![a-z])|[a-z.]Tests?\b")
_BUILD_HINT = re.compile(r"(?<![a-z])(?:build|compile)(?![a-z/])")
_TEST_SCRIPT = re.compile(
    r"run[-_]?(?:all[-_]|unit[-_])?tests?(?:\.(?:sh|py|js|mjs))?|tests?\.sh|(?P<lint>lint\.sh)"
    r"|(?P<one>[\w-]+(?:[-_]test\.(?:sh|rb)|\.(?:test|spec)\.[cm]?js)|test_\w+\.(?:sh|rb))"
)
_OWN_SCRIPT = re.compile(r"\.sh$|^(?:\./)?(?:scripts?|tools|hack|tasks|bin)/")
_SCRIPT_FOLDER = re.compile(r"(?:\./)?(?:scripts?|tools|hack|tasks|ci|dev$)")
_BUILT = re.compile(r".*/[\w-]+(?:\.(?:exe|out|test|bin))?")
_SCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?$")
_TEST_PROGRAM = re.compile(r".*/(?:(?:unit|all)[-_]?)?tests?|.*/\w+_(?:unit)?tests?")


def recognise(call: Invocation, folder: str, root: str, own_checks: Sequence[OwnCheck]) -> CheckCall | None:
    if not call.words:
        return None
    if call.words[0] in NEVER_CHECKS and not own_checks and not call.launchers:
        return None
    return _own_check(call, folder, root, own_checks) or _from_table(call) or _script(call)


def is_known_check(call: Invocation) -> bool:
    check = recognise(call, "", "", ())
    return check is not None and not check.tentative


@lru_cache(256)
def runner_of(command: str) -> Runner | None:
    """The runner of a plain command, as a task runner echoes it."""
    call = unwrap(tuple(command.split()))
    check = _from_table(call) if call.words and "|" not in command and ">" not in command else None
    return check.runner if check else None


def _from_table(call: Invocation) -> CheckCall | None:
    if call.launchers[-1:] == ("python",) and call.program == "build":
        call = replace(call, words=("pyproject-build", *call.arguments))
    for required, runner in BY_PROGRAM.get(call.program, ()):
        if runner is _OTHER_TOOLS:
            if check := first_task(call, required, runner):
                return check
            continue
        if runner.family is None:
            if call.program == "node" and "--run" not in options(call.arguments[:1]):
                continue
            if call.program in ("bun", "deno") and script_and_arguments(call)[0] != call.words[0]:
                return None
            return _installed_runner(call) or task_check(call, runner)
        arguments, present = call.arguments, options(call.arguments)
        verbs = [word for word in required if not word.startswith("-")]
        found = operands(arguments, valued_options(runner) | {"--cwd", "-C"})
        if call.program == "xcodebuild":  # its actions come in any order
            found.sort(key=lambda word: word not in verbs)
        if call.program in _INTERPRETERS | {"php"} and required != ["--test"]:  # the rest are the script's
            present = options(arguments[: first_operand(arguments)])
        if found[: len(verbs)] != verbs or not present.issuperset(set(required) - set(verbs)):
            continue
        rest = [word for word in arguments if word not in required[len(verbs) :]]
        if checks_nothing(runner, rest):
            return None
        scope, targets = scope_of(call, runner, arguments)
        targets = (
            targets[len(verbs) :]
            if targets[: len(verbs)] == verbs
            else [x for x in targets if x not in verbs]
        )
        if not targets and has_nothing_to_do(call.program, scope, present):
            return None
        builds = "--build-and-test" in present  # CTest's, whose operands are folders to build in
        return CheckCall(
            " ".join([name_of(call) or call.program, *verbs[:1]]),
            runner,
            runner.family,
            with_operands(scope, runner, () if builds else targets),
            prebuilt=(runner.prebuilt and not builds) or "test-without-building" in verbs,
            options=frozenset(present),
            by_name=bool(present & NAME_FILTERS or (runner.picks_by_name and targets)),
            via=_launching(call.launchers),
            parts=len(set(targets)) if runner.part_per_operand and all(map(_ONE_PART.search, targets)) else 0,
        )
    return None


def _launching(launchers: Words) -> tuple[Runner, ...]:
    programs = dict.fromkeys(name.partition(" ")[0].replace("npx", "npm") for name in launchers)
    return tuple(BY_NAME[program] for program in programs if program in PACKAGE_MANAGERS)


def _installed_runner(call: Invocation) -> CheckCall | None:
    """`pnpm vitest` and `yarn tsc` run the installed program."""
    if call.program not in PACKAGE_MANAGERS - {"npm"}:
        return None
    own, words = task_words(call)
    if not words or words[0] not in BY_PROGRAM or words[0] in PACKAGE_MANAGERS | {"task"}:
        return None
    scope = manager_scope(call, BY_NAME[call.program], own)
    packages = ("*",) if scope.all_packages else scope.packages
    return _from_table(replace(unwrap(words), packages=packages, launchers=(call.program,)))


def _script(call: Invocation) -> CheckCall | None:
    """A script whose name leaves no doubt, such as `./run_tests.sh`, or one that `pdm run` looks up."""
    if "--help" in call.arguments:
        return None
    if call.launchers and call.launchers[-1] in TASK_LAUNCHERS and "/" not in call.words[0]:
        launcher, task = call.launchers[-1], call.words[0]
        task = task.rpartition(":")[2] if launcher == "hatch run" else task  # after its environment
        check = named_task(launcher, _SCRIPT, [task])
        if not check and call.program not in _SPOKEN_FOR | _INTERPRETERS and launcher.endswith(" run"):
            check = unnamed_task(launcher, _SCRIPT, task)
        return check and replace(check, scope=_script_scope(call, call.arguments))
    path, rest = script_and_arguments(call)
    match = _TEST_SCRIPT.fullmatch(base_name(path))
    if not match and not (_TEST_PROGRAM.fullmatch(path) and not path.endswith("bin/test")):
        return _perhaps_a_check(call, path, rest)
    family: Family = "lint" if match and match["lint"] else "test"
    label, scope = label_of(call) or "script", _script_scope(call, rest)
    one = bool(match and match["one"])
    return CheckCall(label, _SCRIPT, family, scope, one, script=path, prebuilt=_is_built(call, path))


def _script_scope(call: Invocation, arguments: Words) -> Scope:
    return forwarding(with_packages(Scope(), call.packages), arguments)


def _is_built(call: Invocation, path: str) -> bool:
    """Going by its path. One that turns out to be a shell script is not."""
    return path == call.words[0] and bool(_BUILT.fullmatch(path)) and not _SCRIPT_FOLDER.match(path)


def _perhaps_a_check(call: Invocation, path: str, rest: Words) -> CheckCall | None:
    """`./scripts/verify.sh`, `python test_a.py`, `./dev lint`: a check if its output shows a runner."""
    by_name = "/" not in call.words[0].removeprefix("/usr/bin/").removeprefix("/bin/")
    if call.program in _SPOKEN_FOR and by_name and path == call.words[0]:
        return None
    if _calls_a_runner(call):  # which the table has found to check nothing
        return None
    words = " ".join([path[-200:], *(word[:80] for word in operands(rest)[:4])])
    own_script = _OWN_SCRIPT.search(path[-200:]) and not is_chore(base_name(path))
    hinted = bool(_HINT.search(words) or (own_script and _BUILD_HINT.search(words)))
    if not (hinted or own_script) or (call.program in _SPOKEN_FOR and not _HINT.search(path[-200:])):
        return None
    label = label_of(call)
    if not label:
        return None
    return CheckCall(
        label,
        _SCRIPT,
        _hinted_family(words) if hinted else "test",
        _script_scope(call, rest),
        part=True,
        general=hinted,
        tentative=True,
        script=path,
        prebuilt=_is_built(call, path),
    )


def _hinted_family(words: str) -> Family:
    """It holds until the output shows a runner."""
    return "test" if _TEST_HINT.search(words) else "lint" if _HINT.search(words) else "build"


def _calls_a_runner(call: Invocation) -> bool:
    return any(
        runner.family and required and list(call.arguments[: len(required)]) == required
        for required, runner in BY_PROGRAM.get(call.program, ())
    )


def script_and_arguments(call: Invocation) -> tuple[str, Words]:
    start = 1 + first_operand(call.arguments, ("-I", "-r")) if call.program in _INTERPRETERS else 0
    if call.program in ("bun", "deno", "tsx", "ts-node"):
        files = [at for at, word in enumerate(call.words[:6]) if at and _SCRIPT_FILE.search(word)]
        start = files[0] if files and set(operands(call.words[1 : files[0]])) <= {"run"} else 0
    return "".join(call.words[start : start + 1]), call.words[start + 1 :]


def _own_check(call: Invocation, folder: str, root: str, own_checks: Sequence[OwnCheck]) -> CheckCall | None:
    for own in sorted(own_checks, key=lambda own: -len(own.words)):  # `make` must not hide `make lint`
        named = unwrap(own.words)
        if not named.words:
            continue
        wanted, given = _spelled_out(named, root), _spelled_out(call, folder)
        rest = given[len(wanted) :]
        if given[: len(wanted)] == wanted and not options(rest) & {"--help", "-h", "--version"}:
            named_scope = with_filters(_as_a_check(named).scope, named.assignments)
            return replace(
                _as_a_check(call),
                family=own.family,
                part=False,
                general=False,
                declared=True,
                named=named_scope,
            )
    return None


def _as_a_check(call: Invocation) -> CheckCall:
    """For a command that the project names, whatever it is."""
    usual, label = _from_table(call), label_of(call) or "script"
    if usual:
        return replace(usual, label=label, tentative=False) if usual.tentative else usual
    path, rest = script_and_arguments(call)
    return CheckCall(label, _SCRIPT, "test", _script_scope(call, rest), script=path)


def _spelled_out(call: Invocation, folder: str) -> Words:
    """The same words for `./scripts/ci`, `bash scripts/ci` and `cd scripts && ./ci`."""
    path, rest = script_and_arguments(call)
    if "/" in path or (path != call.words[0] and not options(call.arguments) & {"-c", "-m", "-e"}):
        return (posixpath.normpath(posixpath.join(folder, path)), *rest)
    words = (call.program, *call.arguments)
    return (words[0], *words[2:]) if words[0] in PACKAGE_MANAGERS and words[1:2] == ("run",) else words
