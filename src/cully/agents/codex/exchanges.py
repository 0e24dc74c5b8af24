"""Calls as the model asked for them and was answered, for those that Codex kept no record of running.

That is every command in older rollouts, and in any rollout a patch that did not fit or a command that
the sandbox stopped at once.
"""

import dataclasses
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cully.agents.codex import patches, results
from cully.agents.codex.calls import REMEMBERED, SHELL_TOOLS, Origin, command_line, file_calls, named_call
from cully.agents.codex.results import Outcome
from cully.agents.codex.scripts import Command, read_script
from cully.agents.fields import text_at
from cully.agents.history import Row, row_time
from cully.agents.reports import Report, ShellCall
from cully.bounded import remember

NameCall = Callable[[str], str | None]
"""The id under which a hook announced this command line, if one did. A script gives its calls no ids."""

_OUTPUT_KEPT = 64_000
_REFUSALS = ("exec_command failed", "exec command rejected", "Rejected(", "rejected by user", "blocked by")
_HOUSEKEEPING = ("wait", "write_stdin")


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


class Exchanges:
    def __init__(self, actor: str | None, name_call: NameCall | None) -> None:
        self.cwd: str | None = None
        self.commands_are_recorded = True
        self._actor = actor
        self._name_call = name_call
        self._asked: dict[str, _Asked] = {}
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
            case "function_call_output" | "custom_tool_call_output" if item["call_id"] in self._asked:
                asked = self._asked.pop(item["call_id"])
                origin = self._origin(item["call_id"], asked, row_time(row))
                yield from self._answered(asked, results.parts(item["output"]), origin)

    def unanswered(self) -> Iterator[Report]:
        """The commands that were still running when the record stops."""
        for call_id, asked in self._asked.items():
            command = asked.fields().get("cmd") if asked.tool in SHELL_TOOLS else None
            if isinstance(command, str):
                yield ShellCall(**self._origin(call_id, asked, asked.time), command=command, pending=True)

    def _origin(self, call_id: str, asked: _Asked, time: float | None) -> Origin:
        seconds = time - asked.time if time and asked.time else None
        return Origin(id=str(call_id), actor=self._actor, cwd=self.cwd, time=time, seconds=seconds)

    def _answered(self, asked: _Asked, texts: list[str], origin: Origin) -> Iterator[Report]:
        text = "".join(texts)
        if asked.tool == "exec":
            yield from self._script(asked, texts, origin)
        elif asked.tool == "apply_patch":
            yield from _patch(text_at(asked.fields(), "input") or asked.arguments, text, origin)
        elif asked.tool in SHELL_TOOLS:
            yield from self._direct_command(asked.fields(), text, origin)
        elif asked.tool == "write_stdin":
            yield from self._polled(str(asked.fields().get("session_id")), results.outcome(text), origin)
        elif asked.tool not in _HOUSEKEEPING:
            yield named_call(asked.tool, asked.fields(), origin)

    def _direct_command(self, fields: dict[str, Any], text: str, origin: Origin) -> Iterator[Report]:
        line = command_line(fields.get("cmd") or fields.get("command") or "")
        command = Command(line, text_at(fields, "workdir") or None)
        outcome = results.outcome(text)
        if line.startswith("apply_patch") and "*** Begin Patch" in line:
            yield from _patch(line, text, origin)
        elif line and outcome:
            yield self._shell(command, outcome, origin)
        elif line and not text.startswith("failed to parse") and not any(w in text[:2000] for w in _REFUSALS):
            yield self._shell(command, Outcome(None, ""), origin)

    def _shell(self, command: Command, outcome: Outcome, origin: Origin) -> ShellCall:
        cut_short = (outcome.exit_code or 0) < 0
        call = ShellCall(**origin, command=command.text, output=outcome.output, truncated=cut_short)
        call.exit_code, call.pending = None if cut_short else outcome.exit_code, bool(outcome.process)
        if command.workdir:
            call.cwd = os.path.join(self.cwd or "", command.workdir)
        if outcome.process:
            remember(self._running, outcome.process, dataclasses.replace(call), REMEMBERED)
        return call

    def _polled(self, process: str, outcome: Outcome | None, origin: Origin) -> Iterator[Report]:
        if not outcome or not (call := self._running.get(process)):
            return
        call.output = (call.output + outcome.output)[-_OUTPUT_KEPT:]
        if not outcome.process:
            del self._running[process]
            ended = Outcome(outcome.exit_code, call.output)
            yield self._shell(Command(call.command, call.cwd), ended, origin | {"id": call.id})

    def _script(self, asked: _Asked, texts: list[str], origin: Origin) -> Iterator[Report]:
        recorded = {kind for kind, count in self._records.items() if count != asked.records_before.get(kind)}
        rejection = results.patch_rejection(texts)
        if recorded and self.commands_are_recorded and not rejection:
            return
        script = read_script(asked.arguments)
        finished = bool(texts) and texts[0].startswith("Script completed")
        outcomes = [outcome for text in texts[1:] if (outcome := results.printed_outcome(text))]
        if rejection and script.patches:
            yield from file_calls(_rejected_files(script.patches, rejection), origin, ok=False)
        elif finished and not self.commands_are_recorded and "patch" not in recorded and not self._name_call:
            yield from file_calls(patches.from_text("\n".join(script.patches)), origin, ok=True)
        if len(script.polled) == len(outcomes) == 1 and not script.commands:
            yield from self._polled(script.polled[0], outcomes[0], origin)
        elif "shell" not in recorded:
            # With several commands there is no telling which printed what.
            alone = len(script.commands) == len(outcomes) == 1 and not script.polled
            if alone or (finished and not self.commands_are_recorded):
                yield from self._script_commands(
                    script.commands, outcomes[0] if alone else None, texts, origin
                )

    def _script_commands(
        self, commands: list[Command], outcome: Outcome | None, texts: list[str], origin: Origin
    ) -> Iterator[Report]:
        printed = Outcome(None, "".join(texts[1:]) if len(commands) == 1 else "")
        for number, command in enumerate(commands):
            call_id = self._name_call(command.text) if self._name_call else f"{origin['id']}#{number}"
            if call_id:
                yield self._shell(command, outcome or printed, origin | {"id": call_id})


def _patch(patch: str, text: str, origin: Origin) -> list[Report]:
    outcome = results.outcome(text)
    applied = outcome.exit_code == 0 if outcome else text.startswith("Success.")
    if not (applied or outcome or results.patch_rejection([text])):
        return []  # refused
    return [*file_calls(patches.from_text(patch), origin, ok=applied)]


def _rejected_files(candidates: list[str], rejection: str) -> list[patches.PatchedFile]:
    """The files of the patch that the complaint is about."""
    parsed = [patches.from_text(patch) for patch in reversed(candidates)]
    return next((files for files in parsed if any(file.path in rejection for file in files)), parsed[0])
