"""What the JSON documents that Cully prints have in common."""

from collections.abc import Mapping
from typing import Any


def known(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A document leaves out a key whose value is missing."""
    return {key: value for key, value in fields.items() if value is not None}
