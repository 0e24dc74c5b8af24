"""Gemini CLI's hook payloads. They carry no call id, start time or subagent id."""

import os
from collections.abc import Iterable

from cully import guidance
from cully.agents.adapter import Decoder, Payload, TurnEnd, Wiring
from cully.agents.fields import at, text_at, texts_at
from cully.agents.gemini.shell_result import read_result, was_cancelled
from cully.agents.gemini.transcript import read_news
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
from cully.agents.tail import Tail
from cully.journal.event import FileOp, Stop

_FILE_TOOLS: dict[str, FileOp] = {"read_file": "read", "write_file": "write", "replace": "edit"}
_SEARCH_TOOLS = ("grep_search", "search_file_content", "glob", "list_directory", "read_many_files")
_NO_RESPONSE = "[no response text]"  # as after an error or a cancellation
_POLLS_AFTER_A_TURN = 2  # the transcript says why only after the hook


def _call(payload: Payload) -> ToolCall | Gap:
    tool, response = text_at(payload, "tool_name"), payload.get("tool_response")
    ok = not at(response, "error")
    cwd = text_at(payload, "cwd") or None
    if tool == "run_shell_command" and (command := text_at(payload, "tool_input", "command")):
        folder = os.path.normpath(os.path.join(cwd or "", text_at(payload, "tool_input", "dir_path")))
        exit_code, output = read_result(response)
        return ShellCall(
            command=command,
            exit_code=exit_code,
            output=output or "",
            truncated=output is None,
            cwd=folder if os.path.isabs(folder) else None,
        )
    if tool in ("", "run_shell_command") and ok:
        return Gap(reason="unreadable")
    if tool in _FILE_TOOLS and (path := text_at(payload, "tool_input", "file_path")):
        created = at(response, "returnDisplay", "isNewFile") is True
        # The tool corrects a path that the model got slightly wrong.
        path = text_at(response, "returnDisplay", "filePath") or path
        shown = at(response, "returnDisplay")
        if created and isinstance(content := at(shown, "newContent"), str):
            return FileCall(op="create", path=path, ok=ok, cwd=cwd, change=("", content))
        change = texts_at(shown, "originalContent", "newContent")
        return FileCall(
            op="create" if created else _FILE_TOOLS[tool], path=path, ok=ok, cwd=cwd, change=change
        )
    if op := memory_op(tool):
        return MemoryCall(op=op, ok=ok, cwd=cwd)
    return OtherCall(kind="search" if tool in _SEARCH_TOOLS else "other", ok=ok, cwd=cwd)


class GeminiDecoder(Decoder):
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._briefed = False
        self._tokens = 0
        self._transcript = Tail("")
        self._in_turn = False
        self._stop: Stop | None = None
        self._polls_left = 0
        self._unhooked = False
        """No tool's hook has come since the prompt. Under `--acp` none does."""
        self._answered = True
        """A turn that fails after some text has that text as its response, like one that was finished."""

    def decode(self, payload: Payload) -> Iterable[Report]:
        if (path := text_at(payload, "transcript_path")) and path != self._transcript.path:
            self._transcript = Tail(path)
        match text_at(payload, "hook_event_name"):
            case "SessionStart":
                return self._start(payload)
            case "BeforeAgent":
                self._unhooked = False
                self._in_turn, self._polls_left = False, 0  # a cancellation found now is an earlier turn's
                earlier, self._in_turn = self.poll(), True
                self._stop, self._unhooked = None, True
                return [*earlier, StateChange(state="working")]
            case "BeforeTool" if isinstance(shell := _call(payload), ShellCall):
                self._unhooked = False
                return [ShellStart(command=shell.command, cwd=shell.cwd)]
            case "AfterTool":
                call, self._unhooked = _call(payload), False
                # This hook comes after the cancellation that stopped the command.
                stopped = was_cancelled(payload.get("tool_response"))
                self._stop = "interrupted" if stopped else self._stop
                return [call, *self.poll(), *([self._end_turn()] if stopped else [])]
            case "AfterAgent":
                self._in_turn = False
                news = self.poll()
                unfinished = payload.get("prompt_response") == _NO_RESPONSE or not self._answered
                self._polls_left = _POLLS_AFTER_A_TURN if unfinished else 0
                return [self._end_turn(), *news]
            case "Notification" if payload.get("notification_type") == "ToolPermission":
                asks = text_at(payload, "details", "type") == "ask_user"
                return [StateChange(state="permission", awaits="answer" if asks else None)]
            case "":
                return [Gap(reason="unreadable")]
        return ()

    @property
    def polling(self) -> bool:
        return self._in_turn or self._polls_left > 0

    def poll(self) -> list[Report]:
        news = read_news(self._transcript)
        self._answered = self._answered if news.answered is None else news.answered
        reports: list[Report] = [Gap(reason="unhooked")] if news.wrote and self._unhooked else []
        if news.tokens:
            if news.tokens < self._tokens / 2:
                self._briefed = False  # no hook tells of a compression, which may have dropped the rules
            self._tokens = news.tokens
            reports.append(ContextUse(percent=news.percent))
        self._stop = self._stop or news.stop
        if news.stop and self.polling:
            reports.append(self._end_turn())
        self._polls_left = max(self._polls_left - 1, 0)
        return reports

    def can_nudge(self, payload: Payload) -> bool:
        event = text_at(payload, "hook_event_name")
        return event == "BeforeAgent" or (event == "AfterTool" and not at(payload, "tool_response", "error"))

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        if payload.get("hook_event_name") != "AfterAgent" or payload.get("prompt_response") == _NO_RESPONSE:
            return None
        return TurnEnd(again=payload.get("stop_hook_active") is True)

    def send_back(self, line: str) -> Payload | None:
        if self._stop or not self._answered:
            return None
        self._in_turn = True
        return {"decision": "deny", "reason": line}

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

    def _end_turn(self) -> StateChange:
        self._in_turn = False
        return StateChange(state="waiting", stop=self._stop)
