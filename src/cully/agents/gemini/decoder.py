"""Gemini CLI's hook payloads. They carry no call id, start time or subagent id."""

import os
from collections.abc import Iterable

from cully import guidance
from cully.agents.adapter import Decoder, Payload, Wiring
from cully.agents.gemini.context import latest_use
from cully.agents.gemini.shell_result import read_result
from cully.agents.loose import at, text_at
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
from cully.journal.event import FileOp

_FILE_TOOLS: dict[str, FileOp] = {"read_file": "read", "write_file": "write", "replace": "edit"}
_SEARCH_TOOLS = ("grep_search", "search_file_content", "glob", "list_directory", "read_many_files")


def _call(payload: Payload) -> ToolCall:
    tool, response = text_at(payload, "tool_name"), payload.get("tool_response")
    ok = not at(response, "error")
    cwd = text_at(payload, "cwd") or None
    if tool == "run_shell_command" and (command := text_at(payload, "tool_input", "command")):
        folder = os.path.normpath(os.path.join(cwd or "", text_at(payload, "tool_input", "dir_path")))
        exit_code, output = read_result(response)
        return ShellCall(
            command=command, exit_code=exit_code, output=output, cwd=folder if os.path.isabs(folder) else None
        )
    if tool in _FILE_TOOLS and (path := text_at(payload, "tool_input", "file_path")):
        created = at(response, "returnDisplay", "isNewFile") is True
        # The tool corrects a path that the model got slightly wrong.
        path = text_at(response, "returnDisplay", "filePath") or path
        return FileCall(op="create" if created else _FILE_TOOLS[tool], path=path, ok=ok, cwd=cwd)
    if op := memory_op(tool):
        return MemoryCall(op=op, ok=ok, cwd=cwd)
    return OtherCall(kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, cwd=cwd)


class GeminiDecoder(Decoder):
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._briefed = False
        self._tokens = 0

    def decode(self, payload: Payload) -> Iterable[Report]:
        match text_at(payload, "hook_event_name"):
            case "SessionStart":
                return self._start(payload)
            case "BeforeAgent":
                return [StateChange(state="working")]
            case "AfterTool":
                return [_call(payload), *self._context(payload)]
            case "AfterAgent":
                return [*self._context(payload), StateChange(state="waiting")]
            case "Notification" if payload.get("notification_type") == "ToolPermission":
                return [StateChange(state="permission")]
        return ()

    def can_nudge(self, payload: Payload) -> bool:
        event = text_at(payload, "hook_event_name")
        return event == "BeforeAgent" or (event == "AfterTool" and not at(payload, "tool_response", "error"))

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        event, rules = text_at(payload, "hook_event_name"), ""
        # With the first prompt rather than at SessionStart, which the interactive CLI does not wait for.
        if event == "BeforeAgent" and not self._briefed:
            self._briefed, rules = True, guidance.read_text(self._wiring.rules)
        context = "\n".join(filter(None, (rules, nudge)))
        return (
            {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
            if context
            else None
        )

    def _start(self, payload: Payload) -> list[Report]:
        self._briefed, self._tokens = False, 0
        reports: list[Report] = []
        if conversation := text_at(payload, "session_id"):
            reports.append(Conversation(id=conversation))
        if payload.get("source") == "clear":
            reports += [Milestone(note="cleared"), ContextUse(percent=None)]
        return reports

    def _context(self, payload: Payload) -> list[Report]:
        use = latest_use(text_at(payload, "transcript_path"))
        if use is None or use[0] == self._tokens:
            return []
        if use[0] < self._tokens / 2:
            self._briefed = False  # no hook tells of a compression, which may have dropped the rules
        self._tokens = use[0]
        return [ContextUse(percent=use[1])]
