"""Planted sessions, which take the path of real ones: payload, decoder, pipeline."""

from collections.abc import Iterable
from pathlib import Path

from cully.agents.adapter import Payload
from cully.agents.generic import GenericDecoder
from cully.agents.registry import GENERIC
from cully.capture.pipeline import Pipeline
from cully.config.project import ProjectConfig
from cully.journal.event import Event
from cully.tree.project import Project

START = 1_700_000_000.0
STEP_SECONDS = 10

Step = Payload | int
"""A payload for the generic hook, or a pause in seconds."""


def shell(command: str, exit_code: int | None = 0, output: str = "", **more: object) -> Payload:
    return {"tool": "shell", "command": command, "exit_code": exit_code, "output": output, **more}


def edit(path: str = "src/app.py", **more: object) -> Payload:
    return {"tool": "file", "op": "edit", "path": path, **more}


def read(path: str = "src/app.py") -> Payload:
    return {"tool": "file", "op": "read", "path": path}


FAILURES = "FAILED tests/test_app.py::test_total - assert 1 == 2\n2 failed, 7 passed in 0.31s\n"
PASS = shell("pytest -q", 0, "9 passed in 0.30s\n")
FAIL = shell("pytest -q", 1, FAILURES)
TURN: Payload = {"tool": "turn"}


def play(root: Path, steps: Iterable[Step], start: float = START) -> list[Event]:
    """The events that a journal would hold. Each payload comes STEP_SECONDS after the one before."""
    pipeline = Pipeline(Project(root), GENERIC, bytes(32), config=ProjectConfig(), names=True)
    decoder, now = GenericDecoder(), start
    events = pipeline.ledger.admit(Event(now, "start", GENERIC, project=str(root)))
    for step in steps:
        now += step if isinstance(step, int) else STEP_SECONDS
        for report in () if isinstance(step, int) else decoder.decode(step):
            events += pipeline.take(report, now)
    return events
