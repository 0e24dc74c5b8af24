"""What Codex told its model about a call, in each of the forms that it has used."""

import contextlib
import json
import re
from typing import Any, NamedTuple

from cully.agents.codex.scripts import unquoted
from cully.agents.fields import object_at, text_at

_HEADER = re.compile(r"(?:(?:[A-Z][\w ]{0,40}+: |Process ).*+\n){1,20}?Output:(?:\n|\Z)")
_ECHO = "Command: "
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_CUT = re.compile(
    r"…\d+ \w+ truncated…|\[\.\.\. omitted \d+ of \d+ lines|\AWarning: truncated output"
    r"|\n\.\.\. command output truncated for persistence"
)
_CUT_NOTICE = re.compile(r"\A(?:Warning: truncated output .*\n|Total output lines: \d+\n\n?)+")
# The sandbox's error is Rust's debug text, which some versions quote a second time.
_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_WRAPPED = re.compile(rf"`: CreateProcess {{ message: ({_QUOTED})")
_DENIED = re.compile(r"ExecToolCallOutput { exit_code: (-?\d{1,10}),")
_DENIED_OUTPUT = re.compile(rf"aggregated_output: StreamOutput {{ text: ({_QUOTED})")
_PATCH_REJECTED = re.compile(r"(?:Script error:\n)?apply_patch verification failed")


class Outcome(NamedTuple):
    exit_code: int | None
    output: str
    process: str | None = None
    """Set while the command is still running."""
    cut: bool = False
    """Some of the output is missing."""


def parts(output: Any) -> list[str]:
    """The texts of a call's output."""
    if isinstance(output, dict):
        output = output.get("content")
    if isinstance(output, list):
        return [
            part["text"] for part in output if isinstance(part, dict) and isinstance(part.get("text"), str)
        ]
    return [output] if isinstance(output, str) else []


def outcome(text: str, command: str = "") -> Outcome | None:
    """None unless Codex's own framing says how the command stands. One that was refused has none."""
    # Only the header is trusted: the output can say anything, and so can a command that Codex echoes.
    body = text.split("\n", command.count("\n") + 1)[-1] if text.startswith(_ECHO) else text
    if header := _HEADER.match(body):
        exited, running = _EXIT.search(header[0]), _RUNNING.search(header[0])
        if exited or running:
            return told(int(exited[1]) if exited else None, body[header.end() :], running and running[1])
    if text.startswith("exec_command failed"):
        return _stopped_by_sandbox(text)
    result = json_object(text)
    code = exit_code(object_at(result, "metadata"))
    return None if code is None else told(code, text_at(result, "output"))


def told(code: int | None, output: str, process: str | None = None) -> Outcome:
    """An outcome whose output Codex may have shortened for its model."""
    return Outcome(code, _CUT_NOTICE.sub("", output), process, was_cut(output))


def was_cut(output: str) -> bool:
    # Plain searches first, since they are many times quicker.
    return ("truncated" in output or "omitted" in output) and bool(_CUT.search(output))


def _stopped_by_sandbox(text: str) -> Outcome | None:
    if wrapped := _WRAPPED.search(text):
        text = unquoted(wrapped[1])
    if not (denied := _DENIED.search(text)):
        return None
    output = _DENIED_OUTPUT.search(text, denied.end())
    return told(int(denied[1]), unquoted(output[1])) if output else Outcome(int(denied[1]), "", cut=True)


def json_object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return dict(json.loads(text)) if text.startswith("{") else {}
    return {}


def exit_code(record: dict[str, Any]) -> int | None:
    code = record.get("exit_code")
    return code if type(code) is int else None


def patch_rejection(texts: list[str]) -> str | None:
    """Codex's complaint about a patch that does not fit. It leaves no other trace of one."""
    return next(filter(_PATCH_REJECTED.match, texts), None)
