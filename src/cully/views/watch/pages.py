"""One session's status and advice, read afresh, as `cully status` and `cully suggestions` read them."""

from pathlib import Path

from rich.table import Table
from rich.text import Text

from cully.advisor.gathering import gather
from cully.agents import registry
from cully.base.text import printable
from cully.session.current import find_session, open_session
from cully.views.watch.rows import SessionRow
from cully.views.watch.table import STYLES

_SEVERITIES = {"warning": "red", "caution": "yellow"}


def _grid() -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    return grid


def status_page(home: Path, row: SessionRow) -> Table:
    session, grid = open_session(home, find_session(home, row.worktree, row.id), row.worktree), _grid()
    for label, value, tone in session.rows(registry.title(session.health.agent)):
        grid.add_row(Text(label), Text(printable(value), STYLES[tone]))
    return grid


def advice_page(home: Path, row: SessionRow) -> Table | Text:
    grid = _grid()
    for item in gather(home, row.worktree, row.id).items:
        if item.source == "session":
            words = (printable(item.text), _SEVERITIES.get(item.severity, ""))
            grid.add_row(
                f"{item.number}.", Text.assemble(words, "\n", (printable(item.evidence), "dim"), "\n")
            )
    return grid if grid.row_count else Text("Nothing to suggest.")
