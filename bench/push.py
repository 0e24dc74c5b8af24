"""What judging a push costs in a large repository, beside judging the work tree. By processor time."""

import time
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.session import medians, processor_time, timed
from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox

FILES = 50_000


def _figure(box: Sandbox, what: str) -> Figure:
    time.sleep(2)  # a file's digest is cached only once it is that old
    box.cully("check")
    box.commit()
    line = f"refs/heads/topic {box.git('rev-parse', 'HEAD').strip()} refs/heads/topic {'0' * 40}\n"
    push, verify = timed([CULLY, "verify", "--push"], box, line.encode()), timed([CULLY, "verify"], box)
    ours, theirs = medians(processor_time(push), processor_time(verify), rounds=5)
    return Figure(what, ours, "ms", theirs, "`cully verify`", 1.5)


def measure(scratch: Path) -> Iterator[Figure]:
    box = Sandbox(scratch)
    for number in range(FILES):
        box.write(f"pkg{number % 500}/module{number}.py", f"VALUE = {number}\n" * 20)
    box.write("ci", "#!/bin/sh\n").chmod(0o755)
    box.write(".cully.toml", 'checks = ["./ci"]')
    box.write(".gitattributes", "*.bat text eol=crlf\n")
    box.commit()
    box.git("checkout", "-qb", "topic")
    box.write("pkg0/module0.py", "VALUE = None\n")
    yield _figure(box, f"`cully verify --push`, {FILES:,} files")
    box.write("build.bat", "echo\r\n")
    yield _figure(box, "The same with a file whose line ends Git converts")
