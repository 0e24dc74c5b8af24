"""OpenCode 2's events, as plugin2.mjs forwards them."""

import re
from collections.abc import Iterable

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.fields import at, integer_at, number_at, text_at
from cully.agents.opencode.inputs import change_of, folder_of
from cully.agents.patches import from_text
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
from cully.journal.event import Activity, FileOp

_FILE_TOOLS: dict[str, FileOp] = {"read": "read", "write": "write", "edit": "edit"}
_QUESTIONS: dict[str, Activity] = {
    "permission.asked": "permission",
    "permission.replied": "working",
    "form.created": "permission",
    "form.replied": "working",
    "form.cancelled": "working",
}
_TURN_ENDS = ("idle", "session.execution.succeeded")
_TOKENS = (("input",), ("output",), ("reasoning",), ("cache", "read"), ("cache", "write"))
_LAST_LINE = re.compile(r"(?:Exited with code -?\d+\s*)?</shell>\s*\Z")


def _shell(command: str, exit_code: int | None, output: object) -> ShellCall:
    if exit_code is None or not isinstance(output, str):
        return ShellCall(command=command, exit_code=exit_code, truncated=True)
    return ShellCall(command=command, exit_code=exit_code, output=output.removeprefix("(no output)"))


def _calls(call: object) -> list[ToolCall]:
    tool, ok = text_at(call, "tool"), text_at(call, "status") == "completed"
    if tool == "shell" and (command := text_at(call, "input", "command")):
        shell = _shell(command, integer_at(call, "output", "exit"), at(call, "output", "output"))
        shell.pending = text_at(call, "output", "status") == "running"
        shell.id = (
            text_at(call, "id") or (text_at(call, "output", "shellID") if shell.pending else "") or None
        )
        return [shell]
    if tool in _FILE_TOOLS and (path := text_at(call, "input", "path")):
        created = at(call, "output", "existed") is False
        change = change_of(at(call, "input"), created=created)
        return [FileCall(op="create" if created else _FILE_TOOLS[tool], path=path, ok=ok, change=change)]
    if tool == "patch" and (files := from_text(text_at(call, "input", "patchText"))):
        return [FileCall(op=op, path=path, to=to, ok=ok, change=change) for op, path, to, change in files]
    if op := memory_op(tool):
        return [MemoryCall(op=op, ok=ok)]
    return [OtherCall(kind="search" if tool in ("grep", "glob") else "other", ok=ok)]


class OpenCode2Decoder(Decoder):
    def __init__(self) -> None:
        self._conversations: set[str] = set()
        self._background: dict[str, ShellCall] = {}
        self._subagents: set[str] = set()
        self._last_notice: object = None

    def decode(self, payload: Payload) -> Iterable[Report]:
        event, data, session = text_at(payload, "type"), payload.get("data"), text_at(payload, "sessionID")
        actor = session if session and payload.get("subagent") is True else None
        if event == "shell.starting" and (command := text_at(data, "input", "command")):
            cwd = folder_of(data, text_at(payload, "directory"))
            return [ShellStart(command=command, id=text_at(data, "id") or None, cwd=cwd)]
        if event == "tool":
            # The notice of a quick background command can overtake its call.
            calls = self._tool(data, text_at(payload, "directory"), actor)
            return [*calls, *self._finished(self._last_notice)]
        if event == "shell.finished":
            self._last_notice = data
            return self._finished(data)
        if event in _QUESTIONS:
            return [
                StateChange(
                    state=_QUESTIONS[event], actor=actor, awaits="answer" if event == "form.created" else None
                )
            ]
        if actor:
            if event.startswith("session.execution."):
                (self._subagents.add if event.endswith(".started") else self._subagents.discard)(actor)
            return ()  # its turns and its context are not the user's
        if event == "session.execution.started":
            return [*self._conversation(session), StateChange(state="working")]
        if event in _TURN_ENDS:
            if at(data, "busy") is False:  # a subagent's end may be heard late
                self._subagents.clear()
            change = StateChange(state="waiting")
            change.woken_by = "subagent" if self._subagents else "command" if self._background else None
            return [change]
        if event == "session.execution.interrupted":
            return [StateChange(state="waiting", stop="interrupted")]
        if event == "session.execution.failed":
            stop = failure_stop(integer_at(data, "error", "status"), text_at(data, "error", "type"))
            return [StateChange(state="waiting", stop=stop)]
        if event == "session.compaction.ended":
            return [Milestone(note="compacted"), ContextUse(percent=None)]
        if used := sum(integer_at(data, "tokens", *keys) or 0 for keys in _TOKENS):
            window = integer_at(data, "window") or 0
            return [ContextUse(percent=100 * used / window if 0 < used <= window else None)]
        return ()

    def can_nudge(self, payload: Payload) -> bool:
        """Other tools may be called from a script, which takes their results in the model's place."""
        tool = text_at(payload, "data", "tool")
        return text_at(payload, "data", "status") == "completed" and tool in ("shell", "patch", *_FILE_TOOLS)

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if text_at(payload, "type") != "idle" or payload.get("subagent") is not False:
            return None
        return TurnEnd(again=at(payload, "data", "again") is True)

    def _conversation(self, session: str) -> list[Report]:
        if not session or session in self._conversations:
            return []
        cleared = [Milestone(note="cleared"), ContextUse(percent=None)] if self._conversations else []
        self._conversations.add(session)
        return [Conversation(id=session), *cleared]

    def _tool(self, call: object, directory: str, actor: str | None) -> list[ToolCall]:
        if text_at(call, "cause").startswith("Permission."):
            return []
        milliseconds = number_at(call, "milliseconds")
        calls = _calls(call)
        for report in calls:
            report.actor, report.cwd = actor, folder_of(call, directory)
            report.seconds = milliseconds / 1000 if milliseconds and milliseconds > 0 else None
            if isinstance(report, ShellCall) and report.pending:
                self._background[text_at(call, "output", "shellID")] = report
        return calls

    def _finished(self, notice: object) -> list[ShellCall]:
        """The notice wraps the output in a tag, whose first line repeats the command."""
        started = self._background.pop(text_at(notice, "metadata", "shellID"), None)
        if started is None:
            return []
        text = text_at(notice, "text").partition('">\n')[2]
        output = _LAST_LINE.sub("", text) if text else None
        shell = _shell(started.command, integer_at(notice, "metadata", "exit"), output)
        shell.id, shell.actor, shell.cwd = started.id, started.actor, started.cwd
        return [shell]
