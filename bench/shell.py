"""The shell reader: a usual call, and how its time grows with the output and the command."""

import itertools
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median

from bench.figure import Figure
from cully.shell.reader import read_or_raise

EXAMPLES = Path(__file__).parents[1] / "tests/shell/examples"
_folders = itertools.count()


def _milliseconds(command: str, output: str, repeats: int = 3) -> float:
    """The least processor time. Each call has a folder of its own, so that none is served from the cache."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        read_or_raise(command, 0, output, f"/app/{next(_folders)}", "/app")
        times.append(time.process_time() - start)
    return min(times) * 1000


def _growth(what: str, size: int, call: Callable[[int], tuple[str, str]]) -> Figure:
    small, large = _milliseconds(*call(size // 10)), _milliseconds(*call(size))
    return Figure(what, large, "ms", small * 10, "ten times a tenth of it", 2)


def measure(scratch: Path) -> Iterable[Figure]:
    runs = [run for path in sorted(EXAMPLES.glob("*.json")) for run in json.loads(path.read_bytes())["runs"]]
    usual = median(
        _milliseconds(f"cd src && {run['command']} 2>&1 | tail -40", run["output"]) for run in runs
    )
    yield Figure("Reading a usual check, uncached", usual, "ms", None, "", 1, absolute=True)
    log = "".join(run["output"] for run in runs)
    yield _growth(
        "Reading 10 MB of output",
        10**7,
        lambda size: ("make test | cat", (log * (size // len(log) + 1))[:size]),
    )
    yield _growth(
        "Reading a 1 MB heredoc",
        10**6,
        lambda size: ("cat <<E\n" + "some text\n" * (size // 10) + "E\ntsc", ""),
    )
    yield _growth("Reading a 1 MB command", 10**6, lambda size: ("tsc && ls;" * (size // 10), ""))
