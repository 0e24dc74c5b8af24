"""Events to lines and back. A line that is not a valid event costs that line alone."""

import dataclasses
import json
import operator
from collections.abc import Callable
from itertools import compress
from typing import Any, get_args

from cully.journal import event as model
from cully.journal.event import Check, Event, TestCounts

VERSION = 1
VERSION_KEY = "cully_journal"
HEADER = b'{"%s":%d}\n' % (VERSION_KEY.encode(), VERSION)

LATEST_TIME = 250_000_000_000  # before the year 10000, so that any time can be printed
_LARGEST_COUNT = 10**12

_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _lister_of_set_fields(kind: type) -> Callable[[Any], dict[str, Any]]:
    names, defaults = zip(*((field.name, field.default) for field in dataclasses.fields(kind)), strict=True)
    get_values = operator.attrgetter(*names)

    def set_fields(record: Any) -> dict[str, Any]:
        values = get_values(record)
        return dict(compress(zip(names, values, strict=True), map(operator.is_not, values, defaults)))

    return set_fields


_event_fields, _check_fields = _lister_of_set_fields(Event), _lister_of_set_fields(Check)


def encode(event: Event) -> bytes:
    """One ASCII line, holding only the fields that are set."""
    fields = _event_fields(event)
    if event.checks:
        fields["checks"] = list(map(_check_fields, event.checks))
    return _encode_json(fields).encode() + b"\n"


def _within(low: int, high: int, *types: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) in types and low <= value <= high:
            return value
        raise ValueError

    return read


def _one_of(*literals: Any) -> Callable[[Any], Any]:
    return {word: word for literal in literals for word in get_args(literal)}.__getitem__


def _list_of(read_item: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def read(value: Any) -> tuple[Any, ...]:
        if type(value) is not list:
            raise ValueError
        return tuple(map(read_item, value))

    return read


def _read_fields(fields: Any, rules: dict[str, Any]) -> dict[str, Any]:
    """A rule is a field's exact type, or a function that converts the value and raises if it cannot."""
    valid = {}
    for name, value in fields.items():
        rule = rules.get(name)
        if type(value) is rule:
            valid[name] = value
        elif type(rule) is type:
            raise ValueError
        elif rule:  # a field from a later release is left out
            valid[name] = rule(value)
    return valid


_time = _within(0, LATEST_TIME, float, int)
_count = _within(0, _LARGEST_COUNT, int)
_result = _one_of(model.Result)

_CHECK_RULES: dict[str, Any] = {
    **dict.fromkeys(("hash", "command", "language", "folder"), str),
    **dict.fromkeys(("narrowed", "unstarted"), bool),
    "family": _one_of(model.Family),
    "result": _result,
    "tests": lambda pair: TestCounts(*map(_count, pair)),
}
_EVENT_RULES: dict[str, Any] = {
    **dict.fromkeys(("agent", "actor", "call", "worktree", "path", "to", "command", "hash", "view"), str),
    **dict.fromkeys(("rule", "project", "branch", "head", "tree"), str),
    **dict.fromkeys(("pending", "amends", "outside", "prose", "hidden", "after_edits"), bool),
    **dict.fromkeys(("nameless", "imported"), bool),
    "time": _time,
    "started": _time,
    "kind": _one_of(*get_args(model.Kind)),
    "result": _result,
    "op": _one_of(model.FileOp, model.MemoryOp),
    "checks": _list_of(lambda fields: Check(**_read_fields(fields, _CHECK_RULES))),
    "ships": _one_of(model.Shipment),
    "note": _one_of(model.NoteKind),
    "count": _count,
    "failing": _list_of(_count),
    "changed": _list_of(str.__str__),
    "exit_code": _within(-255, 255, int),
    "state": _one_of(model.Activity),
    "percent": _within(0, 100, int),
    "reason": _one_of(model.GapReason),
    "summary": dict,
}


def event_from(fields: object) -> Event | None:
    try:
        return Event(**_read_fields(fields, _EVENT_RULES))
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def parse_line(line: bytes) -> object:
    try:
        # A crash can leave a run of zero bytes in front of the next whole line.
        return json.loads(line.lstrip(b"\0").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def parse_lines(data: bytes) -> list[object]:
    """Each line that is not blank, parsed; None for one that is not JSON."""
    body = data.rstrip()
    try:  # one call is several times quicker than one a line
        parsed: list[object] = json.loads(b"[%s]" % body.replace(b"\n", b",\n"))
        if len(parsed) == body.count(b"\n") + 1:
            return parsed
    except (ValueError, RecursionError):
        pass
    return [parse_line(line) for line in body.split(b"\n") if line.strip()]
