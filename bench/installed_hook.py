"""What an installed hook costs an agent that runs without Cully, beside a hook that does nothing."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from cully.agents import registry
from cully.install.setup import set_up

ROUNDS = 300
EMPTY_HOOK = ":"


def _milliseconds(command: str) -> float:
    start = time.perf_counter()
    subprocess.run(["/bin/sh", "-c", command], input=b"{}", env={}, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000


def measure(scratch: Path) -> Iterator[Figure]:
    set_up(scratch, scratch / ".cully", registry.adapters())
    cursor = json.loads((scratch / ".cursor/hooks.json").read_text())["hooks"]["postToolUse"][0]["command"]
    extension = json.loads((scratch / ".gemini/extensions/cully/hooks/hooks.json").read_text())
    gemini = extension["hooks"]["AfterTool"][0]["hooks"][0]["command"]

    # In turns, so that a busy moment slows all three alike.
    rounds = [[_milliseconds(command) for command in (EMPTY_HOOK, gemini, cursor)] for _ in range(ROUNDS)]
    empty, gemini_cost, cursor_cost = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("Gemini CLI's hook outside a session", gemini_cost, "ms", empty, "an empty hook", 1.3)
    # It starts one shell of its own, which is about a millisecond.
    yield Figure("Cursor's hook outside a session", cursor_cost, "ms", empty, "an empty hook", 2.3)
