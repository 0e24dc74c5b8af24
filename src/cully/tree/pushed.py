"""Which commits a push is about to send, as Git or pre-commit tells a hook."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.tree.git import run_git
from cully.tree.objects import commit_of

_LINE = re.compile(r".+ ([0-9a-f]{40}|[0-9a-f]{64}) (\S+) [0-9a-f]{40,64}")
_NO_CODE = ("refs/notes/",)


class Pushed(NamedTuple):
    ref: str
    """Its name on the remote."""
    commit: str

    @property
    def name(self) -> str:
        return re.sub(r"^refs/(?:heads|tags)/", "", self.ref)


def from_git(root: Path, text: str) -> list[Pushed]:
    """Without deletions, notes, and tags of what is no commit. Raises CullyError."""
    pushed = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        if not (found := _LINE.fullmatch(line.strip())):
            hint = "To judge one commit, use `cully verify --commit REV`."
            raise CullyError(f"Line {number} of the input is not as Git writes it.", hint, exit_code=2)
        sent, ref = found.groups()
        if not sent.strip("0") or ref.startswith(_NO_CODE):
            continue
        commit = commit_of(root, sent)
        if commit or run_git(root, "cat-file", "-t", f"{sent}^{{}}") not in (b"blob\n", b"tree\n"):
            pushed.append(Pushed(ref, commit or sent))
    return pushed


def from_pre_commit(root: Path, variables: Mapping[str, str]) -> list[Pushed]:
    """It keeps Git's input, and tells only of the first ref. For a first push it gives no id."""
    given = variables.get("PRE_COMMIT_TO_REF") or variables.get("PRE_COMMIT_LOCAL_BRANCH")
    if not given and not variables.get("PRE_COMMIT"):
        return []
    revision = given or "HEAD"
    ref = variables.get("PRE_COMMIT_REMOTE_BRANCH") or revision
    return [] if ref.startswith(_NO_CODE) else [Pushed(ref, commit_of(root, revision) or revision)]


def unpushed_head(root: Path) -> list[Pushed]:
    commit = run_git(root, "rev-list", "-1", "HEAD", "--not", "--remotes", "--")
    return [Pushed("HEAD", commit.decode().strip())] if commit else []
