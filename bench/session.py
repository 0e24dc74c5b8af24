"""What a session costs: its start, its hooks, its events, its status, and its idle time."""

import contextlib
import json
import os
import pty
import resource
import statistics
import subprocess
import sys
import termios
import time
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figure import Figure
from bench.release import as_at_release
from cully.capture import hook_client
from cully.journal import live
from tests.support.conversations import Claude, recorders
from tests.support.programs import CULLY, REPOSITORY
from tests.support.running import RunningSession, children
from tests.support.sandbox import TURN, Sandbox, edit, eventually, read, shell
from tests.support.story import failing, passing

ROUNDS = 60
IDLE_SECONDS = 65
HOOK_TARGET = 0.6
PAYLOADS = REPOSITORY / "tests/agents/claude/payloads"


def medians(*contenders: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """In turns, so that a busy moment slows all alike."""
    samples = [[contender() for contender in contenders] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def timed(command: list, box: Sandbox, payload: bytes = b"", **variables: str) -> Callable[[], float]:
    def run() -> float:
        began = time.perf_counter()
        environment = {**box.env, **variables}
        subprocess.run(
            command, cwd=box.project, env=environment, input=payload, capture_output=True, check=True
        )
        return (time.perf_counter() - began) * 1000

    return run


def processor_time(run: Callable[[], float]) -> Callable[[], float]:
    """Of a command and all that it starts, in milliseconds."""

    def measured() -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run()
        return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000

    return measured


def _work(count: int) -> list[dict]:
    """A usual mix, with files and commands that differ."""
    mix = [
        lambda n: read(f"src/module_{n % 300}.py"),
        lambda n: shell(f"rg name_{n} src | head -20"),
        lambda n: edit(f"src/module_{n % 300}.py"),
        lambda n: failing("pytest -q 2>&1 | tail -5"),
        lambda n: read(f"tests/test_{n % 100}.py"),
        lambda n: edit(f"src/module_{n % 300}.py"),
        lambda n: passing(),
        lambda n: shell("git status --short"),
    ]
    return [mix[n % len(mix)](n) for n in range(count)]


@contextlib.contextmanager
def _on_a_terminal(box: Sandbox, *words: str) -> Iterator[tuple[subprocess.Popen, int]]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (30, 100))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [CULLY, *words], cwd=box.project, env=box.env, start_new_session=True, **streams
    )
    os.close(theirs)
    try:
        yield process, ours
    finally:
        os.write(ours, b"\n")
        with contextlib.suppress(OSError):
            while os.read(ours, 65536):
                pass
        process.wait()
        live.await_endings(box.cully_home)
        os.close(ours)


def _read_until(terminal: int, mark: bytes) -> bytes:
    seen = b""
    while mark not in seen:
        seen += os.read(terminal, 65536)
    return seen


def _stand_in(box: Sandbox) -> None:
    """A `claude` that starts at once, so that the launch takes the whole of that adapter's path."""
    program = box.home / "bin/claude"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "<$CULLY_SESSION> started"; read line\n')
    program.chmod(0o755)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"


def _start_up(box: Sandbox, python: str) -> Figure:
    def launch() -> float:
        began = time.perf_counter()
        with _on_a_terminal(box, "run", "claude") as (_, terminal):
            _read_until(terminal, b"started")
            return (time.perf_counter() - began) * 1000

    ours, bare = medians(launch, timed([python, "-c", "pass"], box), rounds=30)
    return Figure("`cully run` until the agent starts", ours, "ms", bare, "`python -c pass`", 10)


def _payload(box: Sandbox, name: str) -> dict:
    text = (PAYLOADS / f"{name}.json").read_text()
    payload: dict = json.loads(text.replace("/home/dev/project", str(box.project)))
    payload.pop("tool_use_id", None)  # or every call after the first would be dropped as a repeat
    return payload


def when_quiet(*parts: Callable[[], float]) -> Callable[[], float]:
    """A check's fingerprint would slow the next turn."""
    return lambda: sum(time.sleep(0.05) or part() for part in parts)


def _before(box: Sandbox, call: dict) -> dict:
    return _payload(box, "pre-bash") | {"tool_input": call["tool_input"]}


def check_payloads(box: Sandbox) -> list[dict]:
    check = _payload(box, "post-bash-pytest-tail-masked")
    return [_before(box, check), check]


def _shim(box: Sandbox, python: str) -> Iterator[Figure]:
    look, command = _payload(box, "post-read"), _payload(box, "post-bash-grep-no-match")
    bare = when_quiet(timed([python, "-I", "-S", "-c", "pass"], box))
    with RunningSession(box) as session:
        hook = [box.cully_home / "bin/hook", "claude"]
        for what, payloads, target in (
            ("the start of a command", [_before(box, command)], HOOK_TARGET),
            ("a file that was read", [look], HOOK_TARGET),
            ("an edit", [_payload(box, "post-edit")], HOOK_TARGET),
            ("a command", [command], HOOK_TARGET),
            ("the status line", [_payload(box, "statusline")], HOOK_TARGET),
            ("a picture of 1 MB that was read", [look | {"base64": "A" * 1_000_000}], None),
        ):
            shims = (
                timed(hook, box, json.dumps(each).encode(), CULLY_SESSION=session.id) for each in payloads
            )
            ours, theirs = medians(when_quiet(*shims), bare)
            yield Figure(f"The hook shim, for {what}", ours, "ms", theirs, "`python -I -S -c pass`", target)


def _event_cost(box: Sandbox) -> Iterator[Figure]:
    def next_events(session: RunningSession) -> Callable[[], float]:
        def send() -> float:
            os.environ["CULLY_SESSION"] = session.id
            began = time.perf_counter()
            for payload in _work(8):
                hook_client.send("generic", json.dumps(payload).encode())
            took = (time.perf_counter() - began) * 1000 / 8
            time.sleep(0.05)
            return took

        return send

    with RunningSession(box) as young, RunningSession(box) as old, RunningSession(box) as full:
        young.send(*_work(100))
        old.send(*_work(20_000))
        while full.journal.stat().st_size < 3.9 * 2**20:
            full.send(*_work(400))
        early, late, nearly_full = medians(*map(next_events, (young, old, full)))
    del os.environ["CULLY_SESSION"]
    yield Figure("An event at the 20,000th", late, "ms", early, "at the 100th", 1.2)
    yield Figure("An event on a nearly full journal", nearly_full, "ms", early, "at the 100th", 1.2)


def _status(box: Sandbox, python: str) -> Figure:
    with RunningSession(box) as session:
        for _ in range(125):  # in one batch, their readings would pile up behind the session's end
            session.send(*_work(80))
    *_, journal = sorted(box.cully_home.glob("journals/*/*.jsonl"))
    opening = b"".join(journal.read_bytes().splitlines(keepends=True)[:50])
    for number in range(1000):
        journal.with_name(f"{1_700_000_000_000 + number}-{number:012x}.jsonl").write_bytes(opening)
    status = box.json("status")
    assert (status["edits"], status["verification"]) == (2500, "passed")
    ours, bare = medians(timed([CULLY, "status"], box), timed([python, "-c", "pass"], box), rounds=30)
    return Figure(
        "`cully status` on 10,000 events, 1,000 other sessions", ours, "ms", bare, "`python -c pass`", 12
    )


def _processor_seconds(pid: int) -> float:
    """With that of its finished children, such as Git."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _own_megabytes(pid: int) -> float:
    """What it alone holds, and its share of the pages that it has in common with other processes."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(rollup.partition("Pss:")[2].split()[0]) * 1024 / 1e6


@contextlib.contextmanager
def _memory_server(box: Sandbox) -> Iterator[int]:
    """As an agent leaves it after one recall."""
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "cully_context", "arguments": {}}},
    ]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([box.cully_home / "bin/mcp"], cwd=box.project, env=box.env, **streams) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            assert "id" not in message or "result" in json.loads(server.stdout.readline())
        yield server.pid


def _conversation(box: Sandbox) -> int:
    """The recorder of a conversation that has had 1,000 events."""
    claude = Claude(box, "idle")
    claude.begin()
    (recorder,) = recorders(box)
    (session,) = (each.id for each in live.running_sessions(box.cully_home) if each.conversation)
    box.cully("hook", "generic", stdin=_lines(1000), env={"CULLY_SESSION": session})
    return recorder


def _lines(count: int) -> str:
    return "".join(json.dumps(payload) + "\n" for payload in (*_work(count), TURN))


def _await_rest(processes: list[int]) -> None:
    """The checks among the events are still being filed when their hook has returned."""
    used = -1.0
    while (now := sum(map(_processor_seconds, processes))) - used > 0.05:
        used = now
        time.sleep(2)


def _idle(box: Sandbox, python: str) -> Iterator[Figure]:
    bare = subprocess.Popen([python, "-c", "input()"], stdin=subprocess.PIPE)
    with _on_a_terminal(box, "run", "claude") as (pump, terminal), _memory_server(box) as server:
        session = _read_until(terminal, b"started").rpartition(b"> started")[0][-12:].decode()
        box.cully("hook", "generic", stdin=_lines(1000), env={"CULLY_SESSION": session})
        always = [_conversation(box), server]
        hosted = [pump.pid, *children(pump.pid), server]  # the recorder, and the fork that leads the terminal
        kinds = {"`cully run`": hosted, "`setup --always`": always}
        _await_rest([*hosted, *always])
        before = {kind: sum(map(_processor_seconds, processes)) for kind, processes in kinds.items()}
        time.sleep(IDLE_SECONDS)
        baseline = _resident_megabytes(bare.pid)
        for kind, processes in kinds.items():
            name, resident = (
                f"An idle session's memory under {kind}",
                list(map(_resident_megabytes, processes)),
            )
            figure = Figure(name, sum(resident), "MB", baseline, "bare Python", None)
            yield as_at_release(figure)
            yield figure._replace(what="The same without the memory server", value=sum(resident[:-1]))
            shared_once = sum(map(_own_megabytes, processes))
            yield figure._replace(what="The same with it, and shared pages once", value=shared_once)
            share = (sum(map(_processor_seconds, processes)) - before[kind]) / IDLE_SECONDS * 100
            yield Figure(
                f"An idle session's share of a core under {kind}", share, "%", None, "", 0.2, absolute=True
            )
    Claude(box, "idle").hook("SessionEnd")
    eventually(lambda: not recorders(box))
    bare.communicate(b"\n")


def _always(box: Sandbox, python: str) -> Iterator[Figure]:
    box.cully("setup", "--always", "--agent", "claude")
    claude, bare = Claude(box), timed([python, "-I", "-S", "-c", "pass"], box)

    def hook(event: str, **fields: object) -> Callable[[], float]:
        return timed(["/bin/sh", "-c", claude.line(event)], box, claude.payload(event, **fields).encode())

    def first_hook() -> float:
        took = hook("SessionStart", source="startup")()
        hook("SessionEnd")()
        eventually(lambda: not recorders(box))
        return took

    ours, theirs = medians(first_hook, bare, rounds=10)
    yield Figure("A conversation's first always-on hook", ours, "ms", theirs, "`python -I -S -c pass`", None)
    claude.begin()
    read_file = hook(
        "PostToolUse", tool_name="Read", tool_input={"file_path": str(box.project / "src/module_1.py")}
    )
    ours, theirs = medians(read_file, bare)
    yield Figure(
        "An always-on hook, for a tool event", ours, "ms", theirs, "`python -I -S -c pass`", HOOK_TARGET
    )
    claude.passes()
    lines = [
        timed([CULLY, "status", "--line"], box),
        timed([CULLY, "status", "--line"], box, CULLY_HOME=str(box.home / "none")),
    ]
    line, empty, theirs = medians(*lines, timed([python, "-c", "pass"], box), rounds=20)
    yield Figure("`cully status --line`", line, "ms", theirs, "`python -c pass`", 12)
    yield Figure("`cully status --line` with no session", empty, "ms", theirs, "`python -c pass`", None)
    claude.hook("SessionEnd")
    eventually(lambda: not recorders(box))


def measure(scratch: Path) -> Iterator[Figure]:
    venv.create(scratch / "empty", symlinks=True)
    python = str(scratch / "empty/bin/python")
    box = Sandbox(scratch)
    for number in range(300):
        box.write(f"src/module_{number}.py", f"value = {number}\n")
    box.commit()
    _stand_in(box)
    yield _start_up(box, python)
    yield from _shim(box, python)
    yield from _always(box, python)
    yield from _event_cost(box)
    yield _status(box, python)
    if sys.platform == "linux":
        yield from _idle(box, python)
