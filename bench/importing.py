"""`cully import` of 100 MB, beside a bare `json.loads` pass over the same file, and its peak memory.

The transcripts are composed to be as dense as public ones: a tool call every 7 kB or so, of which
half (Claude Code) or most (Codex) are shell commands, a quarter of those checks. Nearly every command
line differs from the others, so that no cache flatters the result.

CULLY_BENCH_TRANSCRIPTS names a folder of real transcripts to measure as well.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any

from bench.figure import Figure
from bench.release import as_at_release
from cully.history.sources import named_threads

CULLY = str(Path(sys.executable).with_name("cully"))
MEGABYTES = 100
TURNS = 5
TARGET = 1.5
BARE = """import json, sys
for path in sys.argv[1:]:
    for line in open(path, 'rb'):
        try: json.loads(line)
        except ValueError: pass"""
FOLDER = "/home/dev/project"

Row = dict[str, Any]

_CHECKS = ("pytest -q tests/test_{}.py 2>&1 | tail -20", "cd pkg && go test ./{}/...", "npm test")
_OTHERS = (
    'rg -n "handle_{}" src | head -40',
    "sed -n '1,220p' src/{}.py",
    "git status --short",
    "git diff --stat -- src/{}.py && git log --oneline -5",
    "ls -la src/{}",
)


def _prose(random_: random.Random, size: int) -> str:
    lines = (f'    value_{random_.randrange(999)} = lookup("key", default=None)  # why\n' for _ in range(8))
    return ("".join(lines) * (size // 400 + 1))[:size]


def _command(random_: random.Random) -> tuple[str, int, str]:
    name, output = f"part{random_.randrange(10**6)}", _prose(random_, random_.randrange(3000))
    if random_.random() > 0.25:
        return random_.choice(_OTHERS).format(name), 0, output
    failed = random_.random() < 0.2
    summary = "1 failed, 11 passed in 0.52s" if failed else "12 passed in 0.48s"
    return random_.choice(_CHECKS).format(name), int(failed), f"{output}\n{summary}\n"


def _claude_rows(random_: random.Random, number: int) -> Iterator[Row]:
    def row(kind: str, block: Row, **more: Any) -> Row:
        message: Row = {"role": kind, "content": [block]}
        if kind == "assistant":
            counts = ("input", "output", "cache_creation_input", "cache_read_input")
            usage = {f"{name}_tokens": number for name in counts} | {"cache_creation": {"5m": 0, "1h": 0}}
            message |= {"id": f"msg_{number}", "model": "model", "stop_reason": None, "usage": usage}
        ids = {name: f"{random_.getrandbits(144):036x}" for name in ("uuid", "parentUuid", "requestId")}
        session = {"sessionId": "bench", "cwd": FOLDER, "gitBranch": "main", "version": "2.1.0"}
        return {**ids, **session, "isSidechain": False, "type": kind, "message": message, **more}

    path = f"{FOLDER}/src/{number % 20}/part{number % 300}.py"
    if random_.random() < 0.55:
        command, code, output = _command(random_)
        tool, arguments, details = "Bash", {"command": command}, {"stdout": output, "stderr": ""}
        output = f"Exit code {code}\n{output}" if code else output
    else:
        code, output = 0, _prose(random_, random_.randrange(4000))
        tool, arguments, details = random_.choice(("Read", "Edit")), {"file_path": path}, {"content": output}
    call_id = f"toolu_{number}"
    yield row("assistant", {"type": "text", "text": _prose(random_, 1200)})
    yield row("assistant", {"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": bool(code)}
    yield row("user", result, toolUseResult=details)


def _codex_rows(random_: random.Random, number: int) -> Iterator[Row]:
    if not number:
        yield {"type": "session_meta", "payload": {"id": "bench", "cwd": FOLDER, "history_mode": "paginated"}}
    command, code, output = _command(random_)
    if random_.random() < 0.85:
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command], "exit_code": code}
        item |= {"cwd": f"file://{FOLDER}", "aggregated_output": output}
    else:
        change = {"type": "update", "unified_diff": output}
        item = {"type": "FileChange", "changes": {f"{FOLDER}/src/part{number % 300}.py": change}}
    call = {"call_id": f"call_{number}"}
    script = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
    usage = {
        f"{name}_tokens": 20_000 + number * 500 % 200_000 for name in ("input", "cached", "output", "total")
    }
    info = {"total_token_usage": usage, "last_token_usage": usage, "model_context_window": 258_400}
    for kind, payload in (
        ("response_item", {"type": "reasoning", "encrypted_content": random_.randbytes(1300).hex()}),
        ("response_item", {"type": "custom_tool_call", "name": "exec", "input": script, **call}),
        (
            "event_msg",
            {"type": "item_completed", "item": {"id": f"exec-{number}", "status": "completed", **item}},
        ),
        ("response_item", {"type": "custom_tool_call_output", "output": [{"text": output}], **call}),
        ("event_msg", {"type": "token_count", "info": info}),
    ):
        yield {"type": kind, "payload": payload}


def _dense_rows(random_: random.Random, number: int) -> Iterator[Row]:
    session = {"sessionId": "bench", "cwd": FOLDER}
    edit = {"file_path": f"{FOLDER}/src/a/package/with/some/depth/to/it/part{number}.py"}
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": "Edit", "input": edit}
    result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": _prose(random_, 200)}
    yield {**session, "type": "assistant", "message": {"content": [use]}}
    yield {**session, "type": "user", "message": {"content": [result]}}


def compose(path: Path, rows: Callable[[random.Random, int], Iterator[Row]], megabytes: int) -> Path:
    random_, number, size = random.Random(1), 0, 0
    with path.open("w") as file:
        while size < megabytes * 10**6:
            moment = datetime.fromtimestamp(1_780_000_000 + 5 * number, UTC).isoformat()
            size += sum(
                file.write(json.dumps({"timestamp": moment, **row}) + "\n") for row in rows(random_, number)
            )
            number += 1
    return path


def _start(argv: list[str], scratch: Path) -> subprocess.Popen[bytes]:
    environment = {"HOME": str(scratch), "CULLY_HOME": str(scratch / "home"), "CULLY_EVAL_INTERVAL": "off"}
    return subprocess.Popen(argv, cwd=scratch, env=environment, stdout=subprocess.DEVNULL)


def _finish(process: subprocess.Popen[bytes]) -> None:
    if process.wait():
        raise subprocess.CalledProcessError(process.returncode, process.args)


def _seconds(argv: list[str], scratch: Path) -> float:
    shutil.rmtree(scratch / "home", ignore_errors=True)
    began = time.perf_counter()
    _finish(_start(argv, scratch))
    return time.perf_counter() - began


def _speed(title: str, files: list[Path], scratch: Path) -> Figure:
    bare, cully = [sys.executable, "-c", BARE], [CULLY, "import"]
    turns = [[_seconds([*argv, *map(str, files)], scratch) for argv in (bare, cully)] for _ in range(TURNS)]
    baseline, seconds = map(median, zip(*turns, strict=True))
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    return Figure(f"import {megabytes:.0f} MB, {title}", seconds, "s", baseline, "json.loads", TARGET)


def _peak_megabytes(file: Path, scratch: Path) -> float:
    """Sampled, because a child's `ru_maxrss` starts at the size of its parent."""
    shutil.rmtree(scratch / "home", ignore_errors=True)
    process, peak = _start([CULLY, "import", str(file)], scratch), 0
    while process.poll() is None:
        peak = max(peak, int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])))
        time.sleep(0.01)
    _finish(process)
    return peak / 1e3


def measure(scratch: Path) -> Iterable[Figure]:
    file = scratch / "transcript.jsonl"
    for title, rows in (("Claude Code", _claude_rows), ("Codex", _codex_rows)):
        yield as_at_release(_speed(title, [compose(file, rows, MEGABYTES)], scratch))
    if folder := os.environ.get("CULLY_BENCH_TRANSCRIPTS"):
        threads, _ = named_threads(Path(folder).resolve().rglob("*.jsonl"))
        if not (files := [transcript.path for thread in threads for transcript in thread.files]):
            raise SystemExit(f"CULLY_BENCH_TRANSCRIPTS: there is no transcript in {folder}.")
        yield _speed(f"{len(files)} real transcripts", files, scratch)

    # Folding a full journal sets the peak, so both files of edits hold enough to fill one.
    for title, rows in (("edits", _dense_rows), ("shell calls", _codex_rows)):
        small, large = (
            _peak_megabytes(compose(file, rows, size), scratch) for size in (MEGABYTES // 4, MEGABYTES)
        )
        yield Figure(
            f"import's peak memory, {MEGABYTES} MB of {title}", large, "MB", small, "a quarter of it", 1.2
        )
    file.unlink()
