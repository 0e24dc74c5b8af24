import os
import sys
import time
from pathlib import Path

import click

from cully.base.text import printable, sentence
from cully.cli.check_rows import verdict_table
from cully.cli.common import Tone, cwd_option, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.config.project import FAMILIES, Family
from cully.describe.checks import SHORT_ID, next_command, other_runs, some_names
from cully.describe.notes import review_note_text
from cully.describe.old_failures import baseline_hint
from cully.describe.proof import proof_reason
from cully.describe.receipt import ROWS_SHOWN, Receipt, receipt_document, receipt_markdown
from cully.describe.tones import VERDICT_TONES
from cully.describe.verdict import check_name, run_text, verdict_reason, weakening_text
from cully.session.commit import gather_commit
from cully.session.receipt import accept_weakening, origin_of, receipt_for
from cully.tree.project import find_project
from cully.tree.pushed import Pushed, from_git, from_pre_commit, unpushed_head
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
    if runs := other_runs(verdict):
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


def _lead(verdict: Verdict, step: str) -> str:
    tree = verdict.tree
    if not tree.commit or verdict.cause in ("weakened", "unwritable"):
        return (
            "Fix it, then run" if verdict.failing or tree.problems else _FIRST.get(verdict.cause or "", "Run")
        )
    if verdict.failing or tree.problems or tree.settings_problem:
        return "Fix it in a new commit. To check this one again, run"
    if "--commit" not in step:
        return "Check this commit out, with no other changes, and run"
    if {each.how for each in tree.unlike} != {"uncommitted"}:
        return "Run"
    forgotten = some_names([each.path for each in tree.unlike])
    return f"Commit {printable(forgotten)} if it belongs there. If not, run"


def _pushed(root: Path) -> list[Pushed]:
    from cully.install import pre_push

    text = "" if sys.stdin is None or sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
    if text.strip():
        return from_git(root, text)
    if pushed := from_pre_commit(root, os.environ):
        return pushed
    if sys.stdin and sys.stdin.isatty():
        raise click.UsageError("--push is for Git's pre-push hook. To judge a commit, use --commit REV.")
    # Git says nothing when there is nothing to push, and lefthook says nothing unless it is told to.
    if b"lefthook" in pre_push.text_of(pre_push.hook_path(find_project(root))) and (
        head := unpushed_head(root)
    ):
        print("No ref was named, so HEAD is judged. lefthook passes them on only with `use_stdin: true`.")
        return head
    return []


def _judge_push(
    home: Path, root: Path, required: tuple[Family, ...], base: str | None, allow_old: bool
) -> int:
    names: dict[str, list[str]] = {}
    for each in _pushed(root):
        names.setdefault(each.commit, []).append(each.name)
    refused = False
    for commit, refs in names.items():
        evidence = gather_commit(home, root, commit, required=required, base=base)
        verdict = evidence.verdict()
        subject = printable(f"{some_names(refs)} ({commit[:SHORT_ID]})")
        if verdict.name == "verified":
            print(f"cully: {subject} is verified: {printable(verdict_reason(verdict))}")
        elif Receipt(verdict, ()).is_enough(allow_old or evidence.config.allow_old_failures):
            print(f"cully: {subject} has only old failures: {printable(verdict_reason(verdict))}")
        else:
            refused = True
            print(paint(f"cully: {subject} is not verified, so nothing is pushed.", "strong"))
            show_receipt(Receipt(verdict, ()))
    return int(refused)


def show_receipt(receipt: Receipt) -> None:
    verdict = receipt.verdict
    headline = f"{verdict.name.upper()} · {printable(verdict_reason(verdict))}"
    print_wrapped("", headline, VERDICT_TONES[verdict.name])
    for line, tone in verdict_table(verdict):
        print(paint(line, tone))
    _show_runs(verdict)
    if proof := receipt.proof:
        print()
        print_wrapped("", f"{proof.whole.result.upper()} · {proof_reason(proof)} (against {proof.base[:7]})")
    if hint := baseline_hint(verdict):
        print_wrapped("", printable(hint))
    if receipt.notes:
        print(paint("\nNotes", "strong"))
    for note in receipt.notes:
        print_wrapped("  - ", printable(review_note_text(note)))
    if step := next_command(verdict):
        print(f"{_lead(verdict, step)}: {paint(printable(step), 'strong')}")


@click.command(context_settings={"allow_extra_args": True})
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
@click.option("--push", is_flag=True, help="In a pre-push hook: judge the tip of each ref that is pushed.")
@click.option("--accept", is_flag=True, help="Say that the tests were weakened on purpose.")
@click.option(
    "--allow-old-failures", "allow_old", is_flag=True, help="Exit 0 if all that fails also fails on the base."
)
@click.option("--base", metavar="REV", help="Take the work to have left REV, and not the default branch.")
@cwd_option
def command(
    as_json: bool,
    markdown: bool,
    required: tuple[Family, ...],
    commit: str | None,
    push: bool,
    accept: bool,
    allow_old: bool,
    base: str | None,
    cwd: Path,
) -> int:
    """Say whether this code, as it is now, is checked.

    The verdict is verified, partial, failing or unverified. It rests on every session of this work tree and
    on `cully check`, and no check is run. The exit code is 0 if it is verified, and 1 if not.
    """
    if (extra := click.get_current_context().args) and not push:  # a hook may pass on the remote's name
        raise click.UsageError(f"Got unexpected extra argument ({extra[0]})")
    if as_json and markdown:
        raise click.UsageError("--json and --markdown cannot be used together.")
    home, root, required = cully_home(), find_project(cwd).root, tuple(dict.fromkeys(required))
    if push and (as_json or markdown or accept or commit is not None):
        raise click.UsageError("--push cannot be used with --json, --markdown, --commit or --accept.")
    if push:
        return _judge_push(home, root, required, base, allow_old)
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
        print(receipt_markdown(receipt, origin_of(home, root, receipt.verdict)))
    else:
        show_receipt(receipt)
    return 0 if receipt.is_enough(allow_old) else 1
