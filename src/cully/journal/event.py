"""One line of a journal. docs/reference/formats.md specifies it: add a new field there too."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

StepKind = Literal["edit", "check", "search", "other", "memory", "note", "start", "end"]
Kind = StepKind | Literal["state", "context", "tree", "conversation", "gap", "dismissal", "summary"]
STEP_KINDS = frozenset(("edit", "check", "search", "other", "memory", "note", "start", "end"))

Result = Literal["passed", "failed", "unknown"]
Family = Literal["test", "lint", "types", "build"]
FileOp = Literal["read", "write", "edit", "create", "delete", "move"]
MemoryOp = Literal["recall", "save"]
Shipment = Literal["commit", "push"]
Activity = Literal["working", "waiting", "permission"]
"""`waiting` is the end of a turn; `permission` is a question in the middle of one."""
Stop = Literal["interrupted", "error", "limit"]
Awaited = Literal["prompt", "answer"]
"""A first prompt, as against a next one; an answer to a question, as against a permission."""
VerdictName = Literal["failing", "verified", "partial", "unverified"]
CiState = Literal["passed", "failed", "pending"]
NoteKind = Literal["loop", "nudge", "gate", "cleared", "compacted"]
GapReason = Literal[
    "oversized",
    "unreadable",
    "silenced",
    "restarted",
    "unwritable",
    "damaged-source",
    "late",
    "undelivered",
    "disconnected",
    "unhooked",
]

Blindness = Literal["git", "slow", "too-many", "unreadable", "home", "gone", "fault"]
"""Why a work tree has no fingerprint."""

REAL_CHANGE_LINES = 5
FINGERPRINT_DIGITS = 32
"""Those of earlier releases are shorter, and made in other ways."""
TREE_MOVED = "moved"
"""Stands for a fingerprint when files are known to have changed, but not from what."""


class TestCounts(NamedTuple):
    passed: int
    failed: int


@dataclass(frozen=True, slots=True)
class UsageLimit:
    """How much of one of its plan's windows an agent says is used."""

    percent: int
    minutes: int | None = None
    """The window's length."""
    resets: float | None = None


@dataclass(slots=True)
class Check:
    """One check within a shell call."""

    hash: str
    family: Family
    result: Result
    command: str | None = None
    language: str | None = None
    narrowed: bool = False
    """It ran only some files or tests."""
    unstarted: bool = False
    """It failed before it could check anything."""
    tests: TestCounts | None = None
    folder: str | None = None
    """Keyed hash of the folder that it ran in, unless that is the worktree's root."""
    skipped: int | None = None
    """Tests that the runner skipped."""
    failures: tuple[str, ...] = ()
    """Keyed hashes of a few of the tests or errors that failed, to tell one failure from another."""
    unknown: str | None = None
    """A fixed code for why the result is unknown."""
    after_changes: bool = False
    """An earlier command of the line may have changed files, so it did not see the tree as the line began."""
    then_changed: bool = False
    """A later command of the line may have changed files, so the tree is no longer the one checked."""
    path: str | None = None
    """The name of `folder`."""
    tool: str | None = None
    """Keyed hash of what did the checking, such as `ruff format`, if that is known."""
    unproven: bool = False
    """It passed by its output alone, and not all of that output's end was seen."""
    ran: tuple[str, ...] = ()
    """For a narrowed pass, keyed hashes of the files, folders or packages that it ran in full."""
    within: tuple[str, ...] = ()
    """For a failure, keyed hashes of each file, folder or package that holds all that it ran."""


@dataclass(slots=True)
class Event:
    """A step of a session, or a record beside its steps."""

    time: float
    kind: Kind
    agent: str = ""
    result: Result | None = None
    actor: str | None = None
    """Keyed id of a subagent; None for the main agent."""
    call: str | None = None
    """Keyed id of the tool call."""
    started: float | None = None
    pending: bool = False
    """The call was still running when it was recorded."""
    amends: bool = False
    """The late result of the pending step with the same `call`, and not a step of its own."""
    worktree: str | None = None
    """Set when the event happened in another worktree than the session started in."""

    # File tools and memory calls
    op: FileOp | MemoryOp | None = None
    path: str | None = None
    to: str | None = None
    outside: bool = False
    prose: bool = False

    # Shell calls
    command: str | None = None
    hash: str | None = None
    """The line without its filters and redirections. Also names a `conversation` or a `dismissal`."""
    view: str | None = None
    """Keyed hash of the filters and redirections."""
    checks: tuple[Check, ...] = ()
    hidden: bool = False
    """A check failed although the line's exit code said success."""
    ships: Shipment | None = None
    formatted: tuple[str, ...] = ()
    """Keyed hashes of the formatters that ran, like a check's `tool`."""

    # Notes: what repeated, never why
    note: NoteKind | None = None
    rule: str | None = None
    count: int | None = None
    after_edits: bool = False
    failing: tuple[int, ...] = ()

    # Start and end
    project: str | None = None
    branch: str | None = None
    head: str | None = None
    changed: tuple[str, ...] | None = None
    """Files that were already uncommitted, up to a limit; `count` says how many there were."""
    nameless: bool = False
    """Recorded with CULLY_JOURNAL_PATHS=0."""
    imported: bool = False
    exit_code: int | None = None

    # Records that are not steps
    state: Activity | None = None
    percent: int | None = None
    tree: str | None = None
    """Keyed fingerprint of the work tree; with `call`, the one that this check saw."""
    reason: GapReason | None = None
    summary: dict[str, Any] | None = None

    # What a look at the work tree found, beside `tree`
    content: str | None = None
    """The fingerprint now, when `tree` says only that files moved."""
    blind: Blindness | None = None
    unseen: bool = False
    """The agent has edited a file that is no part of the content, such as an ignored one."""
    verdict: VerdictName | None = None
    tally: tuple[int, ...] = ()
    """How many of the needed checks had passed, and how many there were."""
    required: tuple[Family, ...] = ()
    """The families that the project required then, if not only tests."""

    # What decides whether something is worth an interruption
    lines: int | None = None
    """Source lines that changed, counted up to REAL_CHANGE_LINES. None is an unknown number."""
    stop: Stop | None = None
    hooked: bool = False
    """A Git hook ran checks for this commit or push."""
    ci: CiState | None = None
    """What the call showed of continuous integration."""
    same_failure: bool | None = None

    # More of a state, of a context record and of a start
    awaits: Awaited | None = None
    limits: tuple[UsageLimit, ...] = ()
    repository: str | None = None
    """For a linked worktree, the shared Git directory: the worktree itself may be removed later."""

    # Only in the journals of 0.2.0, of what one check saw
    code: str | None = None
    suppressions: int | None = None
    partly: bool = False
    """It ran in a subfolder, and some of what it is about lies outside."""
    untouched: bool = False
    """No file was written while its line ran."""

    @property
    def is_step(self) -> bool:
        return self.kind in STEP_KINDS and not self.amends

    @property
    def may_write(self) -> bool:
        """What passes for a search may change files too, as `find -exec` can."""
        return self.kind in ("edit", "check", "other") or (self.kind == "search" and self.op is None)

    @property
    def changed_file(self) -> bool:
        """An edit that took effect."""
        return self.kind == "edit" and self.result != "failed"

    @property
    def tests(self) -> TestCounts | None:
        """The runners' own counts, over all checks in the line."""
        counts = [check.tests for check in self.checks if check.tests]
        if not counts:
            return None
        return TestCounts(sum(count.passed for count in counts), sum(count.failed for count in counts))
