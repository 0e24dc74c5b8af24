"""The verdict and its notes in words. They may hold untrusted names."""

from collections.abc import Sequence
from dataclasses import replace

from cully.describe.checks import (
    lacking,
    placed,
    remarks,
    shortfall,
    some_names,
    uncovered_sources,
    why_unknown,
)
from cully.describe.old_failures import baseline_hint, comparison_text, only_old_text
from cully.journal.event import Blindness, Check, Family
from cully.verdict.model import CiSeen, Run, Unlike, Verdict, Weakening
from cully.verdict.verification import Verification

FAMILY_NAMES: dict[Family, str] = {"test": "tests", "lint": "lint", "types": "types", "build": "build"}

_COMMANDS_NAMED = 10
_BLIND: dict[Blindness, str] = {
    "git": "Git could not list its files",
    "slow": "reading its files took too long",
    "too-many": "it has too many files",
    "unreadable": "a file cannot be read",
    "home": "it is a home folder, which Cully does not read through",
    "gone": "its folder is gone",
    "fault": "Cully failed while reading it",
}
_LOSSES = {
    "oversized": "a hook's payload was too large",
    "unreadable": "an event could not be read",
    "restarted": "the recorder restarted",
    "unwritable": "the Cully directory could not be written",
    "damaged-source": "lines of the transcript were damaged or not understood",
    "late": "hooks started late",
    "silenced": "the agent's hooks were off or not approved",
    "damaged": "the journal has damaged lines",
    "no-end": "a session has no recorded end",
    "no-start": "a journal has lost its start",
    "unopened": "a journal cannot be opened",
    "disconnected": "files or processes of Cully's were removed",
    "unhooked": "the agent ran tools without their hooks",
    "undelivered": "a hook could not reach the recorder",
}
_UNLIKE = {
    "uncommitted": "had %s, which the commit lacks",
    "different": "had another version of %s",
    "unseen": "did not have %s",
    "submodule": "cannot be compared in the submodule %s, whose commit is not checked out here",
    "filtered": "cannot be compared in %s, which Git stores through a filter",
}


def check_name(check: Check) -> str:
    return f"{FAMILY_NAMES[check.family]} ({check.command})" if check.command else FAMILY_NAMES[check.family]


def standing_failure(check: Check, *, rerun: bool = False, place: str | None = None) -> str:
    name = check_name(check) + (f" in {place}" if place else "")
    if rerun:
        return f"{name} failed earlier, and the result of its last run was not visible"
    return f"{name} {'could not run' if check.unstarted else 'failed'}, with no pass since"


def open_failure(verification: Verification, check: Check | None = None) -> str:
    """One of a session's own failures, by default the newest."""
    check = check or verification.failing[0]
    old = (
        "; it failed before the first edit too"
        if check.hash in verification.inherited and verification.worked
        else ""
    )
    return standing_failure(check, rerun=check.hash in verification.rerun) + old


def ci_text(ci: CiSeen) -> str:
    state = {"failed": "failing", "passed": "passing", "pending": "still running"}[ci.state]
    return f"CI was {state} when the agent last looked{', before its latest push' if ci.pushed_since else ''}"


def loss_text(reason: str) -> str:
    return f"events may be missing: {_LOSSES.get(reason, 'recording was interrupted')}"


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _listed(families: Sequence[Family]) -> str:
    return _joined([name for family, name in FAMILY_NAMES.items() if family in families])


def _whole(verdict: Verdict) -> list[Family]:
    passed = [run.check.family for run in verdict.passed if not run.narrowed and not run.check.unproven]
    required = verdict.tree.required
    return [*(f for f in required if f not in verdict.missing), *(f for f in passed if f not in required)]


def weakening_text(weakened: Sequence[Weakening]) -> str:
    """`a failing test in tests/test_tax.py was skipped`."""
    parts = []
    for how in dict.fromkeys(each.how for each in weakened):
        paths = sorted({each.path for each in weakened if each.how == how and each.path})
        place = f" in {some_names(paths)}" if paths else ""
        dropped = f"a failing check was dropped{place}"
        parts.append(dropped if how == "dropped" else f"a failing test{place} was {how}")
    return ", and ".join(parts) or "a failing test was skipped or removed"


def _partial(verdict: Verdict) -> str:
    if verdict.cause == "weakened":
        return f"tests were weakened: {weakening_text(verdict.tree.weakened)}"
    passed, needed = verdict.tally
    if needed > 1 and passed < needed:
        return f"{passed} of {needed} needed checks passed on this code"
    if verdict.tree.problems and not verdict.missing:
        return f"{verdict.tree.problems[0][0]} cannot be read, so its checks are not known"
    wanted = [run for run in verdict.passed if run.check.family in verdict.missing]
    missing = f"{_listed(verdict.missing)} did not run in full"
    if not wanted and (whole := _whole(verdict)):
        return f"only {_listed(whole)} passed on this code; {missing}"
    if not (run := next(iter(sorted(wanted or verdict.passed, key=lambda run: run.narrowed)), None)):
        return missing
    name, others, sources = check_name(run.check), lacking(verdict), uncovered_sources(verdict)
    if run.narrowed:
        rest = "" if verdict.missing == (run.check.family,) else f"; {missing}"
        return f"{name} passed, but on only some files or tests{rest}"
    if run.check.unproven:
        return f"{name} passed by its output, but its exit code was hidden"
    if others:
        return f"{name} passed, but {others[0].known.check.command} has not passed on this code"
    if sources:
        return (
            f"{name} passed, but nothing that passed covers {some_names([source.path for source in sources])}"
        )
    return (
        f"{name} passed, but in a subfolder; {missing}"
        if verdict.uncovered
        else f"{name} passed, but more was needed"
    )


def unlike_text(unlike: Sequence[Unlike]) -> str:
    groups = {words: [each.path for each in unlike if each.how == how] for how, words in _UNLIKE.items()}
    parts = [words % some_names(paths) for words, paths in groups.items() if paths]
    return f"the nearest pass {', and '.join(parts)}" if parts else ""


def _unverified(verdict: Verdict, session: str | None) -> str:
    tree, last = verdict.tree, verdict.last.check if verdict.last else None
    named = f": {some_names(tree.since_last)}" if tree.since_last else ""
    whose = f"session {verdict.about}" if verdict.about and verdict.about != session else None
    match verdict.cause:
        case "settings":
            return f"what the project requires is not known: {tree.settings_problem}".rstrip(".")
        case "incomparable":
            detail = f" ({tree.detail})" if tree.detail else ""
            what = "commit" if tree.commit else "work tree"
            return f"the {what} cannot be compared: {_BLIND[tree.blind or 'fault']}{detail}"
        case "lost" if verdict.loss:
            return loss_text(verdict.loss.reason) + (f" ({whose})" if whose else "")
        case "unwritable":
            return "the Cully directory cannot be written, so a failure could not have been recorded"
        case "unseen-edit":
            return "an edit since the last check is outside the fingerprint, as one to an ignored file is"
        case "running":
            return "a check is still running, so its result is unknown so far"
        case "unseen" if last and (why := why_unknown(last)):
            return f"the last check's result is unknown: {last.command or 'it'} {why}"
        case "unseen":
            return "the last check's result is unknown: its outcome was not visible"
        case "moved" | "borrowed" if verdict.last:
            return f"the last check does not count: {shortfall(verdict.last)}"
        case "no-fingerprint":
            return "the last check has no fingerprint to compare this code with"
        case "unchecked":
            return (
                f"{whose} changed code, and no check has run on it"
                if whose
                else "code changed, and no check has run on it"
            )
        case "changed":
            return (
                "files changed since the last check"
                + (f", and {whose} left them unchecked" if whose else "")
                + named
            )
        case "imported":
            return "only an imported session ran a check, and it has no fingerprint to compare this code with"
    return "no check has run on this code" if verdict.cause else "the work tree had not been verified"


def verdict_reason(verdict: Verdict, session: str | None = None) -> str:
    """`session` is the one that the reader is looking at, which needs no naming."""
    if rest := verdict.but_for_old:
        if rest.name == "verified":
            return f"{only_old_text(verdict)}; nothing new"
        so_far = "nothing new so far, " if rest.name == "partial" and not rest.cause else ""
        return f"{only_old_text(verdict)}; {so_far}but {verdict_reason(rest, session)}"
    if verdict.failing:
        run, owner = verdict.failing[0], verdict.failing[0].session
        more = f" (and {len(verdict.failing) - 1} more)" if len(verdict.failing) > 1 else ""
        earlier = f", in earlier run {owner}" if session and owner and owner != session else ""
        place = run.check.path if len(verdict.checks) > 1 else None
        return (
            standing_failure(run.check, rerun=verdict.rerun, place=place)
            + earlier
            + more
            + comparison_text(verdict)
        )
    if verdict.name == "failing":
        return "a check failed, with no pass since"
    if verdict.name == "verified":
        return f"{_listed(_whole(verdict))} passed on this code"
    reason = _partial(verdict) if verdict.name == "partial" else _unverified(verdict, session)
    if verdict.tree.commit and verdict.cause == "changed":
        reason = "no pass saw this commit's files"
    return "; ".join(filter(None, (reason, unlike_text(verdict.tree.unlike))))


def without_files(verdict: Verdict) -> Verdict:
    """For words that may leave this machine."""
    uncovered = {
        family: tuple(s._replace(path="a changed file") for s in sources[:1])
        for family, sources in verdict.uncovered.items()
    }
    tree = verdict.tree._replace(
        weakened=tuple(replace(each, path=None) for each in verdict.tree.weakened),
        since_last=(),
        problems=tuple(("a manifest", "") for _ in verdict.tree.problems),
    )
    failing = tuple(replace(run, check=replace(run.check, path=None)) for run in verdict.failing)
    return verdict._replace(
        failing=failing,
        but_for_old=verdict.but_for_old and without_files(verdict.but_for_old),
        tree=tree,
        uncovered=uncovered,
        last=verdict.last and replace(verdict.last, moved=(), culprit=None),
    )


def missing_line(verdict: Verdict) -> str:
    """What an agent is told when it is sent back. It names each command, so that one return is enough."""
    opening = f"Cully: the work is not verified: {verdict_reason(verdict._replace(about=None))}."
    checks = [placed(each.known.check) for each in lacking(verdict)]
    more = [f"{len(checks) - _COMMANDS_NAMED} more"] if len(checks) > _COMMANDS_NAMED else []
    run = f"`cully check`, which runs {_joined(checks[:_COMMANDS_NAMED] + more)}"
    opening += "".join(f" Note that {remark}." for remark in remarks(verdict))
    if verdict.cause == "weakened":
        return f"{opening} Restore it and make it pass, or tell the user why it had to go."
    if verdict.failing:
        what = "what is new" if verdict.failures.new and verdict.failures.old else "it"
        cure = f"Fix {what} and run {run if checks else 'it again'}, or say why it cannot pass."
        return " ".join(filter(None, (opening, cure, baseline_hint(verdict))))
    if checks:
        return f"{opening} Run {run}."
    families = _listed(verdict.missing or verdict.tree.required)
    none = "" if verdict.usual or verdict.passed else " If it has none, `cully check` will say so."
    return f"{opening} Run the project's {families} in full, with the result visible.{none}"


def run_text(run: Run) -> str:
    """`passed (9 passed, 0 failed, 1 skipped)`."""
    check = run.check
    details = [f"{check.tests.passed} passed, {check.tests.failed} failed"] if check.tests else []
    details += [f"{check.skipped} skipped"] if check.skipped else []
    details += [f"in {check.path}"] if check.path else []
    details += ["narrowed"] if run.narrowed else ["exit code hidden"] if check.unproven else []
    if run.void and run.passed:  # another checkout's name is not for a receipt
        details.append(f"does not count: {shortfall(replace(run, culprit=None))}")
    result = "could not run" if check.unstarted and check.result == "failed" else check.result
    return f"{result} ({', '.join(details)})" if details else result
