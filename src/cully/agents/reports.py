"""What an adapter makes of a vendor's payload. These hold content, so they live in memory only."""

import re
from dataclasses import dataclass, field
from typing import Literal

from cully.journal.event import Activity, Awaited, FileOp, GapReason, MemoryOp, Stop, UsageLimit
from cully.journal.format import LATEST_TIME

_TOO_MANY_REQUESTS = 429
_LIMIT_CODE = r"(?i)(?:rate|usage|free|go|budget|chatgpt)[-_]?limit|quota"
_LONGEST_WINDOW = 366 * 24 * 60


@dataclass(kw_only=True, slots=True)
class Report:
    time: float | None = None
    """When it happened, if the source says. Live hooks leave it to the recorder's clock."""


@dataclass(kw_only=True, slots=True)
class ToolCall(Report):
    id: str | None = None
    """The vendor's call id. A second report with the same id is dropped, unless it settles a pending one."""
    actor: str | None = None
    """A subagent's id; None for the main agent."""
    cwd: str | None = None
    """The absolute folder in which the call started."""
    seconds: float | None = None
    """How long before `time` the call started."""


@dataclass(kw_only=True, slots=True)
class ShellCall(ToolCall):
    command: str = field(repr=False)
    exit_code: int | None = None
    output: str = field(default="", repr=False)
    failure_hint: bool = False
    """The agent itself saw a failure in the output."""
    truncated: bool = False
    """Some of the output is missing, and it may be the end."""
    maybe_running: bool = False
    """The agent gives this exit code to a command that goes on in the background as well."""
    overdue: bool = False
    """It took as long as the agent waits before that, though a wait for permission counts too."""
    pending: bool = False
    """Still running. Report it again with the same id, and the same command, when it ends."""
    ended: bool = False
    """It is known to have run to its end, although there is no exit code."""


@dataclass(kw_only=True, slots=True)
class ShellStart(Report):
    """A shell call is about to run, and the agent waits for this hook. It is no step: it may yet be refused.

    Its `ShellCall` is known by the same `id`, or where the agent gives none, by the same `command`.
    """

    command: str = field(repr=False)
    id: str | None = None
    cwd: str | None = None


@dataclass(kw_only=True, slots=True)
class FileCall(ToolCall):
    """One file. A patch of three files is three calls, each with an id of its own."""

    op: FileOp
    path: str = field(repr=False)
    to: str | None = field(default=None, repr=False)
    ok: bool = True
    change: tuple[str, str] | None = field(default=None, repr=False)
    """The text that went and the text that came, if the agent gives both. Without it the size is unknown."""


@dataclass(kw_only=True, slots=True)
class MemoryCall(ToolCall):
    op: MemoryOp
    ok: bool = True


@dataclass(kw_only=True, slots=True)
class OtherCall(ToolCall):
    kind: Literal["search", "other"] = "other"
    ok: bool = True


@dataclass(kw_only=True, slots=True)
class StateChange(Report):
    state: Activity
    actor: str | None = None
    """The subagent that asks for permission."""
    stop: Stop | None = None
    """Why a turn ended, if the agent did not finish it."""
    awaits: Awaited | None = None
    woken_by: Literal["command", "subagent"] | None = None
    """What still runs in the background as a turn ends, and will set the agent going again."""


@dataclass(kw_only=True, slots=True)
class ContextUse(Report):
    percent: float | None
    """None when the agent no longer knows, as after clearing the conversation."""
    limits: tuple[UsageLimit, ...] = ()
    """Without any, the last ones stand."""


@dataclass(kw_only=True, slots=True)
class Conversation(Report):
    """The agent's own id for a conversation, so that an import can tell it was recorded live."""

    id: str


@dataclass(kw_only=True, slots=True)
class Milestone(Report):
    note: Literal["cleared", "compacted"]


@dataclass(kw_only=True, slots=True)
class Branch(Report):
    """A transcript's conversation ended on another branch than it began on."""

    name: str


@dataclass(kw_only=True, slots=True)
class Gap(Report):
    """Something happened that could not be recorded."""

    reason: GapReason
    count: int = 1


def failure_stop(status: int | None, code: str = "") -> Stop:
    """For a request to the model that failed: its HTTP status, and the agent's own name for the fault."""
    return "limit" if status == _TOO_MANY_REQUESTS or re.search(_LIMIT_CODE, code) else "error"


def usage_limit(
    percent: float | None, minutes: float | None = None, resets: float | None = None
) -> tuple[UsageLimit, ...]:
    """One limit, or none if there is no figure. `resets` is in seconds since the epoch."""
    if percent is None or percent < 0:
        return ()
    length = round(minutes) if minutes and 0 < minutes < _LONGEST_WINDOW else None
    when = round(resets) if resets and 0 < resets < LATEST_TIME else None
    return (UsageLimit(min(int(percent), 100), length, when),)


def memory_op(tool_name: str) -> MemoryOp | None:
    """Recognise Cully's MCP tools under any agent's prefix."""
    if tool_name.endswith("cully_log"):
        return "save"
    return "recall" if tool_name.endswith(("cully_context", "cully_get")) else None
