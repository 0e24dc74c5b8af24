"""A tracker's state as plain data, for the summary that replaces a journal's oldest events.

The names of the fields are therefore part of the stored format: add fields with defaults, never rename.
"""

import dataclasses
import functools
import types
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

State = TypeVar("State")

_LARGEST_NUMBER = 10**12


def to_plain(state: Any) -> dict[str, Any]:
    return dataclasses.asdict(state)


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    return {field.name: field.type for field in dataclasses.fields(kind)}


def _convert(expected: Any, value: Any) -> Any:
    if expected in (int, float) and type(value) in (expected, int) and 0 <= value < _LARGEST_NUMBER:
        return value
    if expected in (str, bool) and type(value) is expected:
        return value
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Union, types.UnionType):
        return None if value is None else _convert(arguments[0], value)
    if origin is Literal and value in arguments:
        return value
    if origin is list and isinstance(value, list):
        return [_convert(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if dataclasses.is_dataclass(expected) and isinstance(expected, type):
        known = _field_types(expected)
        return expected(
            **{name: _convert(known[name], item) for name, item in value.items() if name in known}
        )
    if origin is None and issubclass(expected, tuple):
        return expected(*(_convert(int, item) for item in value))
    raise ValueError


def from_plain(kind: type[State], data: object) -> State | None:
    """None if the data is damaged."""
    try:
        state: State = _convert(kind, data)
    except (ValueError, TypeError, AttributeError):
        return None
    return state
