"""Which runs saw a commit's files. A run knows only a work tree, which may hold them in another form."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from cully.tree.commit import CommitContent
from cully.tree.contents import Content, link_digest
from cully.tree.forms import Forms
from cully.tree.git import run_git, split_names
from cully.tree.objects import SUBMODULE, TIME_LIMIT
from cully.tree.snapshot import Snapshot, differences
from cully.verdict.manifests import Manifest, hidden_name, load_manifest, manifest_of
from cully.verdict.model import Known, Run, Unlike

_FILES_COMPARED = 1_000_000
_CONTENTS_AT_LEAST = 8
UNNAMED = "a file whose name is not kept"


def _names(content: CommitContent) -> dict[str, str]:
    """For manifests that were stored without names."""
    words = ("ls-files", "-zco", "--exclude-standard")
    paths = (*content.entries, *split_names(run_git(content.root, *words) or b""))
    return {hidden_name(content.key, path): path for path in paths}


def _differences(folder: Path, content: CommitContent, fingerprints: Iterable[str]) -> dict[str, Manifest]:
    """For each content that is still known, what it has where it is not as the commit. Nothing is `b""`."""
    ours = manifest_of(content)
    found: dict[str, Manifest] = {}
    names: dict[str, str] = {}
    for fingerprint in fingerprints:
        if (theirs := load_manifest(folder, fingerprint)) is None:
            continue
        if next(iter(theirs), "").startswith("/"):
            names = names or _names(content)
            theirs = {names.get(name, UNNAMED): digest for name, digest in theirs.items()}
        found[fingerprint] = {
            path: theirs.get(path, b"")
            for path, _ in ours.items() ^ theirs.items()
            if path in ours or path not in content.entries
        }
    return found


def _environment(content: CommitContent, paths: Collection[str]) -> set[str]:
    """Those that Git ignores: a clone that the project builds from, or a file that `paths` names."""
    feed = os.fsencode("".join(f"./{path}\0" for path in paths))
    words = ("check-ignore", "--no-index", "-z", "--stdin")
    ignored = run_git(content.root, *words, feed=feed, time_limit=TIME_LIMIT) if paths else None
    return {path.removeprefix("./") for path in split_names(ignored or b"")}


def uncommitted_in(work_tree: Snapshot, commit: CommitContent) -> list[str]:
    """The files of a work tree's content that are not as a commit has them."""
    paths = differences(work_tree.files, commit.files)
    seen = {
        path: {work_tree.files[path].digest} for path in paths & work_tree.files.keys() & commit.files.keys()
    }
    forms = Forms(commit, seen, [work_tree.root])
    paths -= {path for path, (digest,) in seen.items() if (path, digest) in forms}
    paths -= {
        link
        for link in seen
        if link in commit.links and _still_says(work_tree.root / link, commit.links[link])
    }
    return sorted(paths - _environment(commit, paths - commit.entries.keys()))


def _still_says(link: Path, target: str) -> bool:
    return link.is_symlink() and os.readlink(link) == target


class Comparison:
    """Of a commit with the contents that the newest of these runs saw."""

    def __init__(self, folder: Path, content: CommitContent, runs: Sequence[Run]) -> None:
        self._content = content
        limit = max(_CONTENTS_AT_LEAST, _FILES_COMPARED // (len(content.files) + 1))
        fingerprints = list(dict.fromkeys(run.content for run in runs if run.content))[:limit]
        contents = _differences(folder, content, fingerprints)
        seen: dict[str, set[bytes]] = defaultdict(set)
        for path, digest in {pair for files in contents.values() for pair in files.items() if pair[1]}:
            seen[path].add(digest)
        worktrees = {content.root, *(Path(run.worktree) for run in runs if run.worktree)}
        extra = seen.keys() - content.entries.keys()
        self._now = {path: content.on_disk(path) for path in _environment(content, extra)}
        prose = content.prose if any(run.prose for run in runs) else {}
        self._prose = {path: content.on_disk(path) for path in prose}
        ends = {content.destination(path) for path in content.links}
        for path in (ends | prose.keys()) & content.entries.keys():
            seen[path].add(content.on_disk(path))
        self._forms = Forms(content, {path: seen[path] for path in seen.keys() - extra}, worktrees)
        self._unlike = {
            fingerprint: {path: digest for path, digest in files.items() if not self._fits(path, files)}
            for fingerprint, files in contents.items()
        }

    def _fits(self, path: str, files: Manifest) -> bool:
        content, digest = self._content, files[path]
        if path not in content.entries:
            return self._now.get(path) == digest
        if path not in content.links:
            return (path, digest) in self._forms
        end, target = content.destination(path), os.fsencode(content.links[path])
        behind = files[end] if end in files else content.on_disk(end)
        return (end, behind) in self._forms and link_digest(content.key, target, behind) == digest

    def _prose_here(self) -> str:
        """The fingerprint of the commit's documentation, in the form that this work tree gives it."""
        files = self._content.prose | {
            path: Content(digest, 0) for path, digest in self._prose.items() if (path, digest) in self._forms
        }
        return self._content.hash_of(files, files)

    def _among(self, run: Run, checks: Sequence[Known]) -> list[str] | None:
        """Where a run differs from the commit, in these checks' inputs. With no checks, anywhere."""
        if (unlike := self._unlike.get(run.content or "")) is None:
            return None
        return [
            path
            for path in unlike
            if not checks or path == UNNAMED or any(known.check.inputs.holds(path) for known in checks)
        ]

    def in_its_terms(self, run: Run, checks: Sequence[Known]) -> Run:
        """With the commit's own digests, wherever it saw the commit's files."""
        content = self._content
        same = {k.key: k.inputs for k in checks if k.key in run.inputs and self._among(run, [k]) == []}
        return dataclasses.replace(
            run,
            inputs=run.inputs | same,
            content=content.fingerprint if self._among(run, ()) == [] else run.content,
            prose=content.prose_fingerprint if run.prose and run.prose == self._prose_here() else run.prose,
        )

    def nearest(self, passes: Iterable[Run], checks: Sequence[Known]) -> tuple[Unlike, ...]:
        """How the pass that is most like the commit differs from it, in the inputs of these checks."""
        found = [(run, paths) for run in passes if (paths := self._among(run, checks))]
        if not found:
            return ()
        run, paths = min(found, key=lambda each: len(each[1]))
        return tuple(self._how(path, self._unlike[run.content or ""][path]) for path in sorted(paths))

    def _how(self, path: str, digest: bytes) -> Unlike:
        if (entry := self._content.entries.get(path)) is None:
            return Unlike(path, "uncommitted")
        if entry.mode == SUBMODULE:
            return Unlike(path, "submodule")
        conversion = self._forms.conversions.get(path)
        filtered = conversion and conversion.filter not in ("", "lfs")
        return Unlike(path, "unseen" if not digest else "filtered" if filtered else "different")
