"""Whether an agent has a conversation in a project that is newer than what Cully knows."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from cully.agents import registry
from cully.journal import live, store

_LOOKED_AT = 20
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SLACK_SECONDS = 60.0  # an agent may write to a transcript as it exits, after its last hook


def _newest(paths: Iterable[Path], since: float) -> list[Path]:
    dated = ((store.last_written(path), path) for path in paths)
    return [path for written, path in sorted(dated, reverse=True)[:_LOOKED_AT] if written > since]


def _was_seen(home: Path, root: Path, conversation: str, written: float) -> bool:
    """A journal names it, and is still open or was written about as late."""
    from cully.base.hashing import short_hash
    from cully.config.home import installation_key

    for file in store.project_sessions(home, root):
        if store.last_written(file.path) > written - _SLACK_SECONDS or live.find_running(home, file.id):
            name = short_hash(
                f"conversation\0{conversation}".encode(errors="surrogatepass"), installation_key(home)
            )
            if name.encode() in file.path.read_bytes():
                return True
    return False


def _is_named_for_a_seen_one(home: Path, root: Path, path: Path) -> bool:
    """The usual case, which needs no transcript read: a recorded session's own file."""
    ids = re.findall(_UUID, str(path))
    return bool(ids) and _was_seen(home, root, ids[-1], store.last_written(path))


def _has_unseen(agent: str, paths: list[Path], home: Path, root: Path) -> bool:
    from cully.history.sources import threads_in
    from cully.tree.project import find_project

    return any(
        os.path.isabs(main.cwd)
        and find_project(main.cwd).root == root
        and not _was_seen(home, root, main.conversation, store.last_written(main.path))
        for main in (thread.main for thread in threads_in(agent, paths))
    )


def agents_unseen(
    home: Path, root: Path, since: float, user_home: Path, environment: Mapping[str, str]
) -> list[str]:
    """The titles of the agents that wrote to such a conversation after `since`."""
    titles = []
    for agent in registry.adapters():
        with contextlib.suppress(OSError, ValueError):
            newer = _newest(agent.find_transcripts(root, user_home, environment), since)
            paths = [path for path in newer if not _is_named_for_a_seen_one(home, root, path)]
            if paths and _has_unseen(agent.NAME, paths, home, root):
                titles.append(agent.TITLE)
    return titles
