"""Reads the rows of a rollout, Codex's own record of a thread, for live sessions and imports alike.

A rollout has up to two accounts of a call. Codex's record of running it is the better one, and is read
here. What the model asked and was told fills in for a call that has no such record: see exchanges.py.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from cully.agents import patches
from cully.agents.adapter import Row
from cully.agents.codex import results
from cully.agents.codex.calls import Origin, command_line, file_calls, named_call
from cully.agents.codex.code_mode import NameCall
from cully.agents.codex.exchanges import Exchanges
from cully.agents.fields import at, integer_at, number_at, object_at, text_at
from cully.agents.history import row_time, unread
from cully.agents.reports import (
    ContextUse,
    FileCall,
    Gap,
    Milestone,
    Report,
    ShellCall,
    StateChange,
    failure_stop,
    usage_limit,
)
from cully.journal.event import Activity, Stop, UsageLimit

# Codex's own percentage leaves out this much, for its instructions and tools.
_BASELINE_TOKENS = 12_000
_STATES: dict[str, Activity] = {
    "task_started": "working",
    "task_complete": "waiting",
    "turn_aborted": "waiting",
}
# The older layout's events, by the names of the items that replaced them.
_RECORDS = {
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
    "mcp_tool_call_end": "McpToolCall",
    "web_search_end": "WebSearch",
}
_SIGNS_OF_WORK = ("command", "exit_code", "changes")
_ASKED = ("type", "id", "command", "cwd", "parsed_cmd", "source", "status")
_NOT_THE_MODELS_COMMAND = ("user_shell", "unified_exec_interaction")


class Rollout:
    def __init__(self, actor: str | None = None, name_call: NameCall | None = None) -> None:
        self._actor = actor
        self._exchanges = Exchanges(actor, name_call)
        self._own_rows_from = 0.0
        self._opened = False
        self._percent: float | None = None
        self._failure: Stop | None = None
        self.in_turn = False

    def read(self, row: Row) -> list[Report]:
        try:
            reports = list(self._read(row))
        except (LookupError, TypeError, ValueError, AttributeError):
            return [Gap(reason="damaged-source", time=row_time(row))]
        moves_on = any(isinstance(report, FileCall | StateChange) for report in reports)
        if moves_on and not self._exchanges.code_mode.commands_are_recorded:
            return [*self._exchanges.processes.failed_already(row_time(row)), *reports]
        return reports

    def unfinished(self) -> Iterator[Report]:
        return self._exchanges.unanswered()

    def _read(self, row: Row) -> Iterable[Report]:
        if self._own_rows_from and row.get("ordinal", self._own_rows_from) < self._own_rows_from:
            return ()  # a subagent's copy of its parent's history
        match row.get("type"):
            case "response_item":
                return self._exchanges.read(row["payload"], row)
            case "event_msg":
                return self._event(row["payload"], row)
            case "turn_context":
                self._exchanges.cwd = text_at(row["payload"], "cwd") or self._exchanges.cwd
            case "session_meta" if not self._opened:
                self._opened = True
                self._exchanges.cwd = text_at(row["payload"], "cwd") or None
                paginated = row["payload"].get("history_mode") == "paginated"
                self._exchanges.code_mode.commands_are_recorded = paginated
                self._own_rows_from = number_at(row["payload"], "subagent_history_start_ordinal") or 0
            case "compacted" if not self._actor:
                return [Milestone(note="compacted", time=row_time(row))]
            case _ if "call_id" in object_at(row, "payload"):
                return [unread(row_time(row))]
        return ()

    def _event(self, event: dict[str, Any], row: Row) -> Iterator[Report]:
        kind = event.get("type")
        if kind == "item_completed" and text_at(event, "item", "type") == "HookPrompt":
            if not self._actor:  # a Stop hook sent it back
                yield StateChange(state="working", time=row_time(row))
        elif kind == "item_completed":
            item = event["item"]
            began, ended = number_at(event, "started_at_ms"), number_at(event, "completed_at_ms")
            seconds = (ended - began) / 1000 if began and ended else None
            yield from self._record(item["type"], item, self._origin(item, "id", row, seconds))
        elif kind in _RECORDS:
            seconds = number_at(object_at(event, "duration"), "secs")
            yield from self._record(_RECORDS[kind], event, self._origin(event, "call_id", row, seconds))
        elif "exit_code" in event:
            yield unread(row_time(row))
        elif self._actor:
            return
        elif kind in _STATES:
            yield self._turn(kind, event, row)
        elif kind == "error":  # older versions tell of it before the turn's end
            self._failure = _failure(event)
        elif kind == "token_count":
            yield from self._usage(event, row_time(row))

    def _turn(self, kind: str, event: dict[str, Any], row: Row) -> StateChange:
        failure, self._failure = _failure(event["error"]) if event.get("error") else self._failure, None
        self.in_turn = kind == "task_started"
        stop: Stop | None = "interrupted" if kind == "turn_aborted" else None if self.in_turn else failure
        return StateChange(state=_STATES[kind], stop=stop, time=row_time(row))

    def _usage(self, event: dict[str, Any], time: float | None) -> Iterator[Report]:
        limits = _limits(windows, time) if (windows := event.get("rate_limits")) else ()
        if event.get("info"):
            self._percent = _context_percent(event["info"])
        if event.get("info") or limits:
            yield ContextUse(percent=self._percent, limits=limits, time=time)

    def _origin(self, record: dict[str, Any], id_field: str, row: Row, seconds: float | None) -> Origin:
        folder = text_at(record, "cwd") or self._exchanges.cwd
        if folder and folder.startswith("file://"):
            folder = _path_in(folder)
        call_id = text_at(record, id_field) or None
        return Origin(id=call_id, actor=self._actor, cwd=folder, time=row_time(row), seconds=seconds)

    def _record(self, kind: str, record: dict[str, Any], origin: Origin) -> Iterator[Report]:
        status = record.get("status")
        match kind:
            case "CommandExecution" if record.get("source") not in _NOT_THE_MODELS_COMMAND:
                yield from self._command(record, origin)
            case "FileChange":
                self._exchanges.recorded("patch", origin["id"])
                if status != "declined":
                    ok = status == "completed" or record.get("success") is True
                    yield from file_calls(patches.from_changes(record["changes"]), origin, ok=ok)
            case "McpToolCall":
                self._exchanges.recorded("mcp", origin["id"])
                tool = text_at(record, "tool") or text_at(record.get("invocation"), "tool")
                result = object_at(record, "result")
                ok = status == "completed" or ("Ok" in result and not result["Ok"].get("isError"))
                yield named_call(f"mcp__{tool}", None, origin, ok=ok)
            case "WebSearch":
                yield named_call("web_search", None, origin)
            case _ if kind != "CommandExecution" and not record.keys().isdisjoint(_SIGNS_OF_WORK):
                yield unread(origin["time"])

    def _command(self, record: dict[str, Any], origin: Origin) -> Iterator[Report]:
        self._exchanges.recorded("shell", origin["id"])
        origin["id"] = self._exchanges.processes.ended(str(record.get("process_id"))) or origin["id"]
        code = results.exit_code(record)
        if _never_ran(record):
            return
        cut_short = code is None or code < 0
        silent = record.keys().isdisjoint(("aggregated_output", "stdout", "stderr"))
        output = text_at(record, "aggregated_output") or text_at(record, "stdout") + text_at(record, "stderr")
        yield ShellCall(
            **origin,
            command=command_line(record["command"]),
            exit_code=None if cut_short else code,
            output=output,
            truncated=cut_short or silent or results.was_cut(output),
        )
        if code is None:
            yield unread(origin["time"])


def _never_ran(record: dict[str, Any]) -> bool:
    """A command whose approval nobody could give has "failed", with no more than what was asked."""
    only_asked = all(value is None or name in _ASKED for name, value in record.items())
    return record.get("status") == "declined" or (record.get("status") == "failed" and only_asked)


@lru_cache(16)
def _path_in(url: str) -> str:
    return unquote(urlsplit(url).path, errors="surrogateescape")


def _failure(error: object) -> Stop:
    """Its kind is a name, or an object whose one key is the name."""
    kind = at(error, "codex_error_info")
    name = next(iter(kind), "") if isinstance(kind, dict) else text_at(error, "codex_error_info")
    return failure_stop(integer_at(kind, name, "http_status_code"), name)


def _limits(windows: object, time: float | None) -> tuple[UsageLimit, ...]:
    limits: tuple[UsageLimit, ...] = ()
    for window in (at(windows, "primary"), at(windows, "secondary")):
        left = number_at(window, "resets_in_seconds")  # in older versions
        resets = number_at(window, "resets_at") or (time + left if time and left else None)
        limits += usage_limit(number_at(window, "used_percent"), number_at(window, "window_minutes"), resets)
    return limits


def _context_percent(info: dict[str, Any]) -> float | None:
    used = number_at(info, "last_token_usage", "total_tokens")
    window = number_at(info, "model_context_window")
    if used is None or window is None or window <= _BASELINE_TOKENS or used > window:
        return None
    return 100 * max(used - _BASELINE_TOKENS, 0) / (window - _BASELINE_TOKENS)
