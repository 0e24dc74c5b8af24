"""A replay as one offline HTML file. Every word comes from here; the script only lays it out."""

import json
from collections.abc import Iterator
from html import escape
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any

from cully.base.text import printable
from cully.describe.status import RISK_TONES
from cully.describe.steps import commands_of
from cully.describe.symbols import SYMBOLS
from cully.insight.files import writes_content
from cully.views.page.frame import fact_item, framed, partial_panel, zones
from cully.views.replay.failing_tests import failing_counts
from cully.views.replay.git_remarks import Remark, remarks_of
from cully.views.replay.model import Replay
from cully.views.replay.overview import Fact, Overview, overview_of
from cully.views.replay.search import search_texts
from cully.views.replay.transcript import no_files_text
from cully.views.replay.wording import (
    FATES,
    clock,
    file_counts,
    file_name,
    file_origin,
    is_failure,
    session_facts,
    step_line,
    step_seconds,
)

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "chart.js", "lists.js", "main.js")
_HOLDS = "This page holds file paths and command names, but no prompts, file contents or output."
_HOLDS_NOTHING = "This page names no file or command, and holds no prompts, file contents or output."


def has_names(replay: Replay) -> bool:
    """Of files or commands: from the journal, from Git, or in the verdict on today's tree."""
    return (
        any(search_texts(replay))
        or any(remark.files for remark in remarks_of(replay))
        or any(run.check.command for run in (replay.today or replay.health).verdict.evidence)
    )


def _plotted(replay: Replay) -> Iterator[tuple[int, int | None, bool]]:
    """For a step: its failing tests, and whether it ran only some. Nothing if no failure had a count."""
    runs = list(failing_counts(replay.steps))
    if not any(run.failing for run in runs):
        return
    for step, group in groupby(runs, lambda run: run.step):
        counts = list(group)
        failing = sum(count.failing or 0 for count in counts)
        uncounted = not failing and any(count.failing is None for count in counts)
        yield step, None if uncounted else failing, any(count.check.narrowed for count in counts)


def _data(replay: Replay) -> dict[str, Any]:
    """Steps mostly repeat, so each distinct line is stored once."""
    lines: dict[tuple[object, ...], int] = {}
    steps, before = [], replay.tracker.started or 0
    for index, (step, search) in enumerate(zip(replay.steps, search_texts(replay), strict=True)):
        commands = tuple(map(printable, commands_of(step)))
        line = lines.setdefault((*step_line(replay, index), search, commands, is_failure(step)), len(lines))
        steps.append(
            (clock(step.time, "%b %d|%H:%M:%S"), line, round(step_seconds(step.time - before) * 1000))
        )
        before = step.time
    files = [
        {
            "name": file_name(file),
            "fate": FATES[file.fate],
            "remarks": ", ".join(filter(None, (file_counts(file), file_origin(file)))),
            "hotspot": file.hotspot,
            "unchecked": file.unchecked,
            "steps": file.steps,
            "edits": [index for index in file.steps if writes_content(replay.steps[index])],
        }
        for file in replay.files
    ]
    return {"lines": list(lines), "steps": steps, "tests": list(_plotted(replay)), "files": files}


def _inert_json(data: object) -> str:
    """Without `<`, no name can end the element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _item(fact: Fact, more: str = "") -> str:
    text = escape(fact.text)
    if fact.step is not None:
        file = "" if fact.file is None else f' data-file="{fact.file}"'
        text = f'<button class="link" data-step="{fact.step}"{file}>{text}</button>'
    return fact_item(text + more, fact.tone)


def _cards(overview: Overview) -> Iterator[str]:
    for title, facts in overview.sections.items():
        yield (
            f'<section class="card {facts[0].tone or "plain"}" aria-label="{title}"><h2>{title}</h2>'
            f'<ul class="facts">{"".join(map(_item, facts))}</ul></section>'
        )


def _finding(finding: Remark) -> str:
    files = [f"<li><code>{escape(path)}</code> {escape(remark)}</li>" for path, remark in finding.files]
    if finding.more:
        files.append(f"<li>and {finding.more:,} more</li>")
    return _item(
        Fact(finding.text, finding.tone), f'<ul class="names">{"".join(files)}</ul>' if files else ""
    )


def render_page(replay: Replay) -> bytes:
    overview, risk = overview_of(replay), replay.health.risk
    headline = overview.headline
    texts = {
        "session": replay.id,
        "zone": zones(step.time for step in replay.steps),
        "headline": headline.text,
        "tone": headline.tone or "plain",
        "symbol": SYMBOLS[headline.tone],
        "risk": risk.level,
        "risk_tone": RISK_TONES[risk.level],
        "risk_reason": "" if headline.text.lower().endswith(risk.reason.lower()) else printable(risk.reason),
        "holds": _HOLDS if has_names(replay) else _HOLDS_NOTHING,
        "no_files": no_files_text(replay),
    }
    body = Template((_ASSETS / "page.html").read_text("utf-8")).substitute(
        {name: escape(text) for name, text in texts.items()},
        cards="".join(_cards(overview)),
        findings="".join(map(_finding, remarks_of(replay))),
        partial=partial_panel(replay.partial),
        data=_inert_json(_data(replay)),
    )
    facts, scripts = " · ".join(session_facts(replay)), [_ASSETS / name for name in _SCRIPTS]
    return framed("replay", printable(replay.project), facts, body, _ASSETS / "page.css", scripts)
