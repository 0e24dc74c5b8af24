"""Commands that Claude Code left running, and the ways in which it tells of their end."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cully.agents.claude.tools import was_cut
from cully.agents.fields import integer_at, object_at, text_at
from cully.agents.history import unread
from cully.agents.reports import Report, ShellCall
from cully.agents.tail import read_end
from cully.base.bounded import remember

_POLLS = ("TaskOutput", "BashOutput")
_STOPS = ("TaskStop", "KillShell", "KillBash")
_RUNNING = ("running", "pending")
_EXITED = ("completed", "failed")
_STOPPED = ("killed", "stopped")
_OUTPUT_TAG = re.compile(r"<(?:output|stdout|stderr)>")
_LIMIT = 500
_OUTPUT_KEPT = 64_000


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _poll_from(text: str) -> dict[str, Any]:
    """A poll's fields from what the model was told, where only those before the output can be trusted."""
    header = _OUTPUT_TAG.split(text, 1)[0]
    code, body = _tag(header, "exit_code"), text[len(header) :]
    fields: dict[str, Any] = {"status": _tag(header, "status")}
    fields["exitCode"] = int(code) if re.fullmatch(r"-?\d{1,3}", code) else None
    if body.startswith("<output>"):
        return fields | {"output": body.removeprefix("<output>").rpartition("</output>")[0].strip("\n")}
    return fields | {name: _tag(body, name).strip("\n") for name in ("stdout", "stderr")}


class Background:
    """With `patient`, an end whose output is gone is held until `release`, since a poll may yet bring it."""

    def __init__(self, *, patient: bool = False) -> None:
        self._patient = patient
        self._running: dict[str, ShellCall] = {}
        """By task id."""
        self._held: dict[str, ShellCall] = {}

    def __bool__(self) -> bool:
        return bool(self._running or self._held)

    def after(self, call: Report, name: str, tool_input: Any, response: Any) -> Iterator[Report]:
        """Hear of a call that succeeded. Gives the command whose end it reveals."""
        if isinstance(call, ShellCall):
            if call.pending and call.id:
                task = text_at(response, "backgroundTaskId") or call.id
                remember(self._running, task, replace(call), _LIMIT)
        elif name in _POLLS or name in _STOPS:
            task = next(
                filter(None, (text_at(tool_input, f"{of}_id") for of in ("task", "bash", "shell"))), ""
            )
            if name in _POLLS:
                yield from self._polled(task, response, bool(text_at(tool_input, "filter")), call.time)
            elif stopped := self._running.pop(task, None):
                yield replace(stopped, pending=False, truncated=True, time=call.time)

    def _polled(self, task: str, response: Any, filtered: bool, time: float | None) -> Iterator[Report]:
        if not (call := self._running.get(task) or self._held.get(task)):
            return
        fields = object_at(response, "task") or response
        if not text_at(fields, "status"):
            fields = _poll_from(response if isinstance(response, str) else text_at(response, "stdout"))
        if "output" in fields:
            output, call.truncated = text_at(fields, "output"), False
        else:  # BashOutput gives only what is new
            output = "\n".join(
                filter(None, (call.output, text_at(fields, "stdout"), text_at(fields, "stderr")))
            )
        call.output = output[-_OUTPUT_KEPT:]
        call.truncated |= (
            filtered or len(output) > _OUTPUT_KEPT or output.startswith("[Truncated") or was_cut(output)
        )
        status = fields["status"]
        if status in _EXITED or status in _STOPPED:
            self._running.pop(task, None)
            self._held.pop(task, None)
            code = integer_at(fields, "exitCode") if status in _EXITED else None
            code = call.exit_code if code is None else code
            truncated = call.truncated or code is None
            yield replace(call, pending=False, exit_code=code, truncated=truncated, time=time)
        elif status not in _RUNNING:
            yield unread(time)

    def notified(self, text: str, time: float | None = None) -> Iterator[Report]:
        """The commands whose end is told in a prompt, or in a transcript's queue row."""
        for block in text.split("<task-notification>")[1:] if self._running else ():
            status, task, call_id = _tag(block, "status"), _tag(block, "task-id"), _tag(block, "tool-use-id")
            task = next((key for key, call in self._running.items() if call.id == call_id), task)
            if not status or status in _RUNNING or not (call := self._running.pop(task, None)):
                continue
            codes = re.findall(r"exit code (\d{1,3})\b", _tag(block, "summary"))
            code = int(codes[-1]) if codes and status in _EXITED else None
            output = None if code is None else read_end(_tag(block, "output-file"))
            call = replace(call, pending=False, exit_code=code, time=time)
            if output is not None:
                yield replace(call, output=output, truncated=False)
            elif self._patient and code is not None:
                remember(self._held, task, call, _LIMIT)
            else:
                yield replace(call, truncated=True)
            if code is None and status not in _STOPPED:
                yield unread(time)

    def release(self) -> list[ShellCall]:
        held = [replace(call, truncated=True) for call in self._held.values()]
        self._held.clear()
        return held
