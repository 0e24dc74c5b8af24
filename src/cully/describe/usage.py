"""The usage limits that an agent reported, in words. Cully adds no figure of its own."""

from collections.abc import Iterable

from cully.base.text import duration
from cully.journal.event import UsageLimit

RUNNING_LOW, NEARLY_OUT = 80, 95
_HOUR, _DAY = 60, 24 * 60


def standing_limits(limits: Iterable[UsageLimit], now: float) -> tuple[UsageLimit, ...]:
    """The fullest first. Once a window has reset, its figure says nothing."""
    current = (limit for limit in limits if limit.resets is None or limit.resets > now)
    return tuple(sorted(current, key=lambda limit: -limit.percent))


def window_name(limit: UsageLimit) -> str:
    """`5h limit`, `7d limit`, or `limit`."""
    if not limit.minutes:
        return "limit"
    hours = round(limit.minutes / _HOUR)  # some versions of Codex say 299 minutes
    if limit.minutes >= _DAY and hours % 24 == 0:
        return f"{hours // 24}d limit"
    return (
        f"{hours}h limit" if abs(hours * _HOUR - limit.minutes) <= 1 and hours else f"{limit.minutes}m limit"
    )


def limit_text(limit: UsageLimit, now: float) -> str:
    resets = f", resets in {duration(limit.resets - now)}" if limit.resets else ""
    return f"{limit.percent}% of the {window_name(limit)} used{resets}"
