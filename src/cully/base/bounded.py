"""Tables that keep only their newest entries, so that a session of any length takes the same memory."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(table: dict[Key, Value], key: Key, value: Value, limit: int) -> None:
    """Make this the newest entry, and forget the oldest if there are then more than `limit`."""
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
