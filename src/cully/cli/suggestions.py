from pathlib import Path

import click

from cully.advisor.gathering import Listing, gather
from cully.advisor.listing import Item, dismiss_gaps, remember, with_dismissals
from cully.base.text import counted, printable
from cully.cli.common import Tone, cwd_option, json_option, paint, print_json, print_wrapped, session_option
from cully.config.home import cully_home
from cully.improve.proposals import pending_proposals
from cully.session.current import how_to_start
from cully.tree.project import find_project

_TONES: dict[str, Tone] = {"warning": "bad", "caution": "caution"}


def _show_item(item: Item) -> None:
    print_wrapped(f"{item.number:>3}. ", printable(item.text), _TONES.get(item.severity))
    if item.source == "session":
        print_wrapped("     ", printable(item.evidence), "quiet")
    if item.fix:
        print(f"     `cully apply {item.number}` adds a rule to this project's instructions.")


def _show(listing: Listing, proposals: int, *, every_gap: bool) -> None:
    advice = [item for item in listing.items if item.source == "session"]
    if listing.session is None:
        print_wrapped("", f"No session yet. {how_to_start()}")
    else:
        print(paint(f"Session {listing.session.id}", "strong"))
        if not advice:
            print("  Nothing to suggest.")
    for item in listing.items if every_gap else advice:
        if item.number == len(advice) + 1:
            print(paint("\nGaps in this project's harness", "strong"))
        _show_item(item)
    if not every_gap and (
        gaps := sum(item.source == "harness" and not item.dismissed for item in listing.items)
    ):
        print()
        print_wrapped(
            "",
            f"This project's harness has {counted(gaps, 'gap')}: see --all, or hide with --dismiss-gaps.",
            "quiet",
        )
    if proposals:
        print(
            f"\nCully has {counted(proposals, 'pending proposal')} for its own guidance: see `cully improve`."
        )


@click.command()
@click.option("--all", "every_gap", is_flag=True, help="List each gap in the project's harness too.")
@click.option(
    "--dismiss-gaps", "dismissing", is_flag=True, help="Stop mentioning the gaps that there are now."
)
@session_option
@cwd_option
@json_option
def command(every_gap: bool, dismissing: bool, session_id: str | None, cwd: Path, as_json: bool) -> None:
    """List advice for this session and project.

    Each suggestion states the measurement behind it. Some have a lasting fix, which `cully apply N` makes.
    """
    home, root = cully_home(), find_project(cwd).root
    listing, proposals = gather(home, root, session_id), len(pending_proposals(home))
    if dismissing:
        dismiss_gaps(home, root, listing.items)
        listing = listing._replace(items=with_dismissals(home, root, listing.items))
    remember(home, root, listing.seen)
    if not as_json:
        _show(listing, proposals, every_gap=every_gap)
        return
    rows = [
        {key: value for key, value in item._asdict().items() if value is not None} for item in listing.items
    ]
    session = {"session": listing.session.id} if listing.session else {}
    print_json({"version": 1, **session, "suggestions": rows, "pending_proposals": proposals})
