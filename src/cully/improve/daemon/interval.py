"""The time between evaluations."""

import re

from cully.base.errors import CullyError
from cully.base.text import clip, printable
from cully.config import settings

SHORTEST = 30 * 60
DEFAULT = 5 * 3600
OFF = 0

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def configured() -> int:
    """CULLY_EVAL_INTERVAL in seconds, never under the shortest, or OFF."""
    setting = settings.EVAL_INTERVAL
    if not setting.enabled():
        return OFF
    text = setting.value().lower()
    if not re.fullmatch(setting.form.pattern, text):
        given = f"{setting.name}={clip(printable(setting.value()), 40)}"
        raise CullyError(
            f"{given} is not a time such as 12h or 90m, or off.", "Correct or unset it.", exit_code=2
        )
    parts = re.findall(settings.DURATION_PART, text)
    return max(round(sum(float(size) * _UNITS[unit] for size, unit in parts)), SHORTEST)
