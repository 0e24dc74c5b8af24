"""Each target takes any bytes and raises only if Cully is at fault. `seeds` gives it somewhere to start."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cully.advisor.rules import Facts, advise
from cully.agents import registry
from cully.agents.reports import Gap, ShellStart
from cully.capture.events import EventMaker
from cully.capture.ledger import Ledger
from cully.capture.payloads import PayloadStream
from cully.config.project import ProjectConfig
from cully.describe.document import status_document
from cully.describe.health import health_of
from cully.describe.status import status_rows
from cully.describe.timeline import summary_text, timeline
from cully.insight.steps import steps_of
from cully.insight.tracker import summarise, track
from cully.install.wiring import locate
from cully.journal.event import Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.reader import UnreadableJournal, parse_journal
from cully.shell.reader import read_or_raise
from cully.tree.project import Project
from cully.views.terminal.guard import guarded

TESTS = Path(__file__).resolve().parent.parent / "tests"
ROOT = "/home/dev/project"
AGENTS = (*registry.NAMES, registry.GENERIC)
_COMMANDS = (
    "cd pkg && uv run pytest -q -k one 2>&1 | tail -3\0001 failed, 2 passed in 0.1s",
    "set -o pipefail; (go test ./... || true) | grep -v ok; echo $?\0--- FAIL: TestA\nFAIL\n1",
    "A='b c' timeout 5 bash -c \"npm run test && git commit -m 'x'\" > log\0Tests  3 passed (3)",
    "for p in a b; do cargo test; done\ncat <<E\n$(make lint)\nE\0test result: ok. 1 passed; 0 failed;",
)
_GENERIC = (
    {"tool": "shell", "command": "pytest | tail", "exit_code": 0, "output": "1 failed in 1s", "actor": "a"},
    {"tool": "shell", "command": "make test", "id": 1, "pending": True, "seconds": 2, "cwd": "pkg"},
    {"tool": "shell", "command": "make test", "id": 1, "exit_code": 2},
    {"tool": "file", "op": "move", "path": "a.py", "to": "b.py", "ok": True},
    {"tool": "context", "percent": 91},
    {"tool": "turn"},
)


def guard(data: bytes) -> None:
    size, stream = data[0] % 7 + 1 if data else 1, data[1:]
    assert guarded([stream]) == guarded(stream[at : at + size] for at in range(0, len(stream), size))


def shell(data: bytes) -> None:
    command, _, output = data[1:].decode(errors="surrogateescape").partition("\0")
    exit_code = (0, 1, 127, None)[data[0] % 4] if data else 0
    reading = read_or_raise(command, exit_code, output, ROOT, ROOT)
    assert reading.label is None or (reading.label.isprintable() and len(reading.label) < 200)
    assert reading.result != "passed" or all(check.result != "failed" for check in reading.checks)
    assert all(
        check.result == "failed" or not (check.failures or check.unstarted) for check in reading.checks
    )
    assert all((check.skipped or 0) >= 0 and len(check.failures) <= 8 for check in reading.checks)
    assert (reading.kind == "check") == bool(reading.checks)
    if exit_code is None and not output:
        assert all(check.result == "unknown" for check in reading.checks)


def _events(agent: str, data: bytes) -> list[Event]:
    decoder, stream, ledger = registry.decoder(agent, locate(Path(ROOT))), PayloadStream(), Ledger()
    maker = EventMaker(b"key", Project(Path(ROOT)), agent, ProjectConfig(), names=True)
    assert decoder
    reports = []
    for payload in (*stream.feed(data), *stream.finish()):
        if not isinstance(payload, Gap):
            # A path that a fuzzer makes up must not be opened: it could name any file or device.
            reports += decoder.decode(
                {key: value for key, value in payload.items() if key != "transcript_path"}
            )
            json.dumps(decoder.reply(payload, "nudge" if decoder.can_nudge(payload) else None))
    steps = (report for report in (*reports, *decoder.flush()) if not isinstance(report, ShellStart))
    return [event for report in steps for event in ledger.admit(maker.event(report, 1e9))]


def payloads(data: bytes) -> None:
    if b"persistedOutputPath" in data or b"output-file" in data:
        return
    lines = b"".join(map(encode, _events(AGENTS[data[0] % len(AGENTS)] if data else AGENTS[0], data[1:])))
    assert parse_journal(HEADER + lines).damaged == 0


def journal(data: bytes) -> None:
    try:
        events, damaged = parse_journal(data)
    except UnreadableJournal:
        return
    tracker = track(events)
    health = health_of(tracker, now=1e9, running=True, damaged=damaged)
    status_rows(health, "", "")
    json.dumps(status_document(health, "", None), allow_nan=False)
    advise(Facts(health, tracker, 1e9))
    timeline(steps_of(events))
    summary_text(health)


def _recordings() -> Iterator[bytes]:
    for path in sorted(TESTS.glob("views/terminal/recordings/*.raw")):
        data = path.read_bytes()
        yield from (data[:600], data[len(data) // 2 :][:600], data[-600:])


def _generic_lines() -> bytes:
    return "".join(json.dumps(payload) + "\n" for payload in _GENERIC * 3).encode()


def _payloads() -> Iterator[bytes]:
    for number, agent in enumerate(AGENTS):
        yield from (
            bytes([number]) + path.read_bytes() for path in sorted(TESTS.glob(f"agents/{agent}/**/*.json"))
        )
    yield bytes([len(AGENTS) - 1]) + _generic_lines()


def _journals() -> Iterator[bytes]:
    events = _events(registry.GENERIC, _generic_lines())
    for kept in (events[:4], events, [summarise(events[:8]), *events[8:12]]):
        yield HEADER + b"".join(map(encode, kept))


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Callable[[], Iterator[bytes]]
    holds_json: bool = False


TARGETS = {
    "guard": Target(guard, _recordings),
    "shell": Target(shell, lambda: (b"\0" + command.encode() for command in _COMMANDS)),
    "payloads": Target(payloads, _payloads, holds_json=True),
    "journal": Target(journal, _journals, holds_json=True),
}
