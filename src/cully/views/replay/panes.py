"""The player's panes as rows of text for a given size. Only what is in view is worked out."""

import math
import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from cully.base.text import clip, width
from cully.insight.files import FileActivity
from cully.views.replay.overview import Fact, Overview
from cully.views.replay.playback import Playback
from cully.views.replay.transcript import LABEL_WIDTH, Row, Span, fact_row, heading, no_files_text, step_row
from cully.views.replay.wording import FATES, Mark, file_name, step_line

_THREE_COLUMNS = 100
_HEAT_CELLS = 5
_INDENT = "    "
_ROOM_FOR_HEAT = 42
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


def _flowed(title: str, facts: list[Fact], cells: int, height: int) -> list[Row]:
    """As many whole facts as fit, side by side, and how many did not."""
    rows = [[Span(title.ljust(LABEL_WIDTH), "strong"), *fact_row(facts[0])]]
    for number, fact in enumerate(facts[1:], 1):
        if row_width(rows[-1] + fact_row(fact)) + 2 <= cells - len(" +9"):
            rows[-1] += [Span("  "), *fact_row(fact)]
        elif len(rows) < height:
            rows.append([Span(" " * LABEL_WIDTH), *fact_row(fact)])
        else:
            more = f" +{len(facts) - number}"
            rows[-1] = [*fitted(rows[-1], cells - len(more)), Span(more, "quiet")]
            break
    return rows


def overview_pane(overview: Overview, cells: int, height: int) -> list[Row]:
    """Three columns where there is room; else a row or two for each section."""
    sections = overview.sections.items()
    if cells < _THREE_COLUMNS or height < 5:
        return [row for title, facts in sections for row in _flowed(title, facts, cells, height // 3)]
    column = cells // 3
    columns = [[heading(title), *_fact_rows(facts, column - 2, height - 1)] for title, facts in sections]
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


def status_row(playback: Playback, notice: str) -> Row:
    """It ends with the current step, which the list may have had to cut."""
    state = "▶ Playing" if playback.playing else "■ End" if playback.at_end else "‖ Paused"
    count = len(playback.shown)
    row = [
        Span(state, "strong"),
        Span(f"  {playback.speed:g}×  step {min(playback.position + 1, count):,} of {count:,}"),
    ]
    if playback.filter:
        row.append(Span(f"  filter: {playback.filter}", "caution"))
    if notice or playback.playing or not count:
        return [*row, Span(f"  {notice}", "caution")]
    line = step_line(playback.replay, playback.cursor)
    return [*row, Span(f"  {line.detail or line.subject}", "quiet")]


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
    count = f"×{touches}" if touches else ""
    numbers = [Span("!" if file.unchecked else " ", "caution"), Span(f" {count:>{len(str(most)) + 1}}")]
    if cells >= _ROOM_FOR_HEAT:
        heat = "▪" * math.ceil(_HEAT_CELLS * touches / most)
        numbers.append(Span(f" {heat:<{_HEAT_CELLS}}", "caution" if file.hotspot else "quiet"))
    lead = [Span("▶" if current else " ", "strong"), Span(f"{FATES[file.fate].split()[0]:<8}", "quiet")]
    room = cells - row_width(lead + numbers)
    name = Span(_tail(file_name(file), room), "strong" if current else None)
    row = [*lead, *fitted([name], room), *numbers]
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
