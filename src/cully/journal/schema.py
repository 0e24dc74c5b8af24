"""The means to write down a stored format: a rule for each field, which reads and writes it.

A rule is a value's exact type, or a function that converts a value and raises if it cannot.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, get_args

Kept = TypeVar("Kept")
Rule = Callable[[Any], Any]

_DAMAGE = (ValueError, TypeError, KeyError, AttributeError)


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


def _written(rule: Rule, value: Any) -> Any:
    return rule.write(value) if value is not None and hasattr(rule, "write") else value


class ListOf:
    def __init__(self, rule: Rule, kind: type = list) -> None:
        self.rule, self.kind = rule, kind

    def __call__(self, items: Any) -> Any:
        return self.kind([_read(self.rule, item) for item in _read(list, items)])

    def write(self, items: Any) -> list[Any]:
        return [_written(self.rule, item) for item in items]


class TableOf:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def __call__(self, table: Any) -> dict[str, Any]:
        return {key: _read(self.rule, item) for key, item in table.items()}

    def write(self, table: Any) -> dict[str, Any]:
        return {key: _written(self.rule, item) for key, item in table.items()}


class Record(Generic[Kept]):
    """A dataclass as a JSON object. The stored names are fixed; `renamed` maps one to its attribute today.

    It refuses to exist unless it covers each attribute, so a rename or an addition cannot go unstored.
    """

    def __init__(self, kind: type[Kept], renamed: Mapping[str, str] = {}, /, **rules: Rule) -> None:
        self._kind, self._rules, self._renamed = kind, rules, renamed
        fields = dataclasses.fields(kind)  # type: ignore[arg-type]
        if stray := {field.name for field in fields} ^ {renamed.get(name, name) for name in rules}:
            raise TypeError(f"{kind.__name__} and its stored form differ in {', '.join(sorted(stray))}")
        self._optional = {field.name for field in fields if type(None) in get_args(field.type)}

    def __call__(self, stored: Any) -> Kept:
        fields: dict[str, Any] = {}
        for name, value in stored.items():
            rule = self._rules.get(name)
            if type(value) is rule or (value is None and self._renamed.get(name, name) in self._optional):
                fields[name] = value
            elif rule is not None:  # a field from a later release is left out
                fields[name] = _read(rule, value)
        if self._renamed:
            fields = {self._renamed.get(name, name): value for name, value in fields.items()}
        return self._kind(**fields)

    def read(self, stored: object) -> Kept | None:
        """None if it is damaged."""
        try:
            return self(stored)
        except _DAMAGE:
            return None

    def write(self, kept: Kept) -> dict[str, Any]:
        return {
            name: _written(rule, getattr(kept, self._renamed.get(name, name)))
            for name, rule in self._rules.items()
        }
