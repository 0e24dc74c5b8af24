"""How often the user's own sessions followed each rule. It has no ground truth, so it proposes nothing."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cully import guidance
from cully.base.text import counted
from cully.history.recent import LocalHistory
from cully.improve import proposals
from cully.improve.history import Count
from cully.improve.trial import Outcomes, tally
from cully.insight.conduct import MEANINGS, rules_followed
from cully.insight.tracker import track

_NONE = Count(0, 0)


class Sample(NamedTuple):
    started: float
    ended: float
    followed: Outcomes


class Around(NamedTuple):
    proposal: int
    time: float
    before: Count
    after: Count


class RuleRecord(NamedTuple):
    rule: str
    present: bool
    """The guidance holds it now."""
    followed: Count | None
    """None for a rule that no journal can show."""
    changes: tuple[Around, ...] = ()


class Adherence(NamedTuple):
    rules: tuple[RuleRecord, ...]
    sessions: int
    partial: bool

    @property
    def heading(self) -> str:
        if not self.sessions:
            return "no finished session has changed code yet"
        newest = "newest " * self.partial
        return f"in your {newest}{counted(self.sessions, 'session')} that changed code; uncontrolled"

    def rows(self) -> Iterator[tuple[str, str]]:
        """Each rule and its count, then a row for each change. Nothing until there is a session."""
        for each in self.rules if self.sessions else ():
            text = f"{each.followed} {MEANINGS[each.rule]}" if each.followed else "a journal cannot show this"
            yield f"[{each.rule}]", text + " (rule removed)" * (not each.present)
            for change in each.changes:
                day = time.strftime("%Y-%m-%d", time.localtime(change.time))
                sides = (str(side) if side.runs else "no session" for side in (change.before, change.after))
                yield "", f"proposal {change.proposal}, {day}: {' → '.join(sides)}"

    def document(self) -> list[dict[str, Any]]:
        def counts(count: Count) -> dict[str, int]:
            return {"followed": count.passed, "sessions": count.runs}

        def around(change: Around) -> dict[str, Any]:
            return {**change._asdict(), "before": counts(change.before), "after": counts(change.after)}

        return [
            {"rule": each.rule, "present": each.present}
            | ({**counts(each.followed), "changes": list(map(around, each.changes))} if each.followed else {})
            for each in self.rules
        ]


def _samples(local: LocalHistory) -> Iterator[Sample]:
    """An imported session never heard the rules, and one with lost events may have followed them unseen."""
    for events in local.journals.events:
        tracker = track(events)
        changed_code = any(tracked.work.edits for tracked in tracker.worktrees.values())
        if changed_code and tracker.ended and not tracker.imported and not tracker.loss:
            yield Sample(tracker.started or 0, tracker.latest or 0, rules_followed(events))


def _count(rule: str, samples: Sequence[Sample]) -> Count:
    return tally(sample.followed for sample in samples).get(rule, _NONE)


def _around(rule: str, samples: Sequence[Sample], number: int, change: proposals.Change) -> Around:
    """A session that was under way when the change was made or taken back belongs to neither side."""
    before = [each for each in samples if each.ended <= change.time]
    after = [
        each for each in samples if change.time < each.started and each.ended <= (change.reverted or 1e11)
    ]
    return Around(number, change.time, _count(rule, before), _count(rule, after))


def measure_adherence(home: Path) -> Adherence:
    local = LocalHistory(home)
    samples, present = list(_samples(local)), guidance.delivered_rule_ids(home)
    changes = [(p.number, change) for p in proposals.load(home) for change in p.changes if change.written]
    changes.sort(key=lambda each: each[1].time)
    measured = (
        RuleRecord(
            rule, rule in present, _count(rule, samples), tuple(_around(rule, samples, *c) for c in changes)
        )
        for rule in MEANINGS
    )
    others = (RuleRecord(rule, True, None) for rule in sorted(present - set(MEANINGS)))
    return Adherence((*measured, *others), len(samples), local.journals.partial)
