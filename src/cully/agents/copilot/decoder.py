"""Copilot CLI's hooks, and its conversation log for what fires none.

A payload does not name its event, so each is known by a field that only it has.
"""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from math import inf
from pathlib import Path
from time import monotonic, sleep

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.copilot.shells import Shells
from cully.agents.fields import at, integer_at, number_at, text_at, texts_at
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
from cully.agents.tail import Tail
from cully.journal.event import Activity, Awaited, FileOp, Stop

_FILE_TOOLS: dict[str, FileOp] = {
    "view": "read",
    "create": "create",
    "edit": "edit",
    "str_replace": "edit",
    "insert": "edit",
}
_SEARCH_TOOLS = ("grep", "rg", "glob")
_QUESTIONS: dict[str, Awaited | None] = {"permission_prompt": None, "elicitation_dialog": "answer"}
_LOGGED_STATES: dict[str, Activity] = {
    "abort": "waiting",
    "session.error": "waiting",
    "permission.completed": "working",
}
# The log is written a moment after the hooks run.
_POLLS_AFTER_A_TURN = 2
_LOG_LAG_SECONDS = 1.5  # as long as a hook may be held
_LONGEST_LAG_SECONDS = 10.0  # on a busy machine


def _logged(line: bytes) -> tuple[Payload, float]:
    """An entry of the log, and its time in milliseconds, as hooks give it."""
    try:
        entry = json.loads(line)
        return entry, datetime.fromisoformat(text_at(entry, "timestamp")).timestamp() * 1000
    except (ValueError, RecursionError):
        return {}, 0


def _arguments(payload: Payload) -> object:
    """Older versions send them as JSON text. A patch is plain text."""
    try:
        return json.loads(text_at(payload, "toolArgs"))
    except (ValueError, RecursionError):
        return payload.get("toolArgs")


def _is_result(payload: Payload) -> bool:
    return "toolName" in payload and ("toolResult" in payload or "error" in payload)


def _folder(payload: Payload) -> str | None:
    return folder if os.path.isabs(folder := text_at(payload, "cwd")) else None


def _change(tool: str, arguments: object) -> tuple[str, str] | None:
    added = at(arguments, "file_text" if tool == "create" else "new_str")
    if tool in ("create", "insert") and isinstance(added, str):
        return "", added
    return texts_at(arguments, "old_str", "new_str")


def _stop(kind: str, data: object) -> Stop | None:
    if kind == "session.error":
        return failure_stop(integer_at(data, "statusCode"), text_at(data, "errorType"))
    return "interrupted" if kind == "abort" else None


def _starts_in_the_background(call: object) -> bool:
    return text_at(call, "toolName") == "task" and text_at(call, "arguments", "mode") == "background"


def _other_calls(tool: str, arguments: object, *, ok: bool) -> list[ToolCall]:
    if tool == "str_replace_editor":
        tool = text_at(arguments, "command")
    if tool in _FILE_TOOLS and (path := text_at(arguments, "path")):
        return [FileCall(op=_FILE_TOOLS[tool], path=path, ok=ok, change=_change(tool, arguments))]
    if tool == "apply_patch" and isinstance(arguments, str) and (files := from_text(arguments)):
        return [FileCall(op=op, path=path, to=to, ok=ok, change=change) for op, path, to, change in files]
    if op := memory_op(tool):
        return [MemoryCall(op=op, ok=ok)]
    return [OtherCall(kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok)]


class CopilotDecoder(Decoder):
    def __init__(self, config_folder: Path) -> None:
        self._logs = config_folder / "session-state"
        self._log: Tail | None = None
        self._conversation = ""
        self._shells = Shells()
        self._starts: dict[str, float] = {}
        self._last_hook = self._last_shell = self._last_stop = 0.0
        self._stop_hook = self._stop_heard = -inf
        """The last stop's time as its hook gave it, and by the monotonic clock."""
        self._state: Activity = "waiting"
        self._polls_left = 0
        self._stopping = self._delegated = False
        self._subagents: set[str] = set()

    def decode(self, payload: Payload) -> Iterable[Report]:
        time, actor = number_at(payload, "timestamp") or 0, text_at(payload, "agentId") or None
        reports = [] if actor else self._follow(payload)
        reports += self._read_log()
        self._last_hook = max(self._last_hook, time)
        if _is_result(payload):
            answered = self._become("working") if self._state == "permission" else []
            return [*reports, *answered, *self._calls(payload, time, actor)]
        if payload.get("toolName") == "bash" and (command := text_at(_arguments(payload), "command")):
            return [*reports, ShellStart(command=command, cwd=_folder(payload))]
        if (notice := text_at(payload, "notification_type")) in _QUESTIONS:
            return reports + self._become("permission", actor, awaits=_QUESTIONS[notice])
        if not actor and "stopReason" in payload:
            self._stop_hook, self._stop_heard = time, monotonic()
            reports += self._catch_up()
        if not actor and ("prompt" in payload or "stopReason" in payload):
            return reports + self._become("working" if "prompt" in payload else "waiting")
        return reports

    def can_nudge(self, payload: Payload) -> bool:
        return _is_result(payload)

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        return {"additionalContext": nudge} if nudge else None

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if text_at(payload, "stopReason") != "end_turn" or text_at(payload, "agentId"):
            return None
        return TurnEnd(again=payload.get("stop_hook_active") is True)

    def send_back(self, line: str) -> Payload:
        self._state = "working"
        return {"decision": "block", "reason": line}

    @property
    def may_go_on(self) -> bool:
        return self._stopping or self._log_is_behind(_LONGEST_LAG_SECONDS)

    @property
    def polling(self) -> bool:
        return self._state != "waiting" or self._polls_left > 0 or bool(self._shells) or self.may_go_on

    def poll(self) -> Iterable[Report]:
        self._polls_left = max(self._polls_left - 1, 0)
        return self._read_log()

    def _become(
        self,
        state: Activity,
        actor: str | None = None,
        *,
        stop: Stop | None = None,
        awaits: Awaited | None = None,
    ) -> list[Report]:
        self._state, self._polls_left = state, _POLLS_AFTER_A_TURN
        change = StateChange(state=state, actor=actor, stop=stop, awaits=awaits)
        if stop:
            self._subagents.clear()
        elif state == "waiting":
            change.woken_by = "subagent" if self._subagents else "command" if self._shells else None
        return [change]

    def _follow(self, payload: Payload) -> list[Report]:
        """Begin to read a conversation's log at its end: a resumed one has older calls."""
        conversation = text_at(payload, "sessionId")
        begins = "source" in payload or "prompt" in payload or not self._conversation
        if not conversation or conversation == self._conversation or not begins:
            return []
        reports = [*self._read_log(), Conversation(id=conversation)]
        if self._conversation:
            cleared = [Milestone(note="cleared")] if text_at(payload, "source") == "new" else []
            reports += [*cleared, ContextUse(percent=None)]
        self._conversation, self._shells, self._subagents = conversation, Shells(), set()
        self._log = Tail(str(self._logs / conversation / "events.jsonl"), from_end=True)
        return reports

    def _calls(self, payload: Payload, time: float, actor: str | None) -> list[ToolCall]:
        tool, arguments = text_at(payload, "toolName"), _arguments(payload)
        text = text_at(payload, "toolResult", "textResultForLlm")
        cwd = _folder(payload)
        if tool == "bash" and (command := text_at(arguments, "command")):
            # The start of a quick command may reach the log only after its hook.
            start = self._starts.pop(command, 0)
            seconds = (time - start) / 1000 if self._last_shell < start <= time else None
            self._last_shell = time
            call = ShellCall(command=command, actor=actor, cwd=cwd, seconds=seconds)
            return [self._shells.started(call, text, time)]
        self._delegated |= tool == "task" and text_at(arguments, "mode") == "background"
        calls = _other_calls(tool, arguments, ok=text_at(payload, "toolResult", "resultType") == "success")
        for other in calls:
            other.actor, other.cwd = actor, cwd
        return [*calls, *(self._shells.read(text, time) if tool in ("read_bash", "stop_bash") else ())]

    def _log_is_behind(self, patience: float) -> bool:
        """It has yet to tell of the last stop, and may still do so."""
        return self._last_stop < self._stop_hook - 1 and monotonic() < self._stop_heard + patience

    def _catch_up(self) -> Iterator[Report]:
        """Only the log tells whether background work has ended, so wait until it has reached this hook."""
        delegated, self._delegated = self._delegated, False
        while (delegated or self._shells or self._subagents) and self._log_is_behind(_LOG_LAG_SECONDS):
            sleep(0.02)
            yield from self._read_log()

    def _read_log(self) -> list[Report]:
        lines = self._log.lines() if self._log else ()
        return [report for line in lines for report in self._entry(*_logged(line))]

    def _entry(self, entry: Payload, time: float) -> Iterator[Report]:
        kind, data, main = text_at(entry, "type"), entry.get("data"), not text_at(entry, "agentId")
        if kind == "tool.execution_start" and text_at(data, "toolName") == "bash":
            self._starts = {line: start for line, start in self._starts.items() if start > self._last_shell}
            self._starts[text_at(data, "arguments", "command")] = time
        elif kind == "tool.execution_complete" and at(
            data, "toolTelemetry", "properties", "read_target_state"
        ):
            # Copilot reads a finished command's output by itself, and runs no hook for that.
            yield from self._shells.read(text_at(data, "result", "content"), time, only_the_end=True)
        elif kind in ("hook.start", "hook.end") and main and at(data, "hookType") == "agentStop":
            self._stopping = kind == "hook.start"
            self._last_stop = time if self._stopping else self._last_stop
        elif kind == "tool.execution_start" and main and _starts_in_the_background(data):
            self._subagents.add(text_at(data, "toolCallId"))
        elif kind in ("subagent.completed", "subagent.failed") or (
            kind == "tool.execution_complete" and at(data, "success") is False
        ):
            self._subagents.discard(text_at(data, "toolCallId"))
        elif kind in _LOGGED_STATES and time >= self._last_hook:
            if self._state == "permission" if kind == "permission.completed" else main:
                yield from self._become(_LOGGED_STATES[kind], stop=_stop(kind, data))
        elif kind == "session.compaction_complete" and main and at(data, "success") is True:
            yield from (Milestone(note="compacted"), ContextUse(percent=None))
        elif (
            kind == "session.usage_record"
            and text_at(data, "usage", "interactionType") == "conversation-agent"
        ):
            used = sum(integer_at(data, "usage", key) or 0 for key in ("inputTokens", "outputTokens"))
            limit = integer_at(data, "usage", "maxPromptTokens") or 0
            yield ContextUse(percent=100 * used / limit if 0 < used <= limit else None)
