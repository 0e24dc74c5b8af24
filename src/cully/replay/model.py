"""Everything that a replay shows, gathered once for the transcript, the player, the page and JSON."""

from collections.abc import Iterable
from typing import NamedTuple

from cully.insight.files import FileActivity, file_activity, unchecked_steps
from cully.insight.health import Health
from cully.insight.steps import steps_of
from cully.insight.tracker import Tracker
from cully.journal.event import Event


class Replay(NamedTuple):
    id: str
    branch: str | None
    start: float | None
    end: float | None
    health: Health
    steps: list[Event]
    files: list[FileActivity]


def build_replay(session_id: str, events: Iterable[Event], tracker: Tracker, health: Health) -> Replay:
    steps = steps_of(events)
    files = file_activity(steps, unchecked_steps(steps, tracker))
    end = tracker.latest if tracker.ended or tracker.imported else None
    return Replay(session_id, tracker.branch, tracker.started, end, health, steps, files)
