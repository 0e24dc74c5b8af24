"""Carry out planned changes: atomically, through symbolic links, and keeping modes and owners."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from cully.agents.adapter import Change
from cully.agents.installer import holds
from cully.agents.jsonc import NOTHING_WRITTEN
from cully.base.errors import CullyError
from cully.config.home import private_folder, write_atomic

Verb = Literal["create", "update", "link", "remove"]


class Action(NamedTuple):
    """A change that is needed, as the user is told of it."""

    verb: Verb
    change: Change
    agent: str | None = None
    """None for Cully's own files."""


def needed(changes: Iterable[Change], agent: str | None = None) -> list[Action]:
    """The changes that would do something. Refuses if one of them could not be made."""
    actions = [Action(_verb(change), change, agent) for change in changes if not holds(change)]
    for action in actions:
        _refuse_if_impossible(action)
    return actions


def _verb(change: Change) -> Verb:
    if change.link:
        return "link"
    if change.content is None:
        return "remove"
    return "update" if os.path.exists(change.path) else "create"


def _target(action: Action) -> Path:
    """A settings file is often a link into a dotfiles repository, and must stay one."""
    path = action.change.path
    return Path(os.path.realpath(path)) if action.verb in ("create", "update") else path


def _refuse_if_impossible(action: Action) -> None:
    target = _target(action)
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if action.verb == "link" and os.path.exists(target) and not target.is_symlink():
        raise CullyError(f"{target} is in the way of a link{NOTHING_WRITTEN}", "Move it away and try again.")
    if action.verb != "link" and target.is_dir() and not target.is_symlink():
        raise CullyError(f"{target} is a folder{NOTHING_WRITTEN}", "Move it away and try again.")
    if not folder.is_dir():
        raise CullyError(f"{folder} is not a folder{NOTHING_WRITTEN}", "Move it away and try again.")
    for path in (folder, target) if action.verb == "update" else (folder,):
        if not os.access(path, os.W_OK):
            raise CullyError(f"{path} is read-only{NOTHING_WRITTEN}", "Make it writable and try again.")


def carry_out(action: Action) -> None:
    target, change = _target(action), action.change
    if change.link:
        draft = private_folder(target.parent) / f".{target.name}.{os.urandom(4).hex()}.tmp"
        draft.symlink_to(change.link)
        os.replace(draft, target)
    elif change.content is None:
        target.unlink(missing_ok=True)
    elif action.verb == "create":
        write_atomic(private_folder(target.parent) / target.name, change.content)
    else:
        before = target.stat()
        write_atomic(target, change.content, stat.S_IMODE(before.st_mode))
        with contextlib.suppress(PermissionError):
            os.chown(target, before.st_uid, before.st_gid)
