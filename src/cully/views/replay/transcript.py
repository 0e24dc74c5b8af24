"""A replay as rows of text. The command prints them, and the player draws some of the same ones."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cully.base.text import printable, width
from cully.describe.status import RISK_TONES
from cully.describe.symbols import SYMBOLS
from cully.describe.tones import Tone
from cully.insight.files import HOTSPOT_EDITS, FileActivity
from cully.views.replay.git_remarks import remarks_of
from cully.views.replay.model import Replay
from cully.views.replay.overview import Fact, Overview
from cully.views.replay.wording import (
    FATES,
    MARK_TONES,
    Line,
    clock,
    file_counts,
    file_name,
    file_origin,
    session_facts,
    step_line,
)

_WIDEST_COLUMN = 48
LABEL_WIDTH = 12


class Span(NamedTuple):
    text: str
    tone: Tone | Literal["quiet", "strong"] | None = None


Row = list[Span]


def _padded(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def heading(text: str) -> Row:
    return [Span(text, "strong")]


def title_row(replay: Replay) -> Row:
    facts = " · ".join([*session_facts(replay), replay.id])
    return [Span(printable(replay.project), "strong"), Span(f"  {facts}", "quiet")]


def headline_row(replay: Replay, overview: Overview) -> Row:
    headline, risk = overview.headline, replay.health.risk
    row = [Span(f"{SYMBOLS[headline.tone]} {headline.text}", headline.tone or "strong")]
    row += [Span("   Risk ", "quiet"), Span(risk.level, RISK_TONES[risk.level])]
    if risk.reason.lower() != headline.text.lower():
        row.append(Span(f" · {printable(risk.reason)}", "quiet"))
    return row


def wrapped(row: Row, columns: int) -> Iterator[Row]:
    """A row as lines that fit, broken between words and indented past its label."""
    if sum(width(span.text) for span in row) <= columns:
        yield row
        return
    indent = min(sum(width(span.text) for span in row[:-1][:2]), columns // 3)
    line: Row = []
    used = 0
    for text, tone in row:
        for word in re.findall(r" *[^ ]+| +", text):
            if used > indent and used + width(word) > columns:
                yield line
                line, used, word = [Span(" " * indent)], indent, word.lstrip()
            line.append(Span(word, tone))
            used += width(word)
    yield line


def fact_row(fact: Fact) -> Row:
    return [Span(f"{SYMBOLS[fact.tone]} ", fact.tone or "quiet"), Span(fact.text)]


def overview_rows(overview: Overview) -> Iterator[Row]:
    for title, facts in overview.sections.items():
        for number, fact in enumerate(facts):
            yield [Span(("" if number else title).ljust(LABEL_WIDTH), "strong"), *fact_row(fact)]


def step_row(moment: float, line: Line) -> Row:
    tone = MARK_TONES["loop"] if line.mark == "loop" else None
    row = [Span(clock(moment), "quiet"), Span(f"  {line.verb:<9}", tone), Span(line.subject, tone)]
    if line.outcome:
        row.append(Span(f"  {line.outcome}", MARK_TONES[line.mark]))
    if line.detail:
        row.append(Span(f"  {line.detail}", "quiet"))
    return row


def _step_rows(replay: Replay) -> Iterator[Row]:
    yield heading("Steps")
    day = clock(replay.tracker.started or 0, "%F")
    for index, step in enumerate(replay.steps):
        if day != (day := clock(step.time, "%F")):
            yield heading(day)
        yield step_row(step.time, step_line(replay, index))


def _file_row(file: FileActivity, name_width: int) -> Row:
    row = [Span(f"  {FATES[file.fate]:<10} {_padded(file_name(file), name_width)}  {f'×{file.touches}':>4}")]
    if remarks := ", ".join(filter(None, (file_counts(file), file_origin(file)))):
        row.append(Span(f"  {remarks}", "quiet"))
    if file.unchecked:
        row.append(Span("  unchecked", "caution"))
    return row


def file_rows(replay: Replay, files: Sequence[FileActivity]) -> Iterator[Row]:
    yield heading("File activity")
    if not files:
        yield [Span(f"  {no_files_text(replay)}", "quiet")]
        return
    order = list(FATES)
    name_width = min(max(width(file_name(file)) for file in files), _WIDEST_COLUMN)
    yield from (_file_row(file, name_width) for file in sorted(files, key=lambda f: order.index(f.fate)))
    if hotspots := [file for file in files if file.hotspot]:
        yield []
        yield [*heading("Hotspots"), Span(f"  edited {HOTSPOT_EDITS} or more times", "quiet")]
        yield from ([Span(f"  {file_name(file)} ×{file.edits}")] for file in hotspots)


def no_files_text(replay: Replay) -> str:
    if replay.tracker.nameless:
        return "No file names were recorded."
    return "No file matches." if replay.files else "No file tool named a file of the project."


def reconcile_rows(replay: Replay) -> Iterator[Row]:
    yield heading("Reconcile with Git")
    for finding in remarks_of(replay):
        yield [Span("  "), *fact_row(Fact(finding.text, finding.tone))]
        for path, remark in finding.files:
            yield [Span(f"      {path}"), Span(f"  {remark}", "quiet")]
        if finding.more:
            yield [Span(f"      and {finding.more:,} more, which --json lists", "quiet")]
    if replay.partial:
        yield []
        yield heading("Partial data")
        yield from ([Span("  "), *fact_row(Fact(reason, "caution"))] for reason in replay.partial)


def files_transcript(replay: Replay) -> Iterator[Row]:
    yield from (title_row(replay), [], *file_rows(replay, replay.files), [], *reconcile_rows(replay))


def full_transcript(replay: Replay, overview: Overview) -> Iterator[Row]:
    yield from (title_row(replay), [], headline_row(replay, overview), [], *overview_rows(overview), [])
    yield from _step_rows(replay)
    yield from ([], *file_rows(replay, replay.files), [], *reconcile_rows(replay))
