"""The verdict: is this code, as it is now, checked? docs/reference/verdict.md gives the rules.

Every view, alert and score gets its answer from `judge`, which is pure. It fails closed: `verified` needs
passes on exactly these inputs, so whatever goes missing can only take that away.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cully.journal.event import VerdictName
from cully.verdict.case import Case
from cully.verdict.failures import latest_of_each
from cully.verdict.model import Cause, Run, SessionFacts, Tree, Verdict
from cully.verdict.old_failures import as_if_mended, count_failures, has_only_old


class Rule(NamedTuple):
    name: str
    verdict: VerdictName
    cause: Cause | None
    holds: Callable[[Case], object]
    """It may give the session or the run that the verdict is about."""
    calm: bool = False
    """Nothing is in doubt."""


def _loss_since_a_pass(case: Case) -> SessionFacts | None:
    return case.loss_of if any(run.time <= case.lost for run in case.voided) else None


def _loss_with_no_pass(case: Case) -> SessionFacts | None:
    since = next((run.time for run in case.own if run.passed), 0)
    return next((session for session in case.standing if session.loss and session.loss.time >= since), None)


def _last(test: Callable[[Run, Case], object]) -> Callable[[Case], Run | None]:
    """A rule about the latest run, if no edit has come since."""

    def holds(case: Case) -> Run | None:
        last = case.last
        fresh = last and case.speaks(last) and last.time > case.edited and not _imported(case)
        return last if last and fresh and test(last, case) else None

    return holds


def _is_running(run: Run, case: Case) -> bool:
    return run.pending and any(s.session == run.session and s.ended is None for s in case.sessions)


def _is_unknown(run: Run, case: Case) -> bool:
    return run.check.result == "unknown" and bool(run.void or run.content in (None, case.tree.fingerprint))


def _imported(case: Case) -> bool:
    return any(
        case.last and session.session == case.last.session for session in case.sessions if session.imported
    )


def _left_unchecked(case: Case) -> SessionFacts | None:
    return next((session for session in case.standing if session.unchecked), None)


def _on_other_content(case: Case) -> bool:
    return case.last is not None and case.last not in case.here


RULES = (
    Rule("a failure stands", "failing", None, lambda case: case.failing),
    Rule("the settings have a mistake", "unverified", "settings", lambda case: case.tree.settings_problem),
    Rule("the tree cannot be read", "unverified", "incomparable", lambda case: case.tree.fingerprint is None),
    Rule(
        "nothing can be recorded", "unverified", "unwritable", lambda case: case.tree.unwritable and case.runs
    ),
    Rule("events were lost after a pass", "unverified", "lost", _loss_since_a_pass),
    Rule(
        "an edit after a pass is outside the content", "unverified", "unseen-edit", lambda case: case.voided
    ),
    Rule("tests were weakened", "partial", "weakened", lambda case: case.passed and case.tree.weakened),
    Rule(
        "all that is needed has passed",
        "verified",
        None,
        lambda case: case.passed and not case.missing and not case.tree.problems,
        calm=True,
    ),
    Rule("something has passed", "partial", None, lambda case: case.passed, calm=True),
    Rule("events were lost", "unverified", "lost", _loss_with_no_pass),
    Rule("the last check is still running", "unverified", "running", _last(_is_running)),
    Rule("its result was not seen", "unverified", "unseen", _last(_is_unknown)),
    Rule(
        "it loaded another checkout", "unverified", "borrowed", _last(lambda run, _: run.void == "borrowed")
    ),
    Rule("files changed while it ran", "unverified", "moved", _last(lambda run, _: run.void == "moved")),
    Rule(
        "the tree was not read around it",
        "unverified",
        "no-fingerprint",
        _last(lambda run, _: run.passed and (run.void or not run.content)),
    ),
    Rule(
        "a session changed code after its last check",
        "unverified",
        "changed",
        lambda case: _on_other_content(case) and _left_unchecked(case),
    ),
    Rule("a session changed code and ran no check", "unverified", "unchecked", _left_unchecked),
    Rule("only an imported session ran a check", "unverified", "imported", _imported, calm=True),
    Rule("files changed after the last check", "unverified", "changed", _on_other_content, calm=True),
    Rule(
        "a pass was on other files than the commit's",
        "unverified",
        "changed",
        lambda case: case.tree.unlike,
        calm=True,
    ),
    Rule("no check has run", "unverified", "no-check", lambda case: True, calm=True),
)
"""The first that holds decides."""


def _ran_again_unseen(failed: Run, case: Case) -> bool:
    latest = next((run for run in case.own if run.check.hash == failed.check.hash), failed)
    unseen = latest.check.result == "unknown" or latest.check.unproven
    return unseen and not latest.pending and latest.time > failed.time


def _usual(case: Case) -> str | None:
    for family, sources in case.uncovered.items():
        languages = {source.language for source in sources} - {None}
        for check in (run.check for run in case.own if not run.inputs and not run.formatter):
            fits = not (languages and check.language) or check.language in languages
            if check.family == family and fits and not check.unstarted:
                return check.command
    return None


def judge(runs: Sequence[Run], sessions: Sequence[SessionFacts], tree: Tree) -> Verdict:
    """`runs` are the repository's, and `sessions` this worktree's."""
    verdict, baseline = _judge(runs, sessions, tree), tree.baseline
    if not (old := [run for run in verdict.failing if has_only_old(baseline, run)]):
        return verdict._replace(failures=count_failures(baseline, verdict.failing))
    # A run in which only old tests failed also shows that a new failure from before it is mended.
    rest = _judge(as_if_mended(baseline, runs), sessions, tree)
    failures = count_failures(baseline, [*old, *rest.failing])
    return verdict._replace(failures=failures, but_for_old=None if rest.failing else rest)


def _judge(runs: Sequence[Run], sessions: Sequence[SessionFacts], tree: Tree) -> Verdict:
    case = Case(runs, sessions, tree)
    rule, subject = next((rule, subject) for rule in RULES if (subject := rule.holds(case)))
    failing = {run.check.hash for run in case.failing}
    unseen = [subject] if rule.cause == "unseen" and isinstance(subject, Run) else []
    return Verdict(
        rule.verdict,
        tree,
        rule.cause,
        checks=case.checks,
        uncovered=case.uncovered,
        evidence=tuple(latest_of_each([*case.failing, *unseen, *case.here])),
        failing=tuple(case.failing),
        passed=tuple(latest_of_each(case.passed)),
        missing=case.missing,
        tally=(sum(each.state == "passed" for each in case.needed), len(case.needed)),
        last=case.last,
        loss=subject.loss if rule.cause == "lost" and isinstance(subject, SessionFacts) else None,
        about=subject.session if isinstance(subject, Run | SessionFacts) else None,
        doubtful=not rule.calm,
        set_aside=tuple(run for run in case.open_failures if run.check.hash not in failing),
        ci=max((s.ci for s in case.standing if s.ci), key=lambda ci: ci.time, default=None),
        usual=_usual(case),
        rerun=bool(case.failing) and _ran_again_unseen(case.failing[0], case),
    )
