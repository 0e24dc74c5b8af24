"""What judging a push costs in a large repository, beside judging the work tree."""

from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.projects import project, settle
from bench.session import medians, timed
from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox

FILES = 50_000


def _figure(box: Sandbox, what: str) -> Figure:
    settle()
    box.cully("check")
    box.commit()
    line = f"refs/heads/topic {box.git('rev-parse', 'HEAD').strip()} refs/heads/topic {'0' * 40}\n"
    push, verify = timed([CULLY, "verify", "--push"], box, line.encode()), timed([CULLY, "verify"], box)
    ours, theirs = medians(push, verify, rounds=9)
    return Figure(what, ours, "ms", theirs, "`cully verify`", 1.5)


def measure(scratch: Path) -> Iterator[Figure]:
    box = project(scratch / "large", FILES)
    box.write(".gitattributes", "*.bat text eol=crlf\n")
    box.commit()
    box.git("checkout", "-qb", "topic")
    box.write("pkg0/module0.py", "VALUE = None\n")
    yield _figure(box, f"`cully verify --push`, {FILES:,} files")
    box.write("build.bat", "echo\r\n")
    yield _figure(box, "The same with a file whose line ends Git converts")
