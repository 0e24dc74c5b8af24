"""From the agent's exit to the user's prompt, in tmux and in a Git repository."""

import json
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from tests.support.sandbox import TURN, Sandbox, edit
from tests.support.story import passing
from tests.support.tmux import Tmux

ROUNDS = 50
# Each moment is the closing of a FIFO: the agent's by its exit, the shell's when it has the terminal back.
SHELL = 'while read -r line <../orders; do eval "$line"; : >../prompt; done'
HOOKS = "".join(json.dumps(payload) + "\n" for payload in (edit("src/module_1.py"), passing(), TURN))
AGENTS = (
    ("an agent that exits at once", ":"),
    ("an agent that has just run a check", '"$CULLY_HOME/bin/hook" generic <../hooks'),
)


def _milliseconds(box: Sandbox, line: str) -> float:
    (box.folder / "orders").write_text(line + "\n")
    (box.folder / "agent").read_bytes()
    exited = time.perf_counter()
    (box.folder / "prompt").read_bytes()
    return (time.perf_counter() - exited) * 1000


def measure(scratch: Path) -> Iterator[Figure]:
    box = Sandbox(scratch)
    for number in range(300):
        box.write(f"src/module_{number}.py", f"value = {number}\n")
    box.commit()
    box.record()
    for name in ("orders", "agent", "prompt"):
        os.mkfifo(box.folder / name)
    (box.folder / "hooks").write_text(HOOKS)
    with Tmux(box.env) as tmux:
        tmux.start(["sh", "-c", SHELL], box.project)
        for what, work in AGENTS:
            agent = shlex.join(["sh", "-c", f"exec 3>../agent; {work}"])
            ours, bare = [], []
            for _ in range(ROUNDS):
                ours.append(_milliseconds(box, f"cully run {agent}"))
                status = box.json("status")
                assert (status["running"], status["partial"]) == (False, [])
                assert work == ":" or status["verification"] == "passed"
                bare.append(_milliseconds(box, agent))
            name = f"From the exit of {what} to the prompt, slowest of {ROUNDS}"
            yield Figure(name, max(ours), "ms", max(bare), "without Cully", 150, absolute=True)
