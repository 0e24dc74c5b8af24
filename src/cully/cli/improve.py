import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cully.cli.common import Tone, can_open_window, confirm, json_option, paint, print_json, print_wrapped
from cully.cli.eval import print_measurements, print_suite
from cully.home import cully_home
from cully.improve import history, measurements, proposals, wording
from cully.text import printable

if TYPE_CHECKING:
    from cully.improve.approval import Draft

_TONES: dict[str, Tone] = {"pending": "caution", "applied": "good", "resolved": "good", "dismissed": "quiet"}


def _print_list(home: Path) -> None:
    runs, known = history.read(home), proposals.load(home)
    print_wrapped("Last eval  ", wording.last_run(runs, time.time()))
    if runs:
        print_wrapped("Trend      ", wording.trend(runs))
    print(f"\n{paint('Proposals', 'strong')}" if known else "\nNo proposals.")
    for proposal in known:
        state = paint(f"{proposal.state:<9}", _TONES[proposal.state])
        print(f"{proposal.number:>3}  {state}  {wording.title(proposal)}")
        for check in proposal.failing if proposal.state in ("pending", "applied") else ():
            print_wrapped("     ✕ ", printable(check))
        if remark := wording.remark(proposal):
            print_wrapped("     ", remark, "quiet")
    if number := next((each.number for each in known if each.state == "pending"), None):
        print()
        print_wrapped("", f"`cully improve --apply {number}` plans a change; `--dismiss {number}` skips it.")
    print_measurements(measurements.load(home))


def _list_json(home: Path) -> dict[str, Any]:
    runs = history.read(home)
    shown = ("number", "suite", "state", "checks", "failing", "opened", "reopened")
    return {
        "version": 1,
        **({"last_run": history.run_json(runs[-1])} if runs else {}),
        "trend": [run.failing for run in runs[-wording.TREND_RUNS :]],
        "proposals": [{key: getattr(each, key) for key in shown} for each in proposals.load(home)],
        "measurements": [each._asdict() for each in measurements.load(home)],
    }


def _print_draft(draft: "Draft") -> None:
    for kind, text in wording.describe_draft(draft):
        if kind == "written":
            print("\n".join(f"  + {paint(line, 'good')}".rstrip() for line in text.split("\n")))
        elif kind == "note":
            for line in text.split("\n"):
                print_wrapped("  │ ", line)
        else:
            print()
            print_wrapped("", text, "strong" if kind == "heading" else "caution")
    print()


def _apply(home: Path, number: int, *, dry_run: bool, yes: bool) -> None:
    from cully.improve import approval, planner

    def ask(prompt: str) -> str:
        chosen = planner.choose_planner()
        print(f"Asking {chosen.title} for a plan for proposal {number}…", flush=True)
        return chosen.ask(prompt)

    if approval.apply(
        home, number, ask, show=_print_draft, confirm=lambda: yes or confirm("Write this?"), dry_run=dry_run
    ):
        print(f"Applied proposal {number}. The next evaluation shows whether it held: `cully improve --run`.")
        print(f"`cully improve --revert {number}` takes it back.")
    else:
        print(f"{'Dry run: nothing' if dry_run else 'Nothing'} was written. Proposal {number} stays pending.")


def _revert(home: Path, number: int) -> None:
    from cully.improve.approval import revert

    kept = revert(home, number)
    print(f"Took back what proposal {number} wrote{', except for what you have changed:' if kept else '.'}")
    for line in kept:
        print(f"  {printable(line)}")


def _evaluate(home: Path, *, quiet: bool) -> None:
    from cully.evals.runner import run_scheduled

    results = run_scheduled(home)
    if not quiet:
        for result in results:
            print_suite(result)
        print()


@click.command("improve")
@click.option("--list", "listing", is_flag=True, help="Print the last eval, the trend and the proposals.")
@click.option("--run", is_flag=True, help="Evaluate now, and update the proposals.")
@click.option(
    "--apply", type=int, metavar="N", help="Ask your model for a plan, show it, and ask to write it."
)
@click.option("--dry-run", is_flag=True, help="With --apply: show the plan, and write nothing.")
@click.option("--yes", "-y", is_flag=True, help="With --apply: write the plan without asking.")
@click.option("--dismiss", type=int, metavar="N", help="Drop proposal N for good.")
@click.option("--revert", type=int, metavar="N", help="Take back what proposal N wrote.")
@json_option
def command(
    listing: bool,
    run: bool,
    apply: int | None,
    dry_run: bool,
    yes: bool,
    dismiss: int | None,
    revert: int | None,
    as_json: bool,
) -> None:
    """Review proposed changes to Cully's own guidance.

    A failing self-evaluation becomes a proposal. In a terminal this opens a window to read, apply or
    drop each one. Nothing is written until you approve it, and never to a project.
    """
    numbers = [number for number in (apply, dismiss, revert) if number is not None]
    if len(numbers) + (listing or run or as_json) > 1:
        raise click.UsageError(
            "--apply, --dismiss and --revert go alone, and not with --list, --run or --json."
        )
    if apply is None and (dry_run or (yes and not numbers)):
        raise click.UsageError("--dry-run and --yes go with --apply N.")
    home = cully_home()
    if run:
        _evaluate(home, quiet=as_json)
    if apply is not None:
        _apply(home, apply, dry_run=dry_run, yes=yes)
    elif revert is not None:
        _revert(home, revert)
    elif dismiss is not None:
        from cully.improve import lifecycle

        lifecycle.dismiss(home, dismiss)
        print(f"Dismissed proposal {dismiss}. Its checks will not be proposed again.")
    elif as_json:
        print_json(_list_json(home))
    elif listing or run or not can_open_window():
        _print_list(home)
    else:
        from cully.improve.window import open_window

        open_window(home)
