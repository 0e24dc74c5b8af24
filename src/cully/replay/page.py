"""A replay as one offline HTML file. Every word comes from here; the script only lays it out."""

import base64
import hashlib
import json
import os
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from cully.describe.status import RISK_TONES
from cully.errors import CullyError
from cully.home import write_atomic
from cully.replay.git_remarks import Remark, remarks_of
from cully.replay.model import PAGE_NAME, Replay
from cully.replay.overview import Fact, Overview, overview_of
from cully.replay.transcript import no_files_text
from cully.replay.wording import (
    FATES,
    SYMBOLS,
    clock,
    file_counts,
    file_name,
    file_origin,
    search_text,
    session_facts,
    step_line,
    step_seconds,
)
from cully.text import printable

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "chart.js", "lists.js", "main.js")
_DOCTYPE = b"<!doctype html>"


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _data(replay: Replay) -> dict[str, Any]:
    """Steps mostly repeat, so each distinct line is stored once."""
    lines: dict[tuple[str, ...], int] = {}
    steps, tests, before = [], [], replay.tracker.started or 0
    for index, step in enumerate(replay.steps):
        line = lines.setdefault((*step_line(replay, index), search_text(step)), len(lines))
        steps.append(
            (clock(step.time, "%b %d|%H:%M:%S"), line, round(step_seconds(step.time - before) * 1000))
        )
        before = step.time
        if step.checks and (counts := step.tests):
            tests.append((index, counts.failed, any(check.narrowed for check in step.checks)))
    files = [
        {
            "name": file_name(file),
            "path": printable(file.path),
            "fate": FATES[file.fate],
            "search": printable(" ".join([file.path, *file.former])).lower(),
            "remarks": ", ".join(filter(None, (file_counts(file), file_origin(file)))),
            "hotspot": file.hotspot,
            "unchecked": file.unchecked,
            "steps": file.steps,
        }
        for file in replay.files
    ]
    return {"lines": list(lines), "steps": steps, "tests": tests, "files": files}


def _inert_json(data: object) -> str:
    """Without `<`, no name can end the element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _item(fact: Fact, more: str = "") -> str:
    text = escape(fact.text)
    if fact.step is not None:
        text = f'<button class="link" data-step="{fact.step}">{text}</button>'
    symbol = f'<span class="symbol" aria-hidden="true">{SYMBOLS[fact.tone]}</span>'
    return f'<li class="{fact.tone or "plain"}">{symbol}<div>{text}{more}</div></li>'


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


def _partial(replay: Replay) -> str:
    items = "".join(_item(Fact(reason, "caution")) for reason in replay.partial)
    return (
        items
        and f'<section class="panel notes"><h2>Partial data</h2><ul class="facts">{items}</ul></section>'
    )


def render_page(replay: Replay) -> bytes:
    overview, risk = overview_of(replay), replay.health.risk
    headline = overview.headline
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    texts = {
        "project": printable(replay.project),
        "session": replay.id,
        "facts": " · ".join(session_facts(replay)),
        "zone": clock(replay.tracker.started or 0, "%Z"),
        "headline": headline.text,
        "tone": headline.tone or "plain",
        "symbol": SYMBOLS[headline.tone],
        "risk": risk.level,
        "risk_tone": RISK_TONES[risk.level],
        "risk_reason": "" if risk.reason.lower() == headline.text.lower() else printable(risk.reason),
        "no_files": no_files_text(replay),
    }
    page = Template(_asset("page.html")).substitute(
        {name: escape(text) for name, text in texts.items()},
        cards="".join(_cards(overview)),
        findings="".join(map(_finding, remarks_of(replay))),
        partial=_partial(replay),
        data=_inert_json(_data(replay)),
        style=style,
        style_digest=_digest(style),
        script=script,
        script_digest=_digest(script),
    )
    return page.encode()


def _refuse_to_replace(path: Path) -> None:
    """A slip such as `--html src/app.py` must cost nothing."""
    name = printable(str(path))
    if not path.is_file():
        raise CullyError(f"{name} is not a regular file.", "Name a file, or print the page with `--html -`.")
    if path.resolve().suffix.lower() not in (".html", ".htm"):
        with path.open("rb") as file:
            if file.read(len(_DOCTYPE)) not in (b"", _DOCTYPE):
                raise CullyError(
                    f"{name} exists and is no HTML file. It was left alone.", "Choose another name."
                )


def save_page(replay: Replay, target: str) -> Path:
    """`target` is a file, or a folder in which the page gets its usual name."""
    path = Path(os.path.expanduser(target))
    if path.is_dir() or target.endswith("/"):
        path /= PAGE_NAME.format(replay.id)
    if path.exists():
        _refuse_to_replace(path)
    try:
        write_atomic(Path(os.path.realpath(path)), render_page(replay), durable=False)
    except OSError as error:
        raise CullyError(
            f"Could not write {printable(str(path))}: {error.strerror}.",
            "Name a file in a folder that exists and that you can write to.",
        ) from None
    return path
