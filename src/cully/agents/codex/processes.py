"""Commands that outlast their call. Codex numbers each one, and the model polls it by that number."""

import dataclasses
import os
from collections.abc import Iterator

from cully.agents.codex.calls import REMEMBERED, Origin
from cully.agents.codex.results import Outcome
from cully.agents.codex.scripts import Command
from cully.agents.reports import Report, ShellCall
from cully.base.bounded import remember
from cully.shell.reader import read_call

_OUTPUT_KEPT = 64_000


class Processes:
    def __init__(self) -> None:
        self.running: dict[str, ShellCall] = {}

    def ended(self, process: str) -> str | None:
        """The id of the pending call that started this process."""
        return call.id if (call := self.running.pop(process, None)) else None

    def report(self, command: Command, outcome: Outcome, origin: Origin) -> ShellCall:
        cut_short = (outcome.exit_code or 0) < 0
        call = ShellCall(**origin, command=command.text, output=outcome.output)
        call.exit_code, call.pending = None if cut_short else outcome.exit_code, bool(outcome.process)
        call.truncated = cut_short or outcome.cut
        call.ended = not (call.pending or call.truncated)
        if command.workdir:
            call.cwd = os.path.join(origin["cwd"] or "", command.workdir)
        if outcome.process:
            remember(self.running, outcome.process, dataclasses.replace(call), REMEMBERED)
        return call

    def polled(self, process: str, outcome: Outcome, origin: Origin) -> Iterator[Report]:
        if not (call := self.running.get(process)):
            return
        output = call.output + outcome.output
        call.output = output[-_OUTPUT_KEPT:]
        call.truncated |= outcome.cut or len(output) > _OUTPUT_KEPT
        if not outcome.process:
            del self.running[process]
            ended = Outcome(outcome.exit_code, call.output, cut=call.truncated)
            yield self.report(Command(call.command, call.cwd), ended, origin | {"id": call.id})

    def failed_already(self, time: float | None) -> Iterator[Report]:
        """A model that has seen a failure seldom asks for the rest, and nothing else would tell of it."""
        for process, call in list(self.running.items()):
            folder = call.cwd or "/"
            seen = call.output and read_call(
                call.command, None, call.output, cwd=folder, root=folder, truncated=True
            )
            if seen and seen.result == "failed":
                del self.running[process]
                yield dataclasses.replace(call, pending=False, truncated=True, time=time, seconds=None)
