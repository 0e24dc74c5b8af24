"""What Cully adds to a tool call of the real Claude Code.

Two agents, one under `cully run` or after `cully setup --always`, take turns call by call against scripted
models. A call lasts from the model's reply to its next request. Sessions are short, so that a growing
conversation does not pad the baseline. A hook that does nothing shows what Claude Code itself spends.
"""

import json
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figure import Figure
from bench.release import as_at_release
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox

CALLS_PER_SESSION = 50
EMPTY_HOOK = {"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}


class Gate:
    """Holds each of a model's replies until it is this agent's turn."""

    def __init__(self) -> None:
        self.asked, self._go = threading.Semaphore(0), threading.Semaphore(0)
        self._asked_at = 0.0

    def wait(self, seconds: float) -> None:
        self._asked_at = time.perf_counter()
        self.asked.release()
        self._go.acquire(timeout=seconds)

    def release(self) -> None:
        self._go.release()

    def time_call(self) -> float:
        began = time.perf_counter()
        self.release()
        assert self.asked.acquire(timeout=60)
        return (self._asked_at - began) * 1000


def _session(labs: list[Lab], step: Callable[..., steps.Step], start: list[str]) -> list[list[float]]:
    gates, agents = [Gate(), Gate()], []
    for lab, gate, command in zip(labs, gates, (["claude"], start), strict=True):
        claude = lab.agent("claude")
        claude.script(
            [*(step(n, until=gate) for n in range(CALLS_PER_SESSION)), steps.say("Done", until=gate)]
        )
        agents.append(lab.start([*command, *claude.print_mode()], stdout=subprocess.DEVNULL))
        assert gate.asked.acquire(timeout=60)
    time.sleep(1)  # the memory server is still starting
    pairs = [[gate.time_call() for gate in gates] for _ in range(CALLS_PER_SESSION)]
    for gate, agent in zip(gates, agents, strict=True):
        gate.release()
        agent.wait(60)
    return pairs


def _read(number: int, **options: object) -> steps.Step:
    return steps.read(f"file{number}.py", **options)


def _bash(number: int, **options: object) -> steps.Step:
    return steps.shell(f"wc -l file{number}.py", **options)


def _added(
    labs: list[Lab], tool: str, calls: int, way: str, start: list[str], *, recorded: bool = True
) -> Figure:
    pairs = []
    for _ in range(calls // CALLS_PER_SESSION):
        pairs += _session(labs, {"Read": _read, "Bash": _bash}[tool], start)
        assert not recorded or len(labs[1].sandbox.steps()) == CALLS_PER_SESSION
    added = statistics.median(ours - theirs for theirs, ours in pairs)
    baseline = statistics.median(theirs for theirs, _ in pairs)
    figure = Figure(
        f"Added to a Claude Code {tool} call {way}", added, "ms", baseline, "a call with no hook", None
    )
    return as_at_release(figure) if recorded else figure


def measure(scratch: Path) -> Iterator[Figure]:
    boxes = []
    for name in ("bare", "cully"):
        (scratch / name).mkdir()
        boxes.append(Sandbox(scratch / name))
        for number in range(CALLS_PER_SESSION):
            boxes[-1].write(f"file{number}.py", f"value = {number}\n" * 40)
        boxes[-1].commit()
    with Lab(boxes[0]) as bare, Lab(boxes[1]) as hooked:
        labs = [bare, hooked]
        empty = ["claude", f"--settings={json.dumps(EMPTY_HOOK)}"]
        yield _added(labs, "Read", 200, "by a hook that does nothing", empty, recorded=False)
        for tool, calls in (("Read", 1000), ("Bash", 200)):
            yield _added(labs, tool, calls, "under `cully run`", [CULLY, "run", "claude"])
        hooked.cully("setup", "--always", "--agent", "claude")
        for tool in ("Read", "Bash"):
            yield _added(labs, tool, 200, "by always-on hooks", ["claude"])
