"""`cully explain`: how a command line is read, and what would be stored."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from cully.base.encoding import decode_text
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.cli.common import Tone, json_option, paint, print_json

if TYPE_CHECKING:
    from cully.shell.model import CheckReading, Reading

MAX_OUTPUT = 32 * 1024 * 1024
_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "unknown": "caution"}


@click.command()
@click.argument("line", metavar="COMMAND", default="")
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
@click.option("--rules", is_flag=True, help="List the rules that decide a result, in their order.")
@json_option
def command(
    line: str, exit_code: int, output: BinaryIO | None, cwd: Path, rules: bool, as_json: bool
) -> None:
    """Show how a command is read and what would be stored.

    Nothing is run and nothing is written. Put the whole line in quotes:

    \b
        cully explain 'pytest -q | tail -3' --output run.log
    """
    from cully.capture.explanation import explain_call, explanation_document

    if rules:
        _show_rules(as_json)
        return
    if not line.strip():
        raise CullyError("There is no command to explain.", "Try: cully explain 'pytest -q | tail -3'")
    data = output.read(MAX_OUTPUT + 1) if output else b""
    if len(data) > MAX_OUTPUT:
        raise CullyError(
            "The output is larger than 32 MiB.", "Pass its end: tail -n 1000 FILE | cully explain ..."
        )
    text = decode_text(data, "replace") if output else None
    explanation = explain_call(line, exit_code, text, cwd)
    if explanation.problem:
        click.echo(explanation.problem, err=True)
    if as_json:
        print_json(explanation_document(explanation))
    else:
        given = f"exit code {exit_code}" + ("" if output else ", output not given")
        _show(explanation.reading, explanation.stored, given)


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
        print(f"         {paint(check.result, _TONES[check.result])}: {check.why} (rule {check.rule})")
        if check.tests:
            skipped = f", {check.skipped} skipped" if check.skipped else ""
            print(f"         tests: {check.tests.passed} passed, {check.tests.failed} failed{skipped}")
        if check.narrowed and check.reach and check.reach.filters:
            filters = ", ".join(each.partition("=")[0] for each in check.reach.filters).replace("\0", "")
            print(f"         Not known to leave the run whole: {printable(filters)}")
        if check.result == "passed" and not check.proven:
            print("         Its exit code is hidden, and the output does not prove a pass for the verdict.")
        if check.then_changed:
            print("         A later command may change files, so it does not vouch for the tree afterwards.")
    print("\nThe journal would get this and nothing else (with other hashes, from your installation's key):")
    print(json.dumps(stored, separators=(",", ":")))


def _show_rules(as_json: bool) -> None:
    from cully.shell.judge.rules import RULES

    if as_json:
        rows = [
            {
                "name": rule.name,
                "result": rule.result,
                "reason": rule.reason,
                "example": rule.example._asdict(),
            }
            for rule in RULES
        ]
        print_json({"version": 1, "rules": rows})
        return
    print("The first rule that applies decides.")
    for rule in RULES:
        line, output, exit_code, *_ = rule.example
        print(f"\n{rule.name:<17} {paint(rule.result, _TONES[rule.result])}: {rule.reason}")
        ending = "no exit code" if exit_code is None else f"exit code {exit_code}"
        for row in (f"$ {line}  # {ending}", *output.expandtabs().splitlines()):
            print(f"{'':<17} {row}")


def _traits(check: "CheckReading") -> list[str]:
    traits = (
        check.family,
        check.language,
        check.narrowed and "narrowed",
        check.unstarted and "could not run",
    )
    return [trait for trait in traits if trait]
