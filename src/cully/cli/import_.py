from __future__ import annotations

import sys
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.base.documents import known
from cully.base.errors import CullyError
from cully.base.text import counted, printable
from cully.cli.common import cwd_option, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.tree.project import Project, find_project

if TYPE_CHECKING:
    from cully.history.importing import ImportResult

_SKIPPED = {
    "unchanged": "already imported",
    "live": "recorded live",
    "copy": "repeating another session",
    "empty": "without a tool call",
}


class _Progress:
    """One line on a terminal, rewritten in place. Elsewhere the line for each session is the progress."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._shown = max(total, 1), 0, ""

    def advance(self, size: int) -> None:
        self._done += size
        share = min(100 * self._done // self._total, 100)
        self._show(f"Reading {self._total / 1e6:,.1f} MB of history: {share}%")

    def clear(self) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        if line != self._shown and sys.stderr.isatty():
            print(f"\r{line.ljust(len(self._shown))}\r", end="", file=sys.stderr, flush=True)
            self._shown = line


def _session_line(outcome: ImportResult) -> str:
    from cully.agents.registry import title

    assert outcome.tracker
    totals, loops = outcome.tracker.totals, outcome.tracker.loops.total
    checks = counted(totals.passed + totals.failed + totals.unknown, "check")
    facts = [
        counted(totals.steps, "step"),
        counted(totals.edits, "edit"),
        f"{checks} ({totals.failed:,} failed)" if totals.failed else checks,
        paint(counted(loops, "loop"), "caution") if loops else "",
        paint(f"{counted(outcome.damaged, 'damaged line')} skipped", "caution") if outcome.damaged else "",
        paint(f"{counted(outcome.unread, 'event')} not read", "caution") if outcome.unread else "",
        "updated" if outcome.status == "updated" else "",
    ]
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(outcome.tracker.started))
    return f"{outcome.session}  {when}  {title(outcome.thread.agent):<11}  {', '.join(filter(None, facts))}"


def _print_summary(outcomes: list[ImportResult]) -> None:
    counts = Counter(outcome.status for outcome in outcomes)
    written = [outcome for outcome in outcomes if outcome.tracker]
    sentences = [f"Imported {counted(len(written), 'session')}." if written else "Nothing new to import."]
    if skipped := [f"{counts[s]:,} {_SKIPPED[s]}" for s in counts if s in _SKIPPED]:
        sentences.append(f"Skipped {', '.join(skipped)}.")
    if damaged := sum(outcome.damaged for outcome in outcomes if not outcome.tracker):
        sentences.append(f"{counted(damaged, 'damaged line')} could not be read.")
    if unread := sum(outcome.unread for outcome in outcomes if outcome.status == "empty"):
        sentences.append(f"{counted(unread, 'event')} could not be read.")
    print("\n" * bool(written) + " ".join(sentences))
    if written:
        print(f"See the latest with: cully replay --session {written[-1].session}")


def _print_conclusion(project: Project) -> None:
    from cully.cli.report import print_findings
    from cully.session.period import ALL_TIME
    from cully.session.scope import repository_scope
    from cully.views.report import wording
    from cully.views.report.model import review_of

    review = review_of(cully_home(), repository_scope(cully_home(), project), ALL_TIME)
    print()
    print_wrapped("", f"{wording.extent(review)}. For totals and trends: cully report --since all", "strong")
    print_findings(wording.lessons_of(review))
    if not review.patterns:
        print(wording.without_findings(review))


def _entry(outcome: ImportResult) -> dict[str, object]:
    entry = {
        "file": str(outcome.thread.main.path),
        "agent": outcome.thread.agent,
        "status": outcome.status,
        "id": outcome.session,
        "steps": outcome.tracker.totals.steps if outcome.tracker else None,
        "damaged_lines": outcome.damaged or None,
        "unread_events": outcome.unread or None,
    }
    return known(entry)


@click.command("import")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[FILE]...")
@cwd_option
@json_option
def command(files: tuple[Path, ...], cwd: Path, as_json: bool) -> None:
    """Turn this project's past agent sessions into journals.

    It reads the history that your agents kept, or each FILE that you name, and keeps no more than a
    live session does: no prompts, contents, arguments or output. Running it again adds only what is new.
    """
    from cully.history.importing import import_threads, is_importing
    from cully.history.sources import history_titles, local_threads, named_threads

    project = find_project(cwd)
    threads, refusals = named_threads(files) if files else (local_threads(project), [])
    if threads and is_importing(cully_home()):
        print("Waiting for another `cully import` to finish.", file=sys.stderr)
    outcomes = []
    progress = _Progress(sum(thread.size for thread in threads))
    importing = import_threads(cully_home(), project, threads, progress.advance)
    try:
        for outcome in importing if threads else ():
            outcomes.append(outcome)
            if outcome.problem:
                name = printable(str(outcome.thread.main.path))
                problem = f"{name} was not imported. {printable(outcome.problem)}"
                refusals.append(CullyError(problem, "When that is put right, import again for the rest."))
            elif outcome.tracker and not as_json:
                progress.clear()
                print(_session_line(outcome), flush=True)
    finally:
        importing.close()
        progress.clear()

    if as_json:
        print_json({"version": 1, "sessions": list(map(_entry, outcomes))})
    elif any(not outcome.problem for outcome in outcomes):
        _print_summary(outcomes)
        if any(outcome.tracker for outcome in outcomes):
            _print_conclusion(project)
    elif not refusals:
        print(f"No {history_titles('or')} history was found for {printable(str(project.root))}.")
        print("Name a transcript with `cully import FILE`, or start a session with `cully run AGENT`.")
    if refusals:
        sys.stdout.flush()
        raise CullyError("\n".join(refusal.message for refusal in refusals), refusals[-1].next_step)
