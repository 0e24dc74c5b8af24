"""Claude Code's hooks and status line, and the little that only its transcript tells."""

import contextlib
import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

from cully.agents.adapter import Decoder, Payload, TurnEnd, Wiring
from cully.agents.briefing import Briefing
from cully.agents.claude.background import Background
from cully.agents.claude.presence import Presence, PresenceFile
from cully.agents.claude.tools import (
    INTERRUPTED,
    QUESTION_TOOLS,
    SENT_BACK,
    is_understood,
    starting_folder,
    tool_call,
)
from cully.agents.fields import at, list_at, number_at, object_at, text_at
from cully.agents.history import row_time
from cully.agents.reports import (
    ContextUse,
    Conversation,
    Gap,
    Milestone,
    Report,
    ShellStart,
    StateChange,
    failure_stop,
    usage_limit,
)
from cully.agents.tail import Tail
from cully.journal.event import Activity, UsageLimit

_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_STATES: dict[str, Activity] = {
    "UserPromptSubmit": "working",
    "PermissionRequest": "permission",
    "Stop": "waiting",
    "StopFailure": "waiting",
    "permission_prompt": "permission",
    "elicitation_dialog": "permission",
    "idle_prompt": "waiting",
}
_TRACKED_LIMIT = 500
_ROUNDING_SECONDS = 0.002
_WINDOW_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}
_LONGEST_STOP_HOOK = 600.0
_IDLE_SECONDS = 1.0  # by then a hook or the transcript has told why, if either will
_CONTEXT_AT_STOP_SINCE = (2, 1, 163)
_TRANSCRIPT_NEWS = tuple(
    mark.encode() for mark in ("<task-notification>", INTERRUPTED, SENT_BACK, "stop_hook_summary")
)


def _limits(windows: object) -> tuple[UsageLimit, ...]:
    return tuple(
        limit
        for name, minutes in _WINDOW_MINUTES.items()
        for limit in usage_limit(
            number_at(windows, name, "used_percentage"), minutes, number_at(windows, name, "resets_at")
        )
    )


def _state_change(state: Activity, payload: Payload, actor: str | None) -> StateChange:
    if payload.get("hook_event_name") == "StopFailure":
        return StateChange(state=state, stop=failure_stop(None, text_at(payload, "error")))
    if state != "permission":
        return StateChange(state=state)
    asks = (
        payload.get("tool_name") in QUESTION_TOOLS or payload.get("notification_type") == "elicitation_dialog"
    )
    return StateChange(state=state, actor=actor, awaits="answer" if asks else None)


class ClaudeDecoder(Decoder):
    def __init__(self, wiring: Wiring) -> None:
        self._briefing = Briefing(wiring.rules)
        self._conversation = ""
        self._folders: dict[str | None, str] = {}
        self._last_calls: dict[str | None, float] = {}
        self._background = Background()
        self._transcript: Tail | None = None
        self._in_turn = False
        self._stopped = 0.0
        """When its Stop hooks began, until they are known to be over."""
        self._refused = False
        self._heard_a_turn = False
        self._api_milliseconds: float | None = None
        self._presence: PresenceFile | None = None
        self._prompted = self._asked = math.inf
        """When the turn that is under way began, and the question that is open."""
        self._woken_by: Literal["command", "subagent"] | None = None

    def decode(self, payload: Payload) -> Iterator[Report]:
        if "cursor_version" in payload:  # Cursor runs Claude Code's hooks as well as its own
            return
        event = text_at(payload, "hook_event_name")
        if not event or event == "Status":
            yield from self._status_line(payload)
            return
        first = not self._conversation
        yield from self._follow(payload)
        self._heard_a_turn |= event != "SessionStart"
        actor, cwd = text_at(payload, "agent_id") or None, text_at(payload, "cwd")
        if event in _TOOL_EVENTS:
            self._in_turn |= actor is None
            yield from self._tool(payload, actor, cwd, failed=event == "PostToolUseFailure")
        elif event == "PreToolUse" and payload.get("tool_name") == "Bash":
            if command := text_at(payload, "tool_input", "command"):
                yield ShellStart(command=command, id=text_at(payload, "tool_use_id") or None, cwd=cwd or None)
        elif event == "SessionStart":
            yield from self._session_start(text_at(payload, "source"), first)
        elif state := _STATES.get(text_at(payload, "notification_type") or event):
            yield from self._background.notified(text_at(payload, "prompt"))
            self._in_turn = state != "waiting"
            self._stopped = time.time() if event == "Stop" else 0
            self._asked = min(self._asked, time.time()) if state == "permission" else math.inf
            if state != "permission":
                self._prompted = time.time() if state == "working" else math.inf
            if event != "Notification" and state != "permission":
                self._woken_by = self._waker(payload) if event == "Stop" else None
            yield replace(_state_change(state, payload, actor), woken_by=self._woken_by)
        if cwd and (actor in self._folders or len(self._folders) < _TRACKED_LIMIT):
            self._folders[actor] = cwd

    def _waker(self, stop: Payload) -> Literal["command", "subagent"] | None:
        if "background_tasks" not in stop:
            return "command" if self._background else None
        tasks = list_at(stop, "background_tasks")
        kinds = {text_at(each, "type") for each in tasks if at(each, "status") in ("running", "pending")}
        return "subagent" if kinds & {"subagent", "workflow"} else "command" if "shell" in kinds else None

    def _follow(self, payload: Payload) -> Iterator[Report]:
        conversation, path = text_at(payload, "session_id"), text_at(payload, "transcript_path")
        if conversation and conversation != self._conversation:
            self._conversation = conversation
            yield Conversation(id=conversation)
        if path and (self._transcript is None or self._transcript.path != path):
            self._transcript, self._presence = Tail(path, from_end=True), PresenceFile(path, conversation)
        elif payload.get("hook_event_name") == "UserPromptSubmit":
            yield from self._transcript_news()  # an unread interruption belongs to the turn before

    def _session_start(self, source: str, first: bool) -> Iterator[Report]:
        if source == "compact":  # it can happen in the middle of a turn
            yield Milestone(note="compacted")
            return
        if source == "clear":
            yield Milestone(note="cleared")
            yield ContextUse(percent=None)
        elif first and source in ("resume", "fork"):
            yield Gap(reason="late")
        yield StateChange(state="waiting", awaits="prompt")

    def _status_line(self, payload: Payload) -> Iterator[Report]:
        if "context_window" not in payload:
            yield Gap(reason="unreadable")
            return
        # Its own figure is measured against the compaction window, which the reported size is not.
        percent = number_at(payload, "context_window", "used_percentage")
        yield ContextUse(percent=percent, limits=_limits(payload.get("rate_limits")))
        before, self._api_milliseconds = (
            self._api_milliseconds,
            number_at(object_at(payload, "cost"), "total_api_duration_ms"),
        )
        if before == 0 and self._api_milliseconds and not self._heard_a_turn:
            yield Gap(reason="silenced")  # the model answered a prompt that no hook announced

    def _seconds(self, payload: Payload, actor: str | None) -> float:
        """An actor's edits and commands run one after another, so none began before its last one ended."""
        seconds = (number_at(payload, "duration_ms") or 0) / 1000
        return min(seconds, time.monotonic() - self._last_calls.get(actor, -math.inf) - _ROUNDING_SECONDS)

    def _tool(self, payload: Payload, actor: str | None, cwd: str, *, failed: bool) -> Iterator[Report]:
        name, tool_input = text_at(payload, "tool_name"), payload.get("tool_input")
        if not name:
            yield Gap(reason="unreadable")
            return
        before = self._folders.get(actor) or self._folders.get(None)
        response = payload.get("tool_response")
        error = text_at(payload, "error") if failed else None
        interrupted = payload.get("is_interrupt") is True
        call = tool_call(
            name,
            tool_input,
            response=response,
            error=error,
            interrupted=interrupted,
            read_files=True,
            id=text_at(payload, "tool_use_id") or None,
            actor=actor,
            cwd=cwd if failed else starting_folder(tool_input, before, cwd),
            seconds=self._seconds(payload, actor),
        )
        if call:
            yield call
            if not failed:
                yield from self._background.after(call, name, tool_input, response)
            if not (interrupted or is_understood(name, tool_input, response, error)):
                yield Gap(reason="unreadable")
        if actor in self._last_calls or len(self._last_calls) < _TRACKED_LIMIT:
            self._last_calls[actor] = time.monotonic()  # after the yield, so not before the event's own time

    @property
    def may_go_on(self) -> bool:
        return bool(self._stopped and self._presence and self._presence.read().status == "busy")

    @property
    def polling(self) -> bool:
        stopping = time.time() - self._stopped < _LONGEST_STOP_HOOK
        return self._transcript is not None and (self._in_turn or stopping or bool(self._background))

    def poll(self) -> Iterable[Report]:
        """No hook tells of Esc, a refusal, a background command's end in mid-turn, or being sent back."""
        yield from self._transcript_news()
        if self._in_turn and self._presence and min(self._prompted, self._asked) < math.inf:
            yield from self._own_word(self._presence.read())

    def _own_word(self, said: Presence) -> Iterator[Report]:
        """The transcript has no row for a permission that was given, or for Esc before the first reply."""
        began = min(self._prompted, said.prompted or math.inf) if self._prompted < math.inf else math.inf
        if said.status == "busy" and said.since > self._asked:
            self._asked = math.inf
            yield StateChange(state="working")
        elif said.status in ("idle", "shell") and began < said.since < time.time() - _IDLE_SECONDS:
            self._in_turn, self._prompted, self._asked = False, math.inf, math.inf
            yield StateChange(state="waiting", stop="interrupted")

    def _transcript_news(self) -> Iterator[Report]:
        for line in self._transcript.lines() if self._transcript else ():
            if any(mark in line for mark in _TRANSCRIPT_NEWS):
                with contextlib.suppress(ValueError, RecursionError):
                    yield from self._transcript_row(json.loads(line))

    def _transcript_row(self, row: object) -> Iterator[Report]:
        if text_at(row, "type") == "queue-operation":
            yield from self._background.notified(text_at(row, "content"))
        blocks = object_at(row, "message").get("content") if text_at(row, "type") == "user" else None
        if isinstance(blocks, list) and any(
            text_at(block, "text").startswith(INTERRUPTED) for block in blocks
        ):
            self._in_turn, self._stopped = False, 0
            yield StateChange(state="waiting", stop="interrupted")
        elif isinstance(blocks, str) and blocks.startswith(SENT_BACK):
            self._refused = True
            yield from self._after_stop(row)
        elif text_at(row, "subtype") == "stop_hook_summary":
            yield from self._after_stop(row)
            self._refused = False

    def _after_stop(self, row: Any) -> Iterator[Report]:
        """A quick hook's refusal is older than Cully's own Stop hook, but the summary of them all never is.

        An older summary is about an earlier Stop, and was written late.
        """
        if self._stopped and (row_time(row) or 0) >= self._stopped - _ROUNDING_SECONDS:
            self._stopped, self._in_turn = 0, self._in_turn or self._refused
            if self._refused:
                self._refused = False
                yield StateChange(state="working")

    def can_nudge(self, payload: Payload) -> bool:
        event = payload.get("hook_event_name")
        return event in (*_TOOL_EVENTS, "UserPromptSubmit") and "cursor_version" not in payload

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if payload.get("hook_event_name") != "Stop" or payload.get("agent_id") or "cursor_version" in payload:
            return None
        return TurnEnd(again=payload.get("stop_hook_active") is True)

    def send_back(self, line: str) -> Payload:
        self._in_turn, self._prompted = True, time.time()
        if self._presence and (self._presence.read().version or ()) >= _CONTEXT_AT_STOP_SINCE:
            return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": line}}
        return {"decision": "block", "reason": line}  # which it shows as a hook's error

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        event = payload.get("hook_event_name")
        if event == "SessionStart" and "cursor_version" not in payload:
            self._briefing.begin()
        elif not self.can_nudge(payload):
            return None
        text = nudge if payload.get("agent_id") else self._briefing.with_next_part(nudge)
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else None
