"""Calls as the model asked for them and was answered, for those that Codex kept no record of running.

That is every command in older rollouts, and in any rollout a patch that did not fit or a command that
the sandbox stopped at once.
"""

from collections.abc import Iterator
from typing import Any

from cully.agents import patches
from cully.agents.adapter import Row
from cully.agents.codex import results
from cully.agents.codex.calls import (
    REMEMBERED,
    SHELL_TOOLS,
    Asked,
    Origin,
    command_line,
    file_calls,
    named_call,
)
from cully.agents.codex.code_mode import CodeMode, NameCall
from cully.agents.codex.printing import NOTHING
from cully.agents.codex.processes import Processes
from cully.agents.codex.scripts import Command, read_script
from cully.agents.fields import text_at
from cully.agents.history import row_time, unread
from cully.agents.reports import Report, ShellCall, memory_op
from cully.base.bounded import remember

_REFUSALS = (
    "exec_command failed",
    "exec command rejected",
    "Rejected(",
    "rejected by user",
    "patch rejected",
    "blocked by",
    "failed to parse",
)
_ABORTED = "aborted"
_NO_SUCH_TOOL = "unsupported call"
_TOLD_ELSEWHERE = ("web_search_call", "image_generation_call", "tool_search_output")


class Exchanges:
    def __init__(self, actor: str | None, name_call: NameCall | None) -> None:
        self.cwd: str | None = None
        self.processes = Processes()
        self.code_mode = CodeMode(self.processes, name_call)
        self._actor = actor
        self._asked: dict[str, Asked] = {}
        self._known: dict[str, None] = {}

    def recorded(self, kind: str, call_id: str | None) -> None:
        self.code_mode.records[kind] += 1
        self._asked.pop(call_id or "", None)

    def read(self, item: dict[str, Any], row: Row) -> Iterator[Report]:
        match item.get("type"):
            case "function_call" | "custom_tool_call" | "local_shell_call":
                tool = text_at(item, "namespace") + item.get("name", "local_shell")
                arguments = item.get("arguments") or item.get("input") or item.get("action") or ""
                asked = Asked(tool, arguments, row_time(row), dict(self.code_mode.records))
                remember(self._asked, item["call_id"], asked, REMEMBERED)
                remember(self._known, item["call_id"], None, REMEMBERED)
            case "function_call_output" | "custom_tool_call_output":
                if answered := self._asked.pop(item["call_id"], None):
                    origin = self._origin(item["call_id"], answered, row_time(row))
                    yield from self._answered(answered, results.parts(item["output"]), origin)
                elif item["call_id"] not in self._known:
                    yield unread(row_time(row))
            case "tool_search_call":
                call_id, time = text_at(item, "call_id") or None, row_time(row)
                origin = Origin(id=call_id, actor=self._actor, cwd=self.cwd, time=time, seconds=None)
                yield named_call("tool_search", None, origin)
            case kind if "call_id" in item and kind not in _TOLD_ELSEWHERE:
                if item["call_id"] in self._asked or item["call_id"] not in self._known:
                    yield unread(row_time(row))
                remember(self._known, item["call_id"], None, REMEMBERED)

    def unanswered(self) -> Iterator[Report]:
        """The commands that were still running when the record stops."""
        for call_id, asked in self._asked.items():
            command = asked.fields().get("cmd") if asked.tool in SHELL_TOOLS else None
            if isinstance(command, str):
                yield ShellCall(**self._origin(call_id, asked, asked.time), command=command, pending=True)
            elif asked.tool == "exec" and not self.code_mode.commands_are_recorded:
                yield from self.code_mode.pending(
                    read_script(str(asked.arguments)), self._origin(call_id, asked, asked.time)
                )

    def _origin(self, call_id: str, asked: Asked, time: float | None) -> Origin:
        seconds = asked.seconds_until(time)
        return Origin(id=str(call_id), actor=self._actor, cwd=self.cwd, time=time, seconds=seconds)

    def _answered(self, asked: Asked, texts: list[str], origin: Origin) -> Iterator[Report]:
        text = "".join(texts)
        if asked.tool == "exec":
            yield from self.code_mode.answered(asked, texts, origin)
        elif asked.tool == "wait":
            yield from self.code_mode.waited(str(asked.fields().get("cell_id")), texts, origin)
        elif asked.tool == "apply_patch":
            yield from _patch(text_at(asked.fields(), "input") or asked.arguments, text, origin)
        elif asked.tool == "write_stdin":
            yield from self._direct_poll(str(asked.fields().get("session_id")), text, origin)
        elif asked.tool in SHELL_TOOLS or ("cmd" in asked.fields() and results.outcome(text)):
            yield from self._direct_command(asked.fields(), text, origin)
        else:
            # Codex keeps a record of every memory call that it runs, so this one never ran.
            refused = memory_op(asked.tool) or text.startswith(_NO_SUCH_TOOL)
            yield named_call(asked.tool, asked.fields(), origin, ok=not refused)

    def _direct_command(self, fields: dict[str, Any], text: str, origin: Origin) -> Iterator[Report]:
        line = command_line(fields.get("cmd") or fields.get("command") or "")
        command = Command(line, text_at(fields, "workdir") or None)
        outcome = results.outcome(text, line)
        if line.startswith("apply_patch") and "*** Begin Patch" in line:
            yield from _patch(line, text, origin)
        elif line and outcome:
            yield self.processes.report(command, outcome, origin)
        elif not _refused(text):
            if line:
                yield self.processes.report(command, NOTHING, origin)
            if not (line and _aborted(text)):
                yield unread(origin["time"])

    def _direct_poll(self, process: str, text: str, origin: Origin) -> Iterator[Report]:
        if call := self.processes.running.get(process):
            if outcome := results.outcome(text, call.command):
                yield from self.processes.polled(process, outcome, origin)
            elif not (text.startswith("write_stdin failed") or _refused(text) or _aborted(text)):
                call.truncated = True
                yield unread(origin["time"])


def _refused(text: str) -> bool:
    return any(words in text[:2000] for words in _REFUSALS)


def _aborted(text: str) -> bool:
    return _ABORTED in text[:60]


def _patch(patch: str, text: str, origin: Origin) -> list[Report]:
    outcome = results.outcome(text, patch)
    applied = outcome.exit_code == 0 if outcome else text.startswith("Success.")
    if not (applied or outcome or results.patch_rejection([text])):
        return [] if _refused(text) or _aborted(text) else [unread(origin["time"])]
    calls: list[Report] = [*file_calls(patches.from_text(patch), origin, ok=applied)]
    return calls if calls or not applied else [unread(origin["time"])]
