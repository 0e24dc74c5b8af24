"""How one shell call is read, and what a journal would get of it. Nothing is run or written."""

import json
import os
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cully.agents.reports import ShellCall
from cully.capture.pipeline import Pipeline
from cully.checks.recipes import find_recipe
from cully.journal.format import encode
from cully.shell.model import Reading
from cully.shell.reader import read_call
from cully.tree.project import find_project


class Explanation(NamedTuple):
    reading: Reading
    stored: dict[str, Any]
    problem: str | None
    """With the project's `.cully.toml`."""


def explain_call(line: str, exit_code: int | None, output: str | None, cwd: Path) -> Explanation:
    """An `output` of None was not seen, which is not the same as silence."""
    project, folder, missing = find_project(cwd), os.path.realpath(cwd), output is None
    # A key of its own: the installation's would let anyone with this output confirm a guess from a journal.
    pipeline = Pipeline(project, "example", os.urandom(32))
    config, text = pipeline.maker.config, output or ""
    reading = read_call(
        line,
        exit_code,
        text,
        cwd=folder,
        root=str(project.root),
        own_checks=config.checks,
        truncated=missing,
        recipes=partial(find_recipe, project.root),
    )
    call = ShellCall(command=line, exit_code=exit_code, output=text, cwd=folder, truncated=missing)
    return Explanation(reading, json.loads(encode(pipeline.take(call, time.time())[0])), config.problem)


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def explanation_document(explanation: Explanation) -> dict[str, Any]:
    reading, stored, problem = explanation
    checks = [
        _known({"command": check.label, **asdict(check), "tests": check.tests and check.tests._asdict()})
        for check in reading.checks
    ]
    for check in checks:
        del check["label"], check["identity"], check["failures"], check["reach"]
    line = {
        "kind": reading.kind,
        "command": reading.label,
        "result": reading.result,
        "hidden": reading.hidden,
    }
    return _known(
        {"version": 1, **line, "ships": reading.ships, "checks": checks, "stored": stored, "problem": problem}
    )
