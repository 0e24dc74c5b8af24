"""OpenCode 1's bus events, as plugin.mjs forwards them."""

import os
import re
from collections.abc import Iterable
from typing import Any

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.fields import at, integer_at, list_at, number_at, text_at
from cully.agents.reports import (
    ContextUse,
    Conversation,
    FileCall,
    MemoryCall,
    Milestone,
    OtherCall,
    Report,
    ShellCall,
    StateChange,
    ToolCall,
    memory_op,
)
from cully.journal.event import Activity, FileOp

_FILE_TOOLS: dict[str, FileOp] = {"read": "read", "write": "write", "edit": "edit", "multiedit": "edit"}
_PATCH_OPS: dict[str, FileOp] = {"add": "create", "update": "edit", "delete": "delete", "move": "move"}
_SEARCH_TOOLS = ("grep", "glob", "list", "codesearch")
_NEVER_RAN = (
    "The user rejected permission",
    "The user has specified a rule",
    "The user dismissed",
    "Tool execution aborted",
    "Tool execution denied",
    "Tool execution interrupted",
)
_QUESTIONS: dict[str, Activity] = {
    "permission.asked": "permission",
    "question.asked": "permission",
    "permission.replied": "working",
    "question.replied": "working",
    "question.rejected": "working",
}


def _patched_files(state: object) -> list[tuple[FileOp, str, str | None]]:
    """From the result, or from the patch's headings when it failed and there is none."""
    files = [
        (text_at(file, "type"), text_at(file, "filePath"), text_at(file, "movePath"))
        for file in list_at(state, "metadata", "files")
    ] or re.findall(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)()", text_at(state, "input", "patchText"))
    return [
        (_PATCH_OPS.get(kind.lower(), "edit"), path.rstrip("\r"), to or None)
        for kind, path, to in files
        if path
    ]


def _calls(part: object, directory: str, actor: str | None) -> list[ToolCall]:
    tool, state = text_at(part, "tool"), at(part, "state")
    ok = text_at(state, "status") == "completed"
    start, end = number_at(state, "time", "start"), number_at(state, "time", "end")
    folder = os.path.normpath(os.path.join(directory, text_at(state, "input", "workdir")))
    common: dict[str, Any] = {
        "actor": actor,
        "cwd": folder if os.path.isabs(folder) else None,
        "seconds": (end - start) / 1000 if start and end and end >= start else None,
    }
    # Some providers number their calls afresh in each reply.
    call = f"{text_at(part, 'callID')}@{start}" if text_at(part, "callID") else None
    if tool == "bash" and (command := text_at(state, "input", "command")):
        exit_code = integer_at(state, "metadata", "exit")
        output = "" if exit_code is None else text_at(state, "output").removeprefix("(no output)")
        shell = ShellCall(id=call, command=command, exit_code=exit_code, output=output, **common)
        shell.truncated = exit_code is None or not isinstance(at(state, "output"), str)
        return [shell]
    if tool in _FILE_TOOLS and (path := text_at(state, "input", "filePath")):
        created = tool == "write" and at(state, "metadata", "exists") is False
        return [FileCall(id=call, op="create" if created else _FILE_TOOLS[tool], path=path, ok=ok, **common)]
    if tool == "apply_patch" and (files := _patched_files(state)):
        return [
            FileCall(id=call and f"{call}#{index}", op=op, path=path, to=to, ok=ok, **common)
            for index, (op, path, to) in enumerate(files)
        ]
    if op := memory_op(tool):
        return [MemoryCall(id=call, op=op, ok=ok, **common)]
    return [OtherCall(id=call, kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, **common)]


class OpenCode1Decoder(Decoder):
    def __init__(self) -> None:
        self._subagents: set[str] = set()
        self._windows: dict[tuple[str, str], int | None] = {}
        self._conversing = False
        self._asking = False

    def decode(self, payload: Payload) -> Iterable[Report]:
        event, properties = text_at(payload, "type"), payload.get("properties")
        if not event:
            model = (text_at(payload, "model", "providerID"), text_at(payload, "model", "id"))
            self._windows[model] = integer_at(payload, "model", "limit", "context")
        elif event == "message.part.updated":
            return self._tool(at(properties, "part"), text_at(payload, "directory"))
        elif event == "message.updated":
            return self._context(at(properties, "info"))
        elif event in ("session.created", "session.updated"):
            return self._session(at(properties, "info"), created=event == "session.created")
        elif event in _QUESTIONS:
            return self._become(_QUESTIONS[event])
        elif text_at(properties, "sessionID") in self._subagents:
            pass  # its turns and its context are not the user's
        elif event == "session.idle":
            return self._become("waiting")
        elif event == "session.status" and text_at(properties, "status", "type") == "busy":
            return self._become("working") if not self._asking else ()
        elif event == "session.compacted":
            return [Milestone(note="compacted"), ContextUse(percent=None)]
        return ()

    def can_nudge(self, payload: Payload) -> bool:
        return text_at(payload, "properties", "part", "state", "status") == "completed"

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        idle = payload.get("properties") if text_at(payload, "type") == "session.idle" else None
        if at(idle, "finished") is not True or text_at(idle, "sessionID") in self._subagents:
            return None
        return TurnEnd(again=at(idle, "again") is True)

    def _become(self, state: Activity) -> list[Report]:
        self._asking = state == "permission"
        return [StateChange(state=state)]

    def _tool(self, part: object, directory: str) -> Iterable[Report]:
        if text_at(part, "type") != "tool" or text_at(part, "state", "status") not in ("completed", "error"):
            return ()
        if text_at(part, "state", "error").startswith(_NEVER_RAN):
            return ()
        session = text_at(part, "sessionID")
        return _calls(part, directory, session if session in self._subagents else None)

    def _session(self, info: object, *, created: bool) -> list[Report]:
        session = text_at(info, "id")
        if session and text_at(info, "parentID"):
            self._subagents.add(session)
        elif session and created:
            replaced, self._conversing = self._conversing, True
            cleared = [Milestone(note="cleared"), ContextUse(percent=None)] if replaced else []
            return [Conversation(id=session), *cleared]
        return []

    def _context(self, info: object) -> list[Report]:
        used = integer_at(info, "tokens", "total")
        if not used or at(info, "summary") is True or text_at(info, "sessionID") in self._subagents:
            return []
        self._conversing = True
        window = self._windows.get((text_at(info, "providerID"), text_at(info, "modelID")))
        return [ContextUse(percent=100 * used / window if window and 0 < used <= window else None)]
