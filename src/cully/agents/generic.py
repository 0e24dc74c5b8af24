"""`cully hook generic`: the payloads by which any agent can report. See docs/generic-hook.md."""

from collections.abc import Iterable
from typing import Any, get_args

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.fields import number_at, text_at
from cully.agents.reports import (
    ContextUse,
    FileCall,
    Gap,
    MemoryCall,
    OtherCall,
    Report,
    ShellCall,
    StateChange,
)
from cully.journal.event import Activity, FileOp, MemoryOp

_STATES: dict[str, Activity] = {"turn": "waiting", "permission": "permission", "working": "working"}
_FILE_OPS: dict[str, FileOp] = {op: op for op in get_args(FileOp)}
_MEMORY_OPS: dict[str, MemoryOp] = {op: op for op in get_args(MemoryOp)}


def _name(payload: Payload, field: str) -> str | None:
    value = payload.get(field)
    return str(value) if isinstance(value, str | int) and value != "" else None


def _exit_code(payload: Payload) -> int | None:
    code = payload.get("exit_code")
    if isinstance(code, str):  # as a shell script that quotes everything sends it
        return int(code) if code.isascii() and code.isdigit() and len(code) < 4 else None
    number = number_at(payload, "exit_code")
    return int(number) if number is not None and number == int(number) else None


def _tool_call(tool: str, payload: Payload) -> Report | None:
    call, actor = _name(payload, "id"), _name(payload, "actor")
    common: dict[str, Any] = {
        "id": call and f"{actor or ''}/{call}",  # each actor may number its own calls
        "actor": actor,
        "cwd": text_at(payload, "cwd") or None,
        "seconds": number_at(payload, "seconds"),
    }
    ok, op = payload.get("ok") is not False, text_at(payload, "op").lower()
    if tool == "shell":
        command, output = payload.get("command"), payload.get("output")
        if not isinstance(command, str):
            return None
        return ShellCall(
            command=command,
            exit_code=_exit_code(payload),
            output=text_at(payload, "output"),
            truncated=not isinstance(output, str),  # output that was not sent is not silence
            pending=payload.get("pending") is True,
            **common,
        )
    if tool == "file":
        path, to = text_at(payload, "path"), text_at(payload, "to") or None
        if not path or op not in _FILE_OPS:
            return None
        return FileCall(op=_FILE_OPS[op], path=path, to=to if op == "move" else None, ok=ok, **common)
    if tool == "memory":
        return MemoryCall(op=_MEMORY_OPS[op], ok=ok, **common) if op in _MEMORY_OPS else None
    return OtherCall(kind="search" if tool == "search" else "other", ok=ok, **common) if tool else None


class GenericDecoder(Decoder):
    def decode(self, payload: Payload) -> Iterable[Report]:
        tool, actor = text_at(payload, "tool").lower(), _name(payload, "actor")
        if actor and tool in ("turn", "working", "context"):
            return ()  # these are about the main agent
        if tool in _STATES:
            return [StateChange(state=_STATES[tool], actor=actor)]
        if tool == "context":
            return [ContextUse(percent=number_at(payload, "percent"))]
        return [_tool_call(tool, payload) or Gap(reason="unreadable")]

    def can_nudge(self, payload: Payload) -> bool:
        return True

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        ended = text_at(payload, "tool").lower() == "turn" and not _name(payload, "actor")
        return TurnEnd() if ended and not payload.get("interrupted") else None

    def send_back(self, line: str) -> Payload:
        return {"gate": line}

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        return {"nudge": nudge} if nudge else None
