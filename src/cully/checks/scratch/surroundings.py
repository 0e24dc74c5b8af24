"""Give a copy what Git ignores in the work tree: installed packages, local settings and generated files.

What was built from the work tree's source is left out, since it would carry that source into the copy.
"""

import functools
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from cully.checks.files import Files, reader_of, table_at
from cully.checks.scratch.places import Places
from cully.tree.file_kinds import is_litter, is_source, is_test
from cully.tree.git import run_git, split_names
from cully.tree.listing import is_sibling_worktree
from cully.tree.project import VERSION_CONTROL
from cully.tree.snapshot import Snapshot, folders_of

BYTES_LIMIT, FILES_LIMIT = 256 << 20, 30_000
"""Of one ignored file or folder. A larger one is left out."""
_BUILT = re.compile(
    r"dist|_?build|out|target|obj|coverage|\.(?:next|nuxt|svelte-kit|turbo|nx|build|gradle|cache)"
)
_NATIVE = (".so", ".dylib", ".node", ".wasm", ".a", ".o")
_COMPILED = (".c", ".h", ".cc", ".cpp", ".hpp", ".cxx", ".rs", ".pyx", ".pxd", ".zig", ".f90", ".cu")
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LONG_AGO = 315_619_200
_SCHEMAS = (".proto", ".graphql", ".prisma", ".thrift", ".fbs", ".peg", ".pegjs", ".g4", ".y", ".templ")


def ignored_content(content: Snapshot) -> set[str]:
    """Files that count for the verdict, though no commit could hold them."""
    clones = tuple(prefix for prefix, tracked in content.inner.items() if not tracked)
    found = {path for path in content.files if path.startswith(clones)} if clones else set()
    if any(check.paths for check in content.config.checks):
        names = b"".join(os.fsencode(path) + b"\0" for path in content.untracked - found)
        found.update(split_names(run_git(content.root, "check-ignore", "-z", "--stdin", feed=names) or b""))
    return found


def _is_small(path: str) -> bool:
    size, count = os.lstat(path).st_size, 0
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name not in ("node_modules", ".venv", ".git")]
        count += len(names)
        size += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
        if count > FILES_LIMIT or size > BYTES_LIMIT:
            break
    return count <= FILES_LIMIT and size <= BYTES_LIMIT


class Surroundings:
    """Making one copies the files. Paths are the project's."""

    def __init__(self, places: Places, content: Snapshot, home: Path) -> None:
        self._places, self._content, self._home = places, content, os.path.realpath(home)
        self.venvs: list[str] = []
        self.node_modules: list[str] = []
        self.left_out: list[str] = []
        self._copied: list[str] = []
        own = (
            (content.files.keys() - ignored_content(content)) | content.prose.keys() | content.outputs.keys()
        )
        nearest = {path.rpartition("/")[0] for path in own}
        folders = {"", *nearest, *(above for folder in nearest for above in folders_of(folder))}
        for folder in sorted(folders):
            there = places.copy / folder
            if there.is_dir() and there.resolve() == there:
                for path, entry in self._entries(folder):
                    if entry.is_symlink() and entry.name in ("node_modules", ".venv", "venv"):
                        self._take(path, entry)
                    elif path not in own and path not in folders:
                        self._take(path, entry, measured=False)

    def _entries(self, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for entry in os.scandir(self._places.root / folder):
            yield f"{folder}/{entry.name}" if folder else entry.name, entry

    def _take(self, path: str, entry: os.DirEntry[str], *, measured: bool = True) -> None:
        target, is_folder = self._places.copy / path, entry.is_dir()
        is_venv = is_folder and os.path.isfile(f"{entry.path}/pyvenv.cfg")
        if is_venv or (is_folder and entry.name == "node_modules"):
            if target.is_symlink():
                target.unlink()
            if not target.exists():
                (self.venvs if is_venv else self.node_modules).append(path)
        elif os.path.lexists(target) or self._is_needless(path, entry):
            return
        elif self._is_built(path, entry) or not (measured or _is_small(entry.path)):
            self.left_out.append(path)
        elif entry.is_symlink():
            target.symlink_to(self._places.link_target(path, os.readlink(entry)))
        elif is_folder:
            target.mkdir()
            for inner in self._entries(path):
                self._take(*inner)
        elif os.path.isfile(entry):  # `entry` does not see a device that a sandbox has put over it
            shutil.copy(entry, target)
            os.utime(target, (_LONG_AGO, _LONG_AGO))  # or make would take it for up to date
            self._copied.append(path)

    def _is_needless(self, path: str, entry: os.DirEntry[str]) -> bool:
        if entry.name in VERSION_CONTROL or entry.path == self._home or not os.access(entry, os.R_OK):
            return True
        if not entry.is_dir():
            return ".egg-info/" not in path and is_litter(path, tracked=False)
        litter = not entry.name.endswith(".egg-info") and is_litter(f"{path}/", tracked=False)
        return litter or is_sibling_worktree(self._places.root, Path(entry))

    def _is_built(self, path: str, entry: os.DirEntry[str]) -> bool:
        folder, files = path.rpartition("/")[0], self._content.files
        if not entry.is_dir():
            stem = re.sub(r"\.(?:[cm]?js|d\.[cm]?ts)(?:\.map)?$", "", path)
            compiled = stem != path and any(f"{stem}.{end}" in files for end in ("ts", "tsx", "mts", "cts"))
            compiled = compiled or path.endswith(".tsbuildinfo") or self._is_program(entry)
            return compiled or self._is_named_by_its_build(path)
        among_source = not folder or folder in self._content.folders
        by_name = among_source and _BUILT.fullmatch(entry.name)
        return (
            bool(by_name) or os.path.exists(f"{entry.path}/CACHEDIR.TAG") or self._is_named_by_its_build(path)
        )

    @functools.cached_property
    def _compiles(self) -> bool:
        return any(path.endswith((*_COMPILED, ".go")) for path in self._content.files)

    def _is_program(self, entry: os.DirEntry[str]) -> bool:
        """One that the project may have compiled. Its libraries go by `stale`."""
        if entry.name.endswith(_NATIVE) or not (os.path.isfile(entry) and os.access(entry, os.X_OK)):
            return False
        with open(entry, "rb") as file:
            return file.read(4) in _PROGRAMS and self._compiles

    def _is_named_by_its_build(self, path: str) -> bool:
        """As `lib` is, in a package whose entry is `lib/index.js`."""
        folder, _, name = path.rpartition("/")
        if os.path.join(folder, "package.json") not in self._content.files:
            return False
        table = _manifest(self._places.root / folder)
        entries = str([table.get(key) for key in ("main", "module", "exports", "bin", "types", "files")])
        entries += (self._content.read(os.path.join(folder, "tsconfig.json")) or b"").decode(errors="replace")
        return re.search(rf"""['"](?:\./)?{re.escape(name)}[/'"]""", entries) is not None

    def stale(self, differing: Collection[str]) -> str | None:
        """A copied file that may have been made from one that is otherwise in the copy."""
        if any(path.endswith(_COMPILED) for path in differing):
            return next((path for path in self._copied if path.endswith(_NATIVE)), None)
        if any(path.endswith(_SCHEMAS) for path in differing):
            return next((p for p in self._copied if is_source(p) and "version" not in p), None)
        return None

    def missed_in(self, output: str) -> list[str]:
        """What was left out, is not there, and may be what a failed check was looking for."""
        absent = (path for path in self.left_out if not os.path.lexists(self._places.copy / path))
        lines = "\n".join(
            re.findall(r"(?im)^.*(?:not f[io]u?nd|no such file|ENOENT|resolve|not exist).*", output)
        )
        lines = re.sub(r"imported from \S+", "", lines)
        if "resolve entry for package" in lines:
            return list(absent)
        names = {path: re.escape(os.path.basename(path).removesuffix(".js")) for path in absent}
        return [path for path, name in names.items() if re.search(rf"/{name}\b|\b{name}/|'{name}'", lines)]

    def may_be_missed(self, output: str) -> bool:
        """Whether a failure, or a test file that it names, mentions what was left out and is not there."""
        absent = [
            os.path.basename(path) for path in self.left_out if not os.path.lexists(self._places.copy / path)
        ]
        named = (
            path
            for path in self._content.files
            if absent and is_test(path) and os.path.basename(path) in output
        )
        # A path that leads somewhere is not missed, as that of Cargo's own `target` is not.
        text = re.sub(r"(?<![\w.])/[^\s'\":()]+", lambda at: "" if os.path.exists(at[0]) else at[0], output)
        text += "".join(os.fsdecode(self._content.read(path) or b"") for path in named)
        return any(re.search(rf"""(?:['"]|[\w.]/){re.escape(name)}['"/]""", text) for name in absent)

    def builders(self) -> list[str]:
        """The folders whose `build` script makes what was left out. One at the root knows the order."""
        folders = {path.rpartition("/")[0] for path in self.left_out}
        able = [
            f
            for f in sorted({"", *folders})
            if "build" in table_at(_manifest(self._places.copy / f), "scripts")
        ]
        return able[:1] if "" in able else able


def _manifest(folder: Path) -> dict[str, object]:
    return Files(["package.json"], reader_of(folder)).table("", "package.json")
