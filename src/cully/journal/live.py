"""Which sessions are running.

A session's recorder holds a lock on `run/<id>/session.json`, which it shares with whoever started it.
The system drops the lock however they die, and unlike a process id it cannot be reused by something else.

Two empty files beside it tell, by their times, of events that are not in the journal. The recorder touches
`pulse` for as long as it can record, so that whatever stops it shows. A hook that could not deliver touches
`lost`, which the recorder removes once the journal has a gap for it.

`cully run` leaves `ending` there when it gives the user the prompt back before the end is written. Commands
wait for such a session, so none sees the difference, and the recorder's clock stops at that file's time.

Under `cully setup --always`, `conversations/<name>` holds the id of a conversation's latest session, and its
lock is held to start or end one. There may be no run folder when a hook fails, so it leaves `lost/<name>`,
which holds the folder that the agent works in. A recorder keeps `at-rest` in its run folder while it knows
nothing that the journal does not: if it dies then, the next hook replaces it and nothing is lost. Its
`hint` holds the agent's name and the end of the conversation's id, by which a shell finds the session.
It touches `call` before each shell call, for a command whose agent's process holds several conversations.
"""

import contextlib
import fcntl
import json
import os
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from cully.config.home import open_private, private_folder, write_private
from cully.journal.store import readable_names_in

CLAIM = "session.json"
LOST = "lost"
_ENDING = "ending"
BEAT_SECONDS = 0.5
ENDING_SECONDS = 10.0
_HINT_LENGTH = 8
_STALLED_SECONDS = 2.0  # no agent gives up on a hook sooner


class Running(NamedTuple):
    id: str
    agent: str
    root: Path
    journal: Path
    worktree: Path
    """Where the agent works now."""
    lost: float | None = None
    """When an event last failed to reach the journal with no gap to say so; now, while none can."""
    conversation: str | None = None
    """The name of the conversation whose hook started it, if `cully run` did not."""
    variable: str | None = None
    """Gives that conversation's id to the commands that the agent runs."""
    process: int = 0
    """The agent's, if that is known."""


def run_folder(home: Path, session_id: str) -> Path:
    return home / "run" / session_id


def claim(
    home: Path, session_id: str, agent: str, root: Path, journal: Path, held: int | None = None, **more: str
) -> int:
    """Mark a session as running for as long as the returned descriptor stays open.

    `held` is the file, if it is open and locked already.
    """
    descriptor = held or open_private(private_folder(run_folder(home, session_id)) / CLAIM, os.O_WRONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        facts = {"agent": agent, "root": str(root), "journal": str(journal.relative_to(home))}
        os.ftruncate(descriptor, os.pwrite(descriptor, json.dumps(facts | more).encode(), 0))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def note_worktree(home: Path, session_id: str, worktree: Path) -> None:
    write_private(run_folder(home, session_id) / "worktree", bytes(worktree), durable=False)


def _touch(path: Path, moment: float) -> None:
    with contextlib.suppress(OSError):
        os.close(open_private(path, os.O_WRONLY))
        os.utime(path, (moment, moment))


def _touched(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def beat(home: Path, session_id: str, *, recording: bool = True) -> None:
    _touch(run_folder(home, session_id) / "pulse", time.time() if recording else 0)


def mark_lost(home: Path, session_id: str) -> None:
    _touch(run_folder(home, session_id) / LOST, time.time())


def marked_lost(home: Path, session_id: str) -> float | None:
    return _touched(run_folder(home, session_id) / LOST)


def is_stalled(home: Path, session_id: str) -> bool:
    pulse = _touched(run_folder(home, session_id) / "pulse")
    return pulse is not None and time.time() - pulse > _STALLED_SECONDS


def _lost(home: Path, session_id: str) -> float | None:
    return time.time() if is_stalled(home, session_id) else marked_lost(home, session_id)


def mark_ending(home: Path, session_id: str) -> bool:
    _touch(mark := run_folder(home, session_id) / _ENDING, time.time())
    return mark.exists()


def marked_ending(home: Path, session_id: str) -> float | None:
    return _touched(run_folder(home, session_id) / _ENDING)


def await_endings(home: Path) -> None:
    """Until the sessions whose agents have exited have their ends. One that takes too long has no pulse."""
    for session_id in readable_names_in(home / "run"):
        if marked := marked_ending(home, session_id):
            while abs(time.time() - marked) < ENDING_SECONDS and find_running(home, session_id):
                time.sleep(0.005)


def set_at_rest(home: Path, session_id: str, at_rest: bool) -> None:
    mark = run_folder(home, session_id) / "at-rest"
    if at_rest:
        _touch(mark, time.time())
    else:
        mark.unlink(missing_ok=True)


def is_at_rest(home: Path, session_id: str) -> bool:
    return _touched(run_folder(home, session_id) / "at-rest") is not None


def mark_call(home: Path, session_id: str) -> None:
    _touch(run_folder(home, session_id) / "call", time.time())


def last_call(home: Path, session_id: str) -> float | None:
    return _touched(run_folder(home, session_id) / "call")


def leave_hint(home: Path, session_id: str, agent: str, conversation: str) -> None:
    hint = f"{agent} {conversation[-_HINT_LENGTH:]}\n".encode(errors="replace")
    write_private(run_folder(home, session_id) / "hint", hint, durable=False)


def conversation_record(home: Path, name: str) -> Path:
    return home / "conversations" / name


def lost_mark(home: Path, name: str) -> Path:
    return home / "lost" / name


def release(home: Path, session_id: str) -> None:
    shutil.rmtree(run_folder(home, session_id), ignore_errors=True)


def _read_if_locked(path: Path) -> bytes:
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return b""


def find_running(home: Path, session_id: str) -> Running | None:
    if not session_id.isalnum():
        return None
    folder = run_folder(home, session_id)
    try:
        facts = json.loads(_read_if_locked(folder / CLAIM))
        moved = folder / "worktree"
        worktree = os.fsdecode(moved.read_bytes()) if moved.exists() else facts["root"]
    except (OSError, ValueError):
        return None
    root, journal = Path(facts["root"]), home / facts["journal"]
    known = Running(session_id, facts["agent"], root, journal, Path(worktree), _lost(home, session_id))
    conversation, process = facts.get("conversation"), int(facts.get("process", 0))
    return known._replace(conversation=conversation, variable=facts.get("variable"), process=process)


def claimed_before(home: Path, session_id: str) -> tuple[Path, Path] | None:
    """The root and the journal that a dead recorder of this session had."""
    try:
        facts = json.loads((run_folder(home, session_id) / CLAIM).read_bytes())
    except (OSError, ValueError):
        return None
    return Path(facts["root"]), home / facts["journal"]


def running_sessions(home: Path) -> list[Running]:
    return [found for name in sorted(readable_names_in(home / "run")) if (found := find_running(home, name))]
