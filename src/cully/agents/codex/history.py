"""Codex's past threads: `sessions/YYYY/MM/DD/rollout-*.jsonl`, one file for each thread and subagent."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cully.agents.adapter import Row, Transcript
from cully.agents.codex.rollout import Rollout
from cully.agents.codex.transcripts import ROLLOUTS, transcript_files
from cully.agents.fields import object_at, text_at
from cully.agents.history import row_time
from cully.agents.reports import Report


class CodexHistory:
    def candidates(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        return transcript_files(root, user_home, environment)

    def identify(self, path: Path, rows: Iterable[Row]) -> Transcript | None:
        row = next((row for row in itertools.islice(rows, 5) if row.get("type") == "session_meta"), {})
        meta = object_at(row, "payload")
        own_id, started = text_at(meta, "id"), row_time(meta) or row_time(row)
        if not own_id or not started:
            return None
        spawn = object_at(object_at(object_at(meta, "source"), "subagent"), "thread_spawn")
        parent = text_at(meta, "parent_thread_id") or text_at(spawn, "parent_thread_id")
        top = text_at(meta, "session_id")
        git = object_at(meta, "git")
        return Transcript(
            path,
            conversation=(top if top and top != own_id else parent) if parent else own_id,
            started=started,
            cwd=text_at(meta, "cwd"),
            actor=own_id if parent else None,
            branch=text_at(git, "branch") or None,
            head=text_at(git, "commit_hash") or None,
        )

    def companions(self, *transcripts: Transcript) -> Iterator[Path]:
        searches = set()
        for day in {transcript.path.parent for transcript in transcripts}:
            in_place = len(day.parents) > 2 and day.parents[2].name == "sessions"
            searches.add((day.parents[2], f"**/{ROLLOUTS}") if in_place else (day, ROLLOUTS))
        for folder, pattern in searches:
            yield from folder.glob(pattern)

    def reports(self, transcript: Transcript, rows: Iterable[Row]) -> Iterator[Report]:
        rollout = Rollout(transcript.actor)
        for row in rows:
            yield from rollout.read(row)
        yield from rollout.unfinished()
