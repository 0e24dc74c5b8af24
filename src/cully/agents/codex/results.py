"""What Codex told its model about a call, in each of the forms that it has used."""

import contextlib
import json
import re
from typing import Any, NamedTuple

from cully.agents.fields import object_at, text_at

_HEADER_END = "Output:\n"
_HEADER_STARTS = ("Chunk ID:", "Wall time:", "Exit code:", "Process ")
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_PATCH_REJECTED = re.compile(r"(?:Script error:\n)?apply_patch verification failed")


class Outcome(NamedTuple):
    exit_code: int | None
    output: str
    process: str | None = None
    """Set while the command is still running."""


def parts(output: Any) -> list[str]:
    """The texts of a call's output."""
    if isinstance(output, dict):
        output = output.get("content")
    if isinstance(output, list):
        return [
            part["text"] for part in output if isinstance(part, dict) and isinstance(part.get("text"), str)
        ]
    return [output] if isinstance(output, str) else []


def outcome(text: str) -> Outcome | None:
    """None unless the text has Codex's own framing. A command that was refused has none."""
    if text.startswith(_HEADER_STARTS):
        header, _, output = text.partition(_HEADER_END)  # only the header: output can say anything
        exited, running = _EXIT.search(header), _RUNNING.search(header)
        return Outcome(int(exited[1]) if exited else None, output, running[1] if running else None)
    result = _json_object(text)
    if "metadata" in result:
        return Outcome(exit_code(object_at(result, "metadata")), text_at(result, "output"))
    return None


def printed_outcome(text: str) -> Outcome | None:
    """The result of a command, if a script printed it whole. Often it prints only the output."""
    result = _json_object(text)
    if "wall_time_seconds" not in result:
        return None
    process = str(result["session_id"]) if "session_id" in result else None
    code = exit_code(result)
    return Outcome(code, text_at(result, "output"), process) if process or code is not None else None


def _json_object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return dict(json.loads(text)) if text.startswith("{") else {}
    return {}


def exit_code(record: dict[str, Any]) -> int | None:
    code = record.get("exit_code")
    return code if type(code) is int else None


def patch_rejection(texts: list[str]) -> str | None:
    """Codex's complaint about a patch that does not fit. It leaves no other trace of one."""
    return next((text for text in texts if _PATCH_REJECTED.match(text)), None)
