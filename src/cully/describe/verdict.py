"""The verdict and its notes in words. They may hold untrusted names."""

from typing import TYPE_CHECKING

from cully.base.text import counted
from cully.insight.evidence import CiSeen, Run
from cully.insight.verdict import Verdict
from cully.insight.verification import Verification
from cully.journal.event import Blindness, Check, Family

if TYPE_CHECKING:
    from cully.insight.review_notes import ReviewNote

FAMILY_NAMES: dict[Family, str] = {"test": "tests", "lint": "lint", "types": "types", "build": "build"}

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
    "unwritable": "the journal could not be written",
    "damaged-source": "lines of the transcript were damaged or not understood",
    "late": "hooks started late",
    "silenced": "the agent's hooks were off or not approved",
    "damaged": "the journal has damaged lines",
    "no-end": "a session has no recorded end",
    "no-start": "a journal has lost its start",
    "unopened": "a journal cannot be opened",
    "disconnected": "files or processes of Cully's were removed",
    "undelivered": "a hook could not reach the recorder",
}
_UNKNOWNS = {
    "no-tests": "found no test to run",
    "all-skipped": "skipped every test",
    "other-code": "ran on other code than the work tree's",
    "mixed": "exited 0 although a run inside it failed",
    "timed-out": "ran out of time",
    "unfinished": "was not seen to end",
    "empty-part": "showed only a part that ran no tests",
    "cut-off": "showed only a part of its run",
}


def check_name(check: Check) -> str:
    return f"{FAMILY_NAMES[check.family]} ({check.command})" if check.command else FAMILY_NAMES[check.family]


def standing_failure(check: Check, *, rerun: bool = False) -> str:
    if rerun:
        return f"{check_name(check)} failed earlier, and the result of its last run was not visible"
    return f"{check_name(check)} {'could not run' if check.unstarted else 'failed'}, with no pass since"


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


def _listed(families: list[Family] | tuple[Family, ...]) -> str:
    names = [name for family, name in FAMILY_NAMES.items() if family in families]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _whole(verdict: Verdict) -> list[Family]:
    return [run.check.family for _, run in verdict.passed if not run.narrowed]


def _partial(verdict: Verdict) -> str:
    runs = [run for _, run in verdict.passed]
    wanted = [run for run in runs if run.check.family in verdict.missing]
    missing = f"{_listed(verdict.missing)} did not run in full"
    if not wanted and (whole := _whole(verdict)):
        return f"only {_listed(whole)} passed on this code; {missing}"
    narrowed = (wanted or runs)[0]
    how = "in a subfolder" if narrowed.partly else "on only some files or tests"
    return f"{check_name(narrowed.check)} passed, but {how}; {missing}"


def _unverified(verdict: Verdict, session: str | None) -> str:
    tree, last = verdict.tree, verdict.evidence[0].run.check if verdict.evidence else None
    whose = f"session {verdict.about}" if verdict.about and verdict.about != session else None
    match verdict.cause:
        case "settings":
            return f"what the project requires is not known: {tree.settings_problem}".rstrip(".")
        case "incomparable":
            detail = f" ({tree.detail})" if tree.detail else ""
            return f"the work tree cannot be compared: {_BLIND[tree.blind or 'fault']}{detail}"
        case "lost" if verdict.loss:
            return loss_text(verdict.loss.reason) + (f" ({whose})" if whose else "")
        case "unseen-edit":
            return "an edit since the last check is outside the fingerprint, as one to an ignored file is"
        case "running":
            return "a check is still running, so its result is unknown so far"
        case "unseen" if last and last.unknown in _UNKNOWNS:
            return f"the last check's result is unknown: {last.command or 'it'} {_UNKNOWNS[last.unknown]}"
        case "unseen":
            return "the last check's result is unknown: its outcome was not visible"
        case "moved":
            return "files changed during the last check, or just after it"
        case "no-fingerprint":
            return "the last check has no fingerprint to compare this code with"
        case "unchecked":
            return (
                f"{whose} changed code, and no check has run on it"
                if whose
                else "code changed, and no check has run on it"
            )
        case "changed":
            return "files changed since the last check" + (
                f", and {whose} left them unchecked" if whose else ""
            )
        case "imported":
            return "only an imported session ran a check, and it has no fingerprint to compare this code with"
    return "no check has run on this code"


def verdict_reason(verdict: Verdict, session: str | None = None) -> str:
    """`session` is the one that the reader is looking at, which needs no naming."""
    if verdict.failing:
        owner, run = verdict.failing[0]
        more = f" (and {len(verdict.failing) - 1} more)" if len(verdict.failing) > 1 else ""
        earlier = f", in earlier run {owner}" if session and owner and owner != session else ""
        return standing_failure(run.check, rerun=verdict.rerun) + earlier + more
    if verdict.name == "verified":
        return f"{_listed(_whole(verdict))} passed on this code"
    return _partial(verdict) if verdict.name == "partial" else _unverified(verdict, session)


def missing_line(verdict: Verdict) -> str:
    """What an agent is told when it is sent back."""
    reason = verdict_reason(verdict._replace(about=None))
    if verdict.failing:
        return (
            f"Cully: the work is not verified: {reason}. Fix it and run it again, or say why it cannot pass."
        )
    step = f"Run the project's {_listed(verdict.missing or verdict.tree.required)} in full"
    return f"Cully: the work is not verified: {reason}. {step}, with the result visible."


def run_text(run: Run) -> str:
    """`passed (9 passed, 0 failed, 1 skipped)`."""
    check = run.check
    details = [f"{check.tests.passed} passed, {check.tests.failed} failed"] if check.tests else []
    details += [f"{check.skipped} skipped"] if check.skipped else []
    details += ["in a subfolder"] if run.partly else ["narrowed"] if check.narrowed else []
    result = "could not run" if check.unstarted and check.result == "failed" else check.result
    return f"{result} ({', '.join(details)})" if details else result


def review_note_text(note: "ReviewNote") -> str:
    if note.check is None:
        return f"{ci_text(note.ci)}." if note.ci else ""
    name = note.check.command or "The check"
    match note.kind:
        case "fewer-tests":
            return f"{name} ran {counted(note.now, 'test')}, down from {note.before:,}."
        case "more-skips":
            return f"{name} skipped {counted(note.now, 'test')}, up from {note.before:,}."
        case "not-rerun":
            return f"{name} passed on earlier code, and has not passed in full on this."
        case "only-tests-edited":
            return f"Only test files changed between {name}'s last failure and its pass."
        case "suppressions-added":
            added = counted(note.now - note.before, "suppression")
            return f"{added} (such as noqa or ts-ignore) came in after {name} failed."
    return f"In session {note.session}, {standing_failure(note.check)}. That was on other code."
