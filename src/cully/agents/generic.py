"""`cully hook generic`: the payloads by which any agent can report. See docs/reference/generic-hook.md."""

from collections.abc import Iterable
from typing import Any, get_args

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.fields import list_at, number_at, text_at, texts_at
from cully.agents.reports import (
    ContextUse,
    FileCall,
    Gap,
    MemoryCall,
    OtherCall,
    Report,
    ShellCall,
    StateChange,
    usage_limit,
)
from cully.journal.event import Activity, FileOp, MemoryOp, Stop

_STATES: dict[str, Activity] = {"turn": "waiting", "permission": "permission", "working": "working"}
_FILE_OPS: dict[str, FileOp] = {op: op for op in get_args(FileOp)}
_MEMORY_OPS: dict[str, MemoryOp] = {op: op for op in get_args(MemoryOp)}
_STOPS: dict[str, Stop] = {stop: stop for stop in get_args(Stop)}
_LIMITS_KEPT = 4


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
        to, change = to if op == "move" else None, texts_at(payload, "old", "new")
        return FileCall(op=_FILE_OPS[op], path=path, to=to, ok=ok, change=change, **common)
    if tool == "memory":
        return MemoryCall(op=_MEMORY_OPS[op], ok=ok, **common) if op in _MEMORY_OPS else None
    return OtherCall(kind="search" if tool == "search" else "other", ok=ok, **common) if tool else None


def _stop(payload: Payload) -> Stop | None:
    return "interrupted" if payload.get("interrupted") else _STOPS.get(text_at(payload, "stop").lower())


def _state(state: Activity, payload: Payload, actor: str | None) -> StateChange:
    if state == "waiting":
        return StateChange(
            state=state, stop=_stop(payload), awaits="prompt" if payload.get("first") is True else None
        )
    asks = state == "permission" and payload.get("question") is True
    return StateChange(state=state, actor=actor, awaits="answer" if asks else None)


def _context(payload: Payload) -> ContextUse:
    limits = tuple(
        limit
        for given in list_at(payload, "limits")[:_LIMITS_KEPT]
        for limit in usage_limit(*(number_at(given, key) for key in ("percent", "minutes", "resets")))
    )
    return ContextUse(percent=number_at(payload, "percent"), limits=limits)


class GenericDecoder(Decoder):
    def decode(self, payload: Payload) -> Iterable[Report]:
        tool, actor = text_at(payload, "tool").lower(), _name(payload, "actor")
        if actor and tool in ("turn", "working", "context"):
            return ()  # these are about the main agent
        if tool in _STATES:
            return [_state(_STATES[tool], payload, actor)]
        if tool == "context":
            return [_context(payload)]
        return [_tool_call(tool, payload) or Gap(reason="unreadable")]

    def can_nudge(self, payload: Payload) -> bool:
        return True

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        ended = text_at(payload, "tool").lower() == "turn" and not _name(payload, "actor")
        return TurnEnd() if ended and not _stop(payload) and payload.get("first") is not True else None

    def send_back(self, line: str) -> Payload:
        return {"gate": line}

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        return {"nudge": nudge} if nudge else None
