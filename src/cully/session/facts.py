"""What a worktree's journals say to its verdict. Ended ones are cached, so a thousand cost little."""

import contextlib
import dataclasses
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cully.base.errors import CullyError
from cully.capture.lost_hooks import lost_in
from cully.config.cache import keep, kept, rules_stamp
from cully.journal import live, store
from cully.verdict.model import Loss, SessionFacts

if TYPE_CHECKING:  # most commands find every session in the cache
    from cully.insight.tracker import Tracker

_SESSIONS_WITH_RUNS = 30
"""The store has the runs. A journal adds only those that never got there, and old ones decide nothing."""


class JournalTimes(Protocol):
    written: float

    def last_damage(self) -> float: ...

    def left_at_rest(self) -> bool:
        """Its recorder knew nothing that is not written, and a later hook would have started another."""


def untold_loss(
    tracker: "Tracker", journal: JournalTimes, damaged: int, running: live.Running | None
) -> Loss | None:
    """The latest loss that no gap in the journal tells of."""
    losses = []
    if running and running.lost:
        losses.append(Loss(running.lost, "undelivered"))
    if not running and not tracker.ended and not tracker.imported and not journal.left_at_rest():
        losses.append(Loss(max(tracker.moment, journal.written), "no-end"))
    if damaged:
        losses.append(Loss(journal.last_damage(), "damaged"))
    elif tracker.project is None:
        losses.append(Loss(tracker.started or journal.written, "no-start"))
    return max(losses, default=None)


def not_after(facts: SessionFacts, written: float) -> SessionFacts:
    """A transcript may be dated hours ahead, but nothing in a journal is newer than the file."""
    if (ahead := (facts.ended or 0) - written) < 1:
        return facts
    return facts._replace(
        ended=written,
        runs=tuple(dataclasses.replace(run, time=run.time - ahead) for run in facts.runs),
        edited=max(facts.edited - ahead, 0),
        unseen_edit=max(facts.unseen_edit - ahead, 0),
        loss=facts.loss and facts.loss._replace(time=facts.loss.time - ahead),
    )


def _read(home: Path, root: Path, file: store.SessionFile) -> SessionFacts | None:
    from cully.insight.ending import facts_of
    from cully.session.checkpoints import OpenJournal

    running = live.find_running(home, file.id)  # first, so that an ending session shows its end
    try:
        journal = OpenJournal(home, file)
        tracker, damaged = journal.tracked()
    except FileNotFoundError:
        return None
    except (OSError, CullyError):
        written = os.lstat(file.path).st_mtime
        return SessionFacts(file.id, None if running else written, loss=Loss(written, "unopened"))
    loss = untold_loss(tracker, journal, damaged, running)
    began_here = file.path.parent.name == store.project_folder(home, root).name
    worktree = "" if began_here else str(root)
    facts = facts_of(tracker, worktree, file.id, running=bool(running) and not tracker.ended, loss=loss)
    return not_after(facts, journal.written)


def _stamps(folder: Path) -> dict[str, str]:
    """For each journal, by its name, something that changes when it does."""
    stamps = {}
    for name in store.names_in(folder):
        with contextlib.suppress(FileNotFoundError):
            linked = store.describe(folder / name) if name.endswith(".link") else None
            if linked or name.endswith(".jsonl"):
                details = os.stat(linked.path if linked else f"{folder}/{name}")
                stamps[name] = f"{details.st_size} {details.st_ctime_ns}"
    return stamps


def stored_facts(home: Path, root: Path, *, without: Collection[str] = ()) -> list[SessionFacts]:
    folders = (store.project_folder(home, root), store.checks_folder(home, root))
    found = [_stamps(folder) for folder in folders]
    stamps, path = found[0] | found[1], store.cache_path(home, root, "sessions")
    cached: dict[str, tuple[str, SessionFacts]] = (kept(path, rules_stamp()) if stamps else None) or {}
    ended = {name: entry for name, entry in cached.items() if stamps.get(name) == entry[0]}
    running, news = [], len(ended) < len(cached)
    for name in stamps.keys() - ended.keys():
        file = store.describe(folders[name not in found[0]] / name)
        facts = _read(home, root, file) if file and file.id not in without else None
        if facts and facts.ended is not None:
            ended[name], news = (stamps[name], facts), True
        elif facts:
            running.append(facts)
    if news:
        with_runs = sorted(
            (name for name in ended if ended[name][1].runs), key=lambda name: ended[name][1].ended or 0
        )
        for name in with_runs[:-_SESSIONS_WITH_RUNS]:
            ended[name] = ended[name][0], ended[name][1]._replace(runs=())
        keep(path, ended, rules_stamp())
    sessions = [*(facts for _, facts in ended.values()), *running]
    if lost := lost_in(home, root):  # with no recorder, so no journal tells of it
        sessions.append(SessionFacts("", lost, loss=Loss(lost, "undelivered")))
    return [facts for facts in sessions if facts.session not in without]
