"""What `--since` means."""

import re
import time
from datetime import datetime
from typing import NamedTuple

from cully.base.text import counted, printable

_UNITS = {"h": ("hour", 3600), "d": ("day", 86_400), "w": ("week", 7 * 86_400)}


class Period(NamedTuple):
    start: float
    """0 for all time."""
    words: str
    """They can follow `sessions`."""


ALL_TIME = Period(0, "on record")


def parse_period(text: str, now: float) -> Period:
    """A date is in local time. Raises ValueError, with words for the user."""
    wanted = text.strip()
    if wanted.lower() == "all":
        return ALL_TIME
    if match := re.fullmatch(r"0*([1-9][0-9]{0,5}) *([hdw])", wanted.lower()):
        number, (unit, seconds) = int(match[1]), _UNITS[match[2]]
        return Period(
            max(now - number * seconds, 0), f"in the last {counted(number, unit) if number > 1 else unit}"
        )
    try:
        start = datetime.fromisoformat(wanted.upper()).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(
            f"`{printable(text[:40])}` is no length of time (12h, 7d, 4w), date (2026-03-01) or `all`."
        ) from None
    if start > now:
        raise ValueError(f"{printable(wanted)} is in the future.")
    return Period(max(start, 0), f"since {printable(wanted)}")


def utc_time(moment: float) -> str:
    """As JSON gives a time, and as `--since` takes it back."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
