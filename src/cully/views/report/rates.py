"""Rates by week and by agent, each with the size of its sample."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from html import escape
from itertools import pairwise

from cully.insight.sums import Sums
from cully.insight.trend import FEWEST, Rate
from cully.views.report.model import Review, week_of
from cully.views.report.plots import WEEKS_DRAWN, day_text, values_html
from cully.views.report.trends import (
    FAILED,
    VERIFIED,
    Measure,
    agent_title,
    agents_compared,
    rate_text,
    trend_of,
)

_PAINTS = ("first", "second", "third")
"""The busiest agents have a line each."""
_TOP, _BASE, _HEIGHT = 18, 128, 184
_LEFT, _RIGHT = 14, 95  # percent of the width
_SIZES_IN_A_ROW, _SIZE_ROWS = 10, 3


def _line(paint: str, points: list[tuple[float, Rate]]) -> Iterator[str]:
    """A point is hollow where its sample is small."""
    placed = [(f"{x:.1f}%", f"{_BASE - rate.share * (_BASE - _TOP):.1f}", rate) for x, rate in points]
    for (x1, y1, _), (x2, y2, _) in pairwise(placed):
        yield f'<line class="{paint}" x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'
    for x, y, rate in placed:
        yield f'<circle class="{paint}{" few" * (rate.of < FEWEST)}" cx="{x}" cy="{y}" r="3.5"/>'


def _axes(across: dict[date, float], sizes: dict[date, int]) -> Iterator[str]:
    for percent in (0, 50, 100):
        y = _BASE - percent * (_BASE - _TOP) // 100
        yield f'<line x1="{_LEFT}%" x2="100%" y1="{y}" y2="{y}"/><text y="{y + 4}">{percent}%</text>'
    first, *_, last = across
    if (rows := math.ceil(len(across) / _SIZES_IN_A_ROW)) <= _SIZE_ROWS:  # or else only the values give them
        yield f'<text y="{_BASE + 17}">of</text>'
        for day, size in sizes.items():
            x, y = across[day], _BASE + 17 + 11 * ((day - first).days // 7 % rows)
            yield f'<text class="size" x="{x:.1f}%" y="{y}" text-anchor="middle">{size}</text>'
    yield f'<text x="{_LEFT}%" y="{_HEIGHT - 3}">{day_text(first)}</text>'
    yield f'<text x="100%" y="{_HEIGHT - 3}" text-anchor="end">{day_text(last)}</text>'


def _by_week(review: Review, measure: Measure, groups: dict[tuple[str, date], Sums]) -> str:
    weeks, agents = review.weeks(), list(review.agents())
    count = min((max(weeks) - min(weeks)).days // 7 + 1, WEEKS_DRAWN)
    days = [max(weeks) - timedelta(weeks=back) for back in reversed(range(count))]
    across = {day: _LEFT + 3 + (_RIGHT - _LEFT - 3) * n / (count - 1) for n, day in enumerate(days)}
    rates = {key: rate for key, sums in groups.items() if (rate := measure.rate(sums)).of}
    sizes = {day: size for day in days if day in weeks and (size := measure.rate(weeks[day]).of)}
    shapes, legend = list(_axes(across, sizes)), []
    for agent, paint in zip(agents, _PAINTS, strict=False):
        shapes += _line(paint, [(across[day], rates[agent, day]) for day in days if (agent, day) in rates])
        legend.append(f'<li class="{paint}">{escape(agent_title(agent))}</li>')
    told = {
        str(day): ", ".join(
            f"{agent_title(a)} {rate_text(rates[a, day])}" for a in agents if (a, day) in rates
        )
        for day in weeks
    }
    title = f"{measure.title}, by week"
    return (
        f'<section class="rate"><h2>{title}</h2>'
        f'<svg role="img" aria-label="{title}" width="100%" height="{_HEIGHT}">{"".join(shapes)}</svg>'
        f'<ul class="legend">{"".join(legend)}</ul>'
        f'<p class="key">○ fewer than {FEWEST} {measure.sample}</p>'
        f"{values_html(entry for entry in told.items() if entry[1])}</section>"
    )


def _by_agent(review: Review) -> Iterator[str]:
    for measure in (VERIFIED, FAILED):
        yield f"<h2>{measure.title}, by agent</h2>"
        for place, (agent, sums) in enumerate(review.agents().items()):
            rate, paint = measure.rate(sums), _PAINTS[place] if place < len(_PAINTS) else "muted"
            yield (
                f'<p class="share"><span>{escape(agent_title(agent))}</span> <b>{rate_text(rate)}</b></p>'
                f'<svg class="meter {paint}" aria-hidden="true" width="100%" height="8">'
                f'<rect width="{rate.share:.1%}" height="8"/></svg>'
            )


def trend_html(review: Review) -> str:
    """The plots need two weeks."""
    sentences = "".join(
        f"<p>{escape(text)}</p>" for text in (trend_of(review).text, agents_compared(review)) if text
    )
    plots = ""
    if len(review.weeks()) > 1:
        groups = review.by(lambda digest: (digest.agent, week_of(digest)))
        plots = "".join(_by_week(review, measure, groups) for measure in (VERIFIED, FAILED))
        plots = (
            f'<div class="rates">{plots}<section class="shares">{"".join(_by_agent(review))}</section></div>'
        )
    return f'<section id="trend" class="panel"><h2>Trend</h2>{sentences}{plots}</section>'
