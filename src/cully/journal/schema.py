"""The means to write down a stored format: a rule for each field, which reads it.

A rule is a value's exact type, or a function that converts a value and raises if it cannot.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, TypeVar, get_args

Kept = TypeVar("Kept")
Rule = Callable[[Any], Any]

DAMAGE = (ValueError, TypeError, LookupError, AttributeError)


def within(low: int, high: int, *types: type) -> Rule:
    def read(value: Any) -> Any:
        if type(value) in types and low <= value <= high:
            return value
        raise ValueError

    return read


def one_of(*literals: Any) -> Rule:
    return {word: word for literal in literals for word in get_args(literal)}.__getitem__


def _read(rule: Rule, value: Any) -> Any:
    if type(rule) is not type:
        return rule(value)
    if type(value) is not rule:
        raise ValueError
    return value


class ListOf:
    def __init__(self, rule: Rule, kind: type = list) -> None:
        self.rule, self.kind = rule, kind

    def __call__(self, items: Any) -> Any:
        return self.kind([_read(self.rule, item) for item in _read(list, items)])


class TableOf:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def __call__(self, table: Any) -> dict[str, Any]:
        return {key: _read(self.rule, item) for key, item in table.items()}


class Record(Generic[Kept]):
    """A dataclass from a JSON object. It refuses to exist unless it has a rule for each attribute."""

    def __init__(self, kind: type[Kept], /, **rules: Rule) -> None:
        self._kind, self._rules = kind, rules
        fields = dataclasses.fields(kind)  # type: ignore[arg-type]
        if stray := {field.name for field in fields} ^ rules.keys():
            raise TypeError(f"{kind.__name__} and its stored form differ in {', '.join(sorted(stray))}")
        self._optional = {field.name for field in fields if type(None) in get_args(field.type)}

    def __call__(self, stored: Any) -> Kept:
        fields: dict[str, Any] = {}
        for name, value in stored.items():
            rule = self._rules.get(name)
            if type(value) is rule or (value is None and name in self._optional):
                fields[name] = value
            elif rule is not None:  # a field from a later release is left out
                fields[name] = _read(rule, value)
        return self._kind(**fields)

    def read(self, stored: object) -> Kept | None:
        """None if it is damaged."""
        try:
            return self(stored)
        except DAMAGE:
            return None
