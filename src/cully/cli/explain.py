"""`cully explain`: how a command line is read, and what would be stored."""

import json
import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from cully.cli.common import Tone, json_option, paint, print_json
from cully.errors import CullyError
from cully.text import printable

if TYPE_CHECKING:
    from cully.shell.model import CheckReading, Reading

MAX_OUTPUT = 32 * 1024 * 1024
_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "unknown": "caution"}


@click.command()
@click.argument("line", metavar="COMMAND")
@click.option("--exit-code", type=int, default=0, show_default=True, help="How the line ended.")
@click.option(
    "--output", type=click.File("rb"), metavar="FILE", help="What it printed; - for standard input."
)
@click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder in which the line starts.",
)
@json_option
def command(line: str, exit_code: int, output: BinaryIO | None, cwd: Path, as_json: bool) -> None:
    """Show how a command is read and what would be stored.

    Nothing is run and nothing is written. Put the whole line in quotes:

    \b
        cully explain 'pytest -q | tail -3' --output run.log
    """
    from cully.agents.reports import ShellCall
    from cully.capture.events import EventMaker
    from cully.config import load_config
    from cully.journal.format import encode
    from cully.project import find_project
    from cully.settings import JOURNAL_PATHS
    from cully.shell.reader import read_call

    if not line.strip():
        raise CullyError("There is no command to explain.", "Try: cully explain 'pytest -q | tail -3'")
    data = output.read(MAX_OUTPUT + 1) if output else b""
    if len(data) > MAX_OUTPUT:
        raise CullyError(
            "The output is larger than 32 MiB.", "Pass its end: tail -n 1000 FILE | cully explain ..."
        )
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    project, folder, missing = find_project(cwd), os.path.realpath(cwd), output is None
    config = load_config(project.root)
    reading = read_call(
        line, exit_code, text, cwd=folder, root=str(project.root), own_checks=config.checks, truncated=missing
    )
    # A key of its own: the installation's would let anyone with this output confirm a guess from a journal.
    maker = EventMaker(os.urandom(32), project, "example", config, names=JOURNAL_PATHS.enabled())
    call = ShellCall(command=line, exit_code=exit_code, output=text, cwd=folder, truncated=missing)
    stored = json.loads(encode(maker.event(call, time.time())))
    if config.problem:
        click.echo(config.problem, err=True)
    if as_json:
        print_json(_document(reading, stored, config.problem))
    else:
        _show(reading, stored, f"exit code {exit_code}" + (", output not given" if missing else ""))


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _document(reading: "Reading", stored: object, problem: str | None) -> dict[str, Any]:
    checks = [
        _known({"command": check.label, **asdict(check), "tests": check.tests and check.tests._asdict()})
        for check in reading.checks
    ]
    for check in checks:
        del check["label"], check["identity"]
    line = {
        "kind": reading.kind,
        "command": reading.label,
        "result": reading.result,
        "hidden": reading.hidden,
    }
    return _known(
        {"version": 1, **line, "ships": reading.ships, "checks": checks, "stored": stored, "problem": problem}
    )


def _show(reading: "Reading", stored: object, given: str) -> None:
    print(f"Kind     {reading.kind}")
    print(f"Label    {printable(reading.label or 'none')}")
    print(f"Result   {paint(reading.result, _TONES[reading.result])} ({given})")
    if reading.hidden:
        print("         The exit code hides this failure.")
    if reading.ships:
        print(f"Ships    a {reading.ships}")
    for check in reading.checks:
        print(f"\nCheck    {printable(check.label)} ({', '.join(_traits(check))})")
        print(f"         {paint(check.result, _TONES[check.result])}: {check.why}")
        if check.tests:
            print(f"         tests: {check.tests.passed} passed, {check.tests.failed} failed")
    print("\nThe journal would get this and nothing else (with other hashes, from your installation's key):")
    print(json.dumps(stored, separators=(",", ":")))


def _traits(check: "CheckReading") -> list[str]:
    traits = (
        check.family,
        check.language,
        check.narrowed and "narrowed",
        check.unstarted and "never started",
    )
    return [trait for trait in traits if trait]
