"""`cully hook generic`: the payloads by which any agent can report. See docs/reference/generic-hook.md."""

from collections.abc import Iterable
from typing import Any, get_args

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.generic_fields import Fields
from cully.agents.reports import (
    ContextUse,
    FileCall,
    Gap,
    MemoryCall,
    OtherCall,
    Report,
    ShellCall,
    ShellStart,
    StateChange,
    usage_limit,
)
from cully.journal.event import Activity, FileOp, MemoryOp, Stop

_STATES: dict[str, Activity] = {"turn": "waiting", "permission": "permission", "working": "working"}
_FILE_OPS: dict[str, FileOp] = {op: op for op in get_args(FileOp)}
_MEMORY_OPS: dict[str, MemoryOp] = {op: op for op in get_args(MemoryOp)}
_STOPS: dict[str, Stop] = {stop: stop for stop in get_args(Stop)}
_LIMITS_KEPT = 4


def _shell_call(fields: Fields, common: dict[str, Any]) -> ShellCall | None:
    command, output = fields.command("command"), fields.lines("output")
    if command is None:
        return None
    return ShellCall(
        command=command,
        exit_code=fields.integer("exit_code"),
        output=output or "",
        truncated=output is None,  # output that was not sent is not silence
        pending=bool(fields.flag("pending")),
        **common,
    )


def _file_call(fields: Fields, common: dict[str, Any]) -> FileCall | None:
    path, op = fields.text("path"), _FILE_OPS.get(fields.word("op"))
    if not path or not op:
        return None
    to = fields.text("to") or None if op == "move" else None
    old, new = fields.lines("old"), fields.lines("new")
    change = None if old is None or new is None else (old, new)
    return FileCall(op=op, path=path, to=to, change=change, **common)


def _call_id(fields: Fields) -> str | None:
    call = fields.label("id")
    return call and f"{fields.label('actor') or ''}/{call}"  # each actor may number its own calls


def _start(tool: str, fields: Fields) -> list[Report]:
    """One that cannot be read is no loss, since the call is reported again."""
    command, cwd = fields.command("command"), fields.text("cwd") or None
    return [ShellStart(command=command, id=_call_id(fields), cwd=cwd)] if tool == "shell" and command else []


def _tool_call(tool: str, fields: Fields) -> Report | None:
    common: dict[str, Any] = {
        "id": _call_id(fields),
        "actor": fields.label("actor"),
        "cwd": fields.text("cwd") or None,
        "seconds": fields.number("seconds", "s"),
    }
    if tool == "shell":
        return _shell_call(fields, common)
    common["ok"] = fields.flag("ok") is not False
    if tool == "file":
        return _file_call(fields, common)
    if tool == "memory":
        return MemoryCall(op=op, **common) if (op := _MEMORY_OPS.get(fields.word("op"))) else None
    return OtherCall(kind="search" if tool == "search" else "other", **common) if tool else None


def _step(tool: str, fields: Fields) -> list[Report]:
    """What can be read of a step is kept. The gap comes after it, so that a doubtful pass proves nothing."""
    call = _tool_call(tool, fields)
    if call is None:
        return [Gap(reason="unreadable")]
    return [call, Gap(reason="unreadable")] if fields.unread else [call]


def _stop(fields: Fields) -> Stop | None:
    return "interrupted" if fields.flag("interrupted") else _STOPS.get(fields.word("stop"))


def _state(state: Activity, fields: Fields, actor: str | None) -> StateChange:
    if state == "waiting":
        return StateChange(state=state, stop=_stop(fields), awaits="prompt" if fields.flag("first") else None)
    asks = state == "permission" and fields.flag("question")
    return StateChange(state=state, actor=actor, awaits="answer" if asks else None)


def _context(fields: Fields) -> ContextUse:
    limits = tuple(
        limit
        for given in fields.each("limits", _LIMITS_KEPT)
        for limit in usage_limit(
            given.number("percent", "%"), given.number("minutes"), given.number("resets")
        )
    )
    return ContextUse(percent=fields.number("percent", "%"), limits=limits)


class GenericDecoder(Decoder):
    def decode(self, payload: Payload) -> Iterable[Report]:
        fields = Fields(payload)
        tool, actor = fields.word("tool"), fields.label("actor")
        if actor and tool in ("turn", "working", "context"):
            return ()  # these are about the main agent
        if tool in _STATES:
            return [_state(_STATES[tool], fields, actor)]
        if tool == "context":
            return [_context(fields)]
        return _start(tool, fields) if fields.flag("starting") else _step(tool, fields)

    def can_nudge(self, payload: Payload) -> bool:
        return not Fields(payload).flag("starting")

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        fields = Fields(payload)
        ended = fields.word("tool") == "turn" and not fields.label("actor")
        return TurnEnd() if ended and not _stop(fields) and not fields.flag("first") else None

    def send_back(self, line: str) -> Payload:
        return {"gate": line}

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        return {"nudge": nudge} if nudge else None
