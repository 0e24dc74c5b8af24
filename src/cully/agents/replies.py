"""Finding a model's answer in what an agent printed, whose format a setting or a newer version may change."""

import contextlib
import json
import re
from typing import Any

from cully.agents.fields import at, text_at

_VALUES_TRIED = 20
# Where agents put the answer in a closing object, or in one event of a stream.
_ANSWER_KEYS = (("result",), ("response",), ("item", "text"), ("part", "text"))


def json_objects(text: str) -> list[dict[str, Any]]:
    """Those that start a line, alone or in a list, the last first. Agents print warnings around them."""
    found: list[Any] = []
    starts = [match.start() for match in re.finditer(r"(?m)^(?:\{|\[\s*\{)", text)]
    for start in reversed(starts[-_VALUES_TRIED:]):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.JSONDecoder().raw_decode(text, start)[0]
            found += reversed(value) if isinstance(value, list) else [value]
    return [value for value in found if isinstance(value, dict)]


def last_json_object(text: str) -> dict[str, Any]:
    """Empty if there is none."""
    return next(iter(json_objects(text)), {})


def answer_in(output: str) -> str:
    """The answer out of its wrapping. Output with no wrapping is the answer itself."""
    for wrapping in json_objects(output):
        for keys in _ANSWER_KEYS:
            if isinstance(answer := at(wrapping, *keys), str):
                return answer
        if text_at(wrapping, "type") == "result":
            return ""
    return output


def events_by_type(output: str) -> dict[str, dict[str, Any]]:
    """The last event of each `type`, in output that has one to a line."""
    return {text_at(event, "type"): event for event in map(last_json_object, output.split("\n"))}
