"""Output throughput and keystroke echo through `cully run`, beside tmux and a bare terminal.

Each host runs the same program in a pseudo-terminal whose other end is this process, reading as
fast as it can. The hosts take turns, so that a busy machine slows them all.
"""

import fcntl
import json
import os
import select
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from bench.figure import Figure
from bench.release import as_at_release
from cully.views.terminal.guard import guarded

CULLY = str(Path(sys.executable).with_name("cully"))
RECORDINGS = Path(__file__).resolve().parents[1] / "tests/views/terminal/recordings"
PAYLOAD_BYTES = 8_000_000
FLOODS, KEYS = 9, 1000
HOOK = '{"tool": "file", "op": "edit", "path": "src/app.py"}\n'


class Terminal:
    def __init__(self, argv: list[str], folder: Path, env: dict[str, str]) -> None:
        self._fd, far_end = os.openpty()
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("4H", 31, 100, 0, 0))
        self._process = subprocess.Popen(argv, cwd=folder, env=env, preexec_fn=lambda: os.login_tty(far_end))
        os.close(far_end)

    def seconds_until(self, keys: bytes, expected: bytes) -> float:
        while select.select([self._fd], [], [], 0)[0]:
            os.read(self._fd, 65536)
        start = time.perf_counter()
        os.write(self._fd, keys)
        self.wait_for(expected)
        return time.perf_counter() - start

    def wait_for(self, expected: bytes) -> None:
        seen = b""
        while expected not in seen:
            if not select.select([self._fd], [], [], 60)[0]:
                raise TimeoutError(f"{expected!r} never came; the last output was {seen[-200:]!r}")
            seen = seen[-len(expected) :] + os.read(self._fd, 65536)

    def close(self) -> None:
        os.close(self._fd)
        self._process.wait(30)


def environment(scratch: Path) -> dict[str, str]:
    return {
        "PATH": f"{Path(CULLY).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(scratch),
        "CULLY_HOME": str(scratch / "cully"),
        "CULLY_EVAL_INTERVAL": "off",
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
    }


@contextmanager
def hosts(scratch: Path, script: str) -> Iterator[list[Terminal]]:
    """Cully, tmux and no host at all, each running the script in raw mode, as an agent runs."""
    env = environment(scratch)
    program = ["sh", "-c", f"stty raw -echo; printf READY; {script}"]
    tmux = ["tmux", "-u", "-S", "tmux.socket", "-f", os.devnull]
    with ExitStack() as stack:
        # Without the status line's clock, tmux sends nothing that was not asked for.
        starts = ([CULLY, "run"], [*tmux, "set", "-g", "status", "off", ";", "new"], [])
        terminals = [
            stack.enter_context(closing(Terminal([*start, *program], scratch, env))) for start in starts
        ]
        stack.callback(subprocess.run, [*tmux, "kill-server"], cwd=scratch, capture_output=True)
        for terminal in terminals:
            terminal.wait_for(b"READY")
        time.sleep(1)
        yield terminals


def coloured_logs() -> bytes:
    line = "\x1b[2m12:00:{0:02}\x1b[0m \x1b[{1}mINFO\x1b[0m tests/test_module_{2}.py::test_case_{2} "
    line += "\x1b[1;32mPASSED\x1b[0m in {0} ms\r\n"
    return "".join(line.format(n % 60, 31 + n % 6, n) for n in range(5000)).encode()


def recordings() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(RECORDINGS.glob("*.raw")))


def clearing_frames() -> bytes:
    """With the saved cursor taken, Cully must know the colours in force at every clear."""
    line = "\x1b[38;5;{0}mrow {1} of frame {2} \x1b[48;2;{0};{1};9m{3}\x1b[49m\r\n"
    frames = (
        "\x1b[H\x1b[2J" + "".join(line.format((n + row) % 256, row, n, "#" * 40) for row in range(25))
        for n in range(1500)
    )
    return b"\x1b7\x1b8" + "".join(frames).encode()


def flood(scratch: Path, payload: bytes) -> list[float]:
    """MB/s through each host."""
    (scratch / "payload").write_bytes(payload)
    # The recordings ask tmux questions, so its answers are skipped on the way to the next `go`.
    script = """while read -r line; do case $line in *go*) n=${line##*go}
        cat payload; printf '\\033[0m\\033[H\\033[2J%s' "END$n";; esac; done"""
    with hosts(scratch, script) as terminals:
        rounds = [
            [terminal.seconds_until(b"go%d\n" % n, b"END%d" % n) for terminal in terminals]
            for n in range(FLOODS)
        ]
    return [len(payload) / 1e6 / statistics.median(times) for times in zip(*rounds, strict=True)]


def throughput(scratch: Path, name: str, sample: bytes) -> Iterator[Figure]:
    ours, tmux, bare = flood(scratch, sample * (PAYLOAD_BYTES // len(sample)))
    what = f"Output through the terminal, {name}"
    yield Figure(what, ours, "MB/s", tmux, "tmux", 3, "at least")
    yield Figure(f"{what}: share of bare", ours, "MB/s", bare, "a bare terminal", None, "at least")


def growth(frames: bytes) -> Figure:
    """All at once, as output comes when the panel closes."""

    def cost(output: bytes) -> float:
        start = time.process_time()
        guarded([output])
        return (time.process_time() - start) * 1e6 / output.count(b"\x1b[2J")

    rounds = [(cost(frames), cost(frames[: len(frames) // 10])) for _ in range(FLOODS)]
    many, few = map(statistics.median, zip(*rounds, strict=True))
    return Figure("A clearing frame, of 1,500 held behind the panel", many, "µs", few, "one of 150", 1.5)


@contextmanager
def hooks_pouring_in(scratch: Path) -> Iterator[None]:
    """From outside both hosts, so that the scheduler holds them against neither."""
    env = {**environment(scratch), "CULLY_SESSION": (scratch / "session").read_text().strip()}
    (scratch / "hooks").write_text(HOOK * 20)
    loop = ["sh", "-c", "while :; do cully hook generic <hooks; done"]
    with subprocess.Popen(loop, cwd=scratch, env=env, start_new_session=True) as pouring:
        try:
            yield
        finally:
            os.killpg(pouring.pid, signal.SIGKILL)
    replay = subprocess.check_output([CULLY, "replay", "--json"], cwd=scratch, env=env)
    if len(json.loads(replay)["steps"]) < 100:
        raise RuntimeError("The hooks were not recorded, so the echo was not measured under load.")


def echo(scratch: Path, *, hooks: bool) -> Figure:
    rounds = []
    with (
        hosts(scratch, '[ -z "$CULLY_SESSION" ] || echo "$CULLY_SESSION" >session; exec cat') as terminals,
        hooks_pouring_in(scratch) if hooks else nullcontext(),
    ):
        for _ in range(KEYS):
            times = []
            for terminal in terminals[:2]:
                time.sleep(0.002)
                times.append(terminal.seconds_until(b"~", b"~"))
            rounds.append(times)
    ours, theirs = (statistics.median(times) * 1e6 for times in zip(*rounds, strict=True))
    return Figure("Keystroke echo" + " while hooks pour in" * hooks, ours, "µs", theirs, "tmux", 1)


def measure(scratch: Path) -> Iterable[Figure]:
    if not shutil.which("tmux"):
        raise RuntimeError("The terminal's benchmarks need tmux as their baseline.")
    yield from throughput(scratch, "coloured logs", coloured_logs())
    yield from throughput(scratch, "agents' recordings", recordings())
    beside_tmux, beside_bare = throughput(scratch, "clearing frames", clearing_frames())
    yield from (as_at_release(beside_tmux), beside_bare)
    yield growth(clearing_frames())
    yield echo(scratch, hooks=False)
    yield echo(scratch, hooks=True)
