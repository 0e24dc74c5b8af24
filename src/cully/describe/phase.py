"""What a session is doing or waiting for, told apart more finely than its JSON `state`."""

from typing import Literal

from cully.insight.tracker import Tracker

Phase = Literal[
    "unprompted", "working", "question", "permission", "finished", "interrupted", "error", "limit",
    "unrecorded", "ended",
]  # fmt: skip

PHASE_WORDS: dict[Phase, str] = {
    "unprompted": "not yet prompted",
    "working": "working",
    "question": "waiting for your answer",
    "permission": "waiting for permission",
    "finished": "finished, waiting for you",
    "interrupted": "interrupted",
    "error": "stopped by an API error",
    "limit": "stopped by a rate limit",
    "unrecorded": "not recording",
    "ended": "ended",
}
BLOCKED: tuple[Phase, ...] = ("permission", "question", "limit", "error")
"""The work is unfinished, and goes no further without the user."""


def phase_of(tracker: Tracker, *, running: bool = True) -> Phase:
    if not running:
        return "ended"
    if tracker.silenced:
        return "unrecorded"
    if tracker.activity is None or tracker.awaits == "prompt":
        return "unprompted"
    if tracker.activity == "permission":
        return "question" if tracker.awaits == "answer" else "permission"
    return "working" if tracker.activity == "working" else tracker.stop or "finished"
