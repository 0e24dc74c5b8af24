"""Find the conversations to import: those that agents kept for a project, or files that the user names."""

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import registry
from cully.agents.adapter import History, Transcript
from cully.agents.history import Thread
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.history.rows import RowReader
from cully.session.scope import listed_worktrees
from cully.tree.project import Project, find_project

_HEAD_CHARACTERS = 8 << 20
_WORKTREE_FOLDERS = ("worktrees", ".worktrees")


def histories(agents: Sequence[str] = registry.NAMES) -> dict[str, History]:
    adapters = filter(None, map(registry.adapter, agents))
    return {adapter.NAME: history for adapter in adapters if (history := adapter.make_history())}


def history_titles(joint: str) -> str:
    return f" {joint} ".join(map(registry.title, histories()))


def worktree_of(project: Project, folder: str) -> Project | None:
    """The worktree of this project's repository that a folder is or was in."""
    if not os.path.isabs(folder):
        return None
    found, real = find_project(folder), Path(os.path.realpath(folder))
    ours = found.root == project.root or (project.repository and found.repository == project.repository)
    if project.repository and not real.exists():
        listed = set(listed_worktrees(project))
        for above in (real, *real.parents):
            # Agents keep theirs in a folder of this name, and remove them without a trace.
            if not above.exists() and (above in listed or (ours and above.parent.name in _WORKTREE_FOLDERS)):
                return Project(above, None, project.repository)
    return found if ours else None


def local_threads(
    project: Project,
    agents: Sequence[str] = registry.NAMES,
    user_home: Path | None = None,
    environment: Mapping[str, str] = os.environ,
) -> list[Thread]:
    """The conversations begun in any worktree of this project, oldest first."""
    is_ours = functools.cache(lambda cwd: worktree_of(project, cwd) is not None)
    found, roots, user_home = [], set(listed_worktrees(project)), user_home or Path.home()
    for agent, history in histories(agents).items():
        paths = {path for root in roots for path in history.candidates(root, user_home, environment)}
        for thread in threads_in(agent, paths):
            with contextlib.suppress(OSError, ValueError):
                if is_ours(thread.main.cwd):
                    found.append(thread)
    return sorted(found, key=_age)


def named_threads(paths: Iterable[Path]) -> tuple[list[Thread], list[CullyError]]:
    """The conversations in these files, oldest first, and a refusal for each file that holds none."""
    readers = histories()
    named: dict[str, list[Transcript]] = {agent: [] for agent in readers}
    refusals = []
    for path in paths:
        try:
            agent, transcript = _recognise(path, readers)
            named[agent].append(transcript)
        except CullyError as refusal:
            refusals.append(refusal)
    found = []
    for agent, transcripts in named.items():
        history = readers[agent]
        nearby = set(history.companions(*(main for main in transcripts if not main.actor)))
        subagents = [file for file in _identify_all(history, nearby) if file.actor]
        wanted = {transcript.path for transcript in transcripts}
        threads = _threads(agent, history, [*transcripts, *subagents])
        found += [thread for thread in threads if thread.main.path in wanted]
    return sorted(found, key=_age), refusals


def threads_in(agent: str, paths: Iterable[Path]) -> list[Thread]:
    """The conversations among these files of an agent's, each with its subagents, oldest first."""
    history = histories([agent])[agent]
    return sorted(_threads(agent, history, _identify_all(history, paths)), key=_age)


def _age(thread: Thread) -> tuple[float, int]:
    """An original comes before its forks, so that it keeps the calls that they copied."""
    return thread.main.started, thread.main.size


def _identify(history: History, path: Path) -> Transcript | None:
    with contextlib.closing(RowReader().rows(path, within=_HEAD_CHARACTERS)) as rows:
        transcript = history.identify(path, rows)
    return transcript and transcript._replace(size=os.path.getsize(path))


def _identify_all(history: History, paths: Iterable[Path]) -> list[Transcript]:
    found = []
    for path in filter(os.path.isfile, sorted(paths)):
        with contextlib.suppress(OSError):
            found.append(_identify(history, path))
    return list(filter(None, found))


def _recognise(path: Path, readers: Mapping[str, History]) -> tuple[str, Transcript]:
    name = printable(str(path))
    try:
        size = path.stat().st_size
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise CullyError(f"{name} is {kind}.", "Name the .jsonl files themselves.")
        if not size:
            raise CullyError(f"{name} is empty.")
        for agent, history in readers.items():
            if transcript := _identify(history, path):
                return agent, transcript
    except OSError as error:
        raise CullyError(f"Cannot read {name}: {error.strerror}.") from None
    raise CullyError(
        f"{name} is not a {history_titles('or')} transcript.",
        "A transcript is a .jsonl file as the agent wrote it, one JSON object a line.",
    )


def _threads(agent: str, history: History, transcripts: Iterable[Transcript]) -> list[Thread]:
    # Of two copies of one file, the longer is the later.
    files = {
        file.actor or file.conversation: file for file in sorted(transcripts, key=lambda file: file.size)
    }
    families: dict[str, list[Transcript]] = {}
    for file in sorted(files.values(), key=lambda file: file.started):
        families.setdefault(_top(file, files), []).append(file)
    threads = []
    for top, family in families.items():
        # A subagent whose parent is gone stands as a conversation of its own.
        main = files[top]._replace(conversation=top, actor=None)
        threads.append(Thread(agent, history, [main, *(file for file in family if file is not files[top])]))
    return threads


def _top(file: Transcript, files: Mapping[str, Transcript]) -> str:
    """The id of the furthest ancestor that is present."""
    line = [file.actor or file.conversation]
    while file.conversation in files and file.conversation not in line:
        line.append(file.conversation)
        file = files[file.conversation]
    return line[-1] if file.conversation not in line[:-1] else min(line[line.index(file.conversation) :])
