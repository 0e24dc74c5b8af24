"""What the verdict costs: with many stored sessions, and in a very large repository."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.session import medians, processor_time, timed
from tests.support.programs import CULLY
from tests.support.sandbox import TURN, Sandbox, edit, read
from tests.support.story import failing, passing

SESSIONS = 1000
FILES = 100_000
PACKAGES = 200
CHECKED_FILES = 5000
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


def _workspace(folder: Path, packages: int, files: int) -> Sandbox:
    """Each package uses the one before it, in chains of ten. All have passed, and then the first changed."""
    folder.mkdir()
    box = Sandbox(folder)
    box.write("package.json", json.dumps({"workspaces": ["packages/*"]}))
    box.write("../tools/npm", "#!/bin/sh\n").chmod(0o755)
    box.env["PATH"] = f"{box.folder}/tools:{box.env['PATH']}"
    for number in range(packages):
        needs = {f"@shop/p{number - 1}": "*"} if number % 10 else {}
        manifest = {"name": f"@shop/p{number}", "scripts": {"test": "node --test"}, "dependencies": needs}
        box.write(f"packages/p{number}/package.json", json.dumps(manifest))
        imports = "".join(f"import '{name}';\n" for name in needs)
        for name in ("index.test", *(f"part{each}" for each in range(files // packages - 2))):
            box.write(f"packages/p{number}/{name}.js", imports + f"export const name = '{name}';\n" * 100)
    box.commit()
    box.git("checkout", "-qb", "work")
    box.cully("check")
    box.write("packages/p0/part0.js", "export const name = 'changed';\n")
    box.cully("check")
    time.sleep(2)
    return box


def _with_packages(scratch: Path) -> Iterator[Figure]:
    one, many = (
        _workspace(scratch / "package", 1, 5),
        _workspace(scratch / "packages", PACKAGES, 5 * PACKAGES),
    )
    alone, verify, listing = medians(
        processor_time(timed([CULLY, "verify"], one)),
        processor_time(timed([CULLY, "verify"], many)),
        processor_time(timed([CULLY, "check", "--list"], many)),
        rounds=10,
    )
    for name, ours in (("verify", verify), ("check --list", listing)):
        what = f"`cully {name}` with {PACKAGES} packages, processor time"
        yield Figure(what, ours, "ms", alone, "`cully verify` with one", 2)


def _added_to_a_check(scratch: Path) -> Figure:
    box = _project(scratch / "checked", CHECKED_FILES)
    box.write("ci", "#!/bin/sh\n").chmod(0o755)
    box.write(".cully.toml", 'checks = ["./ci"]')

    def after_an_edit() -> float:
        box.write("pkg0/module0.py", f"VALUE = {time.time()}\n")
        return processor_time(timed([CULLY, "check"], box))()

    ours, bare = medians(after_an_edit, processor_time(timed(["./ci"], box)), rounds=10)
    what = f"What `cully check` adds to a check in {CHECKED_FILES:,} files, processor time"
    return Figure(what, ours - bare, "ms", None, "", 300, absolute=True)


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _with_packages(scratch)
    yield _added_to_a_check(scratch)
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
