"""The work since the base, parted into its tests, its source, and the settings that both need."""

import os
import re
from collections.abc import Collection

from cully.checks.inline_tests import part
from cully.checks.scratch import Unknown
from cully.checks.scratch.copy import ScratchCopy
from cully.checks.scratch.files import File, read_file
from cully.checks.scratch.surroundings import ignored_content
from cully.tree.file_kinds import is_source, is_test, language_of
from cully.tree.git import ask_git, split_names
from cully.tree.snapshot import Snapshot

# Tests need these as they are now, to be found and to have their dependencies.
_SETTINGS = re.compile(
    r"(?:^|/)(?:\.[^/]+|\.(?:github|cargo|circleci|claude|vscode|devcontainer|changeset|husky)/.*"
    r"|package(?:-lock)?\.json|pnpm-[\w-]+\.yaml|[^/]+\.lockb?|[tj]sconfig[^/]*\.json|[^/]+\.config\.[cm]?[jt]s"
    r"|pyproject\.toml|setup\.(?:py|cfg)|(?:tox|pytest|mypy)\.ini|noxfile\.py|Pipfile|[^/]*requirements[^/]*\.(?:txt|in)"
    r"|go\.(?:mod|sum|work|work\.sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|[^/]+\.gradle(?:\.kts)?"
    r"|[^/]+\.[cf]sproj|CMakeLists\.txt|(?:GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|mix\.exs|Package\.swift)$"
)
_HELPERS = re.compile(
    r"(?:^|/)(?:__(?:mocks|fixtures)__|test[-_]?(?:utils?|helpers?|support|fixtures|data))[/.]"
    r"|(?:^|/)fixtures/|\.(?:snap|golden)$"
    r"|(?:^|/)(?:(?:jest|vitest)\.setup|setupTests)\."
)
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")


class Change:
    """Make it before the copy of the base is first filled. `commands` are those of the checks."""

    def __init__(
        self, content: Snapshot, changed: Collection[str], base: str, copy: ScratchCopy, commands: str
    ) -> None:
        self.now: dict[str, File | None] = {}
        self.without: dict[str, File | None] = {}
        """Each file of source, as it is when it is put back."""
        self.tests: list[str] = []
        self.lose_tests: set[str] = set()
        """The source that takes changed tests with it."""
        self.settings: list[str] = []
        self._files = content.files
        pytest = b"".join(
            content.read(path) or b"" for path in content.files if path.endswith(_PYTEST_SETTINGS)
        )
        self._doctests, self._words = b"doctest" in pytest or "doctest" in commands, commands.split()
        counted = set(changed) - ignored_content(content)
        for path in sorted(counted | _others(content, base, copy)):
            was, now = copy.committed(path), read_file(content.root, path)
            if was != now:
                self.now[path] = now
                if path in counted or path.startswith(tuple(content.inner)):
                    self._sort(path, was, now)
        if moved := next((path for path in self.now if _has_moved_on(content, path)), None):
            raise Unknown(f"{moved} changed while it was being copied")

    def _is_setting(self, path: str) -> bool:
        """A module may be called setup.py or app.config.ts too, but does not lie beside the manifest."""
        if not _SETTINGS.search(path):
            return False
        folder = os.path.dirname(path)
        if folder and path.endswith(".py"):
            return f"{folder}/__init__.py" not in self._files
        is_module = folder and language_of(path) == "javascript" and "/." not in f"/{path}"
        return not is_module or f"{folder}/package.json" in self._files

    def _sort(self, path: str, was: File | None, now: File | None) -> None:
        if is_test(path) or _HELPERS.search(path):
            self.tests += [path] if now else []
        elif (
            self._is_setting(path)
            or f"./{path}" in self._words
            or (path in self._words and not is_source(path))
        ):
            self.settings.append(path)
        else:
            parted = part(path, was and was.data, now and now.data, doctests=self._doctests)
            if parted.source_changed:
                self.without[path] = was and was._replace(data=parted.without or b"")
            self.tests += [path] if parted.tests_changed else []
            self.lose_tests.update([path] if parted.tests_lost else [])


def _others(content: Snapshot, base: str, copy: ScratchCopy) -> set[str]:
    """What may differ too, though it is no content: documentation, and files that a submodule has lost."""
    words = ("-c", "core.fsmonitor=false", "diff-index", "--name-only", "-z", "--diff-filter=D", base)
    gone = {path for path in split_names(ask_git(content.root, *words)) if content.config.is_prose(path)}
    for prefix in (prefix for prefix, tracked in content.inner.items() if tracked):
        if (copy.root / prefix / ".git").exists():
            listed = (prefix + name for name in split_names(ask_git(copy.root / prefix, "ls-files", "-z")))
            gone.update(path for path in listed if not os.path.lexists(content.root / path))
    return gone | content.prose.keys()


def _has_moved_on(content: Snapshot, path: str) -> bool:
    file, whole = content.files.get(path), content.root / path
    return file is not None and (not os.path.lexists(whole) or whole.lstat().st_ctime_ns > file.changed)
