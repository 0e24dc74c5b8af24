"""A copy of a commit, perhaps with changes, in which the project's checks run as they would outside."""

import contextlib
import os
import re
import shutil
import signal
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

from cully.checks.scratch import Unknown
from cully.checks.scratch.checkout import check_out, without_repository
from cully.checks.scratch.files import (
    Changes,
    File,
    Stamps,
    changed_files,
    read_file,
    restamp,
    stamps_of,
    write_files,
)
from cully.checks.scratch.folder import remove, scratch_folder
from cully.checks.scratch.node import lend_node_modules
from cully.checks.scratch.places import Places
from cully.checks.scratch.process import Ended, run_grouped
from cully.checks.scratch.python import lend_venv, own_modules, resolve_to_copy
from cully.checks.scratch.surroundings import Surroundings
from cully.checks.tools import prepare
from cully.config import settings
from cully.config.checks import ProjectCheck, ProjectChecks
from cully.tree.git import GitFailed
from cully.tree.snapshot import Snapshot

_BUILD_SECONDS = 1800
# Nothing is downloaded, installed, or written among the packages that are borrowed.
_BORROWING = {
    **dict.fromkeys(("PYTHONDONTWRITEBYTECODE", "PIP_NO_INDEX", "UV_NO_SYNC", "UV_OFFLINE"), "1"),
    **dict.fromkeys(("npm_config_offline", "CARGO_NET_OFFLINE", "PDM_IGNORE_SAVED_PYTHON"), "true"),
    **dict.fromkeys(("npm_config_verify_deps_before_run", "pnpm_config_verify_deps_before_run"), "false"),
    **dict.fromkeys(("YARN_ENABLE_NETWORK", "COREPACK_ENABLE_NETWORK"), "0"),
    "GOPROXY": "off",
}
_KEPT_VARIABLES = ("HOME", "TMPDIR", settings.HOME.name)
_INSTALLERS = ("tox", "nox", "hatch")
_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv")
# These keep their environments outside the project, unless they are told not to.
_ASK_FOR_VENV = {"poetry": ("env", "info", "--path"), "pipenv": ("--venv",)}
_LINKING = ("go.work", "go.mod", "Cargo.toml", ".cargo/config.toml", "package.json", "Makefile", ".env")
_NO_ROOM = r"No space left on device|ENOSPC|Disk quota exceeded"
_NOT_AT_HAND = (
    r"disabled by GOPROXY=off|replacement directory \.\./|ENOTCACHED"
    r"|--offline was specified|using offline mode"
    r"|failed to load manifest for dependency|[Nn]etwork (?:connectivity is|was|access) disabled"
)
_LEAST_ROOM = 1 << 20
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGKILL, 128 + signal.SIGTERM)


def _mentions(root: Path) -> str:
    return rf"(?<![\w./-]){re.escape(str(root))}(?![\w.-])"


def _is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _LEAST_ROOM


class ScratchCopy:
    """Any method may raise Unknown."""

    def __init__(
        self, scratch: Path, home: Path, content: Snapshot, found: ProjectChecks, commit: str
    ) -> None:
        self._places, self._home, self._content = Places(content.root, scratch), home, content
        self._commit, self.root = commit, self._places.copy
        self._packages = {name for _, language, name in found.members if language == "python"}
        self._changes: Changes = {}
        self._stamps: Stamps | None = None
        self._twins: dict[str, str] = {}
        """Of the virtual environments that lie outside the work tree."""
        check_out(self._places, commit)

    def committed(self, path: str) -> File | None:
        """Only before it is first filled."""
        return read_file(self.root, path)

    def fill(self, changes: Changes, differing: Collection[str]) -> None:
        """Hold the commit with `changes`, which name the same paths each time, and nothing that a check made.

        `differing` are the files that are then not as in the work tree.
        """
        if self._stamps is not None and not self.changed_by_checks(tidying=True):
            others = {path: file for path, file in changes.items() if file != self._changes[path]}
            write_files(self._places, others)
            restamp(self.root, self._stamps, others)
        else:
            if self._stamps is not None:
                remove(self.root.parent)
                check_out(self._places, self._commit)
            write_files(self._places, changes)
            self._lend()
            self._stamps = stamps_of(self.root)
        self._changes = changes
        if stale := self._surroundings.stale(differing):
            raise Unknown(f"{stale} was built from the work tree, and Cully cannot build it in a copy")

    def changed_by_checks(self, *, tidying: bool) -> list[str]:
        return changed_files(self.root, self._stamps or {}, tidying=tidying)

    def may_have_caused(self, ended: Ended) -> bool:
        """Whether tests may have failed only because this is a copy."""
        return self._surroundings.may_be_missed(ended.output)

    def _lend(self) -> None:
        places, root = self._places, self._places.root
        around = self._surroundings = Surroundings(places, self._content, self._home)
        for path in around.venvs:
            lend_venv(root / path, self.root / path, places, around.left_out)
        for path in around.node_modules:
            lend_node_modules(root / path, self.root / path, places)
        # A worktree that lies inside the main one uses that one's packages.
        if above := next((each for each in root.parents if (each / "node_modules").is_dir()), None):
            lend_node_modules(above / "node_modules", self.root.parent / "node_modules", places)
        for path in (path for path in (*self._content.files, ".env") if path.endswith(_LINKING)):
            file = read_file(self.root, path)
            if file and re.search(_mentions(root), os.fsdecode(file.data)):
                raise Unknown(
                    f"{path} names the work tree by its whole path, so a copy would load from there"
                )

    def _moved(self, path: str) -> str:
        venv = path.rstrip("/").removesuffix("/bin")
        inner = self._places.moved(path)
        if not os.path.isfile(f"{venv}/pyvenv.cfg") or not os.path.isabs(path):
            return inner
        if inner != path and os.path.exists(inner):
            return inner
        if (real := os.path.realpath(venv)) not in self._twins:
            twin = self._places.scratch / "venvs" / str(len(self._twins))
            lend_venv(Path(venv), twin, self._places, self._surroundings.left_out)
            self._twins[real] = str(twin)
        return self._twins[real] + path.removeprefix(venv)

    def _environment(self) -> dict[str, str]:
        theirs = without_repository(settings.users_environment())
        moved = {
            name: os.pathsep.join(map(self._moved, value.split(os.pathsep)))
            for name, value in theirs.items()
            if value[:1] == "/" or name.endswith("PATH")
            if name not in _KEPT_VARIABLES
        }
        return theirs | moved | _BORROWING | {"CARGO_TARGET_DIR": str(self._places.scratch / "target")}

    @cached_property
    def _modules(self) -> dict[str, str]:
        return own_modules(self._content.files.keys() | self._changes.keys())

    def run(
        self,
        check: ProjectCheck,
        limit: float,
        adjust: Callable[[list[str]], list[str]] = list,
        *,
        shown: bool = False,
    ) -> Ended:
        """`adjust` may change the check's words."""
        folder, environment = self.root / check.folder, self._environment()
        if re.search(_mentions(self._places.root), check.command):
            raise Unknown(f"`{check.command}` names the work tree by its whole path")
        if not folder.is_dir():
            raise Unknown(f"the copy has no folder {check.folder}")
        if isinstance(how := prepare(check, self.root, environment), str):
            raise Unknown(f"{how} is not installed")
        environment |= how.environment
        argv = adjust([self._moved(how.argv[0]), *how.argv[1:]])
        if any(word in _INSTALLERS for word in argv[:3]):
            raise Unknown(f"`{check.command}` installs an environment of its own, which a copy cannot borrow")
        if argv[0] in _LAUNCHERS:
            environment |= self._launchers_venv(argv[0], folder, environment)
        if not check.languages or "python" in check.languages:
            resolve_to_copy(argv, folder, environment, self._places, self._modules, self._packages)
        ended = run_grouped(argv, folder, environment, limit, shown=shown)
        if ended.exit_code and self._surroundings.missed_in(ended.output):
            ended = self._after_building(argv, folder, environment, limit, shown) or ended
        self._doubt(ended)
        return ended

    def _launchers_venv(self, launcher: str, folder: Path, environment: dict[str, str]) -> dict[str, str]:
        """Left to itself, a launcher would make an empty one for a folder that it has not seen."""
        named = environment.get("UV_PROJECT_ENVIRONMENT" if launcher == "uv" else "VIRTUAL_ENV") or ".venv"
        inside = (each / named for each in (folder, *folder.parents) if each.is_relative_to(self.root))
        places = chain(inside, self._venvs_elsewhere(launcher, folder))
        if not (venv := next((place for place in places if (place / "pyvenv.cfg").is_file()), None)):
            raise Unknown(f"the environment of `{launcher} run` was not found; create or activate it")
        return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{environment.get('PATH', '')}"}

    def _venvs_elsewhere(self, launcher: str, folder: Path) -> Iterator[Path]:
        there = self._places.root / folder.relative_to(self.root)
        if launcher in _ASK_FOR_VENV and there.is_dir():
            said = run_grouped([launcher, *_ASK_FOR_VENV[launcher]], there, settings.users_environment(), 60)
            yield from (Path(self._moved(line)) for line in re.findall(r"(?m)^/.*", said.output))

    def _after_building(
        self, argv: list[str], folder: Path, environment: dict[str, str], limit: float, shown: bool
    ) -> Ended | None:
        """The check wants what the work tree has from its last build. Packages may need each other's."""
        waiting, seconds = self._surroundings.builders(), 0.0
        if not waiting or not shutil.which("npm", path=environment.get("PATH")):
            return None
        while waiting:
            builds = {
                each: run_grouped(["npm", "run", "build"], self.root / each, environment, _BUILD_SECONDS)
                for each in waiting
            }
            seconds += sum(build.seconds for build in builds.values())
            if (failed := [each for each in waiting if builds[each].exit_code != 0]) == waiting:
                break
            waiting = failed
        ended = run_grouped(argv, folder, environment, limit, shown=shown)
        return ended._replace(seconds=ended.seconds + seconds)

    def _doubt(self, ended: Ended) -> None:
        """A failure of the copy's own making says nothing of the code."""
        loaded = re.findall(rf"{_mentions(self._places.root)}/([\w./@-]+)", ended.output)
        if stray := next((path for path in loaded if path in self._content.files), None):
            raise Unknown(f"the check reached {stray} in the work tree, and not in the copy")
        if ended.exit_code == 0:
            return
        if re.search(_NO_ROOM, ended.output) or _is_full(self.root):
            raise Unknown("the disk is full")
        if ended.exit_code in _KILLED:
            raise Unknown("the check was killed")
        if re.search(_NOT_AT_HAND, ended.output):
            raise Unknown("the check needs a dependency that is not installed, or lies outside the project")
        if missed := self._surroundings.missed_in(ended.output):
            raise Unknown(
                f"the check needs {missed[0]}, which Git ignores and Cully could not make in a copy"
            )


@contextlib.contextmanager
def scratch_copy(home: Path, content: Snapshot, found: ProjectChecks, commit: str) -> Iterator[ScratchCopy]:
    """`content` and `found` are the work tree's. Raises Unknown."""
    with scratch_folder(content.root, home) as scratch:
        try:
            yield ScratchCopy(scratch, home, content, found, commit)
        except BrokenPipeError:
            raise
        except (GitFailed, OSError) as error:
            why = error.strerror if isinstance(error, OSError) else error.words or error.how
            if isinstance(error, OSError) and error.filename:
                why = f"{why} ({os.path.basename(str(error.filename))})"
            why = "the disk is full" if _is_full(scratch) else why
            raise Unknown(f"the copy could not be made: {why or 'a file cannot be copied'}") from None
