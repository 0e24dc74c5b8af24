"""One running thread of Codex: its hooks' account of each call, joined to its rollout's."""

import contextlib
import json
import os
import time
from dataclasses import dataclass, replace

from cully.agents.codex.calls import REMEMBERED
from cully.agents.codex.rollout import Rollout
from cully.agents.reports import ContextUse, Gap, Report, ShellCall, ToolCall
from cully.agents.tail import Tail
from cully.base.bounded import remember

_LOOK_BACK_BYTES = 2 << 20
_PATIENCE_SECONDS = 2.0
_LONGEST_WATCH_SECONDS = 3600.0


@dataclass(slots=True)
class _Open:
    """A command that a hook announced and whose exit code is not known yet."""

    call: ShellCall
    began: float
    returned: float | None = None


class Follower:
    def __init__(self, path: str, actor: str | None) -> None:
        self._tail, self._actor = Tail(path), actor
        self._rollout = Rollout(actor, self._id_of)
        self._open: dict[str, _Open] = {}
        self._reported: dict[str, None] = {}
        self._earlier: dict[str, list[ToolCall]] = {}
        self._context: list[Report] = []
        self._look_back()

    def _look_back(self) -> None:
        """What is in the file already is a resumed thread's past, or was seen before the recorder restarted.

        It is held back, except for the context in use and for a call whose hook is yet to come.
        """
        with contextlib.suppress(OSError, ValueError):
            self._tail.offset = max(os.path.getsize(self._tail.path) - _LOOK_BACK_BYTES, 0)
        for report in self._rows():
            if isinstance(report, ContextUse):
                self._context = [ContextUse(percent=report.percent)]
            elif isinstance(report, ToolCall) and not (isinstance(report, ShellCall) and report.pending):
                self._earlier.setdefault(_hook_id(report), []).append(report)

    def _rows(self) -> list[Report]:
        found: list[Report] = []
        for line in self._tail.lines():
            try:
                row = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                row = None
            found += self._rollout.read(row) if isinstance(row, dict) else [Gap(reason="damaged-source")]
        return found

    def _id_of(self, command: str, later: int) -> str | None:
        announced = [key for key, held in self._open.items() if held.call.command == command]
        return next(iter(announced[-1 - later :]), None)

    @property
    def in_main_turn(self) -> bool:
        return self._rollout.in_turn and not self._actor

    @property
    def expecting(self) -> bool:
        """After the Stop hook too, the turn is open until the rollout says that it is over."""
        now = time.monotonic()
        return self._rollout.in_turn or any(
            now - held.began < _LONGEST_WATCH_SECONDS for held in self._open.values()
        )

    def announce(self, call: ShellCall) -> None:
        remember(self._open, call.id or "", _Open(call, time.monotonic()), REMEMBERED)

    def returned(self, call: ShellCall) -> ShellCall:
        """The command is over, and the rollout may yet say how it ended. Until then it is pending."""
        now = time.monotonic()
        began = held.began if (held := self._open.get(call.id or "")) else now
        call.seconds = now - began
        remember(self._open, call.id or "", _Open(call, began, now), REMEMBERED)
        return replace(call, pending=True)

    def has_reported(self, call_id: str) -> bool:
        return call_id in self._reported

    def news(self, awaited: str = "") -> list[Report]:
        found: list[Report] = [*self._context, *self._earlier.pop(awaited, ()), *self._rows()]
        self._context = []
        for report in found:
            if isinstance(report, ToolCall) and not (isinstance(report, ShellCall) and report.pending):
                self._open.pop(_hook_id(report), None)
                remember(self._reported, _hook_id(report), None, REMEMBERED)
        return found

    def given_up(self, *, at_once: bool = False) -> list[Report]:
        """The commands that are over without a word from the rollout. Their exit code is unknown."""
        now = time.monotonic()
        found: list[Report] = []
        for key, held in list(self._open.items()):
            if held.returned is not None and (at_once or now - held.returned > _PATIENCE_SECONDS):
                found.append(self._open.pop(key).call)
        if found and self._tail.path:  # there is a rollout, but it is out of reach or in an unknown form
            found.append(Gap(reason="unreadable", count=len(found)))
        return found


def _hook_id(call: ToolCall) -> str:
    return (call.id or "").partition("/")[0]
