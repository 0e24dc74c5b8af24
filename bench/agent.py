"""What Cully adds to a tool call of the real Claude Code.

Two agents, one under `cully run` or after `cully setup --always`, take turns call by call against scripted
models. A call lasts from the model's reply to its next request. Sessions are short, so
that a growing conversation does not pad the baseline.
"""

import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figure import Figure
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox

CALLS_PER_SESSION = 50
TARGET = 3
# What the figure is called, how the agent is started, and the calls of each tool.
WAYS = (("", [CULLY, "run"], (1000, 200)), (" by always-on hooks", [], (200, 200)))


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
    for lab, gate, prefix in zip(labs, gates, ([], start), strict=True):
        claude = lab.agent("claude")
        claude.script(
            [*(step(n, until=gate) for n in range(CALLS_PER_SESSION)), steps.say("Done", until=gate)]
        )
        agents.append(lab.start([*prefix, "claude", *claude.print_mode()], stdout=subprocess.DEVNULL))
        assert gate.asked.acquire(timeout=60)
    time.sleep(1)  # the memory server is still starting
    pairs = [[gate.time_call() for gate in gates] for _ in range(CALLS_PER_SESSION)]
    for gate, agent in zip(gates, agents, strict=True):
        gate.release()
        agent.wait(60)
    assert len(labs[1].sandbox.steps()) == CALLS_PER_SESSION
    return pairs


def measure(scratch: Path) -> Iterator[Figure]:
    boxes = []
    for name in ("bare", "cully"):
        (scratch / name).mkdir()
        boxes.append(Sandbox(scratch / name))
        for number in range(CALLS_PER_SESSION):
            boxes[-1].write(f"file{number}.py", f"value = {number}\n" * 40)
        boxes[-1].commit()
    kinds = (
        ("Read", lambda n, **options: steps.read(f"file{n}.py", **options)),
        ("Bash", lambda n, **options: steps.shell(f"wc -l file{n}.py", **options)),
    )
    with Lab(boxes[0]) as bare, Lab(boxes[1]) as recorded:
        for way, start, counts in WAYS:
            if not start:
                recorded.cully("setup", "--always", "--agent", "claude")
            for (tool, step), calls in zip(kinds, counts, strict=True):
                sessions = (
                    _session([bare, recorded], step, start) for _ in range(calls // CALLS_PER_SESSION)
                )
                pairs = [pair for session in sessions for pair in session]
                added = statistics.median(ours - theirs for theirs, ours in pairs)
                baseline = statistics.median(theirs for theirs, _ in pairs)
                what = f"Added to a Claude Code {tool} call{way}, {calls:,} pairs"
                yield Figure(what, added, "ms", baseline, "a call without Cully", TARGET, absolute=True)
