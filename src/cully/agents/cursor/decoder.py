"""Cursor's hook payloads, as its documentation and public recordings describe them."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cully import guidance
from cully.agents.adapter import Decoder, Payload, TurnEnd, Wiring
from cully.agents.fields import at, integer_at, list_at, number_at, text_at
from cully.agents.reports import (
    ContextUse,
    Conversation,
    FileCall,
    Gap,
    MemoryCall,
    Milestone,
    OtherCall,
    Report,
    ShellCall,
    ShellStart,
    StateChange,
    ToolCall,
    memory_op,
)
from cully.base.bounded import remember
from cully.journal.event import FileOp

READ_HOLD_SECONDS = 15.0
"""Each Write follows a hidden Read with the same id, so a Read waits until it is known to be a real one."""

_TOOL_EVENTS = ("postToolUse", "postToolUseFailure")
_SEARCH_TOOLS = ("Grep", "Glob", "List", "LS", "SemanticSearch")
_MAX_REMEMBERED = 1000


def _result(payload: Payload) -> object:
    output = payload.get("tool_output")
    try:
        return json.loads(output) if isinstance(output, str) else output
    except (ValueError, RecursionError):
        return None


def _output(result: object) -> str | None:
    """Recordings have `output`, and the documentation has `stdout`."""
    if isinstance(output := at(result, "output"), str):
        return output
    if isinstance(output := at(result, "stdout"), str):
        return "\n".join(filter(None, (output, text_at(result, "stderr"))))
    return None


def _failed(payload: Payload) -> bool:
    return text_at(payload, "hook_event_name") == "postToolUseFailure"


def _cut_short(payload: Payload) -> bool:
    return payload.get("is_interrupt") is True or payload.get("failure_type") == "timeout"


def _identity(payload: Payload, actor: str | None) -> dict[str, Any]:
    call, milliseconds = text_at(payload, "tool_use_id"), number_at(payload, "duration")
    roots = [root for root in list_at(payload, "workspace_roots") if isinstance(root, str)]
    # Recordings have `cwd`, and the documentation has `working_directory`.
    named = text_at(payload, "tool_input", "cwd") or text_at(payload, "tool_input", "working_directory")
    folder = os.path.join(*roots[:1], named or text_at(payload, "cwd"))
    return {
        "id": f"{text_at(payload, 'tool_name')}:{call}" if call else None,
        "actor": actor,
        "cwd": os.path.normpath(folder) if os.path.isabs(folder) else None,
        "seconds": milliseconds / 1000 if milliseconds and milliseconds > 0 else None,
    }


class CursorDecoder(Decoder):
    def __init__(self, wiring: Wiring, clock: Callable[[], float] = time.time) -> None:
        self._wiring = wiring
        self._clock = clock
        self._held: dict[str, FileCall] = {}
        self._missing: dict[str, None] = {}
        """Ids of the reads that found no file: the Write with that id creates it."""
        self._briefed: set[str] = set()
        self._chats: dict[str, None] = {}
        """The user's own conversations. A call with any other id is a subagent's."""

    def decode(self, payload: Payload) -> Iterable[Report]:
        event, conversation = text_at(payload, "hook_event_name"), text_at(payload, "conversation_id")
        # A resumed chat has no sessionStart, but it is heard before any subagent that it has not waited for.
        if conversation and (event in ("sessionStart", "stop") or not self._chats):
            remember(self._chats, conversation, None, _MAX_REMEMBERED)
        if event in _TOOL_EVENTS:
            return list(self._tool(payload))
        if event == "preToolUse" and payload.get("tool_name") == "Shell":
            command, call = text_at(payload, "tool_input", "command"), _identity(payload, None)
            return [ShellStart(command=command, id=call["id"], cwd=call["cwd"])] if command else ()
        if event == "sessionStart":
            return [*self.flush(), *([Conversation(id=conversation)] if conversation else [])]
        if event == "stop":
            return [*self.flush(), StateChange(state="waiting")]
        if event == "preCompact":
            self._briefed.discard(conversation)
            return [*self.flush(), Milestone(note="compacted"), ContextUse(percent=None)]
        if event == "sessionEnd":
            return self.flush()
        if not event and "context_window" in payload:  # the status line
            percent = number_at(payload, "context_window", "used_percentage")
            return [ContextUse(percent=percent if percent is not None and 0 <= percent <= 100 else None)]
        return () if event else [Gap(reason="unreadable")]

    def can_nudge(self, payload: Payload) -> bool:
        return text_at(payload, "hook_event_name") in _TOOL_EVENTS

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if (payload.get("hook_event_name"), payload.get("status")) != ("stop", "completed"):
            return None
        return TurnEnd(again=bool(integer_at(payload, "loop_count")))

    def send_back(self, line: str) -> Payload:
        return {"followup_message": line}

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        event, conversation = text_at(payload, "hook_event_name"), text_at(payload, "conversation_id")
        if event not in ("sessionStart", *_TOOL_EVENTS):
            return None
        # A resumed chat has no sessionStart, and the reply to a hidden Read may go nowhere.
        rules = ""
        if conversation not in self._briefed and text_at(payload, "tool_name") != "Read":
            self._briefed.add(conversation)
            rules = guidance.read_text(self._wiring.rules)
        context = "\n".join(filter(None, (rules, nudge)))
        return {"additional_context": context} if context else None

    @property
    def polling(self) -> bool:
        return bool(self._held)

    def poll(self) -> Iterable[Report]:
        limit = self._clock() - READ_HOLD_SECONDS
        return [self._held.pop(key) for key, read in list(self._held.items()) if (read.time or 0) <= limit]

    def flush(self) -> Iterable[Report]:
        reads, self._held = self._held, {}
        return list(reads.values())

    def _tool(self, payload: Payload) -> Iterator[Report]:
        tool, key = text_at(payload, "tool_name"), text_at(payload, "tool_use_id")
        refused = payload.get("failure_type") == "permission_denied" or (
            _cut_short(payload) and tool != "Shell"
        )
        call = None if refused else self._call(payload)
        if isinstance(call, FileCall) and call.op == "read" and key:
            call.time = self._clock()
            self._held[key] = call
            if "not found" in text_at(payload, "error_message").lower():
                remember(self._missing, key, None, _MAX_REMEMBERED)
            return
        # Later reads stay held: they may belong to writes that run in parallel with this one.
        for held in list(self._held):
            read = self._held.pop(held)
            if held == key and tool == "Write":
                break
            yield read
        if call:
            yield call

    def _call(self, payload: Payload) -> ToolCall | Gap:
        tool, result = text_at(payload, "tool_name"), _result(payload)
        conversation = text_at(payload, "conversation_id")
        identity = _identity(payload, None if conversation in self._chats else conversation or None)
        ok = not (_failed(payload) or at(result, "isError") is True or at(result, "success") is False)
        path = text_at(payload, "tool_input", "file_path")
        if tool == "Shell" and (command := text_at(payload, "tool_input", "command")):
            return self._shell(payload, ShellCall(command=command, **identity), result)
        if tool in ("", "Shell"):
            return Gap(reason="unreadable")
        if path and (op := self._file_op(tool, text_at(payload, "tool_use_id"))):
            return FileCall(op=op, path=path, ok=ok and at(result, "deleted") is not False, **identity)
        if memory := memory_op(tool):
            return MemoryCall(op=memory, ok=ok, **identity)
        return OtherCall(kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, **identity)

    def _file_op(self, tool: str, key: str) -> FileOp | None:
        if tool == "Write":
            return "create" if key in self._missing else "edit"
        return "read" if tool == "Read" else "delete" if tool == "Delete" else None

    def _shell(self, payload: Payload, call: ShellCall, result: object) -> ShellCall:
        if _cut_short(payload):
            call.truncated = True
            return call
        if _failed(payload):
            # The number is given only when the command printed nothing.
            message = text_at(payload, "error_message")
            stated = re.fullmatch(r"Command failed with exit code ([1-9]\d{0,2})\s*", message)
            call.exit_code, call.output = (int(stated[1]), "") if stated else (1, message)
            call.truncated = not message
        else:
            output = _output(result)
            call.exit_code, call.output = integer_at(result, "exitCode"), output or ""
            call.truncated = output is None
        # A rejected command is reported as a silent success, whether or not it was allowed before.
        if not call.exit_code and not call.output.strip():
            call.exit_code = None
        return call
