"""A session's health at one moment: the tracker's state joined with what is true outside the journal."""

from typing import NamedTuple

from cully.base.text import counted
from cully.describe.phase import Phase, phase_of
from cully.describe.risk import Risk, assess
from cully.describe.usage import standing_limits
from cully.describe.verdict import verdict_reason
from cully.insight.ending import facts_of, verdict_at_end
from cully.insight.loops import Loop
from cully.insight.totals import Totals
from cully.insight.tracker import Tracker
from cully.journal.event import Activity, UsageLimit
from cully.tree.git import GitState
from cully.verdict.model import CiSeen, Loss, Verdict
from cully.verdict.verification import Verification


class Health(NamedTuple):
    agent: str
    branch: str | None
    head: str | None
    running: bool
    seconds: float
    activity: Activity | None
    """None once the session has ended."""
    activity_seconds: float
    context_percent: int | None
    totals: Totals
    verification: Verification | None
    loop_total: int
    active_loops: tuple[Loop, ...]
    uncommitted: int | None
    risk: Risk
    imported: bool
    heard: bool
    """The agent has reported at least once."""
    silenced: bool
    partial: tuple[str, ...]
    """Each reason that the journal is not the whole story."""
    verdict: Verdict
    reason: str
    """The verdict's."""
    ci: CiSeen | None = None
    phase: Phase = "ended"
    limits: tuple[UsageLimit, ...] = ()
    """As last reported, while the session runs. The fullest first."""
    now: float = 0.0


def _gap_reason(reason: str, count: int) -> str:
    reasons = {
        "oversized": f"{counted(count, 'hook payload')} over 32 MiB had to be dropped",
        "unreadable": f"{counted(count, 'event')} could not be read",
        "restarted": f"the recorder restarted {counted(count, 'time')}, so an event may be missing",
        "unwritable": f"{counted(count, 'event')} could not be written to the Cully directory",
        "undelivered": "the agent's hooks could not reach the recorder in time, so an event may be missing",
        "disconnected": "files or processes of Cully's were removed mid-session, so an event may be missing",
        "damaged-source": f"{counted(count, 'damaged line')} of the transcript had to be skipped",
        "unhooked": "the agent ran tools without their hooks, as Gemini CLI does under --acp",
        "late": "hooks started late: the conversation began before this session did",
    }
    return reasons.get(reason, "some events are missing")


def _partial(tracker: Tracker, damaged: int, running: bool) -> tuple[str, ...]:
    reasons = [_gap_reason(reason, count) for reason, count in tracker.gaps.items()]
    if tracker.silenced:
        nothing = "nothing is being recorded" if running else "nothing was recorded"
        reasons.insert(0, f"{nothing}: Cully's hooks are turned off or not approved (see `cully doctor`)")
    if damaged:
        reasons.append(f"{counted(damaged, 'damaged line')} of the journal had to be skipped")
    if tracker.folded_steps:
        reasons.append(f"the oldest {counted(tracker.folded_steps, 'step')} were folded into the totals")
    if tracker.nameless:
        reasons.append("path recording was off (CULLY_JOURNAL_PATHS=0): there are no file or command names")
    if not running and not tracker.ended and not tracker.imported:
        reasons.append("the session has no recorded end, so its last events may be missing")
    return tuple(reasons)


def health_of(
    tracker: Tracker,
    *,
    now: float,
    running: bool = False,
    git: GitState | None = None,
    live_tree: str | None = None,
    damaged: int = 0,
    loss: Loss | None = None,
    verdict: Verdict | None = None,
    session: str | None = None,
) -> Health:
    """`git` is the state of `tracker.worktree`; `live_tree` is the fingerprint of `tracker.verifying`.

    `verdict` is that worktree's today; without it, the session's own evidence is judged as it ended.
    `loss` is one that the journal's events do not tell.
    """
    verdict = verdict or verdict_at_end(tracker, loss=loss)
    ci = max(filter(None, (tracker.ci, verdict.ci)), key=lambda seen: seen.time, default=None)
    lost = facts_of(tracker, tracker.verifying, running=running, loss=loss).open_loss
    verification = tracker.current.verification(live_tree)
    loops = tracker.loops.active(now)
    if verdict.but_for_old or (verification and verification.only_inherited):
        loops = tuple(
            sorted((loop._replace(old=loop.is_check) for loop in loops), key=lambda loop: loop.moving_on)
        )
    uncommitted = len(git.changes) if git else None
    until = max(now if running else 0, tracker.latest or 0)
    return Health(
        agent=tracker.agent,
        branch=(git.position if git and running else None) or tracker.branch,
        head=git.head if git else None,
        running=running,
        seconds=until - (tracker.started or until),
        activity=(tracker.activity or "working") if running else None,
        activity_seconds=until - (tracker.activity_since or tracker.started or until),
        context_percent=tracker.context_percent,
        totals=tracker.totals,
        verification=verification,
        loop_total=tracker.loops.total,
        active_loops=loops,
        uncommitted=uncommitted,
        risk=assess(
            bool(loops), verification, tracker.context_percent, uncommitted, verdict, lost, session, ci
        ),
        imported=tracker.imported,
        heard=tracker.heard,
        silenced=tracker.silenced,
        verdict=verdict,
        ci=ci,
        phase=phase_of(tracker, running=running),
        limits=standing_limits(tracker.limits, now) if running else (),
        now=now,
        reason=verdict_reason(verdict, session),
        partial=_partial(tracker, damaged, running),
    )
