import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.base.text import clip, width
from cully.cli.common import cwd_option, json_option, paint, print_json, print_wrapped
from cully.cli.looking_back import html_option, since_option, write_page
from cully.config.home import cully_home
from cully.describe.symbols import SYMBOLS
from cully.tree.project import find_project

if TYPE_CHECKING:
    from cully.session.period import Period
    from cully.views.report.model import Review
    from cully.views.report.tables import Breakdown
    from cully.views.report.wording import Lesson

_SESSIONS_SHOWN = 2
_NAME_CELLS = 24


def _sessions_behind(lesson: "Lesson", shown: int) -> str:
    behind = lesson.pattern.sessions
    named = ", ".join(f"{each.session} ({lesson.remark(each, share)})" for each, share in behind[:shown])
    return named + (f" and {len(behind) - shown:,} more" if len(behind) > shown else "")


def print_findings(lessons: Sequence["Lesson"]) -> None:
    from cully.views.report.wording import LEADING

    for lesson in lessons[:LEADING]:
        print()
        print_wrapped(f"{SYMBOLS[lesson.tone]} ", lesson.text, lesson.tone or "strong")
        if lesson.detail:
            print_wrapped("  ", lesson.detail)
        print_wrapped("  In:   ", _sessions_behind(lesson, _SESSIONS_SHOWN), "quiet")
        print_wrapped("  Next: ", lesson.next_step)
    if lessons[LEADING:]:
        print(paint("\nAlso", "strong"))
    for lesson in lessons[LEADING:]:
        print_wrapped(f"{SYMBOLS[None]} ", lesson.text)
        rest = f"{lesson.detail} In {_sessions_behind(lesson, 1)}. {lesson.next_step}"
        print_wrapped("  ", rest.lstrip(), "quiet")


def _print_breakdowns(breakdowns: Sequence["Breakdown"]) -> None:
    """They share their columns. A narrow window drops the last ones, so that no row wraps."""
    from cully.views.report.tables import HEADINGS

    tables = [
        [[text.upper() for text in (each.heading, *HEADINGS)]]
        + [[clip(name, _NAME_CELLS), *cells] for name, *cells in each.rows]
        for each in breakdowns
    ]
    widths = [
        max(map(width, column)) for column in zip(*(row for table in tables for row in table), strict=True)
    ]
    while (
        sys.stdout.isatty()
        and len(widths) > 2
        and sum(widths) + 2 * len(widths) - 2 > shutil.get_terminal_size().columns
    ):
        widths.pop()
    for table in tables:
        print()
        for number, (name, *cells) in enumerate(table):
            figures = (cell.rjust(room + 2) for cell, room in zip(cells, widths[1:], strict=False))
            print(
                paint(name + " " * (widths[0] - width(name)) + "".join(figures), None if number else "quiet")
            )


def _print_report(review: "Review") -> None:
    from cully.views.report import tables, trends, wording

    print_wrapped("", f"{wording.subject(review)} · {wording.extent(review)}", "strong")
    print_findings(wording.lessons_of(review))
    if not review.patterns:
        print_wrapped("", wording.without_findings(review))
    if review.sessions:
        print()
        for total in tables.totals_of(review):
            print_wrapped(total.label.ljust(10), f"{total.value} {total.detail}")
        print_wrapped("Trend".ljust(10), trends.trend_of(review).text)
        if compared := trends.agents_compared(review):
            print_wrapped("Agents".ljust(10), compared)
        _print_breakdowns(list(tables.breakdowns_of(review)))
        used = {"Partial": review.sums.verdicts["partial"], "Hidden": review.sums.hidden}
        for number, term in enumerate(term for term, count in used.items() if count):
            print(end="" if number else "\n")
            print_wrapped(f"{term}: ", wording.TERMS[term], "quiet")
    for number, caveat in enumerate(wording.caveats(review)):
        print(end="" if number else "\n")
        print_wrapped("Note: ", caveat, "quiet")


@click.command()
@since_option(default="7d")
@click.option("--all", "everywhere", is_flag=True, help="Every project on this machine.")
@json_option
@html_option("cully-report.html")
@cwd_option
def command(period: "Period", everywhere: bool, as_json: bool, html: str | None, cwd: Path) -> None:
    """Show what past sessions have in common, and what to do about it.

    It covers this repository with its worktrees: findings first, then totals by week and by agent.
    """
    from cully.session.scope import repository_scope, whole_machine
    from cully.views.report.model import review_of

    if as_json and html is not None:
        raise click.UsageError("--json and --html cannot be used together.")
    home = cully_home()
    review = review_of(
        home, whole_machine(home) if everywhere else repository_scope(home, find_project(cwd)), period
    )
    if as_json:
        from cully.views.report.document import report_document

        print_json(report_document(review))
    elif html is not None:
        from cully.views.report.page import PAGE_NAME, render_page

        write_page(render_page(review), html, PAGE_NAME, names=bool(review.sessions))
    else:
        _print_report(review)
