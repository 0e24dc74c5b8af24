"""Which files are a project's. Git says so where there is Git; nothing else is taken on its word."""

import itertools
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cully.config.project import MAX_STARS, matcher, on_one_line
from cully.journal.event import Blindness
from cully.tree.file_kinds import is_litter
from cully.tree.git import GitFailed, ask_git, split_names
from cully.tree.project import VERSION_CONTROL, find_project

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILES_LIMIT = 500_000
IGNORE_BYTES = 256 * 1024

_NOT_PLAINLY_TRACKED = r"\0([^H\0]) ([^\0]*)"


class Listing(NamedTuple):
    """A folder stands for a repository inside this one."""

    tracked: list[str]
    unwatched: list[str]
    """Tracked too, but in conflict, or marked so that Git passes over their changes."""
    untracked: list[str]


class Incomparable(Exception):
    """The work tree has no fingerprint now. `detail` is for the user's screen, and is never stored."""

    def __init__(self, why: Blindness, detail: str = "") -> None:
        super().__init__(why)
        self.why, self.detail = why, detail


def list_files(folder: Path, deadline: float) -> Listing:
    if os.path.lexists(folder / ".git"):
        try:
            words = ("ls-files", "-zvco", "--exclude-standard")
            output = ask_git(folder, *words, time_limit=deadline - time.monotonic(), only_here=True)
            return _by_tag(f"\0{os.fsdecode(output)}"[:-1])
        except GitFailed as failure:
            if failure.how != "missing":
                raise Incomparable("slow" if failure.how == "slow" else "git", failure.words) from None
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder):
        raise Incomparable("home")
    paths = list(itertools.islice(_walk(folder, "", (), deadline), FILES_LIMIT + 1))
    if len(paths) > FILES_LIMIT:
        raise Incomparable("too-many")
    return Listing([], [], paths)


def _by_tag(entries: str) -> Listing:
    """Each entry is a NUL, a tag, a space and a path. Nearly all have one tag, so those are split at once."""
    parts = re.split(_NOT_PLAINLY_TRACKED, entries)
    listing = Listing("".join(parts[::3]).split("\0H ")[1:], [], [])
    for tag, path in zip(parts[1::3], parts[2::3], strict=True):
        (listing.untracked if tag == "?" else listing.unwatched).append(path.rstrip("/"))
    return listing


def named_files(root: Path, patterns: Iterable[str], deadline: float) -> set[str]:
    """The ignored files that a check's `paths` name. A pattern for all of a folder names none in it."""
    if not (wanted := [glob for glob in patterns if not glob.startswith("!")]):
        return set()
    if os.path.lexists(root / ".git"):
        words = ("ls-files", "-zoi", "--directory", "--exclude-standard")
        try:
            ignored = split_names(
                ask_git(root, *words, time_limit=deadline - time.monotonic(), only_here=True)
            )
        except GitFailed as failure:
            raise Incomparable("slow" if failure.how == "slow" else "git", failure.words) from None
    else:
        ignored = [name + "/" * (root / name).is_dir() for glob in wanted if (name := glob.strip("/*"))]
    found: set[str] = set()
    for entry, glob in itertools.product(ignored, wanted):
        matches, beside = matcher((glob,)), f"{entry.rstrip('/').rpartition('/')[0]}/\1".lstrip("/")
        if matches(beside) or is_litter(entry, tracked=True):
            continue
        if not entry.endswith("/"):
            found.update(filter(matches, [entry]))
        elif matches(f"{entry}\1") or glob.lstrip("/").startswith(entry):
            found.update(
                filter(matches, (file.relative_to(root).as_posix() for file in (root / entry).rglob("*")))
            )
    return {
        path
        for path in found
        if not is_litter(path, tracked=True) and VERSION_CONTROL.isdisjoint(path.split("/"))
    }


def would_list(folder: Path, path: str) -> bool:
    """Whether Git would list a file that was put there. False if it cannot say."""
    try:
        ask_git(folder, "check-ignore", "-q", f"./{path}")
    except GitFailed as failure:
        return failure.how == "refused" and not failure.words
    return False


_Ignores = tuple[tuple[str, "GitIgnoreSpec"], ...]


def _ignored(path: str, ignores: _Ignores) -> bool:
    said = (spec.check_file(on_one_line(path[len(prefix) :])).include for prefix, spec in reversed(ignores))
    return next((ignored for ignored in said if ignored is not None), False)


def _ignore_lines(root: Path, name: str) -> list[str]:
    """Refuses what would take too long to read or to match."""
    with open(root / name, "rb") as file:
        if len(data := file.read(IGNORE_BYTES + 1)) > IGNORE_BYTES:
            raise Incomparable("unreadable", f"{name} is larger than {IGNORE_BYTES // 1024} KiB")
    lines = data.decode("utf-8-sig", "surrogateescape").splitlines()
    for number, line in enumerate(lines, 1):
        in_a_name = max(len(re.findall(r"\*+", part)) for part in line.split("/"))
        if not line.startswith("#") and max(in_a_name, line.count("**")) > MAX_STARS:
            raise Incomparable("unreadable", f"line {number} of {name} has more than {MAX_STARS} wildcards")
    return [re.sub(r"(?<=[^/*!])\*{2,}|\*{2,}(?=[^/*])|\*{3,}", "*", line) for line in lines]


def _ignore_rules(root: Path, name: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(_ignore_lines(root, name))
    except (OSError, ValueError):  # then nothing is left out, which hides nothing
        return GitIgnoreSpec.from_lines([])


def _walk(root: Path, prefix: str, ignores: _Ignores, deadline: float) -> Iterator[str]:
    """What Git would list if it tracked nothing. Jujutsu reads `.gitignore` too."""
    if time.monotonic() > deadline:
        raise Incomparable("slow")
    try:
        entries = {entry.name: entry for entry in os.scandir(root / prefix)}
    except (FileNotFoundError, NotADirectoryError):
        if prefix:
            return
        raise Incomparable("gone") from None
    except OSError as error:
        raise Incomparable("unreadable", f"{prefix or './'}: {error.strerror}") from None
    if prefix and ("pyvenv.cfg" in entries or "CACHEDIR.TAG" in entries):
        return
    if ".gitignore" in entries and entries[".gitignore"].is_file():
        ignores = (*ignores, (prefix, _ignore_rules(root, f"{prefix}.gitignore")))
    for name, entry in entries.items():
        if time.monotonic() > deadline:
            raise Incomparable("slow")
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{name}/" if is_folder else prefix + name
        if name in VERSION_CONTROL or is_litter(path, tracked=False) or _ignored(path, ignores):
            continue
        if is_folder and not os.path.lexists(f"{entry.path}/.git"):
            yield from _walk(root, path, ignores, deadline)
        else:
            yield prefix + name


def is_sibling_worktree(root: Path, folder: Path) -> bool:
    repository = find_project(root).repository
    return (
        repository is not None
        and os.path.isfile(folder / ".git")
        and find_project(folder).repository == repository
    )


def ignored_repositories(root: Path, path: str, depth: int = 2) -> Iterator[str]:
    """Clones that a project ignores and still builds from, as `api/` or `repos/api/`."""
    if path.rpartition("/")[2].startswith(".") or is_litter(f"{path}/", tracked=False):
        return
    if os.path.lexists(root / path / ".git"):
        if not is_sibling_worktree(root, root / path):
            yield path
    elif depth > 1:
        try:
            names = [entry.name for entry in os.scandir(root / path) if entry.is_dir(follow_symlinks=False)]
        except OSError:
            return
        for name in names:
            yield from ignored_repositories(root, f"{path}/{name}", depth - 1)
