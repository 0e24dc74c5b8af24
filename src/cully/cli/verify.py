import sys
import time
from pathlib import Path

import click

from cully.base.text import printable, sentence
from cully.cli.check_rows import verdict_table
from cully.cli.common import Tone, cwd_option, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.config.project import FAMILIES, Family
from cully.describe.checks import next_command
from cully.describe.receipt import ROWS_SHOWN, Receipt, receipt_document, receipt_markdown
from cully.describe.status import VERDICT_TONES
from cully.describe.verdict import check_name, review_note_text, run_text, verdict_reason, weakening_text
from cully.session.receipt import accept_weakening, receipt_for
from cully.tree.project import find_project
from cully.verdict.model import Verdict

_MARKS: dict[str, tuple[str, Tone]] = {
    "passed": ("✓", "good"),
    "failed": ("✕", "bad"),
    "unknown": ("?", "caution"),
}
_FIRST = {
    "settings": "Mend .cully.toml, then run",
    "incomparable": "Mend that, then run",
    "weakened": "Restore it and run `cully check`. If it was meant, run",
}


def _show_runs(verdict: Verdict) -> None:
    """Those that the table of the project's checks does not show."""
    shown = {
        each.run.check.hash for each in verdict.checks if each.run and each.state in ("passed", "failed")
    }
    runs = [run for run in verdict.evidence if run.check.hash not in shown]
    if runs:
        print(paint("\nOther runs" if verdict.checks else "\nEvidence", "strong"))
    for run in runs[:ROWS_SHOWN]:
        mark, tone = _MARKS[run.check.result]
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.time))
        line = f"{sentence(check_name(run.check))} {run_text(run)} · {when} · {run.session}"
        print_wrapped(
            f"  {mark} ", printable(line), None if verdict.name != "verified" and tone == "good" else tone
        )
    if len(runs) > ROWS_SHOWN:
        print(f"  and {len(runs) - ROWS_SHOWN:,} older ones, which --json lists")


def show_receipt(receipt: Receipt) -> None:
    verdict = receipt.verdict
    headline = f"{verdict.name.upper()} · {printable(verdict_reason(verdict))}"
    print_wrapped("", headline, VERDICT_TONES[verdict.name])
    for line, tone in verdict_table(verdict):
        print(paint(line, tone))
    _show_runs(verdict)
    if receipt.notes:
        print(paint("\nNotes", "strong"))
    for note in receipt.notes:
        print_wrapped("  - ", printable(review_note_text(note)))
    if step := next_command(verdict):
        lead = (
            "Fix it, then run"
            if verdict.failing or verdict.tree.problems
            else _FIRST.get(verdict.cause or "", "Run")
        )
        print(f"{lead}: {paint(printable(step), 'strong')}")


@click.command()
@json_option
@click.option("--markdown", is_flag=True, help="Print a receipt for a pull request or a CI job's summary.")
@click.option(
    "--require",
    "required",
    multiple=True,
    type=click.Choice(FAMILIES, case_sensitive=False),
    metavar="FAMILY",
    help="Require test, lint, types or build, in place of what the project requires. May be repeated.",
)
@click.option("--commit", metavar="REV", help="Judge this commit, by its own files and .cully.toml.")
@click.option("--accept", is_flag=True, help="Say that the tests were weakened on purpose.")
@click.option("--base", metavar="REV", help="Take the work to have left REV, and not the default branch.")
@cwd_option
def command(
    as_json: bool,
    markdown: bool,
    required: tuple[Family, ...],
    commit: str | None,
    accept: bool,
    base: str | None,
    cwd: Path,
) -> int:
    """Say whether this code, as it is now, is checked.

    The verdict is verified, partial, failing or unverified. It rests on every session of this work tree and
    on `cully check`, and no check is run. The exit code is 0 if it is verified, and 1 if not.
    """
    if as_json and markdown:
        raise click.UsageError("--json and --markdown cannot be used together.")
    home, root, required = cully_home(), find_project(cwd).root, tuple(dict.fromkeys(required))
    if accept:
        accepted = accept_weakening(home, root, commit)
        said = (
            f"Accepted: {weakening_text(accepted)}."
            if accepted
            else "No test was weakened, so nothing was accepted."
        )
        print(printable(said), file=sys.stderr)
    receipt = receipt_for(home, root, required, base, commit)
    if as_json:
        print_json(receipt_document(receipt))
    elif markdown:
        print(receipt_markdown(receipt))
    else:
        show_receipt(receipt)
    return 0 if receipt.verdict.name == "verified" else 1
