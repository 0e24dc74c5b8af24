"""Calls as agents make them in many ecosystems. Written to the tools' formats, and model-labelled."""

import json
from pathlib import Path

import pytest

from cully.shell.reader import read_or_raise

LINES = Path(__file__).with_name("composed_calls.jsonl").read_text(encoding="utf-8").splitlines()
CALLS = [json.loads(line) for line in LINES]


def read(command, exit_code, output):
    return read_or_raise(command, exit_code, output and output + "\n", "/app", "/app")


def descriptions(reading):
    if reading.kind != "check":
        return {"no check", "no pass"}
    if reading.result != "failed":
        return {"passed"} if reading.result == "passed" else {"unknown", "no pass"}
    unstarted = any(check.unstarted for check in reading.checks)
    return {"failed", "no pass", "could not run" if unstarted else "found faults"}


@pytest.mark.parametrize(("right", "exit_code", "command", "output"), CALLS, ids=[call[2] for call in CALLS])
def test_a_call_reads_as_labelled(right, exit_code, command, output):
    assert right in descriptions(read(command, exit_code, output))


@pytest.mark.parametrize(
    "output",
    [
        '    error: undefined variable "{name}"\n    │\n {line} │   {name}\n    └─ lib/a.ex:{line}:5: A.f/0',
        "** (CompileError) lib/a.ex:{line}: undefined function {name}/0",
    ],
)
def test_an_elixir_error_is_the_same_on_another_line(output):
    first, moved, other = (
        read("mix compile", 1, output.format(name=name, line=line)).checks[0].failures
        for name, line in (("pear", 3), ("pear", 41), ("plum", 3))
    )
    assert first == moved != other
