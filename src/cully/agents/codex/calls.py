"""Reports for Codex's calls, shared by its hooks and its rollout file."""

import json
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from cully.agents.patches import PatchedFile
from cully.agents.reports import FileCall, MemoryCall, OtherCall, ToolCall, memory_op

SHELL_TOOLS = frozenset(("Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec"))
_SEARCH_TOOLS = frozenset(("grep_files", "list_dir", "web_search", "tool_search"))
_READ_TOOLS = {"read_file": "file_path", "view_image": "path"}
REMEMBERED = 256
"""Entries in each table of calls, since some are never heard of again."""


class Origin(TypedDict):
    """What every report of a call has."""

    id: str | None
    actor: str | None
    cwd: str | None
    time: float | None
    seconds: float | None


@dataclass(slots=True)
class Asked:
    """A call as the model made it."""

    tool: str
    arguments: Any
    """JSON text, or a custom tool's own."""
    time: float | None
    records_before: dict[str, int]

    def fields(self) -> dict[str, Any]:
        try:
            fields = json.loads(self.arguments) if isinstance(self.arguments, str) else self.arguments
        except (ValueError, RecursionError):
            return {}
        return fields if isinstance(fields, dict) else {}

    def seconds_until(self, time: float | None) -> float | None:
        return time - self.time if time and self.time else None


def command_line(command: Any) -> str:
    """The line that the model wrote, without the `bash -lc` that Codex puts around it."""
    if isinstance(command, str):
        return command
    if len(command) == 3 and command[1] in ("-lc", "-c") and isinstance(command[2], str):
        return command[2]
    if len(command) > 2 and command[-2] == "-Command" and isinstance(command[-1], str):  # PowerShell
        return command[-1]
    return shlex.join(command)


def file_calls(files: Iterable[PatchedFile], origin: Origin, *, ok: bool) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for number, (op, path, to, change) in enumerate(files):
        call = FileCall(**origin, op=op, path=path, to=to, ok=ok, change=change)
        call.id = call.id and f"{call.id}/{number}"
        calls.append(call)
    return calls


def named_call(tool: str, arguments: Any, origin: Origin, *, ok: bool = True) -> ToolCall:
    """Any tool but the shell and patches."""
    if op := memory_op(tool):
        return MemoryCall(**origin, op=op, ok=ok)
    path = arguments.get(_READ_TOOLS[tool]) if tool in _READ_TOOLS and isinstance(arguments, dict) else None
    if isinstance(path, str):
        return FileCall(**origin, op="read", path=path, ok=ok)
    return OtherCall(**origin, kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok)
