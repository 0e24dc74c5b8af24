"""Gather a worktree's evidence from its journals: those of its sessions, and those of `cully check`.

What the ended ones say is kept in a cache, so that a thousand sessions cost little more than one.
"""

import contextlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from cully.base.errors import CullyError
from cully.capture.lost_hooks import lost_in
from cully.config.home import write_private
from cully.insight.ending import evidence_of
from cully.insight.evidence import Loss, Run, SessionEvidence
from cully.insight.summary import SESSION_EVIDENCE
from cully.insight.tracker import Tracker
from cully.journal import live, store
from cully.session.checkpoints import OpenJournal, rules_stamp

RUNS_KEPT = 300
"""Of ended sessions, the newest first. Repeats of one result on one content count once."""
_ALWAYS_KEPT = 10

_Fact = tuple[tuple[object, ...], float]
"""What was found, and when."""


class JournalTimes(Protocol):
    written: float

    def last_damage(self) -> float: ...

    def left_at_rest(self) -> bool:
        """Its recorder knew nothing that is not written, and a later hook would have started another."""


def untold_loss(
    tracker: Tracker, journal: JournalTimes, damaged: int, running: live.Running | None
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
    return max(losses, key=lambda loss: loss.time, default=None)


def _read(home: Path, root: Path, file: store.SessionFile) -> SessionEvidence | None:
    running = live.find_running(home, file.id)  # first, so that an ending session shows its end
    try:
        journal = OpenJournal(home, file)
        tracker, damaged = journal.tracked()
    except FileNotFoundError:
        return None
    except (OSError, CullyError):
        written = os.lstat(file.path).st_mtime
        return SessionEvidence(file.id, None if running else written, loss=Loss(written, "unopened"))
    loss = untold_loss(tracker, journal, damaged, running)
    began_here = file.path.parent.name == store.project_folder(home, root).name
    worktree = "" if began_here else str(root)
    return evidence_of(tracker, worktree, file.id, running=bool(running) and not tracker.ended, loss=loss)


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


def _run_fact(run: Run) -> _Fact:
    return (
        run.check.hash,
        run.check.result,
        run.check.tests,
        run.check.skipped,
        run.tree,
        run.partly,
    ), run.time


def _doubts(session: SessionEvidence) -> Iterator[_Fact]:
    whose = (session.left, *session.conversations)
    yield from (((run.check.hash, *whose), run.time) for run in session.failing)
    if session.unchecked:
        yield ("unchecked", *whose), session.ended or 0
    if session.loss:
        yield ("loss", *whose), session.loss.time
    if session.ci:
        yield ("ci", *whose), session.ci.time
    if session.edited:
        yield ("edited",), session.edited


def _thinned(sessions: Iterable[SessionEvidence]) -> list[SessionEvidence]:
    """Without what newer sessions say again. Past the limit whole sessions go, the oldest first."""
    newest_first = sorted(sessions, key=lambda session: -(session.ended or 0))
    latest: dict[tuple[object, ...], float] = {}
    for session in newest_first:  # by their own times, since sessions overlap
        for fact, time in (*map(_run_fact, session.runs), *_doubts(session)):
            latest[fact] = max(latest.get(fact, 0), time)
    kept: list[SessionEvidence] = []
    runs = 0
    for session in newest_first:
        session.runs = [run for run in session.runs if latest[_run_fact(run)[0]] == run.time]
        doubt_is_new = any(latest[fact] == time for fact, time in _doubts(session))
        if session.runs or doubt_is_new or len(kept) < _ALWAYS_KEPT:
            kept.append(session)
            if (runs := runs + max(len(session.runs), 1)) >= RUNS_KEPT:
                break
    return kept


def _cached(path: Path) -> tuple[dict[str, str], list[SessionEvidence]]:
    with contextlib.suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        saved = json.loads(path.read_bytes())
        if saved["rules"] == rules_stamp():
            return dict(saved["journals"]), list(map(SESSION_EVIDENCE, saved["sessions"]))
    return {}, []


def _id_in(name: str) -> str:
    return name.partition("-")[2].partition(".")[0]


def stored_evidence(home: Path, root: Path, *, without: Collection[str] = ()) -> list[SessionEvidence]:
    folders = (store.project_folder(home, root), store.checks_folder(home, root))
    found = [_stamps(folder) for folder in folders]
    stamps, path = found[0] | found[1], store.cache_path(home, root, "evidence")
    known, ended = _cached(path)
    outdated = {name for name, stamp in known.items() if stamps.get(name) != stamp}
    unchanged = known.keys() - outdated
    # What was thinned out may have leant on a session that has changed. Only pruning takes the oldest first.
    if outdated and unchanged and max(outdated) > min(unchanged):
        unchanged, ended = set(), []
    elif outdated:
        gone = set(map(_id_in, outdated))
        ended = [session for session in ended if session.session not in gone]
    running = []
    for name in stamps.keys() - unchanged:
        file = store.describe(folders[name not in found[0]] / name)
        session = _read(home, root, file) if file and file.id not in without else None
        if session and session.ended is not None:
            ended.append(session)
            unchanged.add(name)
        elif session:
            running.append(session)
    if outdated or unchanged != known.keys():
        ended = _thinned(ended)
        saved = {
            "rules": rules_stamp(),
            "journals": {name: stamps[name] for name in unchanged},
            "sessions": list(map(SESSION_EVIDENCE.write, ended)),
        }
        with contextlib.suppress(OSError):  # it is only a cache
            write_private(path, json.dumps(saved).encode(), durable=False)
    if lost := lost_in(home, root):  # with no recorder, so no journal tells of it
        ended = [*ended, SessionEvidence("", lost, loss=Loss(lost, "undelivered"))]
    return [session for session in (*ended, *running) if session.session not in without]
