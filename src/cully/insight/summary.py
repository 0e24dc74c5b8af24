"""The stored form of a tracker, for the summary of a folded journal. This table is its specification.

These names are released: never change or reuse one. When an attribute is renamed, map the stored name to it.
"""

from cully.insight.blame import Blame
from cully.insight.evidence import CiSeen, Loss, Observed, Run, SessionEvidence
from cully.insight.loops import Failure, LoopWatch, Streak
from cully.insight.rounds import Rounds
from cully.insight.totals import Totals
from cully.insight.verification import CheckRun, Shipped, Status, Verifier
from cully.journal.event import Activity, Awaited, Blindness, CiState, Family, Shipment, Stop
from cully.journal.format import CHECK, COUNT, RESULT, TIME, USAGE_LIMIT, read_test_counts
from cully.journal.schema import ListOf, Record, Rule, TableOf, one_of

_TOTALS = Record(
    Totals,
    **dict.fromkeys(("steps", "edits", "passed", "failed", "unknown", "hidden", "recalls", "saves"), COUNT),
)
_STREAK = Record(
    Streak,
    recent=ListOf(
        Record(Failure, step=COUNT, time=TIME, edits=COUNT, failing=COUNT, names=ListOf(str, tuple))
    ),
    repeats=COUNT,
    loop=COUNT,
    first_edits=COUNT,
    command=str,
    check=CHECK,
    line=str,
    view=str,
    call=str,
    changes=COUNT,
)
_LOOPS = Record(
    LoopWatch,
    total=COUNT,
    step=COUNT,
    edits=COUNT,
    changes=COUNT,
    commands=TableOf(_STREAK),
    cycles=TableOf(_STREAK),
    edited=ListOf(str),
)
_RUN = Record(
    CheckRun,
    call=str,
    started=TIME,
    recorded=TIME,
    result=RESULT,
    command=str,
    pending=bool,
    tree=str,
    edits_covered=COUNT,
)
_SHIPPED = Record(Shipped, how=one_of(Shipment), status=one_of(Status), time=TIME, probe=bool)
_VERIFIER = Record(
    Verifier,
    edits=COUNT,
    edit_times=ListOf(TIME),
    last=_RUN,
    running=TableOf(_RUN),
    tree=str,
    passed=TableOf(CHECK),
    passed_tree=str,
    just_passed=ListOf(one_of(Family)),
    failing=TableOf(CHECK),
    tests=read_test_counts,
    shipped=_SHIPPED,
    shipping=_SHIPPED,
    changed=bool,
    blame=Record(
        Blame,
        lines=COUNT,
        by_command=bool,
        hooked=bool,
        before=TableOf(CHECK),
        unseen=ListOf(str),
        failed_at=TableOf(COUNT),
        this_turn=ListOf(str),
        changed_this_turn=bool,
    ),
    rounds=Record(Rounds, by_file=TableOf(COUNT), edited=ListOf(str), failures=ListOf(str)),
)
_EVIDENCE_RUN = Record(
    Run,
    check=CHECK,
    time=TIME,
    call=str,
    edits=COUNT,
    pending=bool,
    tree=str,
    code=str,
    suppressions=COUNT,
    partly=bool,
)
_CI = Record(CiSeen, state=one_of(CiState), time=TIME, pushed_since=bool)
_LOSS = Record(Loss, time=TIME, reason=str)
_OBSERVED = Record(
    Observed,
    runs=ListOf(_EVIDENCE_RUN),
    tree=str,
    blind=one_of(Blindness),
    changed=TIME,
    edited=TIME,
    edited_path=str,
)
SESSION_EVIDENCE = Record(
    SessionEvidence,
    session=str,
    ended=TIME,
    runs=ListOf(_EVIDENCE_RUN),
    failing=ListOf(_EVIDENCE_RUN),
    left=str,
    unchecked=bool,
    edited=TIME,
    edited_path=str,
    loss=_LOSS,
    ci=_CI,
    imported=bool,
    conversations=ListOf(str),
)
TRACKER_RULES: dict[str, Rule] = {
    "agent": str,
    "project": str,
    "branch": str,
    "nameless": bool,
    "imported": bool,
    "started": TIME,
    "latest": TIME,
    "ended": bool,
    "totals": _TOTALS,
    "loops": _LOOPS,
    "verifiers": TableOf(_VERIFIER),
    "worktree": str,
    "verifying": str,
    "activity": one_of(Activity),
    "activity_since": TIME,
    "waiter": str,
    "doubt_at_turn_end": str,
    "context_percent": COUNT,
    "context_resets": COUNT,
    "edited": TableOf(TIME),
    "heard": bool,
    "silenced": bool,
    "gaps": TableOf(COUNT),
    "dismissed": ListOf(str),
    "folded_steps": COUNT,
    "moment": TIME,
    "stop": one_of(Stop),
    "awaits": one_of(Awaited),
    "limits": ListOf(USAGE_LIMIT, tuple),
    "ci": _CI,
    "observed": TableOf(_OBSERVED),
    "loss": _LOSS,
    "conversations": ListOf(str),
    "required": ListOf(one_of(Family)),
}
