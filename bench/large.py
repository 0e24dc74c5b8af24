"""What large repositories cost, beside `git status` there, and how the cost grows."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figure import Figure
from bench.projects import change, project, settle, workspace
from bench.session import check_payloads, medians, processor_time, timed, when_quiet
from cully.verdict.store import FILE_NAME, RUNS_KEPT, folder_of
from tests.support.programs import CULLY
from tests.support.running import RunningSession
from tests.support.sandbox import Sandbox

FILES = 50_000
PACKAGES = 2000
# A child's peak starts at the size of its parent, so the parent is a small one.
_PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def _after(step: Callable[[], object], run: Callable[[], float]) -> Callable[[], float]:
    return lambda: (step(), run())[1]


def _in_many_files(box: Sandbox) -> Iterator[Figure]:
    git, check, verify = (
        timed(each, box) for each in (["git", "status"], [CULLY, "check"], [CULLY, "verify"])
    )
    forget = lambda: shutil.rmtree(box.cully_home, ignore_errors=True)  # noqa: E731
    ours, bare, theirs = medians(_after(forget, check), timed(["./ci"], box), git, rounds=7)
    yield Figure(
        f"What the first `cully check` adds, {FILES:,} files", ours - bare, "ms", theirs, "`git status`", 10
    )
    change(box)
    check()
    ours, theirs = medians(verify, git, rounds=15)
    yield Figure("`cully verify` there, after an edit and a check", ours, "ms", theirs, "`git status`", 4)
    ours, theirs = medians(_after(lambda: box.git("add", "-A", "--renormalize", "ci"), verify), git, rounds=5)
    yield Figure("The same just after Git has written its index", ours, "ms", theirs, "`git status`", None)


def _around_a_check(box: Sandbox) -> Iterator[Figure]:
    edit, files = lambda: change(box), f"{FILES // 10:,} files"
    check = timed([CULLY, "check"], box)
    ours, used, bare = medians(
        _after(edit, check), _after(edit, processor_time(check)), timed(["./ci"], box), rounds=15
    )
    what = f"What `cully check` adds to a check, {files}"
    yield Figure(what, ours - bare, "ms", None, "", 300, absolute=True)
    yield Figure("The same in processor time", used - bare, "ms", None, "", None)
    with RunningSession(box) as session:
        hook = [box.cully_home / "bin/hook", "claude"]
        hooks = [
            timed(hook, box, json.dumps(each).encode(), CULLY_SESSION=session.id)
            for each in check_payloads(box)
        ]
        ours, theirs = medians(
            _after(edit, when_quiet(*hooks)), when_quiet(timed(["git", "status"], box)), rounds=30
        )
    yield Figure(f"The two hooks of a check, {files}", ours, "ms", theirs, "`git status`", 5)


def _growth(what: str, words: list[str], small: Sandbox, large: Sandbox) -> Iterator[Figure]:
    def peak(box: Sandbox) -> float:
        command = [sys.executable, "-IS", "-c", _PEAK, CULLY, *words]
        output = subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=True).stdout
        return int(output.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)

    name = f"`cully {' '.join(words)}` with {what}"
    few, many = medians(*(timed([CULLY, *words], box) for box in (small, large)), rounds=5)
    yield Figure(f"{name}: time", many, "ms", few, "a tenth of them", 10)
    yield Figure(f"{name}: peak memory", peak(large), "MB", peak(small), "a tenth of them", 10)


def _with_runs(folder: Path, count: int) -> Sandbox:
    """Copies of a real one, each at an earlier time and on content of its own."""
    box = project(folder, 200)
    box.cully("check")
    store = folder_of(box.cully_home, box.project) / FILE_NAME
    *header, line = store.read_text().splitlines()
    run = json.loads(line)
    earlier = (
        run
        | {
            "time": run["time"] - age,
            "content": f"{age:032x}",
            "inputs": dict.fromkeys(run["inputs"], f"{age:032x}"),
        }
        for age in range(count - 1, 0, -1)
    )
    store.write_text("\n".join([*header, *map(json.dumps, earlier), line, ""]))
    return box


def measure(scratch: Path) -> Iterator[Figure]:
    small, large = project(scratch / "small", FILES // 10), project(scratch / "large", FILES)
    yield from _in_many_files(large)
    yield from _around_a_check(small)
    small.cully("check")
    yield from _growth(f"{FILES:,} files", ["verify"], small, large)
    small, large = (workspace(scratch / f"packages{count}", count) for count in (PACKAGES // 10, PACKAGES))
    settle()
    for box in (small, large):
        box.cully("check", "--only", "p0")
    yield from _growth(f"{PACKAGES:,} packages", ["check", "--list"], small, large)
    small, large = (_with_runs(scratch / f"runs{count}", count) for count in (RUNS_KEPT // 10, RUNS_KEPT))
    yield from _growth(f"{RUNS_KEPT:,} stored runs", ["verify"], small, large)
