"""The calls in a script ("code mode"), as far as Codex kept no record of running them."""

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cully.agents import patches
from cully.agents.codex import results
from cully.agents.codex.calls import REMEMBERED, SHELL_TOOLS, Asked, Origin, file_calls
from cully.agents.codex.printing import NOTHING, printed_outcomes
from cully.agents.codex.processes import Processes
from cully.agents.codex.scripts import Command, Script, read_script
from cully.agents.history import unread
from cully.agents.reports import Report
from cully.base.bounded import remember

NameCall = Callable[[str, int], str | None]
"""The id under which a hook announced this command line, if one did. A script gives its calls no ids.

The number says how often the script has the same line further on: a run must not get a later one's start.
"""

_SCRIPT_STATE = re.compile(r"Script (\w+)(?: with cell ID (\S+))?\n(?:Wall time:? (\d+(?:\.\d+)?))?")


@dataclass(slots=True)
class _Cell:
    """A script that is under way. If it outlasts its call, the model hears the rest through `wait`."""

    asked: Asked
    call_id: str | None
    printed: list[str]


class CodeMode:
    def __init__(self, processes: Processes, name_call: NameCall | None) -> None:
        self.commands_are_recorded = True
        self.records: Counter[str] = Counter()
        """How many calls of each kind Codex has recorded."""
        self._processes = processes
        self._name_call = name_call
        self._cells: dict[str, _Cell] = {}

    def answered(self, asked: Asked, texts: list[str], origin: Origin) -> Iterator[Report]:
        all_recorded = self.commands_are_recorded and asked.records_before != self.records
        if not (
            all_recorded and texts and texts[0].startswith("Script completed")
        ) or results.patch_rejection(texts):
            yield from self._news(_Cell(asked, origin["id"], []), texts, origin)

    def waited(self, cell_id: str, texts: list[str], origin: Origin) -> Iterator[Report]:
        if cell := self._cells.pop(cell_id, None):
            yield from self._news(cell, texts, origin)

    def _news(self, cell: _Cell, texts: list[str], origin: Origin) -> Iterator[Report]:
        header = _SCRIPT_STATE.match(texts[0]) if texts else None
        state, cell_id, wall_time = header.groups() if header else (None, None, None)
        asked, first_answer = cell.asked, cell.call_id == origin["id"]
        if not first_answer:
            origin = origin | {"id": cell.call_id, "seconds": asked.seconds_until(origin["time"])}
        early = texts[0].partition("Output:\n")[2] if header else ""  # a lone text holds the header too
        cell.printed += [early, *texts[1:]] if early else texts[1:]
        if state == "running" and cell_id:
            remember(self._cells, cell_id, cell, REMEMBERED)
        before = asked.records_before
        recorded = {kind for kind, count in self.records.items() if count != before.get(kind)}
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
                yield from self.pending(script, origin)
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
            yield from self._processes.polled(polled[0], outcome, origin)
            return
        outcomes = [NOTHING] * count
        if count and not (polled and script.commands):
            outcomes = printed_outcomes(source, cell.printed, count, seconds)
        if not script.commands:
            for process, outcome in zip(polled, outcomes, strict=True):
                still_running = process if outcome.exit_code is None else None
                yield from self._processes.polled(process, outcome._replace(process=still_running), origin)
        for number, command, own in self._named(script, origin):
            outcome = outcomes[number]
            certain = outcome.process or outcome.exit_code is not None
            if certain or (completed and not self.commands_are_recorded):
                yield self._processes.report(command, outcome, own)

    def pending(self, script: Script, origin: Origin) -> Iterator[Report]:
        for _, command, own in self._named(script, origin):
            yield dataclasses.replace(self._processes.report(command, NOTHING, own), pending=True)

    def _named(self, script: Script, origin: Origin) -> Iterator[tuple[int, Command, Origin]]:
        later = Counter(command.text for command in script.commands)
        for number, command in enumerate(script.commands):
            later[line := command.text] -= 1
            call_id = self._name_call(line, later[line]) if self._name_call else f"{origin['id']}#{number}"
            if call_id:
                yield number, command, origin | {"id": call_id}


def _rejected_files(candidates: list[str], rejection: str) -> list[patches.PatchedFile]:
    """The files of the patch that the complaint is about."""
    parsed = [patches.from_text(patch) for patch in reversed(candidates)]
    return next((files for files in parsed if any(file.path in rejection for file in files)), parsed[0])
