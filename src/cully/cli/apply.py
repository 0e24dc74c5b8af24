from pathlib import Path

import click

from cully.advisor.applying import Planned, fix_for, plan_fix, plan_undo
from cully.advisor.fixes import instruction_file
from cully.advisor.gathering import gather
from cully.advisor.listing import last_seen
from cully.base.text import printable
from cully.cli.common import Tone, confirm, cwd_option, paint
from cully.config.home import cully_home
from cully.tree.project import find_project

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "quiet"}


def _offer(planned: Planned, done: str, *, dry_run: bool, yes: bool) -> None:
    for line in planned.change.diff():
        print(paint(line, _DIFF_TONES.get(line[:1])))
    print()
    if dry_run:
        print("Dry run: nothing was written.")
    elif yes or confirm(f"Change {printable(planned.change.name)}?"):
        planned.carry_out()
        print(done.format(printable(planned.change.name)))
    else:
        print("Nothing was written.")


@click.command()
@click.argument("number", type=int, required=False, metavar="N")
@click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")
@click.option("--yes", "-y", is_flag=True, help="Write it without asking.")
@click.option("--undo", is_flag=True, help="Take back suggestion N's rule, or without N the latest.")
@cwd_option
def command(number: int | None, dry_run: bool, yes: bool, undo: bool, cwd: Path) -> None:
    """Make a suggestion's lasting fix in this project.

    N is the number that `cully suggestions` last showed. The fix is a rule in a marked block of the
    instruction file that the agent reads. You see the exact diff first.
    """
    home, root = cully_home(), find_project(cwd).root
    if number is None and not undo:
        raise click.UsageError("Give the number of a suggestion; `cully suggestions` lists them.")
    if number is None:
        _offer(plan_undo(home, root, None), "Took the rule out of {}.", dry_run=dry_run, yes=yes)
        return
    seen = last_seen(home, root) or gather(home, root).seen
    fix, name = fix_for(seen, number), instruction_file(root, seen.agent)
    if undo:
        _offer(plan_undo(home, root, fix), "Took the rule out of {}.", dry_run=dry_run, yes=yes)
    elif planned := plan_fix(home, root, name, fix):
        _offer(planned, "Added the rule to {}. `cully apply --undo` takes it back.", dry_run=dry_run, yes=yes)
    else:
        print(f"{name} holds this rule already; nothing was written.")
