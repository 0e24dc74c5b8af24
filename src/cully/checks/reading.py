"""Read a shell call as one project would, and make the private record of each of its checks."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path

from cully.agents.reports import ShellCall
from cully.base.hashing import keyed_hash
from cully.checks.recipes import find_recipe
from cully.config.project import ProjectConfig
from cully.journal.event import Check
from cully.shell.judge.left_out import FOCUSED
from cully.shell.model import CheckReading, Reach, Reading
from cully.shell.reader import may_check, narrowing_variables, read_call
from cully.shell.roles.scope import readers
from cully.tree.places import Locator
from cully.tree.project import Project

CHECKS_PER_LINE = 32
_ENDS_IN_A_COUNT = r"\d+ (?:tests? )?passed\W*\Z"  # a summary, even from a script of the project's own
_PLACES_KEPT = 12

_path_of = lru_cache(16)(Path)


class CallReader:
    """With `names` off, it leaves out folder and command names."""

    def __init__(self, key: bytes, project: Project, config: ProjectConfig, *, names: bool) -> None:
        self.config, self.names, self._key = config, names, key
        self.places = Locator(project)
        self.exported: frozenset[str] = frozenset()
        """The variables in force that narrow a run, by name."""
        self.keyed = partial(keyed_hash, key)
        self._find_recipe: Callable[[Path, str, str, str], str | None] = find_recipe

    def for_project(self, project: Project, config: ProjectConfig) -> "CallReader":
        reader = CallReader(self._key, project, config, names=self.names)
        reader.exported = self.exported
        return reader

    def see_environment(self, environment: Mapping[str, str]) -> None:
        self.exported = narrowing_variables(environment)

    def see_exports(self, exports: Iterable[tuple[str, bool]]) -> None:
        """Some agents keep one shell. Of what an earlier call exported, only what a runner reads counts."""
        for name, narrows in exports:
            self.exported = (
                self.exported | {name} if narrows and name in readers() else self.exported - {name}
            )

    def ran_in(self, check: CheckReading, worktree: Path) -> bool:
        """One whose folder cannot be known is taken to have."""
        place = self.places.command_folder(check.folder)
        return place.worktree == str(worktree) if place else not self.places.is_elsewhere(check.folder)

    def remember_recipes(self) -> None:
        """For past calls, which cannot change the project's files between two looks."""
        self._find_recipe = lru_cache(256)(find_recipe)

    def may_check(self, command: str, cwd: str, worktree: str) -> bool:
        recipes = partial(self._find_recipe, _path_of(worktree))
        return may_check(command, cwd=cwd, root=worktree, own_checks=self.config.checks, recipes=recipes)

    def _read_if_it_ended(self, call: ShellCall, cwd: str, worktree: str) -> Reading:
        """The exit code stands if the output shows the same without it, and is hardly a first stage's."""
        if not (said := self.read(call, cwd, worktree)).checks:
            return said
        unfinished = self.read(replace(call, exit_code=None), cwd, worktree)
        if call.overdue:
            in_stages = len(said.checks) > 1 or any(not each.reach or each.reach.task for each in said.checks)
            shown = None if in_stages else unfinished
        elif len(said.checks) == 1 and re.search(_ENDS_IN_A_COUNT, call.output[-200:]):
            return said
        else:
            shown = self.read(replace(call, command=f"(\n{call.command}\n) 2>&1 | cat"), cwd, worktree)
        agree = shown and [each.result for each in shown.checks] == [each.result for each in said.checks]
        return said if agree else unfinished

    def read(self, call: ShellCall, cwd: str, worktree: str, *, final: bool = False) -> Reading:
        if call.maybe_running and call.exit_code == 0:
            return self._read_if_it_ended(replace(call, maybe_running=False), cwd, worktree)
        reading = read_call(
            call.command,
            None if call.pending else call.exit_code,
            "" if call.pending else call.output,
            cwd=cwd,
            root=worktree,
            own_checks=self.config.checks,
            failure_hint=call.failure_hint,
            truncated=call.truncated,
            recipes=partial(self._find_recipe, _path_of(worktree)),
            exported=self.exported,
            final=final,
            ended=call.ended,
        )
        if len(reading.checks) > CHECKS_PER_LINE:
            failed_first = sorted(reading.checks, key=lambda check: check.result != "failed")
            reading.checks = tuple(failed_first[:CHECKS_PER_LINE])
        return reading

    def _relative(self, path: str) -> str:
        place = self.places.command_folder(path)
        return place.path if place else path

    def _targets(self, reach: Reach) -> list[str]:
        """What it was aimed at. Each stands for all below it, but a Go package only for itself."""
        paths = [self._relative(path.removesuffix("/...")) for path in reach.paths or [reach.folder]]
        if reach.language == "go" and not reach.task:
            given = reach.paths or [""]
            paths = [
                path if whole.endswith("/...") else f"{path}/."
                for path, whole in zip(paths, given, strict=True)
            ]
        return [f"{path}/ {name}" for path in paths for name in reach.packages] or paths

    def _holders(self, reach: Reach) -> Iterator[str]:
        """The places that hold all that it was aimed at."""
        targets = [target.replace("::", "/::").split("/") for target in self._targets(reach)]
        shared = takewhile(lambda names: len(set(names)) == 1, zip(*targets, strict=False))
        place = "/".join(names[0] for names in shared)
        while place:
            yield place.replace("/::", "::")
            place = place.rpartition("/")[0]
        yield ""

    def check(self, check: CheckReading) -> Check:
        keyed, reach, place = self.keyed, check.reach, self.places.command_folder(check.folder)
        folder = place.path if place else check.folder
        ran = self._targets(reach) if reach and check.narrowed and not reach.filtered else []
        within = [*self._holders(reach)] if reach and check.result == "failed" else []
        return Check(
            keyed("command", check.identity),
            check.family,
            check.result,
            check.label if self.names else None,
            check.language,
            check.narrowed,
            check.unstarted,
            check.tests,
            keyed("folder", folder) if folder else None,
            skipped=check.skipped,
            failures=tuple(keyed("failure", name) for name in check.failures),
            unknown=check.rule if check.result == "unknown" else None,
            after_changes=check.after_changes,
            then_changed=check.then_changed,
            path=place.path or None if place and self.names else None,
            tool=keyed("tool", reach.tool) if reach and reach.tool else None,
            unproven=check.result == "passed" and not check.proven,
            ran=tuple(keyed("folder", path) for path in ran[:_PLACES_KEPT] if check.result == "passed"),
            within=tuple(keyed("folder", path) for path in within[-_PLACES_KEPT:] if check.narrowed or path),
        )


def ran_in_full(plain: Reading, reading: Reading) -> bool:
    """For a project's check, read without the environment and with it."""
    reaches = [each.reach for each in reading.checks]
    focused = any(reach and FOCUSED in reach.filters for reach in reaches)
    return not focused and reaches == [each.reach for each in plain.checks]
