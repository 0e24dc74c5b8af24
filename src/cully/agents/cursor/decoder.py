"""Cursor's hook payloads, as its documentation, its maker's SDK and public recordings describe them."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cully.agents.adapter import Decoder, Payload, TurnEnd, Wiring
from cully.agents.briefing import Briefing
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
from cully.journal.event import FileOp, Stop
from cully.shell.effects import folder_after

READ_HOLD_SECONDS = 15.0
"""Each Write follows a hidden Read with the same id, so a Read waits until it is known to be a real one."""

_TOOL_EVENTS = ("postToolUse", "postToolUseFailure")
_SEARCH_TOOLS = ("Grep", "Glob", "List", "LS", "SemanticSearch")
_STOPS: dict[str, Stop] = {"aborted": "interrupted", "error": "error"}
_MAX_REMEMBERED = 1000
_WAIT_MILLISECONDS = 30_000
"""Unless the call has a `timeout`. After it the command goes to the background, said to exit 0."""
_SOMEWHERE = 'cd "$CURSOR_SHELL_FOLDER"\n'
"""Put before a command whose folder cannot be known, so that it is read as such."""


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


def _outlasted_the_wait(payload: Payload) -> bool:
    wait = number_at(payload, "tool_input", "timeout") or _WAIT_MILLISECONDS
    return (number_at(payload, "duration") or 0) >= wait


def _named_folder(payload: Payload) -> str:
    """Recordings have `cwd`, and the documentation has `working_directory`."""
    given = text_at(payload, "tool_input", "cwd") or text_at(payload, "tool_input", "working_directory")
    return given or text_at(payload, "cwd")


def _identity(payload: Payload, actor: str | None) -> dict[str, Any]:
    call, milliseconds = text_at(payload, "tool_use_id"), number_at(payload, "duration")
    roots = [root for root in list_at(payload, "workspace_roots") if isinstance(root, str)]
    folder = os.path.join(*roots[:1], _named_folder(payload))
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
        self._briefings: dict[str, Briefing] = {}
        self._folders: dict[str, str | None] = {}
        """Where each conversation's shell is, which a call without a folder starts in. None if unknown."""
        self._chats: dict[str, None] = {}
        """The user's own conversations. A call with any other id is a subagent's."""

    def decode(self, payload: Payload) -> Iterable[Report]:
        event, conversation = text_at(payload, "hook_event_name"), text_at(payload, "conversation_id")
        # A resumed chat has no sessionStart, but it is heard before any subagent that it has not waited for.
        if conversation and (event in ("sessionStart", "beforeSubmitPrompt", "stop") or not self._chats):
            remember(self._chats, conversation, None, _MAX_REMEMBERED)
        if event in _TOOL_EVENTS:
            return list(self._tool(payload))
        if event == "preToolUse" and payload.get("tool_name") == "Shell":
            command, call = text_at(payload, "tool_input", "command"), _identity(payload, None)
            start = ShellStart(command=command, id=call["id"], cwd=call["cwd"])
            self._place(payload, start)
            return [start] if command else ()
        if event == "beforeSubmitPrompt":
            return [*self.flush(), StateChange(state="working")]
        if event == "sessionStart":
            return [*self.flush(), *([Conversation(id=conversation)] if conversation else [])]
        if event == "stop":
            stop = _STOPS.get(text_at(payload, "status"))
            return [*self.flush(), StateChange(state="waiting", stop=stop)]
        if event == "preCompact":
            self._briefings.pop(conversation, None)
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
        context = nudge
        if text_at(payload, "tool_name") != "Read":
            if conversation not in self._briefings:
                remember(self._briefings, conversation, Briefing(self._wiring.rules), _MAX_REMEMBERED)
                self._briefings[conversation].begin()
            context = self._briefings[conversation].with_next_part(nudge)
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
            call = self._shell(payload, ShellCall(command=command, **identity), result)
            start = self._place(payload, call)
            if not _cut_short(payload):
                root = next(
                    (each for each in list_at(payload, "workspace_roots") if isinstance(each, str)), "/"
                )
                whole = not (_failed(payload) or call.overdue)
                after = folder_after(command, start, root, whole=whole)
                # A command without a result may have been rejected, or may go on in the background.
                if (call.overdue or call.exit_code is None) and after != self._folders.get(
                    conversation, root
                ):
                    after = None
                if start or conversation in self._folders:
                    remember(self._folders, conversation, after, _MAX_REMEMBERED)
            return call
        if tool in ("", "Shell"):
            return Gap(reason="unreadable")
        if path and (op := self._file_op(tool, text_at(payload, "tool_use_id"))):
            return FileCall(op=op, path=path, ok=ok and at(result, "deleted") is not False, **identity)
        if memory := memory_op(tool):
            return MemoryCall(op=memory, ok=ok, **identity)
        return OtherCall(kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, **identity)

    def _place(self, payload: Payload, call: ShellCall | ShellStart) -> str | None:
        """Start the call where its shell was left, unless it names a folder. Returns that, if it is known."""
        conversation = text_at(payload, "conversation_id")
        if _named_folder(payload) or conversation not in self._folders:
            return call.cwd
        if folder := self._folders[conversation]:
            call.cwd = folder
        else:
            call.command = _SOMEWHERE + call.command
        return folder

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
            call.truncated, call.maybe_running = output is None, True
            call.overdue = _outlasted_the_wait(payload)
        # A rejected command is reported as a silent success, whether or not it was allowed before.
        if not call.exit_code and not call.output.strip():
            call.exit_code = None
        return call
