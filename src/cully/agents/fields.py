"""Reading data whose shape a newer agent may change: what is missing or of another type reads as empty."""

from typing import Any

_LARGEST = 2**63


def at(data: object, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: object, *keys: str) -> str:
    for key in keys:  # not through `at`: an import calls this a million times
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else ""


def object_at(data: object, *keys: str) -> dict[str, Any]:
    return value if isinstance(value := at(data, *keys), dict) else {}


def list_at(data: object, *keys: str) -> list[Any]:
    return value if isinstance(value := at(data, *keys), list) else []


def integer_at(data: object, *keys: str) -> int | None:
    return value if type(value := at(data, *keys)) is int and abs(value) < _LARGEST else None


def number_at(data: object, *keys: str) -> float | None:
    value: Any = data
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) in (int, float) and abs(value) < _LARGEST else None


def texts_at(data: object, first: str, second: str) -> tuple[str, str] | None:
    """Two texts, or nothing unless both are there."""
    one, other = at(data, first), at(data, second)
    return (one, other) if isinstance(one, str) and isinstance(other, str) else None
