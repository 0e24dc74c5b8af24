"""Which of a project's checks a run was: all of which, and some of which."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cully.checks.commands import OUTSIDE, SCRIPT_RUNNERS, Commands, is_task
from cully.checks.files import Files, Read, is_within, join, name_of, parent, reader_of, upwards
from cully.checks.packages import find_tests
from cully.checks.scope import BY_PACKAGE, files_of, is_like, left_out, packages_of, places_of, takes_in
from cully.config.checks import ProjectCheck, ProjectChecks
from cully.shell.model import Reach
from cully.shell.roles.launchers import SHELLS

# By language: what a file must hold to be worth a closer look, and the mark itself.
_FOCUS = {
    "javascript": (
        r"\.only\b|\bf(?:it|describe)\b",
        r"(?m)(?:^|[;{]|=>)[ \t]*(?:await )?(?:(?:describe|it|test|context|suite|specify)(?:\.\w+)*\.only\b"
        r"|f(?:it|describe)[(.] *[\"'`e])",
    ),
    "ruby": ("focus", r"(?m)^[ \t]*focus(?:[ \t]*$| (?:def|it|test)\b)"),  # RSpec tells in its output
    "php": ("only", r"\)\s*->only\(\)"),
}
_NO_CODE = r"""(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""


class Cover(NamedTuple):
    """By the keys of checks, and of their parts."""

    whole: set[str]
    """What a run ran in full."""
    left_out: dict[str, int]
    """Where it ran whole test files but not all, a bit for each of the others. Such runs add up."""
    focused: dict[str, str]
    """Where a leftover `.only` took away what it would have covered, that file."""


def covered_by(
    found: ProjectChecks, reach: Reach, root: str | Path, paths: Collection[str], read: Read
) -> Cover:
    commands, cover = Commands(Files(paths, read), found.members, str(root)), Cover(set(), {}, {})
    for check, ran in _near(commands, found, list(commands.unfold(reach, in_full=True))):
        wanted = commands.read(check.command, check.folder, check.family)
        leaves, whole = commands.leaves(wanted)
        parts = dict(zip(check.parts, leaves, strict=True)) if len(leaves) == len(check.parts) else {}
        met = {key for key, each in {check.key: wanted, **parts}.items() if _is_met(commands, ran, each)}
        if whole and len(leaves) == 1:
            parts = {check.key: leaves[0]}
        plain = [run for run in ran if not run.filtered and not commands.fans_out(run)]
        rests = {
            key: rest
            for key, leaf in parts.items()
            if met.isdisjoint((key, check.key)) and not leaf.filtered
            if (rest := left_out(commands, plain, leaf)) is not None
        }
        if (met or rests) and (focused := _focused_test(commands, check, leaves)):
            cover.focused[check.key] = focused
        else:
            cover.whole.update(met, (key for key, rest in rests.items() if not rest))
            # With `paths`, the tests may be others though the inputs are the same.
            adds_up = not check.inputs.patterns
            cover.left_out.update({key: rest for key, rest in rests.items() if rest and adds_up})
    return cover


def _near(
    commands: Commands, found: ProjectChecks, ran: list[Reach]
) -> Iterator[tuple[ProjectCheck, list[Reach]]]:
    """Each check with the commands that may bear on it, which spares comparing hundreds with hundreds."""
    at: dict[str, list[Reach]] = defaultdict(list)
    below: dict[str, list[Reach]] = defaultdict(list)
    for run in ran:
        for place in _whereabouts(commands, run):
            at[place].append(run)
            for above in upwards(place):
                below[above].append(run)
    for check in found.checks:
        near = [*below[check.folder], *(run for above in upwards(check.folder) for run in at[above])]
        if check.named:
            yield check, ran
        elif any(run.family == check.family or check.parts for run in near):
            yield check, list(dict.fromkeys(near))


def _whereabouts(commands: Commands, run: Reach) -> set[str]:
    if run.language in BY_PACKAGE and (packages := packages_of(commands, run)):
        return packages
    if commands.fans_out(run) and run.runner != "turbo":  # its members speak for it
        return set()
    places = (
        commands.inner(path).removesuffix("...").partition("*")[0] for path in run.paths or (run.folder,)
    )
    return {parent(place) if "*" in "".join(run.paths) else place.rstrip("/") for place in places}


def _is_met(commands: Commands, ran: list[Reach], wanted: Reach, depth: int = 0) -> bool:
    spelling = _spelling(commands, wanted)
    for run in ran:
        if set(run.filters) == set(wanted.filters) and _spelling(commands, run) == spelling:
            return True
        # The check of a CMake project builds first, which takes options that choose no tests.
        if (
            run.filtered
            or commands.fans_out(run)
            or (wanted.filtered and "--build-and-test" not in wanted.words)
        ):
            continue
        if _same_task(commands, run, wanted) if is_task(wanted) else takes_in(commands, run, wanted):
            return True
    steps, whole = commands.steps(wanted)
    return (
        whole and bool(steps) and depth < 5 and all(_is_met(commands, ran, step, depth + 1) for step in steps)
    )


def _spelling(commands: Commands, reach: Reach) -> tuple[str, ...]:
    """The same for `./ci` and `sh ci`, and for `npm test` and `pnpm run test`."""
    words, folder = reach.words or ("",), commands.inner(reach.folder)
    if reach.runner == "script":
        by_path = name_of(words[0]) in SHELLS or re.fullmatch(r"python[\d.]*|node|ruby", name_of(words[0]))
        at = int(bool(by_path) and len(words) > 1 and not words[1].startswith("-"))
        if at or "/" in words[0]:
            return (commands.inner(os.path.join(reach.folder, words[at])), *words[at + 1 :])
    if reach.runner in SCRIPT_RUNNERS:
        return (folder, "npm", *(word for word in words[1:] if word not in ("run", "--")))
    return (folder, reach.runner if reach.runner != "script" else words[0], *words[1:], *reach.packages)


def _same_task(commands: Commands, run: Reach, wanted: Reach) -> bool:
    if run.runner != wanted.runner and not {run.runner, wanted.runner} <= set(SCRIPT_RUNNERS):
        return False
    if run.runner == "script" or commands.fans_out(run) or commands.fans_out(wanted):
        return False
    if run.runner in ("tox", "nox") and len(run.words) == 1 and run.folder == wanted.folder:
        return wanted.family == "test"
    # A check with arguments of its own, or with several tasks, is more than the task that names it.
    plain = wanted.words[-1:] == (wanted.task,) and len([word for word in wanted.words if word != "run"]) == 2
    return plain and (run.folder, run.task) == (wanted.folder, wanted.task) and not run.paths


def focused_test(found: ProjectChecks, check: ProjectCheck, paths: Collection[str], read: Read) -> str | None:
    """A file whose leftover `.only` keeps any run of the check from being a full one."""
    commands = Commands(Files(paths, read), found.members)
    leaves, _ = commands.leaves(commands.read(check.command, check.folder, check.family))
    return _focused_test(commands, check, leaves)


def _focused_test(commands: Commands, check: ProjectCheck, leaves: list[Reach]) -> str | None:
    if check.family != "test":
        return None
    tests = [leaf for leaf in leaves if leaf.family == "test"]
    for language, (word, focus) in _FOCUS.items():
        own = [leaf for leaf in tests if leaf.language == language]
        suspects = [path for leaf in own for path in files_of(commands, leaf)]
        if not suspects and (own or not tests):
            suspects = list(filter(check.inputs.holds, find_tests(commands.files, check.folder, language)))
        for path in suspects:
            text = commands.files.text("", path)
            if re.search(word, text) and re.search(focus, re.sub(_NO_CODE, '""', text)):
                return path
    return None


class _OnDisk(Collection[str]):
    """Answers for single files, and lists none."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def __contains__(self, path: object) -> bool:
        return os.path.isfile(self.root / str(path))

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _on_disk(found: ProjectChecks, root: str | Path) -> Commands:
    return Commands(Files(_OnDisk(Path(root)), reader_of(Path(root))), found.members, str(root))


def blamed(found: ProjectChecks, reach: Reach, root: Path, ran: list[ProjectCheck]) -> list[ProjectCheck]:
    """A check that fails has failed, but not so the linter that its task also runs."""
    commands = _on_disk(found, root)
    for check in ran if len({each.family for each in ran}) > 1 else ():
        wanted = commands.read(check.command, check.folder, check.family)
        if _spelling(commands, wanted) == _spelling(commands, reach):
            return [each for each in ran if each.family == check.family]
    return ran


def touched_by(found: ProjectChecks, reach: Reach, root: str | Path) -> frozenset[str]:
    """The keys of the checks that a run, narrowed or not, ran some of. It reads a few files below `root`."""
    commands = _on_disk(found, root)
    keys = set()
    for check, ran in _near(commands, found, list(commands.unfold(reach))):
        wanted = commands.read(check.command, check.folder, check.family)
        # What a task's other commands find is no failure of a task that only begins with them.
        steps = [
            step
            for step in commands.unfold(wanted)
            if step is wanted or step.family == check.family or check.parts
        ]
        if any(_overlaps(commands, run, step) for run in ran for step in steps):
            keys.add(check.key)
    return frozenset(keys)


def _overlaps(commands: Commands, run: Reach, wanted: Reach) -> bool:
    if commands.fans_out(run) or commands.fans_out(wanted):  # its members speak for it
        return _spelling(commands, run) == _spelling(commands, wanted)
    if is_task(wanted):
        mine, theirs = _spelling(commands, wanted), _spelling(commands, run)
        kin = run.runner == wanted.runner != "script" or {run.runner, wanted.runner} <= set(SCRIPT_RUNNERS)
        same_task = kin and (run.folder, run.task, run.family) == (wanted.folder, wanted.task, wanted.family)
        return same_task or theirs[: len(mine)] == mine
    if not is_like(run, wanted) or commands.inner(run.folder) == OUTSIDE:
        return False
    if run.language in BY_PACKAGE:
        its = packages_of(commands, wanted)
        if its and (ran := packages_of(commands, run)):
            return not its.isdisjoint(ran)
        return is_within(wanted.folder, run.folder)
    folders = commands.named(run.language)

    def holder(path: str) -> str:
        return next((each for each in upwards(path) if each in folders), "")

    for place in _bases(commands, run):
        for own in _bases(commands, wanted):
            around = is_within(own, place) and (run.language != "go" or holder(own) == holder(place))
            # The root's check may look into a member too, but a member's own check is the nearer one.
            within = is_within(place, own) and (
                holder(own) == holder(place) or _alone(commands, holder(place))
            )
            if around or within:
                return True
    return False


def _bases(commands: Commands, reach: Reach) -> Iterator[str]:
    for place in places_of(commands, reach):
        place = join("", place.partition("::")[0].removesuffix("..."))
        yield parent(place.partition("*")[0]) if "*" in place else place


def _alone(commands: Commands, folder: str) -> bool:
    """A member with no script of its own leaves its tests to the root."""
    table = commands.files.table(folder, "package.json")
    return bool(table) and '"test"' not in commands.files.text(folder, "package.json")
