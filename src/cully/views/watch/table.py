"""The board as lines of text. Every state has its own words, so colour only adds to them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from cully.agents import registry
from cully.base.text import clip, duration, printable, width
from cully.describe.checks import missing_text, next_command
from cully.describe.loops import loop_line
from cully.describe.phase import PHASE_WORDS, Phase
from cully.describe.status import context_tone, limit_tone
from cully.describe.tones import VERDICT_TONES
from cully.describe.usage import limit_text, window_name
from cully.describe.verdict import verdict_reason
from cully.journal.event import UsageLimit
from cully.views.watch.board import Board
from cully.views.watch.rows import Group, Mark, Overlap, SessionRow

STYLES = {"good": "green", "caution": "yellow", "bad": "red", None: ""}
_STATES: dict[Phase, str] = {
    "unprompted": "not prompted",
    "working": "working",
    "question": "question",
    "permission": "permission",
    "finished": "finished",
    "interrupted": "interrupted",
    "error": "API error",
    "limit": "rate limit",
    "unrecorded": "not recording",
    "ended": "ended",
}
_NEEDS = {"urgent": ("!", "bold red"), "waiting": ("•", "cyan"), None: (" ", "")}
_MARKS: dict[Mark, tuple[str, str]] = {
    "edit": ("·", ""),
    "passed": ("✓", ""),
    "failed": ("✕", "red"),
    "unknown": ("?", "yellow"),
}
LEGEND = "· edit  ✓ pass  ✕ fail"
_MARGIN, _GAP = 4, 2
_WIDEST = {"WORKTREE": 32, "BRANCH": 40, "AGENT": 20, "RECENT": 30}
# As the window narrows, each column in turn is cut to this many cells. At 0 it goes.
_GIVING_UP = (
    ("RECENT", 16), ("BRANCH", 24), ("WORKTREE", 18), ("RECENT", 12), ("WORKTREE", 0), ("RECENT", 8),
    ("BRANCH", 18), ("AGENT", 8), ("BRANCH", 13), ("RECENT", 6), ("BRANCH", 11), ("RECENT", 0), ("CTX", 0),
    ("AGENT", 0), ("LOOP", 0), ("BRANCH", 7), ("STATE", 11),
)  # fmt: skip
_OVERLAPS_SHOWN = 3


class Line(NamedTuple):
    text: Text
    session: str | None = None


def _name(path: Path) -> str:
    return printable(path.name or str(path))


def _home_relative(path: Path) -> str:
    home = Path.home()
    return printable(str("~" / path.relative_to(home) if path.is_relative_to(home) else path))


def _verdict(row: SessionRow) -> Text:
    name = row.health.verdict.name
    unread = row.health.verdict.tree.fingerprint == ""
    if row.freshness == "checking" and (unread or name in ("verified", "partial")):
        return Text("checking…", "dim")
    if row.freshness == "unwatched" and name in ("verified", "partial"):
        return Text("not watched", "yellow")
    calm = name == "unverified" and not row.health.verdict.doubtful
    return Text(name, "dim" if calm else STYLES[VERDICT_TONES[name]])


def _verdicts(row: SessionRow) -> Text:
    """An ended session has the one that it ended on, and after it the work tree's if that is another."""
    now = _verdict(row)
    if not row.ended or row.ended.name == now.plain:
        return now
    return Text.assemble((row.ended.name, "dim"), (", now ", "dim"), now)


def _strip(row: SessionRow) -> Text:
    """An old pass is history. The last one is green only while the verdict is."""
    strip = Text.assemble(*(_MARKS[mark] for mark in row.marks))
    if _verdict(row).plain == "verified" and row.marks[-1:] == ("passed",):
        strip.stylize("green", -1)
    return strip


def _loop(row: SessionRow) -> Text:
    if not row.health.active_loops:
        return Text()
    repeats = f"{row.health.active_loops[0].repeats}x"
    return Text(f"⚠ {repeats}", "bold red") if row.stuck else Text(f"  {repeats}", "dim")


def _cells(row: SessionRow) -> dict[str, Text]:
    health, percent = row.health, row.health.context_percent
    style = "dim" if not health.running else "" if health.phase == "working" else _NEEDS[row.need][1]
    state = Text.assemble(
        (_STATES[health.phase], style), (f" {duration(row.seconds)}{'' if health.running else ' ago'}", "dim")
    )
    return {
        "WORKTREE": Text(_name(row.worktree)),
        "BRANCH": Text(printable(health.branch or "")),
        "AGENT": Text(printable(registry.title(health.agent))),
        "STATE": state,
        "VERDICT": _verdicts(row),
        "CTX": Text() if percent is None else Text(f"{percent:2}%", STYLES[context_tone(percent)]),
        "LOOP": _loop(row),
        "RECENT": _strip(row),
    }


def _widths(rows: Sequence[dict[str, Text]], columns: int) -> dict[str, int]:
    longest = {name: max(cells[name].cell_len for cells in rows) for name in rows[0]}
    longest["VERDICT"] = max(longest["VERDICT"], len("unverified"))  # or the columns would jump about
    widths = {name: min(max(n, len(name)), _WIDEST.get(name, n + 9)) for name, n in longest.items()}
    wanted = dict(widths)

    def spare() -> int:
        return columns - _MARGIN - sum(cells + _GAP for cells in widths.values() if cells) + _GAP

    for name, cells in _GIVING_UP:
        if spare() < 0:
            widths[name] = min(widths[name], cells)
    for name in ("BRANCH", "RECENT", "STATE"):  # the last cut may have freed more than was needed
        if widths[name] and spare() > 0:
            widths[name] = min(wanted[name], widths[name] + spare())
    return {name: cells for name, cells in widths.items() if cells}


def _fitted(row: SessionRow, cells: dict[str, Text], widths: dict[str, int]) -> Iterator[Text]:
    for name, room in widths.items():
        cell = cells[name]
        if name == "RECENT":
            cell = cell[max(len(cell) - room, 0) :]
        elif name == "AGENT" and room <= len("opencode"):
            cell = Text(printable(row.health.agent))
        elif name == "BRANCH" and not cell and "WORKTREE" not in widths:
            cell = cells["WORKTREE"]
        cell.truncate(room, overflow="ellipsis", pad=True)
        yield cell


def _overlap(overlap: Overlap, group: Group, columns: int) -> Text:
    branches = {row.worktree: printable(row.health.branch or "") for row in group.rows}
    *first, last = (clip(branches[place] or _name(place), 20) for place in overlap.worktrees)
    where = f" edited in {'both ' * (len(first) == 1)}{', '.join(first)} and {last}"
    more = f" and {len(overlap.files) - 1} more" if overlap.files[1:] else ""
    path = printable(overlap.files[0])
    if width(path + more + where) + _MARGIN > columns:
        path = path.rpartition("/")[2]
    return Text(f"  ≠ {path}{more}{where}", "yellow")


def _heading(group: Group) -> Text:
    return Text.assemble((_name(group.repository), "bold"), (f"  {_home_relative(group.repository)}", "dim"))


def table(board: Board, columns: int) -> tuple[Text, list[Line]]:
    """The columns' names, and the lines under them."""
    lines, cells = list[Line](), {row.id: _cells(row) for row in board.rows}
    widths, gap = _widths(list(cells.values()), columns) if cells else {}, Text(" " * _GAP)
    for group in board.groups:
        lines += [Line(Text())] * bool(lines) + [Line(_heading(group))]
        for row in group.rows:
            text = Text.assemble("  ", _NEEDS[row.need], " ", gap.join(_fitted(row, cells[row.id], widths)))
            lines.append(Line(text, row.id))
        lines += (Line(_overlap(overlap, group, columns)) for overlap in group.overlaps[:_OVERLAPS_SHOWN])
        if rest := sum(len(overlap.files) for overlap in group.overlaps[_OVERLAPS_SHOWN:]):
            lines.append(Line(Text(f"  ≠ and {rest} more in other worktrees", "yellow")))
    for session, problem in board.unreadable.items():
        lines.append(Line(Text(f"  ! Session {session} cannot be read: {printable(problem)}", "red")))
    names = gap.join(Text(name.ljust(room)) for name, room in widths.items())
    return Text.assemble(" " * _MARGIN, names, style="dim"), lines


def summary(board: Board) -> Text:
    counts = Counter("need" if row.need == "urgent" else row.health.phase for row in board.rows)
    parts = [Text(f"{counts[phase]} {_STATES[phase]}") for phase in _STATES if counts[phase]]
    if needing := counts["need"]:
        parts.insert(0, Text(f"{needing} need{'s' * (needing == 1)} you", "bold"))
    return Text(" · ").join(parts)


def usage(board: Board) -> Text:
    """An agent's sessions share its limits. Use only grows until the reset, so the fullest is the latest."""
    fullest: dict[str, dict[int, UsageLimit]] = {}
    reported = ((row.health.agent, limit) for row in board.rows for limit in row.health.limits)
    for agent, limit in sorted(reported, key=lambda pair: pair[1].percent):
        fullest.setdefault(agent, {})[limit.minutes or 0] = limit

    def words(limit: UsageLimit) -> Text:
        window = window_name(limit).removesuffix(" limit")
        return Text(f"{window} {limit.percent}%", STYLES[limit_tone(limit.percent)])

    agents = [
        Text.assemble(
            f"{printable(registry.title(agent))} ", Text(", ").join(words(limits[n]) for n in sorted(limits))
        )
        for agent, limits in sorted(fullest.items())
    ]
    return Text.assemble(("Limits used: ", "dim"), Text(" · ").join(agents)) if agents else Text()


def details(row: SessionRow) -> list[Text]:
    """What the row has no room for, the most telling first."""
    health, verdict = row.health, _verdict(row)
    title = Text.assemble(
        (printable(registry.title(health.agent)), "bold"), f" · {PHASE_WORDS[health.phase]}"
    )
    title.append(f" · {row.id[:8]} · {_home_relative(row.worktree)}", "dim")
    reason = {
        "checking…": "the work tree is being read",
        "not watched": "Cully cannot hear of changes here; press s for the verdict",
    }.get(verdict.plain, printable(health.reason))
    lines = [title, Text.assemble("Now " if row.ended else "", verdict, f" · {reason}")]
    if row.ended and row.ended.name != verdict.plain:
        lines.insert(1, Text(f"Ended {row.ended.name} · {printable(verdict_reason(row.ended))}"))
    if verdict.plain == health.verdict.name and (missing := missing_text(health.verdict)):
        lines.append(Text(printable(f"Missing: {missing} · run {next_command(health.verdict)}"), "yellow"))
    if health.active_loops:
        lines.append(
            Text(f"Loop: {printable(loop_line(health.active_loops[0]))}", "red" if row.stuck else "")
        )
    lines += (
        Text(limit_text(limit, health.now), STYLES[limit_tone(limit.percent)]) for limit in health.limits
    )
    return lines + [Text(f"Partial data: {reason}", "yellow") for reason in health.partial]
