"""What the verdict is reached from, and what it says."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cully.config.checks import ProjectCheck
from cully.config.project import DEFAULT_REQUIRED
from cully.journal.event import Blindness, Check, CiState, Family, VerdictName

Void = Literal["moved", "unobserved", "borrowed"]
"""Why a pass cannot count: files changed, the tree was not read, or another checkout's code was loaded."""
Hindrance = Literal["focus", "variable"]
"""What narrowed a run from outside its line, and would again: a leftover `.only`, or the environment."""
State = Literal["passed", "failed", "needed", "untouched", "optional"]
Cause = Literal[
    "settings", "incomparable", "unwritable", "lost", "unseen-edit", "running", "unseen",
    "borrowed", "moved", "no-fingerprint", "unchecked", "changed", "imported", "no-check", "weakened",
]  # fmt: skip
How = Literal["skipped", "removed", "dropped"]
"""What became of a failing test. The last is said of its check, which is required no longer."""


@dataclass(frozen=True, slots=True)
class FailedTest:
    """Keyed hashes by which it is known again, if it is moved or renamed."""

    path: str
    name: str
    body: str
    shape: str
    skips: int
    namesakes: int
    lookalikes: int
    """These two count the tests in its file that have its name, and its shape."""


@dataclass(frozen=True, slots=True)
class Watch:
    """What a later pass needs, to tell whether a failure was mended."""

    mark: str
    branch: str
    head: str | None = None
    tests: tuple[FailedTest, ...] = ()


@dataclass(frozen=True, slots=True)
class Weakening:
    failure: str
    """Its mark."""
    how: How
    path: str | None = None
    check: str | None = None
    """The key of the check that failed."""


@dataclass(slots=True)
class Run:
    """One check that ran: its result, and the content that it saw. Keys and digests are keyed hashes."""

    check: Check
    time: float
    """When it started."""
    session: str = ""
    call: str | None = None
    worktree: str = ""
    content: str | None = None
    """The fingerprint after it. Unless it is void, that is also the one before it."""
    void: Void | None = None
    moved: tuple[str, ...] = ()
    """A few of the files that made it void, by name."""
    found: tuple[str, ...] = ()
    """For a void failure, the fingerprint and the digests from before it: it may have failed on those."""
    inputs: dict[str, str] = field(default_factory=dict)
    """By the key of each of the project's checks that it ran some of, the digest of that check's inputs."""
    covers: tuple[str, ...] = ()
    """The keys of the checks, and of the commands of tasks, that it ran in full."""
    left_out: dict[str, str] = field(default_factory=dict)
    """For those that it ran only some test files of, a hexadecimal number with a bit for each other file."""
    hindrance: Hindrance | None = None
    culprit: str | None = None
    """That file or variable, or the checkout that it borrowed from, by name."""
    prose: str | None = None
    """The documentation's fingerprint, if its command reads that."""
    watch: Watch | None = None
    """For a failure of a required family."""
    weakened: tuple[Weakening, ...] = ()
    mends: tuple[str, ...] = ()
    """For a pass, the marks of the failures whose tests it found whole."""
    failed_tests: tuple[str, ...] = ()
    """Hashes of their exact names."""
    all_named: bool = False
    """It ran to its end, and nothing but these failed."""
    scratch: bool = False
    """It ran in a scratch copy."""
    filed: float = 0.0
    pending: bool = False
    formatter: bool = False
    """It is no check, but the formatter that mends one."""

    @property
    def passed(self) -> bool:
        return self.check.result == "passed"

    @property
    def failed(self) -> bool:
        return self.check.result == "failed"

    @property
    def narrowed(self) -> bool:
        return not self.covers and (self.check.narrowed or bool(self.inputs))


class Loss(NamedTuple):
    """Events that never reached a journal. Any of them may have been a failure."""

    time: float
    reason: str
    """A gap's reason, or `damaged`, `no-end`, `no-start`, `unopened` or `undelivered`."""


class CiSeen(NamedTuple):
    """What the agent last saw of CI."""

    state: CiState
    time: float
    pushed_since: bool = False


class SessionFacts(NamedTuple):
    """What one session's journal says of one worktree."""

    session: str
    ended: float | None
    """None while it runs."""
    runs: tuple[Run, ...] = ()
    """Those that still matter. Where the store has the same call, its record counts in their place."""
    left: str | None = None
    """The fingerprint at its end, if it has one."""
    unchecked: bool = False
    """It changed code, and saw no result for that code."""
    edited: float = 0.0
    edited_path: str | None = None
    unseen_edit: float = 0.0
    """When it last edited a file that is no part of the content."""
    loss: Loss | None = None
    """The latest."""
    imported: bool = False
    conversations: tuple[str, ...] = ()
    ci: CiSeen | None = None

    @property
    def open_loss(self) -> Loss | None:
        """Its loss, unless it saw a pass afterwards."""
        passed = max((run.time for run in self.runs if run.passed and not run.formatter), default=0)
        return self.loss if self.loss and self.loss.time >= passed else None


class Known(NamedTuple):
    """One of the project's checks, as the content that is judged has it."""

    check: ProjectCheck
    key: str
    parts: tuple[str, ...]
    inputs: str
    """Their digest."""
    untouched: bool = False
    """They are as on the base."""
    changed: tuple[str, ...] = ()
    """Those of them that differ from its last pass, or else from the base."""


class Source(NamedTuple):
    """Source code that none of the project's checks of a family covers. A run may stand in for one."""

    path: str
    language: str | None
    folders: frozenset[str] | None
    """Those above it, as a run's `folder` or `path` would name them. None if any will do."""


class Unlike(NamedTuple):
    """A file in which a pass differs from a commit."""

    path: str
    how: Literal["uncommitted", "different", "unseen", "submodule", "filtered"]


class Since(NamedTuple):
    """What a reviewer compares the content with."""

    name: str
    commit: str
    paths: Collection[str]
    """The files that may differ."""


class Baseline(NamedTuple):
    """The base, as far as failures are compared with it."""

    name: str
    commit: str
    fingerprint: str
    inputs: Mapping[str, str]
    """By each check's key, the digest of its inputs there."""
    runs: tuple[Run, ...]
    """Those that saw it. The newest first."""


class Failures(NamedTuple):
    """Counted in tests where they are named, and otherwise in checks."""

    new: int = 0
    old: int = 0
    unknown: int = 0


class Tree(NamedTuple):
    """The content that is judged, and what it asks for."""

    fingerprint: str | None
    changed: float = 0.0
    """When its files last changed."""
    blind: Blindness | None = None
    detail: str = ""
    """What Git or the system said when it could not be read. Untrusted."""
    required: tuple[Family, ...] = DEFAULT_REQUIRED
    settings_problem: str | None = None
    """`.cully.toml` cannot be read, so what it requires is not known."""
    worktree: str = ""
    prose: str | None = None
    checks: tuple[Known, ...] = ()
    uncovered: Mapping[Family, tuple[Source, ...]] = {}
    problems: tuple[tuple[str, str], ...] = ()
    """The manifests that cannot be read, each with the reason."""
    base: str | None = None
    """Its name, if checks can be untouched since it."""
    base_commit: str | None = None
    since: Since | None = None
    by_request: bool = False
    """The caller named the families or the base, so a plain `cully check` may run other checks."""
    unwritable: bool = False
    """A failure could not have been recorded."""
    since_last: tuple[str, ...] = ()
    """The files that have changed since this worktree's last run, where they can be named."""
    strays: tuple[str, ...] = ()
    """Those of them, or of the files that made that run void, that are neither tracked nor source."""
    baseline: Baseline | None = None
    """Only while something fails."""
    commit: str | None = None
    """Its id, if it is a commit and not a work tree."""
    unlike: tuple[Unlike, ...] = ()
    """How the nearest passes differ from that commit."""
    weakened: tuple[Weakening, ...] = ()
    accepted: tuple[Weakening, ...] = ()
    """Weakenings that were meant."""


class CheckState(NamedTuple):
    known: Known
    state: State
    run: Run | None = None
    """The one that decides its state, or else its latest."""
    current: bool = False
    """That run was on its inputs as they are."""


class Verdict(NamedTuple):
    name: VerdictName
    tree: Tree
    cause: Cause | None = None
    """Why it is unverified, or `weakened`."""
    checks: tuple[CheckState, ...] = ()
    uncovered: Mapping[Family, tuple[Source, ...]] = {}
    """What no run has stood in for. A family is here with none if it needs any full run."""
    evidence: tuple[Run, ...] = ()
    """The latest run of each check on this content, and the failures that stand. The newest first."""
    failing: tuple[Run, ...] = ()
    passed: tuple[Run, ...] = ()
    missing: tuple[Family, ...] = ()
    """The required families that have not passed in full."""
    tally: tuple[int, int] = (0, 0)
    """How many of the needed checks have passed, and how many there are."""
    last: Run | None = None
    """This worktree's latest run."""
    loss: Loss | None = None
    about: str | None = None
    """The session that the cause lies with."""
    doubtful: bool = False
    """Something is in doubt, as against nothing having been done yet."""
    set_aside: tuple[Run, ...] = ()
    """Failures that decide nothing: on other code, or of a command that could not start."""
    ci: CiSeen | None = None
    """The latest that a session saw, if that session still speaks for the tree. It decides nothing."""
    rerun: bool = False
    """The check of the newest failure has run again, with its result unseen."""
    failures: Failures = Failures()
    but_for_old: "Verdict | None" = None
    """If only old failures stand, the verdict as it would be without them."""
    usual: str | None = None
    """The command that was last used for what is uncovered."""
