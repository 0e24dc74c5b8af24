"""A report as one offline HTML file. It reads the same without JavaScript."""

import re
import time
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from cully.describe.symbols import SYMBOLS
from cully.insight.digest import Digest
from cully.views.page.frame import framed, partial_panel, zones
from cully.views.report import wording
from cully.views.report.model import Review
from cully.views.report.plots import plots_html
from cully.views.report.rates import trend_html
from cully.views.report.tables import HEADINGS, Breakdown, breakdowns_of, totals_of
from cully.views.report.wording import Lesson

PAGE_NAME = "cully-report.html"
SESSIONS_LISTED = 100

_SESSIONS_SHOWN = 3
_STYLE = Path(__file__).with_name("assets") / "page.css"


def _with_commands(text: str) -> str:
    return re.sub("`([^`]*)`", r"<code>\1</code>", escape(text))


def _badge(lesson: Lesson) -> str:
    return f'<span class="badge" aria-hidden="true">{SYMBOLS[lesson.tone]}</span>'


def _sessions(review: Review, lesson: Lesson, behind: Iterable[tuple[Digest, int]]) -> str:
    rows = (
        f"<li><code>{escape(digest.session)}</code> <b>{escape(lesson.remark(digest, share))}</b> "
        f"<span>{escape(' · '.join(filter(None, wording.session_facts(review, digest))))}</span></li>"
        for digest, share in behind
    )
    return f'<ul class="sessions">{"".join(rows)}</ul>'


def _finding(review: Review, lesson: Lesson, leading: bool) -> str:
    behind = lesson.pattern.sessions
    sessions = _sessions(review, lesson, behind[:_SESSIONS_SHOWN])
    if rest := behind[_SESSIONS_SHOWN:]:
        unlisted = len(behind) - SESSIONS_LISTED
        note = f"<p>{unlisted:,} more are in <code>cully report --json</code>.</p>" if unlisted > 0 else ""
        listed = _sessions(review, lesson, behind[_SESSIONS_SHOWN:SESSIONS_LISTED])
        sessions += f"<details><summary>{len(rest):,} more</summary>{listed}{note}</details>"
    return (
        f'<details class="finding {lesson.tone or "plain"}" id="{lesson.pattern.kind}"{" open" * leading}>'
        f"<summary>{_badge(lesson)}<h3>{escape(lesson.text)}</h3></summary>"
        f'<div class="about"><div><p class="quiet">{escape(lesson.detail)}</p>'
        f'<p class="next"><b>Next</b> {_with_commands(lesson.next_step)}</p></div>'
        f'<div class="behind">{sessions}</div></div></details>'
    )


def _cell(heading: str, figure: str) -> str:
    """On a phone, each figure has its heading beside it."""
    return f'<td data-heading="{heading}">{figure}</td>'


def _table(breakdown: Breakdown) -> str:
    head = "".join(f'<th scope="col">{text}</th>' for text in (breakdown.heading, *HEADINGS))
    rows = (
        f'<tr><th scope="row">{escape(name)}</th>{"".join(map(_cell, HEADINGS, cells))}</tr>'
        for name, *cells in breakdown.rows
    )
    return (
        f'<section class="panel table"><h2>{breakdown.title}</h2>'
        f'<div tabindex="0" role="region" aria-label="{breakdown.title}">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div></section>"
    )


def _sections(review: Review) -> Iterator[str]:
    yield f"<h1>{escape(wording.extent(review))}</h1>"
    lessons = enumerate(wording.lessons_of(review))
    findings = "".join(_finding(review, lesson, place < wording.LEADING) for place, lesson in lessons)
    findings = findings or f"<p>{_with_commands(wording.without_findings(review))}</p>"
    yield f'<section class="panel findings"><h2>Findings</h2>{findings}</section>'
    if review.sessions:
        totals = (
            f'<section class="card plain"><h2>{label}</h2><b>{value}</b><p>{detail}</p></section>'
            for label, value, detail in totals_of(review)
        )
        yield f'<div class="totals">{"".join(totals)}</div>{trend_html(review)}'
        yield f'<div class="plots">{plots_html(review)}</div>'
        yield from map(_table, breakdowns_of(review))
        terms = "".join(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in wording.TERMS.items())
        yield f'<section id="terms" class="panel notes"><h2>Terms</h2><dl>{terms}</dl></section>'
    yield partial_panel(list(wording.caveats(review)))


def render_page(review: Review) -> bytes:
    holds = "may name folders, branches, files and commands, but holds" if review.sessions else "holds"
    footer = (
        "<p>Open a session with <code>cully replay --session ID</code>. "
        f"Times are {escape(zones(each.started for each in review.sessions))}. "
        f"This page {holds} no prompts, file contents or output.</p>"
    )
    body = f'<main>{"".join(_sections(review))}</main><footer class="quiet">{footer}</footer>'
    facts = [wording.dates(review)] if review.sessions else []
    facts.append(time.strftime("written %Y-%m-%d %H:%M %Z"))
    return framed("report", wording.subject(review), " · ".join(facts), body, _STYLE)
