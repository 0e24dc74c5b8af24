"""The advisor's rules: pure functions of a session's facts. A healthy session trips none of them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from cully.advisor.causes import failures_of_the_work, misses_a_check
from cully.base.text import counted, sentence
from cully.describe.checks import why_unknown
from cully.describe.health import Health
from cully.describe.loops import loop_fact, loop_line, loop_message
from cully.describe.verdict import standing_failure
from cully.insight.blame import UNCHECKED
from cully.insight.habits import Habit
from cully.insight.loops import EDIT_CYCLES, REPEATS, WINDOW_SECONDS, WINDOW_STEPS
from cully.insight.risk import CONTEXT_HIGH, CONTEXT_MEDIUM, MANY_UNCOMMITTED
from cully.insight.tracker import Tracker
from cully.session.surroundings import RECENT_SECONDS, Neighbour
from cully.verdict.verification import Verification

Severity = Literal["info", "caution", "warning"]
FixName = Literal["check-after-edits", "visible-results", "check-before-commit"]

ROUNDS_ON_ONE_FILE = 4
UNKNOWN_RESULTS_FOR_A_FIX = 2
_NAMES_SHOWN = 3
_SHOWED_NONE = "'s exit code and output showed none"


class Facts(NamedTuple):
    health: Health
    tracker: Tracker
    now: float
    habit: Habit = Habit()
    neighbours: Sequence[Neighbour] = ()
    live_tree: str | None = None


class Match(NamedTuple):
    instance: str
    """Tells one occurrence from the next, so that a dismissal covers just this one. It holds no names."""
    text: str
    evidence: str
    prompt: str
    fix: FixName | None = None
    """The lasting change that `cully apply` can make."""
    calm: bool = False
    """It is a fact to show, and the bar does not point to it."""
    cause: str | None = None
    """Where it is not the rule's."""


class Rule(NamedTuple):
    name: str
    severity: Severity
    cause: str
    """One cause makes one suggestion: that of the first rule here which is not calm about it."""
    waits_for_turn_end: bool
    """Failing and then fixing within a turn is normal work."""
    find: Callable[[Facts], Iterator[Match]]


class Suggestion(NamedTuple):
    rule: Rule
    key: str
    text: str
    evidence: str
    prompt: str
    fix: FixName | None
    calm: bool = False
    cause: str = ""

    @property
    def severity(self) -> Severity:
        return "info" if self.calm else self.rule.severity


def _tally(health: Health) -> str:
    totals = health.totals
    checks = f"{totals.passed} passed and {totals.failed} failed checks"
    return f"This session: {counted(totals.edits, 'edit')}, {checks}."


def _loop(facts: Facts) -> Iterator[Match]:
    for loop in facts.health.active_loops:
        name = loop.command or ("the check" if loop.is_check else "the command")
        if loop.rule == EDIT_CYCLES:
            evidence = (
                f"{loop.repeats} edit-and-fail cycles with no passing check between; the last ran {name}."
            )
        else:
            rule = f"{REPEATS} within {WINDOW_STEPS} steps or {WINDOW_SECONDS // 60} minutes"
            evidence = f"{name} has failed {loop.repeats} times with no pass since; a loop is {rule}."
        fact = loop_fact(loop)
        prompt = (
            f"{fact[0].upper()}{fact[1:]}. Stop, run {name} once more and read its first failure in full. "
        )
        prompt += "Explain the cause before you edit."
        if loop.old:
            prompt = (
                f"{name} fails only as it did before this work. Leave those tests, unless they are the task."
            )
        if loop.moving_on:
            text = f"{sentence(loop_line(loop))}."
        else:
            text = loop_message(loop)
            evidence += " The same failure is in each of its last three runs." if loop.same_failure else ""
        cause = None if loop.is_check else f"loop {loop.number}"
        yield Match(str(loop.number), text, evidence, prompt, calm=loop.moving_on, cause=cause)


def _at_turn_end(facts: Facts) -> Verification | None:
    """The verification, if a turn ended on it and it has not changed since."""
    doubt = facts.health.verdict.name != "verified" and facts.tracker.doubt(facts.live_tree)
    return facts.health.verification if doubt and doubt == facts.tracker.doubt_at_turn_end else None


def _last_call(verification: Verification) -> str:
    return (verification.last and verification.last.call) or "none"


def _ended_failing(facts: Facts) -> Iterator[Match]:
    verification, verdict, tracked = _at_turn_end(facts), facts.health.verdict, facts.tracker.current
    if not verification or not (standing := failures_of_the_work(verdict)):
        return
    unblamed = verification.status == "failed" and not verification.failing and verification.worked
    if not ((own := [check for check in verification.caused if check.hash in standing]) or unblamed):
        return
    fresh = [
        check for check in tracked.untold(verification, all_new=verdict.failures.new > 0) if check in own
    ]
    check = next(iter(fresh or own), None)
    what = standing_failure(check) if check else "one of the checks in the last command failed"
    if check and check.tests and check.tests.failed:
        what += f" ({counted(check.tests.failed, 'test')} failed)"
    name = (check and check.command) or "A check"
    yield Match(
        _last_call(verification),
        f"The turn ended with a failing check: {what}.",
        _tally(facts.health),
        f"{name} failed and has not passed since. Fix it, or tell me why not.",
        calm=verification.only_probes or not ((fresh or unblamed) and tracked.blame.failed_this_turn),
    )


def _ended_unknown(facts: Facts) -> Iterator[Match]:
    verification, totals = _at_turn_end(facts), facts.health.totals
    last = verification.last if verification and verification.status == "unknown" else None
    if last and not last.pending:
        name, checks = last.command or "the last check", totals.passed + totals.failed + totals.unknown
        why = next((f" {why}" for run in last.runs if (why := why_unknown(run.check))), None)
        yield Match(
            last.call or "none",
            f"The turn ended without a known result: {name}{why or _SHOWED_NONE}.",
            f"{totals.unknown} of {counted(checks, 'check')} in this session had no visible result.",
            f"Run {name} again with no pipe or filter after it, and tell me whether it passes.",
            "visible-results" if totals.unknown >= UNKNOWN_RESULTS_FOR_A_FIX else None,
            calm=True,
        )


def _unchecked(verification: Verification) -> str:
    if not verification.unchecked_edits:
        return "files changed, and no check has run on them"
    return f"{counted(verification.unchecked_edits, 'edit')} with no check since"


_RUN_CHECKS = "Run this project's checks on the current changes, and tell me the result."


def _is_unchecked(facts: Facts, verification: Verification) -> bool:
    changed = verification.real_change and (verification.unchecked_edits or verification.stale)
    return bool(changed) and misses_a_check(facts.health.verdict, facts.tracker.current)


def _unchecked_match(facts: Facts, verification: Verification, text: str, evidence: str) -> Match:
    blame = facts.tracker.current.blame
    calm = UNCHECKED in blame.told or not blame.changed_this_turn
    cause = "failure" if verification.status == "failed" and verification.caused else None
    return Match(_last_call(verification), text, evidence, _RUN_CHECKS, "check-after-edits", calm, cause)


def _ended_unchecked(facts: Facts) -> Iterator[Match]:
    found = _at_turn_end(facts)
    # With a habit, the workflow hint says it better.
    if found and _is_unchecked(facts, found) and not (facts.habit.established and found.unchecked_edits):
        text = f"The turn ended with unchecked work: {_unchecked(found)}."
        yield _unchecked_match(facts, found, text, _tally(facts.health))


def _workflow_hint(facts: Facts) -> Iterator[Match]:
    found, habit = facts.health.verification, facts.habit
    if habit.established and found and found.unchecked_edits and _is_unchecked(facts, found):
        yield _unchecked_match(
            facts,
            found,
            f"A check followed the last edit in {habit.checked} of {habit.sessions} earlier sessions here. "
            f"This one has {counted(found.unchecked_edits, 'edit')} with no check since.",
            f"{habit.checked * 100 // habit.sessions}% of recent sessions with edits ended checked.",
        )


def _shipped(facts: Facts) -> Iterator[Match]:
    verdict, tracked = facts.health.verdict, facts.tracker.current
    shipped, found = tracked.shipped, facts.health.verification
    failed = bool(shipped and shipped.status == "failed")
    # Where a failed check ran again unseen, the code is known neither to fail nor to be unchecked.
    if not shipped or not found or (shipped.after and not failed):
        return
    known_new = failed and verdict.failures.new and tracked.untold(found, all_new=True)
    if failures_of_the_work(verdict) if failed else misses_a_check(verdict, tracked):
        verb = "pushed" if shipped.how == "push" else "committed"
        state = "while a check was failing" if failed else "while code was unchecked"
        yield Match(
            f"{shipped.status}-{shipped.time:.0f}",
            f"The agent {verb} {state}.",
            _tally(facts.health),
            f"You {verb} {state}. Run this project's checks now, and fix what fails.",
            "check-before-commit",
            calm=shipped.probe or (shipped.calm and not known_new),
            cause="failure" if failed else None,
        )


def _context(lowest: int, below: int) -> Callable[[Facts], Iterator[Match]]:
    def find(facts: Facts) -> Iterator[Match]:
        percent = facts.health.context_percent
        if percent is not None and lowest <= percent < below:
            yield Match(
                str(facts.tracker.context_resets),
                f"Context is {percent}% used. Save progress, then start afresh with `cully handoff AGENT`.",
                f"The agent reported {percent}%; this advice starts at {lowest}%.",
                "Save the task, your decisions and the next steps with cully_log, for a fresh session.",
            )

    return find


def _rounds(facts: Facts) -> Iterator[Match]:
    tracked = facts.tracker.current
    path, rounds = max(tracked.rounds.by_file.items(), key=lambda item: item[1], default=("", 0))
    if rounds >= ROUNDS_ON_ONE_FILE and not facts.health.verdict.but_for_old:
        yield Match(
            next(iter(tracked.rounds.failures), "none"),
            f"{path} has been through {rounds} edit-and-fail rounds. The cause may lie elsewhere.",
            _tally(facts.health),
            f"{rounds} rounds of edits to {path} each ended in a failure. Look for the cause outside it.",
            calm=True,
        )


def _overlap(facts: Facts) -> Iterator[Match]:
    for neighbour in facts.neighbours:
        edited = facts.tracker.edited
        shared = sorted(
            p for p in neighbour.edited if p in edited and facts.now - edited[p] <= RECENT_SECONDS
        )
        if shared:
            names = ", ".join(shared[:_NAMES_SHOWN]) + (" and more" if len(shared) > _NAMES_SHOWN else "")
            yield Match(
                neighbour.id,
                f"Another running session has also edited {names}. Give each its own worktree.",
                f"Session {neighbour.id} ({neighbour.agent}) and this one both edited "
                f"{counted(len(shared), 'file')} in the last hour.",
                f"Another agent is editing {names} too. Read them again before you change them.",
            )


def _uncommitted(facts: Facts) -> Iterator[Match]:
    files = facts.health.uncommitted or 0
    if files >= MANY_UNCOMMITTED:
        yield Match(
            (facts.health.head or "none")[:12],
            f"{files:,} files are uncommitted. Commit what works, so that there is a point to go back to.",
            f"Git shows {files:,} changed or untracked files; this advice starts at {MANY_UNCOMMITTED}.",
            "Review the uncommitted changes, and propose how to commit the finished parts.",
        )


RULES = (
    Rule("loop", "caution", "failure", False, _loop),
    Rule("shipped-unverified", "warning", "unchecked", False, _shipped),
    Rule("turn-failing", "warning", "failure", True, _ended_failing),
    Rule("context-full", "warning", "context", False, _context(CONTEXT_HIGH, 101)),
    Rule("file-rounds", "caution", "failure", True, _rounds),
    Rule("turn-unknown", "info", "unchecked", True, _ended_unknown),
    Rule("turn-unchecked", "caution", "unchecked", True, _ended_unchecked),
    Rule("workflow-hint", "caution", "unchecked", True, _workflow_hint),
    Rule("shared-files", "caution", "neighbour", False, _overlap),
    Rule("context-high", "info", "context", False, _context(CONTEXT_MEDIUM, CONTEXT_HIGH)),
    Rule("uncommitted", "info", "uncommitted", True, _uncommitted),
)


def advise(facts: Facts, *, despite_faults: bool = False) -> list[Suggestion]:
    """What holds now and was not dismissed, the most pressing first.

    With `despite_faults`, a fault in one rule costs that rule's advice alone.
    """
    found: list[tuple[Rule, Match]] = []
    for rule in RULES:
        with contextlib.suppress(*[Exception] * despite_faults):
            found += ((rule, match) for match in rule.find(facts))
    suggestions: list[Suggestion] = []
    for rule, match in sorted(found, key=lambda pair: pair[1].calm):
        cause = match.cause or rule.cause
        # A loop and a commit are events of their own. The rest only say their cause again.
        told = any(earlier.cause == cause and earlier.rule is not rule for earlier in suggestions)
        if not (told and (rule.waits_for_turn_end or match.calm)):
            key = f"{rule.name}:{match.instance}"
            suggestions.append(
                Suggestion(rule, key, match.text, match.evidence, match.prompt, match.fix, match.calm, cause)
            )
    return [suggestion for suggestion in suggestions if suggestion.key not in facts.tracker.dismissed]


def announced(suggestions: Sequence[Suggestion], facts: Facts) -> list[Suggestion]:
    """Those that the bar should point to."""
    waiting = facts.tracker.activity == "waiting"
    return [s for s in suggestions if not s.calm and (waiting or not s.rule.waits_for_turn_end)]


def announcements(suggestions: Sequence[Suggestion], facts: Facts) -> int:
    return len({suggestion.cause for suggestion in announced(suggestions, facts)})
