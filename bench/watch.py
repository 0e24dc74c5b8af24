"""What `cully watch` costs while nothing happens, and how soon it shows what does."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figure import Figure
from tests.support.programs import CULLY
from tests.support.sandbox import TURN, Sandbox, eventually
from tests.support.staged import Stage
from tests.support.story import failing, passing
from tests.support.tmux import Tmux

SESSIONS = 50
FILES = 200
IDLE_SECONDS = 60  # twice the time after which it redraws the ages
ROUNDS = 7


def _processor_seconds(pid: str) -> float:
    """With its children's, so that a look at a work tree would show."""
    if os.path.exists("/proc/self/stat"):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    minutes, seconds = subprocess.check_output(["ps", "-So", "time=", "-p", pid], text=True).split(":")
    return 60 * int(minutes) + float(seconds)


def _until_shown(tmux: Tmux, act: Callable[[], object], words: str) -> float:
    act()
    began = time.monotonic()
    eventually(lambda: words in tmux.screen())
    return (time.monotonic() - began) * 1000


def measure(scratch: Path) -> Iterator[Figure]:
    box = Sandbox(scratch)
    for number in range(FILES):
        box.write(f"pkg{number % 20}/module{number}.py", f"VALUE = {number}\n")
    box.commit()
    with Stage(box) as stage, Tmux(box.env) as tmux:
        roots = [stage.worktree(f"task-{number}") for number in range(SESSIONS)]
        for root in roots:
            stage.session(failing(), passing(), TURN, root=root)
        tmux.start(f"exec {CULLY} watch", box.home, 100, SESSIONS + 10)
        eventually(lambda: tmux.screen().count("  verified ") == SESSIONS, 120)
        pid = tmux.show("#{pane_pid}")
        time.sleep(2)
        before = _processor_seconds(pid)
        time.sleep(IDLE_SECONDS)
        idle = 100 * (_processor_seconds(pid) - before) / IDLE_SECONDS
        what = f"`cully watch` at rest, with {SESSIONS} running sessions in as many worktrees"
        yield Figure(what, idle, "% of a core", None, "", 1, absolute=True)

        asks, edits = [], []
        for session in stage.sessions[:ROUNDS]:
            asks.append(_until_shown(tmux, lambda s=session: s.send({"tool": "permission"}), "permission"))
            session.send(TURN)
            tmux.wait("permission", gone=True)
        for number, root in enumerate(roots[:ROUNDS], 1):
            (root / "pkg0/module0.py").write_text("VALUE = -1\n")
            began = time.monotonic()
            eventually(lambda left=SESSIONS - number: tmux.screen().count("  verified ") == left)
            edits.append((time.monotonic() - began) * 1000)
        yield Figure("From an event to its row, at worst", max(asks), "ms", None, "", 1000, absolute=True)
        what = "From an edit by hand to the loss of its green, at worst"
        yield Figure(what, max(edits), "ms", None, "", 1000, absolute=True)
