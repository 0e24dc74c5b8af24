"""Where a task and a package's own runner could both be the check: which of them is."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from cully.checks.files import table_at
from cully.checks.layout import Layout
from cully.checks.packages import has_tests, is_own
from cully.checks.tasks import task_in
from cully.config.project import Family

if TYPE_CHECKING:
    from cully.checks.commands import Commands
    from cully.shell.model import Reach

_TASK = re.compile(r"(?:npm|pnpm|yarn|bun) (?:test$|test --|run )|(?:make|just|task|mise|composer|tox) ")
# The next three spare loading the shell reader, which takes longer than all the rest.
_PLAIN_SCRIPT = re.compile(
    r"(?:\w+=\S+ )*"
    r"(?:vitest|jest|mocha|ava|node|tsc|vue-tsc|tsup|tsdown|vite|next|eslint|biome|oxlint|rollup)\b[^&|;\n]*"
)
_FOR_MEMBERS = re.compile(
    r"(?:turbo|lerna|nx) [^&|;\n]*"
    r"|(?:npm|pnpm|yarn|bun)(?: [\w:-]+)* (?:--workspaces|-ws|-r|--recursive)(?: [\w:-]+)*"
)
_MAY_DELEGATE = re.compile(
    r"\b(?:p?npm|yarn|bun|node|deno|make|just|task|mise|composer|[tn]ox|turbo|(?:ba)?sh)\b|/"
)
_ENDLESS_OR_MENDING = re.compile(r"watch(?:exec)?\b|\b(?:ptw|entr|nodemon)\b|--looponfail|--(?:fix|write)\b")


@dataclass(frozen=True)
class Choice:
    folder: str
    command: str
    languages: frozenset[str]
    also: tuple[str, ...] = ()
    """The other packages whose tests it runs."""
    parts: tuple[str, ...] = ()
    """Each of its commands, after its folder."""


class Chooser:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.files = layout, layout.files
        self.members = tuple((each.folder, each.language, each.name) for each in layout.packages)

    @cached_property
    def commands(self) -> "Commands":
        from cully.checks.commands import Commands

        return Commands(self.files, self.members)

    def choose(self, family: Family) -> list[Choice]:
        """From the deepest folders up, since a folder's task is needed only for what those leave."""
        chosen: dict[str, list[Choice]] = {}
        for folder in sorted({"", *self.layout.at}, key=len, reverse=True):
            below = [each for inner in self.layout.folders_below(folder) for each in chosen[inner]]
            own = [
                Choice(folder, command, frozenset((package.language,)))
                for package in self.layout.at.get(folder, ())
                for command in package.commands.get(family, ())
            ]
            own = [each for each in own if self._adds_to(below, each, family)]
            if command := task_in(self.files, folder, family):
                own = self._with_task(Choice(folder, command, frozenset()), own, below, family)
            chosen[folder] = [self._widened(self.described(each, family), below) for each in own]
        return [each for folder in sorted(chosen) for each in chosen[folder]]

    def _leaves(self, choice: Choice, family: Family) -> tuple[list["Reach"], bool]:
        return self.commands.leaves(self.commands.read(choice.command, choice.folder, family))

    def _script(self, choice: Choice) -> str:
        """What a package manager's command runs, if that is one script with none before or after it."""
        if not (found := re.match(r"(?:npm|pnpm|yarn|bun) (?:run )?(\S+)$", choice.command)):
            return ""
        scripts = table_at(self.files.table(choice.folder, "package.json"), "scripts")
        return (
            "" if {f"pre{found[1]}", f"post{found[1]}"} & scripts.keys() else str(scripts.get(found[1], ""))
        )

    def _is_plain(self, choice: Choice) -> bool:
        if not choice.languages:
            return not _MAY_DELEGATE.search(choice.command)
        if not _TASK.match(choice.command):
            return "turbo run" not in choice.command
        return bool(_PLAIN_SCRIPT.fullmatch(self._script(choice)))

    def described(self, choice: Choice, family: Family) -> Choice:
        """With the languages and the commands that its recipe shows."""
        if self._is_plain(choice):
            return choice
        leaves, whole = self._leaves(choice, family)
        languages = {leaf.language or "" for leaf in leaves if leaf.family == family}
        parts = tuple(f"{self.commands.inner(leaf.folder)}\0{' '.join(leaf.words)}" for leaf in leaves)
        if not (whole and languages):
            languages = {*languages, *choice.languages} if choice.languages or languages else set()
        places = (self.commands.inner(path) for leaf in leaves for path in (leaf.folder, *leaf.paths))
        return replace(
            choice,
            languages=frozenset(languages - {""}),
            also=tuple({self.layout.holder(place) for place in places}),
            parts=parts if whole and len(parts) > 1 else (),
        )

    def _widened(self, choice: Choice, below: list[Choice]) -> Choice:
        """Most runners also find the tests of the packages inside their own."""
        if choice.languages and choice.languages <= {"go", "rust", "python", "dotnet", "swift"}:
            checked = {each.folder for each in below}
            inner = [each for each in self.layout.below(choice.folder) if each.folder not in checked]
            inner = [each for each in inner if each.language == "python"]
        else:
            inner = self.layout.below(choice.folder)
        also = [each.folder for each in inner if not choice.languages or each.language in choice.languages]
        return replace(choice, also=(*choice.also, *also))

    def _left_over(self, choice: Choice, below: list[Choice], languages: list[str]) -> bool:
        """Whether there are tests here that no package's own check runs."""
        checked = {each.folder for each in below}
        return any(has_tests(self.files, choice.folder, language, checked) for language in languages)

    def _adds_to(self, below: list[Choice], choice: Choice, family: Family) -> bool:
        """A root's script is no check of its own if it only calls, or repeats, those of the members."""
        if not below or not _TASK.match(choice.command):
            return True
        if _FOR_MEMBERS.fullmatch(self._script(choice)):
            return False
        from cully.checks.commands import is_task
        from cully.checks.scope import files_of

        reach = self.commands.read(choice.command, choice.folder, family)
        steps = list(self.commands.unfold(reach))
        here = [
            step for step in steps if step.folder == reach.folder and step.language and step.family == family
        ]
        delegates = any(self.commands.fans_out(step) or step.folder != reach.folder for step in steps)
        if family != "test":
            return bool(here) or not delegates
        languages = [step.language for step in here if step.language] or list(choice.languages)
        if delegates and not here:
            return False
        covered = {language for each in below for language in each.languages}
        if not covered.issuperset(languages):
            return True
        if here and not any(map(is_task, here)):
            checked = {each.folder for each in below}
            return any(
                is_own(path, choice.folder, checked)
                for step in here
                for path in files_of(self.commands, step)
            )
        return self._left_over(choice, below, languages)

    def _with_task(
        self, task: Choice, own: list[Choice], below: list[Choice], family: Family
    ) -> list[Choice]:
        """The task is how the project itself runs its checks, so it replaces the commands that it runs."""
        runner, *_, name = task.command.split()
        recipe = self.commands.recipe(runner, name, self.commands.outer(task.folder)) or ""
        if _ENDLESS_OR_MENDING.search(recipe):
            return own
        leaves, whole = self._leaves(task, family)
        if family != "test" and leaves and not own and not below:  # `make lint` may well run a compiler
            return [task]
        leaves = [leaf for leaf in leaves if leaf.family == family]
        if not leaves:
            if whole or not self.commands.read(task.command, task.folder, family).opaque:
                return own
            if below:
                return own if own or not self._left_over(task, below, ["python", "javascript"]) else [task]
            return [task] if len(own) < 2 else [task, *own]
        known = {language for each in (*own, *below) for language in each.languages}
        extra = any(leaf.language not in known for leaf in leaves)
        if any(self._runs_some(leaves, each, family) for each in below):
            return [task, *own] if extra else own
        left = [each for each in own if not self._runs_all(leaves, each, family)]
        return [task, *left] if extra or len(left) < len(own) or not own else own

    def _runs_some(self, leaves: list["Reach"], choice: Choice, family: Family) -> bool:
        from cully.checks.scope import takes_in

        wanted, _ = self._leaves(choice, family)
        there = self.commands.outer(choice.folder)
        return any(
            leaf.folder == there or takes_in(self.commands, leaf, each) for leaf in leaves for each in wanted
        )

    def _runs_all(self, leaves: list["Reach"], choice: Choice, family: Family) -> bool:
        """Another tool for the same language and family is the project's choice. Fewer files are not."""
        from cully.checks.scope import is_like, together_take_in

        wanted = [each for each in self._leaves(choice, family)[0] if each.family == family]
        kin = [leaf for leaf in leaves if leaf.language in choice.languages]
        if not kin or family != "test":
            return bool(kin)
        return all(
            together_take_in(self.commands, like, each)
            if (like := [leaf for leaf in kin if is_like(leaf, each)])
            else True
            for each in wanted
        )
