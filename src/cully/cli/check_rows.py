"""The table of a project's checks, as `cully verify` and `cully check` print it."""

from collections.abc import Iterator, Sequence

from cully.base.text import printable
from cully.cli.common import Tone
from cully.describe.checks import CheckRow, check_row, remarks, untouched_text
from cully.verdict.model import State, Verdict

_MARKS: dict[State, tuple[str, Tone | None]] = {
    "passed": ("✓", "good"),
    "failed": ("✕", "bad"),
    "needed": ("·", "caution"),
    "untouched": (" ", None),
    "optional": (" ", None),
}
_WIDEST_COLUMN = 32

Line = tuple[str, Tone | None]


def table(rows: Sequence[CheckRow]) -> Iterator[Line]:
    cells = [(printable(row.name), printable(row.command)) for row in rows]
    widths = [
        max((len(cell) for cell in column if len(cell) <= _WIDEST_COLUMN), default=0)
        for column in zip(*cells, strict=True)
    ]
    for row, (name, command) in zip(rows, cells, strict=True):
        mark, tone = _MARKS[row.state]
        yield f"  {mark} {name.ljust(widths[0])}   {command.ljust(widths[1])}   {printable(row.detail)}", tone


def verdict_table(verdict: Verdict) -> Iterator[Line]:
    """The checks that bear on the verdict."""
    yield from table(
        [check_row(each) for each in verdict.checks if each.state not in ("untouched", "optional")]
    )
    if untouched := untouched_text(verdict):
        yield f"  {printable(untouched)}", None
    for remark in remarks(verdict):
        yield f"  ! {printable(remark)}", "caution"
