"""OpenCode 1's bus events, as plugin.mjs forwards them."""

from collections.abc import Iterable
from typing import Any

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.fields import at, integer_at, list_at, number_at, text_at
from cully.agents.opencode.inputs import change_of, folder_of
from cully.agents.patches import PatchedFile, from_text
from cully.agents.reports import (
    ContextUse,
    Conversation,
    FileCall,
    MemoryCall,
    Milestone,
    OtherCall,
    Report,
    ShellCall,
    ShellStart,
    StateChange,
    ToolCall,
    failure_stop,
    memory_op,
)
from cully.base.bounded import remember
from cully.journal.event import Activity, FileOp, Stop

_FILE_TOOLS: dict[str, FileOp] = {"read": "read", "write": "write", "edit": "edit", "multiedit": "edit"}
_PATCH_OPS: dict[str, FileOp] = {"add": "create", "update": "edit", "delete": "delete", "move": "move"}
_SEARCH_TOOLS = ("grep", "glob", "list", "codesearch")
_REFUSED = ("The user rejected permission", "The user dismissed")
_NEVER_RAN = (
    *_REFUSED,
    "The user has specified a rule",
    "Tool execution aborted",
    "Tool execution denied",
    "Tool execution interrupted",
)
_REMEMBERED = 10_000
_QUESTIONS: dict[str, Activity] = {
    "permission.asked": "permission",
    "question.asked": "permission",
    "permission.replied": "working",
    "question.replied": "working",
    "question.rejected": "working",
}


def _key(call: object) -> str:
    return f"{text_at(call, 'sessionID')}/{text_at(call, 'callID')}"


def _patched_files(state: object) -> list[PatchedFile]:
    """The result has the paths as they were resolved, in the patch's order. A failed patch has no result."""
    asked, applied = from_text(text_at(state, "input", "patchText")), list_at(state, "metadata", "files")
    changes = [file.change for file in asked] if len(asked) == len(applied) else [None] * len(applied)
    return [
        PatchedFile(
            _PATCH_OPS.get(text_at(file, "type"), "edit"), path, text_at(file, "movePath") or None, change
        )
        for file, change in zip(applied, changes, strict=True)
        if (path := text_at(file, "filePath"))
    ] or asked


def _calls(part: object, directory: str, actor: str | None) -> list[ToolCall]:
    tool, state = text_at(part, "tool"), at(part, "state")
    ok = text_at(state, "status") == "completed"
    start, end = number_at(state, "time", "start"), number_at(state, "time", "end")
    common: dict[str, Any] = {
        "actor": actor,
        "cwd": folder_of(state, directory),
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
        file_op, change = (
            "create" if created else _FILE_TOOLS[tool],
            change_of(at(state, "input"), created=created),
        )
        return [FileCall(id=call, op=file_op, path=path, ok=ok, change=change, **common)]
    if tool == "apply_patch" and (files := _patched_files(state)):
        return [
            FileCall(id=call and f"{call}#{index}", op=op, path=path, to=to, ok=ok, change=change, **common)
            for index, (op, path, to, change) in enumerate(files)
        ]
    if op := memory_op(tool):
        return [MemoryCall(id=call, op=op, ok=ok, **common)]
    return [OtherCall(id=call, kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, **common)]


class OpenCode1Decoder(Decoder):
    def __init__(self) -> None:
        self._subagents: set[str] = set()
        self._windows: dict[tuple[str, str], int | None] = {}
        self._started: dict[str, str] = {}
        """The id of each command that is under way, by its conversation and OpenCode's id."""
        self._renamed: dict[str, str] = {}
        """The same for those that are over, which OpenCode may announce again."""
        self._conversing = False
        self._asking = False
        self._stop: Stop | None = None

    def decode(self, payload: Payload) -> Iterable[Report]:
        event, properties = text_at(payload, "type"), payload.get("properties")
        if not event:
            model = (text_at(payload, "model", "providerID"), text_at(payload, "model", "id"))
            self._windows[model] = integer_at(payload, "model", "limit", "context")
        elif event == "shell.starting":
            return self._starting(properties, text_at(payload, "directory"))
        elif event == "message.part.updated":
            return self._tool(at(properties, "part"), text_at(payload, "directory"))
        elif event == "message.updated":
            return self._context(at(properties, "info"))
        elif event in ("session.created", "session.updated"):
            return self._session(at(properties, "info"), created=event == "session.created")
        elif event in _QUESTIONS:
            self._asking = _QUESTIONS[event] == "permission"
            return [
                StateChange(state=_QUESTIONS[event], awaits="answer" if event == "question.asked" else None)
            ]
        elif text_at(properties, "sessionID") in self._subagents:
            pass  # its turns and its context are not the user's
        elif event == "session.idle":
            self._asking = False
            return [StateChange(state="waiting", stop=None if at(properties, "finished") else self._stop)]
        elif event == "session.error":
            name, status = text_at(properties, "error", "name"), integer_at(properties, "error", "statusCode")
            self._stop = "interrupted" if name == "MessageAbortedError" else failure_stop(status)
        elif event == "session.status" and text_at(properties, "status", "type") == "busy":
            self._stop = None
            return () if self._asking else [StateChange(state="working")]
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

    def _starting(self, call: object, directory: str) -> list[Report]:
        command, call_id = text_at(call, "input", "command"), f"{text_at(call, 'callID')}@{at(call, 'time')}"
        remember(self._started, _key(call), call_id, _REMEMBERED)
        return [ShellStart(command=command, id=call_id, cwd=folder_of(call, directory))] if command else []

    def _tool(self, part: object, directory: str) -> Iterable[Report]:
        if text_at(part, "type") != "tool" or text_at(part, "state", "status") not in ("completed", "error"):
            return ()
        session, error = text_at(part, "sessionID"), text_at(part, "state", "error")
        if error.startswith(_REFUSED) and session not in self._subagents:
            self._stop = "interrupted"
        if error.startswith(_NEVER_RAN):
            self._started.pop(_key(part), None)
            return ()
        calls = _calls(part, directory, session if session in self._subagents else None)
        if isinstance(shell := calls[0], ShellCall) and shell.id:
            started = self._renamed.get(shell.id) or self._started.pop(_key(part), shell.id)
            remember(self._renamed, shell.id, started, _REMEMBERED)
            shell.id = started
        return calls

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
