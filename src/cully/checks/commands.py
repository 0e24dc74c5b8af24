"""What a command would run in a project: the shell reader's answer, followed into a workspace's members."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from cully.checks.ecosystems.python import nox_commands, tox_commands
from cully.checks.files import Files, is_within, join, matches_folder, name_of, table_at
from cully.checks.recipes import recipe_in
from cully.config.project import Family, OwnCheck
from cully.shell.model import Reach
from cully.shell.reader import reach_of, read_call
from cully.shell.roles.launchers import inline_script, unwrap
from cully.shell.runners import BY_NAME

Member = tuple[str, str, str]
SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "node --run")
_FAN_OUT = ("turbo", "nx")
_MAX_DEPTH = 5
_INLINE = "./inline/run-tests.sh"
OUTSIDE = ".."


def is_task(reach: Reach) -> bool:
    return BY_NAME[reach.runner].delegates


class Commands:
    def __init__(self, files: Files, members: Sequence[Member], root: str = "/project") -> None:
        self.files, self.root = files, root.rstrip("/")
        self.taken: dict[Reach, set[str]] = {}
        """What `scope.packages_of` has worked out."""
        self._members: dict[str | None, dict[str, str]] = {}
        for folder, language, name in members:
            self._members.setdefault(language, {})[folder] = name

    def named(self, language: str | None) -> dict[str, str]:
        """A language's packages: each one's name, by its folder."""
        return self._members.get(language, {})

    def inner(self, path: str) -> str:
        """An absolute path, from the root."""
        path = posixpath.normpath(path)
        return path[len(self.root) + 1 :] if path.startswith("/") and is_within(path, self.root) else OUTSIDE

    def outer(self, path: str) -> str:
        return f"{self.root}/{path}" if path else self.root or "/"

    def read(self, command: str, folder: str, family: Family) -> Reach:
        """A project's check, which the shell reader need not know for one."""
        words, cwd = tuple(shlex.split(command)), self.outer(folder)
        call = unwrap(words)
        if inline := inline_script(call, None):
            return self._read_inline(inline[0], folder, family)
        found = self._read(command, folder)
        if len(found) != 1 or found[0].family != family:
            own = [OwnCheck(words, family)]
            reading = read_call(command, 0, "", cwd=cwd, root=cwd, own_checks=own, recipes=self.recipe)
            found = tuple(check.reach for check in reading.checks if check.reach)
        return (
            found[0] if len(found) == 1 else Reach("script", family, None, cwd, words=call.words, opaque=True)
        )

    def _read_inline(self, script: str, folder: str, family: Family) -> Reach:
        """`sh -c SCRIPT` is read as a file with that text, to learn whether all of it is understood."""
        cwd = self.outer(folder)

        def recipe(runner: str, name: str, where: str) -> str | None:
            return script if name == _INLINE else self.recipe(runner, name, where)

        found = reach_of(_INLINE, cwd=cwd, root=self.outer(""), recipes=recipe)
        inside, opaque = (found[0].inside, found[0].opaque) if found else ((), True)
        return Reach("script", family, None, cwd, words=("sh", "-c", script), inside=inside, opaque=opaque)

    def _read(self, line: str, folder: str) -> tuple[Reach, ...]:
        return reach_of(line, cwd=self.outer(folder), root=self.outer(""), recipes=self.recipe)

    def recipe(self, runner: str, name: str, folder: str) -> str | None:
        return recipe_in(self._text, runner, name, folder)

    def _text(self, path: Path) -> str:
        return self.files.text("", self.inner(str(path)))

    def fans_out(self, reach: Reach) -> bool:
        picks = bool(reach.packages or reach.all_packages)
        return reach.runner in _FAN_OUT or (
            picks and (reach.runner in SCRIPT_RUNNERS or reach.language == "javascript")
        )

    def steps(self, reach: Reach) -> tuple[tuple[Reach, ...], bool]:
        """What a task runs, one level down, and whether that is all that it runs."""
        folder = self.inner(reach.folder)
        if self.fans_out(reach):
            return tuple(self._in_members(reach, folder)), reach.runner != "nx"
        if reach.runner in ("tox", "nox") and not reach.inside and reach.family == "test":
            line = (
                tox_commands(self.files, folder, reach.words)
                if reach.runner == "tox"
                else nox_commands(self.files, folder, reach.words)
            )
            steps = self._read(line, folder)
            return steps, bool(steps) and len(steps) == line.count(" && ") + 1
        rakefile = self.files.text(folder, "Rakefile") if reach.runner == "rake" and not reach.task else ""
        if re.search(r"(?m)^task[ (]*:?default\b.*:test\b", rakefile):
            return self._read("rake test", folder), False
        return reach.inside, not reach.opaque

    def unfold(self, reach: Reach, *, in_full: bool = False, depth: int = 0) -> Iterator[Reach]:
        """A command and all that it runs. With `in_full`, not what it runs with a filter or on some files."""
        yield reach
        if depth < _MAX_DEPTH and not (in_full and (reach.filtered or (reach.paths and is_task(reach)))):
            for step in self.steps(reach)[0]:
                yield from self.unfold(step, in_full=in_full, depth=depth + 1)

    def leaves(self, reach: Reach, depth: int = 0) -> tuple[list[Reach], bool]:
        """The runners that a command comes down to, and whether it does nothing else."""
        if not is_task(reach) and not self.fans_out(reach):
            return [reach], True
        steps, whole = self.steps(reach) if depth < _MAX_DEPTH else ((), False)
        inner = [self.leaves(step, depth + 1) for step in steps]
        return [leaf for found, _ in inner for leaf in found], whole and bool(steps) and all(
            each for _, each in inner
        )

    def _in_members(self, reach: Reach, folder: str) -> Iterator[Reach]:
        for member in self._picked(reach, folder):
            if not is_task(reach):
                yield replace(reach, folder=self.outer(member), packages=(), all_packages=False)
                continue
            scripts = table_at(self.files.table(member, "package.json"), "scripts")
            named = [word for word in reach.words if word in scripts] if reach.runner == "turbo" else []
            for task in named or [reach.task]:
                if task in scripts:
                    yield from self._read(f"npm run {shlex.quote(task)}", member)

    def _picked(self, reach: Reach, folder: str) -> list[str]:
        from cully.checks.ecosystems.javascript import workspace_of

        top = workspace_of(self.files, folder)
        members = {
            each: name
            for each, name in self.named("javascript").items()
            if workspace_of(self.files, each) == (folder if top is None else top)
        }
        if top is not None and not reach.packages:  # called inside a member, it may keep to that one
            return [folder]

        def picks(selector: str, member: str) -> bool:
            selector = selector.removeprefix("...").removesuffix("...").strip("{}")
            path = self.inner(selector) if selector.startswith("/") else join(folder, selector)
            name = members[member]
            by_name = fnmatchcase(name, selector) or (
                selector not in members.values() and name_of(name) == selector
            )
            return (
                by_name
                or matches_folder([path], member)
                or (reach.runner == "npm" and member.rpartition("/")[0] == path)
            )

        wanted = [each for each in reach.packages if not each.startswith("!")]
        unwanted = [each[1:] for each in reach.packages if each.startswith("!")]
        if any("..." in each or "[" in each for each in unwanted):
            return []
        return [
            member
            for member in members
            if (not wanted or any(picks(each, member) for each in wanted))
            and not any(picks(each, member) for each in unwanted)
        ]
