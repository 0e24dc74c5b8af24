"""The frame of an offline page. Its policy forbids every request, and any script or style but its own."""

import base64
import hashlib
import time
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from cully.describe.symbols import SYMBOLS
from cully.describe.tones import Tone

_ASSETS = Path(__file__).with_name("assets")


def _joined(*files: Path) -> str:
    return "\n".join(file.read_text("utf-8") for file in files)


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def fact_item(html: str, tone: Tone | None) -> str:
    """For a list of the class `facts`."""
    symbol = f'<span class="symbol" aria-hidden="true">{SYMBOLS[tone]}</span>'
    return f'<li class="{tone or "plain"}">{symbol}<div>{html}</div></li>'


def partial_panel(reasons: Sequence[str]) -> str:
    items = "".join(fact_item(escape(reason), "caution") for reason in reasons)
    return (
        items
        and f'<section class="panel notes"><h2>Partial data</h2><ul class="facts">{items}</ul></section>'
    )


def zones(moments: Iterable[float]) -> str:
    """The local time zones of these moments, which summer time may make other than today's."""
    names = {time.strftime("%Z (UTC%z)", time.localtime(moment)) for moment in moments}
    return " or ".join(sorted(names)).replace("UTC (UTC+0000)", "UTC") or time.strftime("%Z")


def framed(
    view: str, subject: str, facts: str, body: str, style: Path, scripts: Sequence[Path] = ()
) -> bytes:
    """`body` is HTML; the rest is text."""
    css, script = _joined(_ASSETS / "frame.css", style), _joined(_ASSETS / "theme.js", *scripts)
    page = Template(_joined(_ASSETS / "frame.html")).substitute(
        view=escape(view),
        subject=escape(subject),
        facts=escape(facts),
        body=body,
        style=css,
        style_digest=_digest(css),
        script=script,
        script_digest=_digest(script),
    )
    return page.encode()
