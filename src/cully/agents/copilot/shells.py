"""Copilot CLI's shell commands. Every one is a "success": how it ended is in the last line of its text."""

import dataclasses
import re

from cully.agents.reports import ShellCall
from cully.agents.tail import read_end

_FOOTER = re.compile(r" ?<[a-z ]*(?:shellId|id): ([^\s>]+)([^\n]*)>")
_EXIT = re.compile(r" completed with exit code (-?\d{1,10})")
_ENDED = (" completed", " stopped", " was cancelled")
_SAVED = re.compile(r"Output too large to read at once \([^)\n]*\)\. Saved to: ([^\n]+)")
_OUTPUT_KEPT = 1 << 20
_SHELLS_KEPT = 200


def _split(text: str) -> tuple[str, str, str]:
    """The output, the shell's id and what the last line says of it."""
    output, _, last = text.rstrip().rpartition("\n")
    footer = _FOOTER.fullmatch(last)
    return (output, footer[1], footer[2]) if footer else (text, "", "")


def _with_result(call: ShellCall, output: str, ending: str) -> ShellCall:
    """`call.output` is what was read before: each read gives only what is new."""
    code, whole = _EXIT.fullmatch(ending), True
    if saved := _SAVED.match(output):  # the text has only the first lines
        end = read_end(saved[1])
        output, whole = end or "", end is not None
    return dataclasses.replace(
        call,
        output=(call.output + output)[-_OUTPUT_KEPT:],
        exit_code=int(code[1]) if code else None,
        truncated=not (code and whole),
    )


class Shells:
    """The commands that were still running when their call returned."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[ShellCall, float]] = {}

    def __bool__(self) -> bool:
        return bool(self._running)

    def started(self, call: ShellCall, text: str, time: float) -> ShellCall:
        output, shell, ending = _split(text)
        call = _with_result(call, output, ending)
        if shell and not ending.startswith(_ENDED) and len(self._running) < _SHELLS_KEPT:
            call.id, call.pending = f"{shell}@{time}", True
            self._running[shell] = call, time
        return call

    def read(self, text: str, time: float, *, only_the_end: bool = False) -> list[ShellCall]:
        """The command that `text` shows to have ended, if any. The model may use a shell's id again."""
        output, shell, ending = _split(text)
        call, since = self._running.get(shell, (None, 0))
        ended = ending.startswith(_ENDED)
        if call is None or time <= since or (only_the_end and not ended):
            return []
        call = _with_result(call, output, ending)
        if not ended:
            self._running[shell] = call, since
            return []
        del self._running[shell]
        return [dataclasses.replace(call, pending=False)]
