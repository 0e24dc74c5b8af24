"""Reading data whose shape a newer agent may change: what is missing or of another type reads as empty."""

import math
from typing import Any


def at(data: object, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: object, *keys: str) -> str:
    return value if isinstance(value := at(data, *keys), str) else ""


def list_at(data: object, *keys: str) -> list[Any]:
    return value if isinstance(value := at(data, *keys), list) else []


def integer_at(data: object, *keys: str) -> int | None:
    return value if type(value := at(data, *keys)) is int and abs(value) < 2**63 else None


def number_at(data: object, *keys: str) -> float | None:
    value = at(data, *keys)
    return value if type(value) is float and math.isfinite(value) else integer_at(data, *keys)
