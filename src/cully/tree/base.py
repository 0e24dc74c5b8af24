"""Where this work left the default branch, and which files have changed since."""

from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.tree.contents import blob_digest
from cully.tree.file_kinds import is_litter
from cully.tree.git import GitFailed, ask_git, has_changes, run_git
from cully.tree.index import EVERY_DETAIL, state_of
from cully.tree.objects import ABSENT, SUBMODULE, Entry, list_tree, raw_changes
from cully.tree.snapshot import Snapshot

_USUAL_BRANCHES = ("HEAD", "main", "master")
_UNWATCHED_LIMIT = 1000


class Base(NamedTuple):
    name: str
    """Such as `origin/main`."""
    commit: str
    excuses: bool = True
    """False for HEAD, which serves only for comparing: committing must not excuse unchecked work."""


def _line(root: Path, *words: str) -> str:
    return (run_git(root, *words) or b"").decode(errors="replace").strip()


def _default_branch(root: Path, tip: str) -> str | None:
    """None where there is none, and for the work tree of a local one itself."""
    listing = _line(
        root,
        "for-each-ref",
        "--format=%(refname) %(symref) %(HEAD)",
        *(f"refs/{place}/{name}" for place in ("remotes/*", "heads") for name in _USUAL_BRANCHES),
    )
    refs = {line.partition(" ")[0]: line.split(" ") for line in listing.splitlines()}
    remotes = sorted({ref.split("/")[2] for ref in refs if ref.startswith("refs/remotes/")})
    place = f"remotes/{'origin' if 'origin' in remotes else remotes[0]}" if remotes else "heads"
    found = next((refs[ref] for name in _USUAL_BRANCHES if (ref := f"refs/{place}/{name}") in refs), None)
    if found is None or (not remotes and tip == "HEAD" and any("*" in fields for fields in refs.values())):
        return None
    return "".join(found[1:2]) or found[0]


def find_base(root: Path, given: str | None = None, tip: str = "HEAD") -> Base | None:
    """None before the first commit. Raises CullyError if `given` shares no commit with `tip`."""
    branch = given or _default_branch(root, tip)
    if branch and (commit := _line(root, "merge-base", "--", branch, tip)):
        return Base(branch.removeprefix("refs/remotes/").removeprefix("refs/heads/"), commit)
    if given:
        message = f"`{printable(given)}` is no commit that this work comes from."
        raise CullyError(message, "Name a branch such as origin/main, and fetch it first.", exit_code=2)
    head = _line(root, "rev-parse", "--verify", "--quiet", f"{tip}^{{commit}}")
    return Base("HEAD", head, excuses=False) if head else None


def _unlike(snapshot: Snapshot, commit: str) -> dict[str, Entry]:
    """Git has compared the files with its index for the reading, and need not again. Raises GitFailed."""
    root, words = snapshot.root, ("--raw", "-z", "--no-renames", commit)
    if touched := snapshot.touched:
        staged = raw_changes(ask_git(root, "diff-index", "--cached", *words))
        if state_of(root) == touched.state:
            return touched.entries | staged
    return raw_changes(ask_git(root, *EVERY_DETAIL, "diff-index", *words))


def _candidates(snapshot: Snapshot, commit: str) -> dict[str, Entry] | None:
    """Each path that may differ from the commit, with its entry there."""
    if len(unwatched := [path for path in snapshot.unwatched if path in snapshot.files]) > _UNWATCHED_LIMIT:
        return None
    try:
        known = list_tree(snapshot.root, commit, unwatched) if unwatched else {}
        return _unlike(snapshot, commit) | {path: known.get(path, ABSENT) for path in unwatched}
    except GitFailed:
        return None


def changed_since(snapshot: Snapshot, commit: str) -> set[str] | None:
    """The files that count and are not as in the commit, removed ones too. None if Git cannot say."""
    if (candidates := _candidates(snapshot, commit)) is None:
        return None
    changed = {path for path in snapshot.untracked if path in snapshot.files}
    folders = [
        prefix
        for prefix, tracked in snapshot.inner.items()
        if not tracked or has_changes(snapshot.root / prefix)
    ]
    for path, (mode, blob) in candidates.items():
        if mode == SUBMODULE or f"{path}/" in snapshot.inner:
            folders.append(f"{path}/")
        elif file := snapshot.files.get(path):
            same = file.digest == blob_digest(snapshot.key, mode, blob)
            changed.discard(path) if same else changed.add(path)
        elif mode == ABSENT.mode:  # it was added, and then removed
            continue
        elif not (path in snapshot.prose or path in snapshot.outputs or is_litter(path, tracked=True)):
            changed.update([] if snapshot.config.is_prose(path) else [path])
    within = tuple(folders)
    return changed | {path for path in snapshot.files if path.startswith(within)} if within else changed
