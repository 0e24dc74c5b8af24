"""What the verdict costs: with many packages, and with many stored sessions."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.projects import project, settle, workspace
from bench.session import medians, processor_time, timed
from tests.support.programs import CULLY
from tests.support.sandbox import TURN, Sandbox, edit, read
from tests.support.story import failing, passing

SESSIONS = 1000
PACKAGES = 200
WORK = [read(), edit(), failing(), edit(), passing("ruff check ."), passing(), TURN]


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


def _checked(folder: Path, packages: int) -> Sandbox:
    """All have passed, and then the first changed."""
    box = workspace(folder, packages)
    box.cully("check")
    box.write("packages/p0/part0.js", "export const name = 'changed';\n")
    box.cully("check")
    settle()
    return box


def _with_packages(scratch: Path) -> Iterator[Figure]:
    one, many = _checked(scratch / "package", 1), _checked(scratch / "packages", PACKAGES)
    alone, verify, listing = medians(
        processor_time(timed([CULLY, "verify"], one)),
        processor_time(timed([CULLY, "verify"], many)),
        processor_time(timed([CULLY, "check", "--list"], many)),
        rounds=10,
    )
    for name, ours in (("verify", verify), ("check --list", listing)):
        what = f"`cully {name}` with {PACKAGES} packages, processor time"
        yield Figure(what, ours, "ms", alone, "`cully verify` with one", 2)


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _with_packages(scratch)
    one, many = project(scratch / "one", 200), project(scratch / "many", 200)
    for box in (one, many):
        (box.project / ".cully.toml").unlink()
        box.record(*WORK)
    _add_earlier_sessions(many)
    verify, status = timed([CULLY, "verify"], many), timed([CULLY, "status"], one)
    cold = verify()
    ours, theirs = medians(verify, status, rounds=30)
    baseline = "`cully status` with one"
    yield Figure(f"`cully verify` with {SESSIONS:,} stored sessions", ours, "ms", theirs, baseline, 1.5)
    yield Figure("The same with no cache", cold, "ms", theirs, baseline, None)
