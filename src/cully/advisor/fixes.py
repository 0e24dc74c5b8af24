"""Lasting fixes: a rule in a marked block of the instruction file that the agent reads."""

import codecs
import difflib
import os
import re
from pathlib import Path
from typing import NamedTuple

from cully.advisor.rules import FixName
from cully.agents import registry
from cully.base.encoding import encoding_of
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.checks.finding import checks_at
from cully.config.home import write_atomic
from cully.config.project import load_config

FILE_LIMIT = 1 << 20
_COMMON_FILE = "AGENTS.md"

_RULES: dict[FixName, str] = {
    "check-after-edits": "After editing code, run {check} and read the result before you call the work done.",
    "check-before-commit": "Before you commit or push, run {check}. Do not commit or push while it fails.",
    "visible-results": (
        "Keep the result of {check} visible: do not follow it with `| head`, `| grep` or `|| true`. "
        "To shorten the output, use `set -o pipefail` and `| tail`."
    ),
}
FIXES = tuple(_RULES)


class FileChange(NamedTuple):
    path: Path
    name: str
    """Relative to the project."""
    before: bytes | None
    after: bytes | None
    """None where there is no file."""

    def diff(self) -> list[str]:
        """Printable lines."""
        old, new = (
            (data or b"").decode("utf-8-sig", "surrogateescape") for data in (self.before, self.after)
        )
        names = [
            "/dev/null" if data is None else f"{side}/{self.name}"
            for side, data in (("a", self.before), ("b", self.after))
        ]
        lines = difflib.unified_diff(old.splitlines(), new.splitlines(), names[0], names[1], lineterm="")
        return [printable(line.expandtabs(4)) for line in lines]

    def write(self) -> None:
        if _read(self.path) != self.before:
            raise CullyError(
                f"{self.name} changed while you were deciding; nothing was written.", "Try again."
            )
        if self.after is None:
            self.path.unlink()
        else:
            write_atomic(self.path, self.after, self._mode())

    def _mode(self) -> int:
        if self.before is not None:
            return self.path.stat().st_mode & 0o777
        umask = os.umask(0o022)
        os.umask(umask)
        return 0o666 & ~umask


def _read(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > FILE_LIMIT:
        raise CullyError(f"{path} is not a text file under {FILE_LIMIT >> 20} MiB.", "Add the rule by hand.")
    data = path.read_bytes()
    if not encoding_of(data).startswith("utf-8") or b"\0" in data:
        raise CullyError(
            f"{path} is not UTF-8 text.", "Save it as UTF-8, which agents expect, and try again."
        )
    return data


def _inside(root: Path, name: str) -> Path:
    """The real file behind a name, which may be a link to another agent's instructions."""
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise CullyError(
            f"{name} leads outside the project's files, to {path}; nothing was written.",
            "Cully changes only the project. Add the rule there by hand.",
        )
    return path


def instruction_file(root: Path, agent: str | None) -> str:
    """The file that this agent reads here, or the one that it would."""
    adapter = registry.adapter(agent or "")
    if adapter:
        names = adapter.INSTRUCTION_FILES
    else:
        names = (_COMMON_FILE, *(name for known in registry.adapters() for name in known.INSTRUCTION_FILES))
    return next((name for name in names if os.path.lexists(root / name)), min(names, key=len))


def _markers(fix: str) -> tuple[bytes, bytes]:
    return f"<!-- cully:begin {fix} -->".encode(), f"<!-- cully:end {fix} -->".encode()


def _find_block(data: bytes, fix: str, name: str) -> tuple[int, int] | None:
    begin, end = _markers(fix)
    start = data.find(begin)
    closing = re.compile(re.escape(end) + rb"[ \t]*(?:\r?\n)?").search(data, max(start, 0))
    if start < 0 and not closing:
        return None
    if start < 0 or not closing:
        line = data.count(b"\n", 0, closing.start() if closing else start) + 1
        raise CullyError(
            f"{name}, line {line}: one of the two markers of Cully's {fix} block is missing.",
            "Remove what is left of the block, and try again.",
        )
    return start, closing.end()


def _check_command(root: Path) -> str | None:
    """The project's own, if one command at its root runs all that is required."""
    config = load_config(root)
    required = [check for check in checks_at(root, config).checks if check.family in config.require]
    if len(required) == 1 and not required[0].folder:
        return required[0].command
    return "cully check" if required else None


def adding(root: Path, name: str, fix: FixName) -> tuple[FileChange, str] | None:
    """The change, and the line breaks that it puts before the block. None if the block is there."""
    path = _inside(root, name)
    before = _read(path)
    data = before or b""
    if _find_block(data, fix, name):
        return None
    command = _check_command(root)
    rule = _RULES[fix].format(check=f"`{printable(command)}`" if command else "this project's test command")
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    separator = newline * (1 if data.endswith(b"\n") else 2) if data.removeprefix(codecs.BOM_UTF8) else b""
    begin, end = _markers(fix)
    block = newline.join((begin, f"- {rule}".encode(), end, b""))
    return FileChange(path, str(path.relative_to(root)), before, data + separator + block), separator.decode()


def removing(root: Path, name: str, fix: str, separator: str, *, created: bool) -> FileChange | None:
    """None if the block is gone already."""
    path = _inside(root, name)
    before = _read(path)
    span = _find_block(before or b"", fix, name)
    if before is None or span is None:
        return None
    head, tail = before[: span[0]], before[span[1] :]
    head = head.removesuffix(separator.encode())
    if tail and head and not head.endswith(b"\n") and not tail.startswith((b"\n", b"\r\n")):
        head += b"\r\n" if b"\r\n" in before else b"\n"  # two of the user's lines must not be joined
    after = head + tail
    return FileChange(path, name, before, None if created and not after.strip() else after)
