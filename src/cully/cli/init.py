import os
import re
from pathlib import Path

import click

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.cli.common import confirm, cwd_option, print_table


def _hook(cwd: Path, *, undo: bool, dry_run: bool) -> None:
    from cully.config.home import cully_home
    from cully.install import pre_push
    from cully.tree.project import find_project

    project = find_project(cwd)
    hook = pre_push.hook_path(project)
    name = printable(os.path.relpath(hook) if hook.is_relative_to(project.root) else str(hook))
    try:
        if dry_run:
            print(
                f"This would {'take Cully out of' if undo else 'add Cully to'} {name}. Nothing was written."
            )
        elif undo:
            print(
                "Cully no longer judges pushes here."
                if pre_push.remove(project)
                else "Cully has no hook here."
            )
        else:
            pre_push.install(project, cully_home())
            print(f"{name} now refuses a push whose tip is not verified. Undo: cully init --pre-push --undo")
            if manager := re.search(rb"lefthook|pre-commit", pre_push.text_of(hook)):
                print(f"{manager[0].decode()} may write that file anew. If it does, run this again.")
    except OSError as error:
        raise CullyError(f"{name} could not be changed: {error.strerror}.") from None


@click.command()
@click.option("--dry-run", is_flag=True, help="Show the file, and write nothing.")
@click.option("--yes", is_flag=True, help="Write it without asking.")
@click.option(
    "--pre-push", is_flag=True, help="Install Git's pre-push hook instead, and keep any that is there."
)
@click.option("--undo", is_flag=True, help="With --pre-push: take the hook out again.")
@cwd_option
def command(dry_run: bool, yes: bool, pre_push: bool, undo: bool, cwd: Path) -> None:
    """Write the checks that Cully finds to .cully.toml.

    Cully needs no such file. Write one to change what it found, or to share it. It never replaces one.
    """
    if undo and not pre_push:
        raise click.UsageError("--undo goes with --pre-push.")
    if pre_push:
        _hook(cwd, undo=undo, dry_run=dry_run)
    else:
        _write_checks(cwd, dry_run=dry_run, yes=yes)


def _write_checks(cwd: Path, *, dry_run: bool, yes: bool) -> None:
    from cully.checks.finding import checks_at
    from cully.checks.tools import prepare
    from cully.checks.writing import as_toml
    from cully.config.project import FILE_NAME, ProjectConfig
    from cully.tree.project import find_project

    root = find_project(cwd).root
    there = CullyError(
        f"{FILE_NAME} is there already, and was left as it is.", "See its checks with `cully check --list`."
    )
    if os.path.lexists(root / FILE_NAME) and not dry_run:
        raise there
    found = checks_at(root, ProjectConfig())
    if found.problems:
        path, reason = found.problems[0]
        raise CullyError(f"Nothing was written. {printable(path)}: {reason}.", "Mend it, and run this again.")
    if not found.checks:
        example = 'checks = [{ command = "./scripts/ci" }]'
        raise CullyError(
            f"Cully found no checks in {printable(str(root))}.", f"Name one in {FILE_NAME}: {example}"
        )
    rows = []
    for check in found.checks:
        missing = tool if isinstance(tool := prepare(check, root, os.environ), str) else None
        cells = (check.name, check.family, check.folder or ".", check.command)
        rows.append(((*cells, f"{missing} is not installed" if missing else "ready"), missing))
    print_table(
        ("NAME", "FAMILY", "FOLDER", "COMMAND", "TOOL"),
        [(cells, "caution" if missing else None) for cells, missing in rows],
    )
    text = as_toml(found)
    if dry_run:
        print(f"\n{text}\nNothing was written.")
    elif yes or confirm(f"\nWrite these to {FILE_NAME}?"):
        try:
            with open(root / FILE_NAME, "x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            raise there from None
        print(f"Wrote {FILE_NAME}. Run its checks with `cully check`.")
    else:
        print("Nothing was written.")
