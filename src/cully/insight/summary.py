"""The summary of a folded journal: counts, open loops, and the few events that still matter.

docs/reference/formats.md specifies it. It names nothing of how a tracker keeps its state.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cully.insight.loops import Failure, Streak
from cully.insight.totals import Totals
from cully.insight.worktree import Shipped
from cully.journal.event import REAL_CHANGE_LINES, Event, Shipment
from cully.journal.format import CHECK, COUNT, EVENT, TIME, check_fields, event_fields
from cully.journal.schema import ListOf, TableOf, one_of
from cully.verdict.verification import Status

VERSION = 2
_COUNTS = ("steps", "edits", "passed", "failed", "unknown", "hidden", "recalls", "saves")
_TURNS_KEPT = 4


class Summary(NamedTuple):
    events: list[Event]
    totals: Totals
    loops: int
    context_resets: int
    gaps: dict[str, int]
    streaks: dict[str, Streak]
    """By actor and command hash, with a slash between; or by actor alone, for edit cycles."""
    shipped: dict[str, Shipped]
    rounds: dict[str, dict[str, int]]
    """These two are by worktree."""


def _streak_fields(streak: Streak) -> dict[str, Any]:
    return {
        "loop": streak.loop or 0,
        "repeats": streak.repeats,
        "first_edits": streak.first_edits,
        "failures": [[each.step, each.time, each.edits, each.failing, each.names] for each in streak.recent],
        "command": streak.command,
        "check": streak.check and check_fields(streak.check),
        "hash": streak.line,
        "view": streak.view,
    }


def _streak(stored: dict[str, Any]) -> Streak:
    recent = [
        Failure(COUNT(step), TIME(time), COUNT(edits), failing and COUNT(failing), ListOf(str, tuple)(names))
        for step, time, edits, failing, names in stored["failures"]
    ]
    command, line, view = (stored[name] and str(stored[name]) for name in ("command", "hash", "view"))
    check, loop = stored["check"] and CHECK(stored["check"]), COUNT(stored["loop"]) or None
    return Streak(
        recent, COUNT(stored["repeats"]), loop, COUNT(stored["first_edits"]), command, check, line, view
    )


def summary_fields(summary: Summary) -> dict[str, Any]:
    return {
        "version": VERSION,
        "counts": {name: getattr(summary.totals, name) for name in _COUNTS}
        | {"loops": summary.loops, "context_resets": summary.context_resets},
        "gaps": summary.gaps,
        "streaks": {key: _streak_fields(streak) for key, streak in summary.streaks.items()},
        "shipped": {name: [s.how, s.status, s.time, s.probe] for name, s in summary.shipped.items()},
        "rounds": summary.rounds,
        "events": list(map(event_fields, summary.events)),
    }


def read_summary(stored: Any) -> Summary:
    """Raises one of `schema.DAMAGE`."""
    if "version" not in stored:
        from cully.insight.first_summary import upgraded

        stored = upgraded(stored)
    counts = TableOf(COUNT)(stored["counts"])
    return Summary(
        [event for event in map(EVENT, stored["events"]) if event.kind != "summary"],
        Totals(**{name: counts.get(name, 0) for name in _COUNTS}),
        counts.get("loops", 0),
        counts.get("context_resets", 0),
        TableOf(COUNT)(stored["gaps"]),
        TableOf(_streak)(stored["streaks"]),
        {
            name: Shipped(one_of(Shipment)(how), one_of(Status)(status), TIME(time), bool(probe))
            for name, (how, status, time, probe) in stored["shipped"].items()
        },
        TableOf(TableOf(COUNT))(stored["rounds"]),
    )


def _topics(event: Event) -> Iterator[object]:
    """What an event may have the last word on."""
    if event.kind in ("tree", "context", "gap", "dismissal"):
        yield (
            event.kind,
            event.worktree,
            event.hash,
            event.reason,
            event.unseen,
            bool(event.limits),
            event.blind,
        )
    if event.kind in ("edit", "check", "search", "other", "memory") and not event.amends:
        yield "step", event.actor is None
    yield from (("formatted", event.worktree, tool) for tool in event.formatted)
    if event.ci or event.ships == "push":
        yield "ci", event.ships


def thinned(events: Sequence[Event], calls: set[str | None], paths: set[str]) -> list[Event]:
    """Those of `calls`, the last edit of each of `paths`, and the last word on each topic.

    Other edits are merged into ones with a `count`, between the checks that are kept.
    """
    kept: list[Event] = []
    told: set[object] = set()
    merged: dict[object, Event] = {}
    turns, paths = 0, set(paths)
    for event in reversed(events):
        topics, is_edit = set(_topics(event)), event.changed_file
        turns += event.kind == "state"
        source = is_edit and (event.to or event.path) in paths
        like = event.worktree, event.prose, event.outside
        if is_edit and like in merged and not source and topics <= told:
            later, lines = merged[like], event.lines
            later.count = (later.count or 1) + (event.count or 1)
            later.lines = (
                None if lines is None or later.lines is None else min(lines + later.lines, REAL_CHANGE_LINES)
            )
        elif is_edit:
            merged[like] = dataclasses.replace(event)
            kept.append(merged[like])
            paths.discard(event.to or event.path or "")
        elif (
            topics - told
            or (event.call and event.call in calls)
            or (event.kind == "state" and turns <= _TURNS_KEPT)
        ):
            kept.append(event)
            merged = {} if event.kind == "check" else merged
        told |= topics
    return kept[::-1]
