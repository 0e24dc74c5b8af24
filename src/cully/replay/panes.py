"""The player's panes as rows of text for a given size. Only what is in view is worked out."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from cully.insight.files import FileActivity
from cully.replay.overview import Fact, Overview
from cully.replay.playback import Playback
from cully.replay.transcript import LABEL_WIDTH, Row, Span, fact_row, heading, no_files_text, step_row
from cully.replay.wording import Mark, clock, file_name, step_line
from cully.text import clip, width

_THREE_COLUMNS = 100
_HEAT_CELLS = 5
_INDENT = "    "
_LETTERS = {"created": "A", "edited": "M", "moved": "R", "deleted": "D", "read": "·", "attempted": "!"}
# The most pressing first: a cell that holds many steps shows the first of these.
_TRACK: dict[Mark, Span] = {
    "loop": Span("⚠", "bad"),
    "failed": Span("✕", "bad"),
    "error": Span("!", "caution"),
    "unknown": Span("?", "caution"),
    "passed": Span("✓", "good"),
    "edit": Span("▪"),
}


def row_width(row: Row) -> int:
    return sum(width(span.text) for span in row)


def fitted(row: Row, cells: int) -> Row:
    """Cut or padded to exactly that width."""
    kept = []
    for span in row:
        kept.append(Span(clip(span.text, cells), span.tone))
        cells -= width(kept[-1].text)
    return [*kept, Span(" " * cells)]


def _tail(text: str, cells: int) -> str:
    """A path says most at its end."""
    return clip(text[::-1], cells)[::-1]


def _fact_rows(facts: list[Fact], cells: int, height: int) -> list[Row]:
    rows: list[Row] = []
    for fact in facts:
        first, *rest = textwrap.wrap(fact.text, max(cells - 2, 1), break_on_hyphens=False)
        rows += [fact_row(fact._replace(text=first)), *([Span(f"  {line}")] for line in rest)]
    return rows if len(rows) <= height else [*rows[: height - 1], [Span("  … s shows all", "quiet")]]


def overview_pane(overview: Overview, cells: int, height: int) -> list[Row]:
    """Three columns where there is room; else a row for each section."""
    if cells < _THREE_COLUMNS or height < 4:
        return [
            [
                Span(title.ljust(LABEL_WIDTH), "strong"),
                *(span for fact in facts for span in (*fact_row(fact), Span("  "))),
            ]
            for title, facts in overview.sections.items()
        ]
    column = cells // 3
    columns = [
        [heading(title), *_fact_rows(facts, column - 2, height - 1)]
        for title, facts in overview.sections.items()
    ]
    return [
        [span for part in parts for span in fitted(part or [], column)] for parts in zip_longest(*columns)
    ]


def track_position(playback: Playback, cell: int, cells: int) -> int:
    """The position that a cell of the track stands for."""
    return bisect_left(playback.shown, round(cell * (len(playback.marks) - 1) / max(cells - 1, 1)))


def _cell_of(playback: Playback, index: int, cells: int) -> int:
    return round(index * (cells - 1) / max(len(playback.marks) - 1, 1))


def track_marks(playback: Playback, cells: int) -> Row:
    found: list[set[Mark]] = [set() for _ in range(cells)]
    for index, mark in enumerate(playback.marks):
        if mark in _TRACK:
            found[_cell_of(playback, index, cells)].add(mark)
    return [next((span for mark, span in _TRACK.items() if mark in marks), Span(" ")) for marks in found]


def track_line(playback: Playback, cells: int) -> Row:
    cell = _cell_of(playback, playback.cursor, cells)
    return [Span("━" * cell), Span("●", "strong"), Span("─" * (cells - cell - 1), "quiet")]


def status_row(playback: Playback) -> Row:
    state = "▶ Playing" if playback.playing else "■ End" if playback.at_end else "‖ Paused"
    count = len(playback.shown)
    when = clock(playback.replay.steps[playback.cursor].time, "%H:%M:%S")
    place = f"step {min(playback.position + 1, count):,} of {count:,}"
    row = [Span(state, "strong"), Span(f"  {playback.speed:g}×  {place}  "), Span(when, "quiet")]
    return [*row, Span(f"  filter: {playback.filter}", "caution")] if playback.filter else row


def _window(count: int, focus: int, height: int) -> range:
    first = max(0, min(focus - height * 2 // 3, count - height))
    return range(first, min(first + height, count))


def _quiet(row: Row) -> Row:
    return [Span(span.text, "quiet") for span in row]


def steps_pane(playback: Playback, cells: int, height: int) -> list[Row]:
    if not playback.shown:
        return [[Span("No step matches. Escape clears the filter.", "quiet")]]
    rows = []
    for position in _window(len(playback.shown), playback.position, height):
        index = playback.shown[position]
        line = step_line(playback.replay, index)
        if playback.replay.steps[index].path:
            line = line._replace(subject=_tail(line.subject, max(cells - 20 - len(line.outcome), 8)))
        row = step_row(playback.replay.steps[index].time, line)
        if index == playback.cursor:
            rows.append([Span("▶ ", "strong"), *(Span(text, tone or "strong") for text, tone in row)])
        else:
            rows.append([Span("  "), *(row if index < playback.cursor else _quiet(row))])
    return rows


def _file_row(playback: Playback, file: FileActivity, current: bool, cells: int, most: int) -> Row:
    touches = playback.touches_so_far(file)
    heat = -(-_HEAT_CELLS * touches // most)
    count = f"×{touches}" if touches else ""
    room = cells - _HEAT_CELLS - len(str(most)) - 7
    row = [
        Span("▶ " if current else "  ", "strong"),
        Span(f"{_LETTERS[file.fate]} ", "caution" if file.unchecked else "quiet"),
        *fitted([Span(_tail(file_name(file), room), "strong" if current else None)], room),
        Span(f" {count:>{len(str(most)) + 1}} "),
        Span("▪" * heat, "caution" if file.hotspot else None if file.changed else "quiet"),
    ]
    return row if file.steps[0] <= playback.cursor else _quiet(row)


def files_pane(playback: Playback, cells: int, height: int) -> list[Row]:
    """It follows the file that was touched last."""
    files = playback.files
    if not files:
        return [
            [Span(line, "quiet")] for line in textwrap.wrap(no_files_text(playback.replay), max(cells, 1))
        ]
    latest, focus = playback.latest_file()
    most = max(playback.most_touches, 1)
    return [
        _file_row(playback, files[number], number == focus and latest == playback.cursor, cells, most)
        for number in _window(len(files), focus, height)
    ]


def _words(row: Row, longest: int) -> Iterator[Span]:
    for text, tone in row:
        limit = max(longest if text.isascii() else longest // 2, 1)
        yield from (Span(word, tone) for word in re.findall(f" +|[^ ]{{1,{limit}}}", text))


def wrapped(rows: Iterable[Row], cells: int) -> list[Row]:
    """A row that is too long goes on, indented, in the next."""
    result: list[Row] = []
    for row in rows:
        result.append([])
        used = 0
        for word in row if row_width(row) <= cells else _words(row, cells - len(_INDENT)):
            if used + width(word.text) > cells and word.text.strip():
                result.append([Span(_INDENT)])
                used = len(_INDENT)
            result[-1].append(word)
            used += width(word.text)
    return result
