import shlex
import sys
from pathlib import Path

import click

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.cli.common import exit_as

_HOW_TO_NAME = (
    "Name one with `cully check -- COMMAND`, or in .cully.toml: "
    'checks = [{ command = "./scripts/ci", family = "%s" }]'
)


def _required_checks(root: Path) -> list[list[str]]:
    from cully.checks.finding import family_commands
    from cully.config.project import load_config

    config = load_config(root)
    if config.problem:
        raise CullyError(f"The project's checks are not known. {config.problem}", exit_code=2)
    lines = []
    for family in config.require:
        if not (commands := family_commands(root, config, family)):
            message = f"Cully found no {family} check to run in {printable(str(root))}."
            raise CullyError(message, _HOW_TO_NAME % family, exit_code=2)
        lines += commands
    return list(map(shlex.split, dict.fromkeys(lines)))


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def command(words: tuple[str, ...]) -> None:
    """Run a check yourself, so that it counts for `cully verify`.

    It runs COMMAND here, or else the project's required checks at its root, up to the first that fails.
    Output, colours, signals and the exit code are the check's own.
    """
    from cully.run.checking import run_check
    from cully.tree.project import find_project

    if words and not words[0].strip():
        raise click.UsageError("COMMAND is empty.")
    project = find_project(".")
    for argv in [list(words)] if words else _required_checks(project.root):
        if not words and sys.stderr.isatty():
            print(f"$ {printable(shlex.join(argv))}", file=sys.stderr, flush=True)
        code, remark = run_check(argv, project, Path.cwd() if words else project.root)
        if remark:
            print(f"cully: {printable(remark)}", file=sys.stderr)
        if code:
            exit_as(code)
