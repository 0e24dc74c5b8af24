"""What the verdict costs: with many stored sessions, and in a very large repository."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.session import medians, timed
from tests.support.programs import CULLY
from tests.support.sandbox import TURN, Sandbox, edit, read
from tests.support.story import failing, passing

SESSIONS = 1000
FILES = 100_000
WORK = [read(), edit(), failing(), edit(), passing("ruff check ."), passing(), TURN]


def _project(folder: Path, files: int) -> Sandbox:
    folder.mkdir()
    box = Sandbox(folder)
    for number in range(files):
        box.write(f"pkg{number % 500}/module{number}.py", f"VALUE = {number}\n" * 100)
    box.commit()
    time.sleep(2)  # a file's digest is cached only once it is that old
    return box


def _add_earlier_sessions(box: Sandbox) -> None:
    """Copies of the real one, each at an earlier time and on content of its own."""
    (journal,) = box.cully_home.glob("journals/*/*.jsonl")
    header, *lines = journal.read_text().splitlines()
    for number in range(1, SESSIONS):
        events = list(map(json.loads, lines))
        for event in events:
            event["time"] -= 60 * number
            event.update({"tree": f"{number:024x}"} if "tree" in event else {})
        name = f"{round(events[0]['time'] * 1000)}-{number:012x}.jsonl"
        journal.with_name(name).write_text("\n".join([header, *map(json.dumps, events), ""]))


def measure(scratch: Path) -> Iterator[Figure]:
    one, many = _project(scratch / "one", 200), _project(scratch / "many", 200)
    for box in (one, many):
        box.record(*WORK)
    _add_earlier_sessions(many)
    verify, status = timed([CULLY, "verify"], many), timed([CULLY, "status"], one)
    cold = verify()
    ours, theirs = medians(verify, status, rounds=30)
    baseline = "`cully status` with one"
    yield Figure(f"`cully verify` with {SESSIONS:,} stored sessions", ours, "ms", theirs, baseline, 1.5)
    yield Figure("The same with no cache", cold, "ms", theirs, baseline, None)

    large = _project(scratch / "large", FILES)
    large.write("ci", "#!/bin/sh\n").chmod(0o755)
    large.write(".cully.toml", 'checks = ["./ci"]')
    first = timed([CULLY, "check"], large)()
    ours, git = medians(timed([CULLY, "verify"], large), timed(["git", "status"], large), rounds=5)
    yield Figure(f"`cully verify` on {FILES:,} files", ours, "ms", git, "`git status`", None)
    yield Figure(
        "The first `cully check` there, which reads every file", first, "ms", git, "`git status`", None
    )
