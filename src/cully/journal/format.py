"""Events to lines and back. A line that is not a valid event costs that line alone."""

import dataclasses
import operator
from collections.abc import Callable
from itertools import compress
from typing import Any, get_args

from cully.journal import event as model
from cully.journal.event import Check, Event, TestCounts, UsageLimit
from cully.journal.lines import encode_line
from cully.journal.schema import ListOf, Record, one_of, within

LATEST_TIME = 250_000_000_000  # before the year 10000, so that any time can be printed
_LARGEST_COUNT = 10**12


def lister_of_set_fields(kind: type) -> Callable[[Any], dict[str, Any]]:
    names, defaults = zip(*((field.name, field.default) for field in dataclasses.fields(kind)), strict=True)
    get_values = operator.attrgetter(*names)

    def set_fields(record: Any) -> dict[str, Any]:
        values = get_values(record)
        return dict(compress(zip(names, values, strict=True), map(operator.is_not, values, defaults)))

    return set_fields


_event_fields, check_fields = lister_of_set_fields(Event), lister_of_set_fields(Check)
_limit_fields = lister_of_set_fields(UsageLimit)


def event_fields(event: Event) -> dict[str, Any]:
    """Only those that are set."""
    fields = _event_fields(event)
    if event.checks:
        fields["checks"] = list(map(check_fields, event.checks))
    if event.limits:
        fields["limits"] = list(map(_limit_fields, event.limits))
    return fields


def encode(event: Event) -> bytes:
    return encode_line(event_fields(event))


TIME = within(0, LATEST_TIME, float, int)
COUNT = within(0, _LARGEST_COUNT, int)
RESULT = one_of(model.Result)


def read_test_counts(pair: Any) -> TestCounts:
    return TestCounts(*map(COUNT, pair))


CHECK = Record(
    Check,
    **dict.fromkeys(("hash", "command", "language", "folder", "unknown", "path", "tool"), str),
    **dict.fromkeys(("narrowed", "unstarted", "after_changes", "then_changed", "unproven"), bool),
    **dict.fromkeys(("failures", "ran", "within"), ListOf(str, tuple)),
    family=one_of(model.Family),
    result=RESULT,
    tests=read_test_counts,
    skipped=COUNT,
)
USAGE_LIMIT = Record(UsageLimit, percent=within(0, 100, int), minutes=COUNT, resets=TIME)
EVENT = Record(
    Event,
    **dict.fromkeys(("agent", "actor", "call", "worktree", "path", "to", "command", "hash", "view"), str),
    **dict.fromkeys(("rule", "project", "repository", "branch", "head", "tree", "content", "code"), str),
    **dict.fromkeys(("pending", "amends", "outside", "prose", "hidden", "after_edits"), bool),
    **dict.fromkeys(
        ("nameless", "imported", "partly", "hooked", "untouched", "same_failure", "unseen"), bool
    ),
    formatted=ListOf(str, tuple),
    verdict=one_of(model.VerdictName),
    tally=ListOf(COUNT, tuple),
    time=TIME,
    started=TIME,
    kind=one_of(*get_args(model.Kind)),
    result=RESULT,
    op=one_of(model.FileOp, model.MemoryOp),
    checks=ListOf(CHECK, tuple),
    ships=one_of(model.Shipment),
    note=one_of(model.NoteKind),
    count=COUNT,
    failing=ListOf(COUNT, tuple),
    changed=ListOf(str, tuple),
    exit_code=within(-255, 255, int),
    state=one_of(model.Activity),
    awaits=one_of(model.Awaited),
    percent=within(0, 100, int),
    limits=ListOf(USAGE_LIMIT, tuple),
    reason=one_of(model.GapReason),
    summary=dict,
    required=ListOf(one_of(model.Family), tuple),
    blind=one_of(model.Blindness),
    suppressions=COUNT,
    lines=COUNT,
    stop=one_of(model.Stop),
    ci=one_of(model.CiState),
)

event_from = EVENT.read
