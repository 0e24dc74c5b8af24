"""A risk's level, with its cause in words."""

from typing import NamedTuple

from cully.describe.verdict import ci_text, loss_text, open_failure, verdict_reason
from cully.insight.risk import Level, risk_of
from cully.verdict.model import CiSeen, Loss, Verdict
from cully.verdict.verification import Verification


class Risk(NamedTuple):
    level: Level
    reason: str


def assess(
    looping: bool,
    verification: Verification | None,
    context_percent: int | None,
    uncommitted: int | None,
    verdict: Verdict | None = None,
    loss: Loss | None = None,
    session: str | None = None,
    ci: CiSeen | None = None,
) -> Risk:
    """`loss` is the session's own latest, if no pass has followed it."""
    red_ci = bool(ci and ci.state == "failed")
    level, cause = risk_of(
        looping, verification, context_percent, uncommitted, verdict, loss is not None, red_ci
    )
    match cause:
        case "loop":
            return Risk(level, "the agent may be looping")
        case "failed" if verification and verification.failing and verification.failing[0].unstarted:
            return Risk(level, "the last check could not run")
        case "failed":
            return Risk(level, "the last check failed")
        case "context":
            return Risk(level, f"context is {context_percent}% used")
        case "failing" if verification:
            return Risk(level, open_failure(verification))
        case "unchecked" if verification and verification.unchecked_edits:
            return Risk(level, "edits have not been checked")
        case "unchecked":
            return Risk(level, "files changed and have not been checked")
        case "unknown":
            running = verification and verification.last and verification.last.pending
            return Risk(level, "the last check's result is unknown" + (" so far" if running else ""))
        case "verdict" if verdict:
            return Risk(level, verdict_reason(verdict, session))
        case "blind" if loss:
            return Risk(level, loss_text(loss.reason))
        case "ci" if ci:
            return Risk(level, ci_text(ci))
        case "uncommitted":
            return Risk(level, f"{uncommitted:,} files are uncommitted")
    return Risk(level, "nothing is flagged")
