"""Calls as the model asked for them and was answered, for those that Codex kept no record of running.

That is every command in older rollouts, and in any rollout a patch that did not fit or a command that
the sandbox stopped at once.
"""

import dataclasses
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cully.agents.codex import patches, results
from cully.agents.codex.calls import REMEMBERED, SHELL_TOOLS, Origin, command_line, file_calls, named_call
from cully.agents.codex.printing import NOTHING, printed_outcomes
from cully.agents.codex.results import Outcome
from cully.agents.codex.scripts import Command, Script, read_script
from cully.agents.fields import text_at
from cully.agents.history import Row, row_time, unread
from cully.agents.reports import Report, ShellCall
from cully.bounded import remember

NameCall = Callable[[str], str | None]
"""The id under which a hook announced this command line, if one did. A script gives its calls no ids."""

_OUTPUT_KEPT = 64_000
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
_SCRIPT_STATE = re.compile(r"Script (\w+)(?: with cell ID (\S+))?\n(?:Wall time:? (\d+(?:\.\d+)?))?")
_TOLD_ELSEWHERE = ("web_search_call", "image_generation_call", "tool_search_output")


@dataclass(slots=True)
class _Asked:
    tool: str
    arguments: Any
    """JSON text, or a custom tool's own."""
    time: float | None
    records_before: dict[str, int]

    def fields(self) -> dict[str, Any]:
        try:
            fields = json.loads(self.arguments) if isinstance(self.arguments, str) else self.arguments
        except (ValueError, RecursionError):
            return {}
        return fields if isinstance(fields, dict) else {}


@dataclass(slots=True)
class _Cell:
    """A script that outlasted its call. The model hears the rest through `wait`."""

    asked: _Asked
    call_id: str | None
    printed: list[str]


class Exchanges:
    def __init__(self, actor: str | None, name_call: NameCall | None) -> None:
        self.cwd: str | None = None
        self.commands_are_recorded = True
        self._actor = actor
        self._name_call = name_call
        self._asked: dict[str, _Asked] = {}
        self._known: dict[str, None] = {}
        self._cells: dict[str, _Cell] = {}
        self._running: dict[str, ShellCall] = {}
        self._records: Counter[str] = Counter()

    def recorded(self, kind: str, call_id: str | None) -> None:
        self._records[kind] += 1
        self._asked.pop(call_id or "", None)

    def ended(self, process: str) -> str | None:
        """The id of the pending call that started this process."""
        return call.id if (call := self._running.pop(process, None)) else None

    def read(self, item: dict[str, Any], row: Row) -> Iterator[Report]:
        match item.get("type"):
            case "function_call" | "custom_tool_call" | "local_shell_call":
                tool = text_at(item, "namespace") + item.get("name", "local_shell")
                arguments = item.get("arguments") or item.get("input") or item.get("action") or ""
                asked = _Asked(tool, arguments, row_time(row), dict(self._records))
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
            elif asked.tool == "exec" and not self.commands_are_recorded and isinstance(asked.arguments, str):
                yield from self._pending(
                    read_script(asked.arguments), self._origin(call_id, asked, asked.time)
                )

    def _origin(self, call_id: str, asked: _Asked, time: float | None) -> Origin:
        seconds = time - asked.time if time and asked.time else None
        return Origin(id=str(call_id), actor=self._actor, cwd=self.cwd, time=time, seconds=seconds)

    def _answered(self, asked: _Asked, texts: list[str], origin: Origin) -> Iterator[Report]:
        text = "".join(texts)
        if asked.tool == "exec":
            yield from self._script_news(_Cell(asked, origin["id"], []), texts, origin)
        elif asked.tool == "wait":
            if cell := self._cells.pop(str(asked.fields().get("cell_id")), None):
                yield from self._script_news(cell, texts, origin)
        elif asked.tool == "apply_patch":
            yield from _patch(text_at(asked.fields(), "input") or asked.arguments, text, origin)
        elif asked.tool == "write_stdin":
            yield from self._direct_poll(str(asked.fields().get("session_id")), text, origin)
        elif asked.tool in SHELL_TOOLS or ("cmd" in asked.fields() and results.outcome(text)):
            yield from self._direct_command(asked.fields(), text, origin)
        else:
            yield named_call(asked.tool, asked.fields(), origin)

    def _direct_command(self, fields: dict[str, Any], text: str, origin: Origin) -> Iterator[Report]:
        line = command_line(fields.get("cmd") or fields.get("command") or "")
        command = Command(line, text_at(fields, "workdir") or None)
        outcome = results.outcome(text, line)
        if line.startswith("apply_patch") and "*** Begin Patch" in line:
            yield from _patch(line, text, origin)
        elif line and outcome:
            yield self._shell(command, outcome, origin)
        elif not _refused(text):
            if line:
                yield self._shell(command, NOTHING, origin)
            if not (line and _aborted(text)):
                yield unread(origin["time"])

    def _shell(self, command: Command, outcome: Outcome, origin: Origin) -> ShellCall:
        cut_short = (outcome.exit_code or 0) < 0
        call = ShellCall(**origin, command=command.text, output=outcome.output)
        call.exit_code, call.pending = None if cut_short else outcome.exit_code, bool(outcome.process)
        call.truncated = cut_short or outcome.cut
        if command.workdir:
            call.cwd = os.path.join(self.cwd or "", command.workdir)
        if outcome.process:
            remember(self._running, outcome.process, dataclasses.replace(call), REMEMBERED)
        return call

    def _direct_poll(self, process: str, text: str, origin: Origin) -> Iterator[Report]:
        if call := self._running.get(process):
            if outcome := results.outcome(text, call.command):
                yield from self._polled(process, outcome, origin)
            elif not (text.startswith("write_stdin failed") or _refused(text) or _aborted(text)):
                call.truncated = True
                yield unread(origin["time"])

    def _polled(self, process: str, outcome: Outcome, origin: Origin) -> Iterator[Report]:
        if not (call := self._running.get(process)):
            return
        output = call.output + outcome.output
        call.output = output[-_OUTPUT_KEPT:]
        call.truncated |= outcome.cut or len(output) > _OUTPUT_KEPT
        if not outcome.process:
            del self._running[process]
            ended = Outcome(outcome.exit_code, call.output, cut=call.truncated)
            yield self._shell(Command(call.command, call.cwd), ended, origin | {"id": call.id})

    def _script_news(self, cell: _Cell, texts: list[str], origin: Origin) -> Iterator[Report]:
        header = _SCRIPT_STATE.match(texts[0]) if texts else None
        state, cell_id, wall_time = header.groups() if header else (None, None, None)
        asked, first_answer = cell.asked, cell.call_id == origin["id"]
        if not first_answer:
            origin = self._origin(cell.call_id or "", asked, origin["time"])
        early = texts[0].partition("Output:\n")[2] if header else ""  # a lone text holds the header too
        cell.printed += [early, *texts[1:]] if early else texts[1:]
        if state == "running" and cell_id:
            remember(self._cells, cell_id, cell, REMEMBERED)
        before = asked.records_before
        recorded = {kind for kind, count in self._records.items() if count != before.get(kind)}
        rejection = results.patch_rejection(texts)
        if recorded and self.commands_are_recorded and not rejection:
            return
        script = read_script(asked.arguments)
        unrecorded = not self.commands_are_recorded
        if rejection and script.patches:
            yield from file_calls(_rejected_files(script.patches, rejection), origin, ok=False)
        elif state == "completed" and unrecorded and "patch" not in recorded and not self._name_call:
            yield from file_calls(patches.from_text("\n".join(script.patches)), origin, ok=True)
            if "apply_patch" in script.tools and not script.patches:
                yield unread(origin["time"])
        if "shell" in recorded:
            return
        if state == "running":
            if first_answer and unrecorded:
                yield from self._pending(script, origin)
            return
        seconds = float(wall_time) if wall_time and first_answer else origin["seconds"] or math.inf
        yield from self._script_calls(script, cell, state == "completed", seconds, origin)
        # A script that broke off, or that builds its commands, does not say what it ran.
        hidden = not script.commands or (state != "completed" and first_answer and not rejection)
        if unrecorded and hidden and SHELL_TOOLS.intersection(script.tools) and not self._name_call:
            yield unread(origin["time"])

    def _script_calls(
        self, script: Script, cell: _Cell, completed: bool, seconds: float, origin: Origin
    ) -> Iterator[Report]:
        source, polled = cell.asked.arguments, list(dict.fromkeys(script.polled))
        count = len(script.commands) + len(polled)
        if len(polled) == count == 1:
            [outcome] = printed_outcomes(source, cell.printed, 1, seconds if completed else math.inf, *polled)
            yield from self._polled(polled[0], outcome, origin)
            return
        outcomes = [NOTHING] * count
        if count and not (polled and script.commands):
            outcomes = printed_outcomes(source, cell.printed, count, seconds)
        if not script.commands:
            for process, outcome in zip(polled, outcomes, strict=True):
                still_running = process if outcome.exit_code is None else None
                yield from self._polled(process, outcome._replace(process=still_running), origin)
        for number, command, own in self._named(script, origin):
            outcome = outcomes[number]
            certain = outcome.process or outcome.exit_code is not None
            if certain or (completed and not self.commands_are_recorded):
                yield self._shell(command, outcome, own)

    def _pending(self, script: Script, origin: Origin) -> Iterator[Report]:
        for _, command, own in self._named(script, origin):
            yield dataclasses.replace(self._shell(command, NOTHING, own), pending=True)

    def _named(self, script: Script, origin: Origin) -> Iterator[tuple[int, Command, Origin]]:
        for number, command in enumerate(script.commands):
            if call_id := self._name_call(command.text) if self._name_call else f"{origin['id']}#{number}":
                yield number, command, origin | {"id": call_id}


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


def _rejected_files(candidates: list[str], rejection: str) -> list[patches.PatchedFile]:
    """The files of the patch that the complaint is about."""
    parsed = [patches.from_text(patch) for patch in reversed(candidates)]
    return next((files for files in parsed if any(file.path in rejection for file in files)), parsed[0])
