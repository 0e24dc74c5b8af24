"""Codex's hooks. They say that a call was made but not how it ended, so each one reads on in the rollout."""

import time
from collections.abc import Iterator
from pathlib import Path

from cully.agents import patches
from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.briefing import Briefing
from cully.agents.codex.approval import ApprovalWatch
from cully.agents.codex.calls import REMEMBERED, SHELL_TOOLS, Origin, file_calls, named_call
from cully.agents.codex.following import Follower
from cully.agents.fields import object_at, text_at
from cully.agents.reports import (
    ContextUse,
    Conversation,
    Gap,
    Milestone,
    Report,
    ShellCall,
    ShellStart,
    StateChange,
    ToolCall,
)
from cully.base.bounded import remember
from cully.journal.event import Activity, Stop

_STATES: dict[str, Activity] = {
    "UserPromptSubmit": "working",
    "PermissionRequest": "permission",
    "Stop": "waiting",
    "Interrupt": "waiting",
}
_CARRY_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
_RETRY_PAUSES = (0.005, 0.02)
_LINGER_SECONDS = 3.0


class CodexDecoder(Decoder):
    def __init__(self, rules: Path) -> None:
        self._briefing = Briefing(rules)
        self._approval = ApprovalWatch()
        self._followers: dict[str, Follower] = {}
        self._conversation = ""
        self._state: Activity | None = None
        self._stop: Stop | None = None
        self._last_hook = float("-inf")

    def decode(self, payload: Payload) -> list[Report]:
        event = text_at(payload, "hook_event_name")
        self._approval.watching = False
        if not event or (event == "PostToolUse" and _is_garbled(payload)):
            return [Gap(reason="unreadable")]
        self._last_hook = time.monotonic()
        return [*self._note_conversation(event, payload), *self._in_order(self._hook(event, payload))]

    def can_nudge(self, payload: Payload) -> bool:
        return payload.get("hook_event_name") in _CARRY_CONTEXT

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if payload.get("hook_event_name") != "Stop" or payload.get("agent_id"):
            return None
        return TurnEnd(again=payload.get("stop_hook_active") is True)

    def send_back(self, line: str) -> Payload:
        self._state = "working"
        return {"decision": "block", "reason": line}

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        event = payload.get("hook_event_name")
        # The event comes again after compaction, which drops the rules from the model's context.
        if event == "SessionStart":
            self._briefing.begin()
        if not self.can_nudge(payload):
            return None
        in_subagent = payload.get("agent_id") and event != "SessionStart"
        if not (context := nudge if in_subagent else self._briefing.with_next_part(nudge)):
            return None
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}

    @property
    def may_go_on(self) -> bool:
        return any(follower.in_main_turn for follower in self._followers.values())

    @property
    def polling(self) -> bool:
        return (
            self._approval.watching
            or self._state in ("working", "permission")
            or time.monotonic() - self._last_hook < _LINGER_SECONDS
            or any(follower.expecting for follower in self._followers.values())
        )

    def poll(self) -> list[Report]:
        return list(self._in_order(self._everyones_news(last=False)))

    def flush(self) -> list[Report]:
        return list(self._in_order(self._everyones_news(last=True)))

    def _everyones_news(self, *, last: bool) -> Iterator[Report]:
        yield from self._approval.look(last=last)
        for follower in self._followers.values():
            yield from _news(follower)
            yield from follower.given_up(at_once=last)

    def _note_conversation(self, event: str, payload: Payload) -> Iterator[Report]:
        conversation = text_at(payload, "session_id")
        if conversation and conversation != self._conversation and not payload.get("agent_id"):
            yield Conversation(id=conversation)
            if (
                self._conversation
                and event == "SessionStart"
                and payload.get("source") in ("startup", "clear")
            ):
                yield Milestone(note="cleared")
                yield ContextUse(percent=None)
            self._conversation = conversation

    def _in_order(self, reports: Iterator[Report]) -> Iterator[Report]:
        """Keeps the state true: a call's end answers a question, but does not reopen a turn that is over."""
        for report in reports:
            if isinstance(report, StateChange):
                self._state, self._stop = report.state, report.stop
            yield report
            if isinstance(report, ToolCall):
                if self._state == "waiting" and not report.actor:
                    yield StateChange(state="waiting", stop=self._stop)
                elif self._state == "permission":
                    self._state = "working"

    def _follower(self, payload: Payload) -> Follower:
        # With --ephemeral there is no rollout, and the follower finds nothing.
        path = text_at(payload, "transcript_path")
        if path not in self._followers:
            remember(self._followers, path, Follower(path, text_at(payload, "agent_id") or None), REMEMBERED)
        return self._followers[path]

    def _hook(self, event: str, payload: Payload) -> Iterator[Report]:
        follower = self._follower(payload)
        if event == "PostToolUse":
            yield from _finished(follower, payload)
            return
        yield from _news(follower)
        in_subagent = bool(payload.get("agent_id"))
        if event == "PreToolUse":
            if payload.get("tool_name") == "request_user_input" and not in_subagent:
                yield StateChange(state="permission", awaits="answer")
            elif self._state == "permission" or (self._state != "working" and not in_subagent):
                yield StateChange(state="working")
            yield from _starting(follower, payload)
        elif event == "PostCompact" and not in_subagent:
            yield Milestone(note="compacted")
        elif event in _STATES and (event == "PermissionRequest" or not in_subagent):
            yield from follower.given_up(at_once=_STATES[event] == "waiting")
            yield StateChange(state=_STATES[event], stop="interrupted" if event == "Interrupt" else None)


def _is_garbled(payload: Payload) -> bool:
    tool = text_at(payload, "tool_name")
    return not tool or (tool in SHELL_TOOLS and not text_at(payload, "tool_input", "command"))


def _news(follower: Follower, awaited: str = "") -> list[Report]:
    # Compaction is taken from its hook, which comes without a rollout too.
    return [report for report in follower.news(awaited) if not isinstance(report, Milestone)]


def _starting(follower: Follower, payload: Payload) -> Iterator[Report]:
    """Each command of a script has a hook of its own. After one that is only a review, nothing runs."""
    call = next(iter(_hook_calls(payload)), None)
    if isinstance(call, ShellCall) and payload.get("review_only") is not True:
        follower.announce(call)
        if payload.get("tool_target_is_remote") is not True:
            yield ShellStart(command=call.command, id=call.id, cwd=call.cwd)


def _finished(follower: Follower, payload: Payload) -> Iterator[Report]:
    call_id = text_at(payload, "parent_tool_use_id") or text_at(payload, "tool_use_id")
    calls = _hook_calls(payload)
    shell = calls[0] if calls and isinstance(calls[0], ShellCall) else None
    recorded_somewhere = bool(call_id and text_at(payload, "transcript_path"))
    yield from _news(follower, call_id)
    for pause in _RETRY_PAUSES if shell and recorded_somewhere else ():
        if not follower.has_reported(call_id):
            time.sleep(pause)
            yield from _news(follower)
    if follower.has_reported(call_id):
        return
    if not shell:
        yield from calls
    elif recorded_somewhere:
        yield follower.returned(shell)
    else:
        follower.returned(shell)
        yield from follower.given_up(at_once=True)


def _hook_calls(payload: Payload) -> list[ToolCall]:
    """A call as far as its hook tells. Only a patch or an MCP call that succeeded fires PostToolUse."""
    tool, arguments = text_at(payload, "tool_name"), object_at(payload, "tool_input")
    origin = Origin(
        id=text_at(payload, "parent_tool_use_id") or text_at(payload, "tool_use_id") or None,
        actor=text_at(payload, "agent_id") or None,
        cwd=text_at(payload, "workspace_cwd") or text_at(payload, "cwd") or None,
        time=None,
        seconds=None,
    )
    command = text_at(arguments, "command")
    if tool in SHELL_TOOLS and command:
        missing = not isinstance(payload.get("tool_response"), str)
        output = text_at(payload, "tool_response")
        return [ShellCall(**origin, command=command, output=output, truncated=missing)]
    if tool == "apply_patch" and (files := patches.from_text(command)):
        return file_calls(files, origin, ok=True)
    return [named_call(tool, arguments, origin, ok=not object_at(payload, "tool_response").get("isError"))]
