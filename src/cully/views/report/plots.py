"""Stacked columns over time, as SVG that scales with its box and needs no script."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from html import escape
from typing import NamedTuple

from cully.insight.sums import Sums, add_up
from cully.views.report.model import Review, day_of
from cully.views.report.wording import hours

DAYS_DRAWN, WEEKS_DRAWN = 31, 53
_FEWEST_COLUMNS = 7
_TOP, _BASE, _HEIGHT = 20, 140, 160


class _Series(NamedTuple):
    label: str
    paint: str
    value: Callable[[Sums], int]


class _Plot(NamedTuple):
    title: str
    series: tuple[_Series, ...]
    """From the bottom up."""
    written: Callable[[int], str] = "{:,}".format


_PLOTS = (
    _Plot(
        "How work ended",
        (
            _Series("verified", "good", lambda sums: sums.verdicts["verified"]),
            _Series("partial", "caution", lambda sums: sums.verdicts["partial"]),
            _Series("unverified", "muted faint", lambda sums: sums.verdicts["unverified"]),
            _Series("failing", "bad", lambda sums: sums.verdicts["failing"]),
        ),
    ),
    _Plot(
        "Checks",
        (
            _Series("passed", "good", lambda sums: sums.passed),
            _Series("unknown", "muted faint", lambda sums: sums.unknown),
            _Series("failed", "bad", lambda sums: sums.failed - sums.hidden),
            _Series("failed, hidden", "bad faint", lambda sums: sums.hidden),
        ),
    ),
    _Plot(
        "Time",
        (
            _Series("working", "plain", lambda sums: sums.working_seconds - sums.looping_seconds),
            _Series("in loops", "bad", lambda sums: sums.looping_seconds),
            _Series("waiting for you", "muted faint", lambda sums: sums.waiting_seconds),
        ),
        hours,
    ),
)


def _columns(review: Review) -> tuple[str, dict[date, Sums]]:
    """By day for a short history, else by week, with the empty ones between."""
    groups, unit, step = review.by(day_of), "day", 1
    if (max(groups) - min(groups)).days >= DAYS_DRAWN:
        groups, unit, step = review.weeks(), "week", 7
    last = max(groups)
    count = min(max((last - min(groups)).days // step + 1, _FEWEST_COLUMNS), WEEKS_DRAWN)
    days = (last - timedelta(step * back) for back in reversed(range(count)))
    return unit, {day: groups.get(day) or add_up([]) for day in days}


def day_text(day: date) -> str:
    return f"{day:%b} {day.day}"


def values_html(values: Iterable[tuple[str, str]]) -> str:
    """What a plot shows, for a finger or a keyboard."""
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(told)}</dd>" for name, told in values)
    return rows and f'<details class="values"><summary>Values</summary><dl>{rows}</dl></details>'


def _stack(plot: _Plot, sums: Sums, left: float, room: float, peak: int) -> Iterator[str]:
    top, across = float(_BASE), f'x="{left + room * 0.12:.2f}%" width="{room * 0.76:.2f}%"'
    for series in plot.series:
        if (value := series.value(sums)) > 0:
            top -= (height := value / peak * (_BASE - _TOP))
            yield f'<rect class="{series.paint}" {across} y="{top:.1f}" height="{height:.1f}"/>'


def _figure(plot: _Plot, unit: str, columns: dict[date, Sums]) -> str:
    peak = max(sum(series.value(sums) for series in plot.series) for sums in columns.values())
    room, days = 100 / len(columns), list(columns)
    shapes = [f'<line x2="100%" y1="{y}" y2="{y}"/>' for y in (_TOP, _BASE)]
    values = []
    shapes.append(f'<text y="{_TOP - 6}">{plot.written(peak) if peak else "none"}</text>')
    for number, (day, sums) in enumerate(columns.items()):
        told = ", ".join(f"{plot.written(n)} {each.label}" for each in plot.series if (n := each.value(sums)))
        if told:
            stack = "".join(_stack(plot, sums, number * room, room, peak or 1))
            shapes.append(f"<g><title>{day_text(day)}: {told}</title>{stack}</g>")
            values.append((day_text(day), told))
    middle = len(days) // 2
    for day, x, anchor in (
        (days[0], 0, "start"),
        (days[middle], (middle + 0.5) * room, "middle"),
        (days[-1], 100, "end"),
    ):
        shapes.append(f'<text x="{x:.1f}%" y="{_HEIGHT - 4}" text-anchor="{anchor}">{day_text(day)}</text>')
    legend = "".join(f'<li class="{series.paint}">{series.label}</li>' for series in plot.series)
    title = f"{plot.title}, by {unit}"
    return (
        f'<section class="panel plot"><h2>{title}</h2>'
        f'<svg role="img" aria-label="{title}" width="100%" height="{_HEIGHT}">{"".join(shapes)}</svg>'
        f'<ul class="legend">{legend}</ul>{values_html(values)}</section>'
    )


def plots_html(review: Review) -> str:
    """They hold figures and dates, and no recorded name."""
    unit, columns = _columns(review)
    return "".join(_figure(plot, unit, columns) for plot in _PLOTS)
