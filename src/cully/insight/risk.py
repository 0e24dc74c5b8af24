"""Risk is a plain rule that names its cause, not a score."""

from typing import Literal

from cully.verdict.model import Verdict
from cully.verdict.verification import Verification

CONTEXT_HIGH = 90
CONTEXT_MEDIUM = 75
MANY_UNCOMMITTED = 15

Level = Literal["LOW", "MEDIUM", "HIGH"]
Cause = Literal[
    "loop",
    "failed",
    "context",
    "failing",
    "unchecked",
    "unknown",
    "verdict",
    "blind",
    "ci",
    "uncommitted",
    "nothing",
]


def risk_of(
    looping: bool,
    verification: Verification | None,
    context_percent: int | None,
    uncommitted: int | None,
    verdict: Verdict | None = None,
    blind: bool = False,
    red_ci: bool = False,
) -> tuple[Level, Cause]:
    """`blind` says that the session lost events, with no pass since."""
    context, status = context_percent or 0, verification and verification.status
    # A pass that somebody else ran on this content answers the session's own doubts.
    open_doubts = not verdict or verdict.name != "verified"
    unseen = verdict and verdict.cause in ("lost", "incomparable")
    rules: tuple[tuple[object, Level, Cause], ...] = (
        (looping, "HIGH", "loop"),
        (open_doubts and status == "failed", "HIGH", "failed"),
        (context >= CONTEXT_HIGH, "HIGH", "context"),
        (open_doubts and verification and verification.failing, "MEDIUM", "failing"),
        (unseen, "MEDIUM", "verdict"),
        (open_doubts and status == "unchecked", "MEDIUM", "unchecked"),
        (open_doubts and status == "unknown", "MEDIUM", "unknown"),
        (verdict and verdict.doubtful, "MEDIUM", "verdict"),
        (open_doubts and blind, "MEDIUM", "blind"),
        (red_ci, "MEDIUM", "ci"),
        (context >= CONTEXT_MEDIUM, "MEDIUM", "context"),
        ((uncommitted or 0) >= MANY_UNCOMMITTED, "MEDIUM", "uncommitted"),
    )
    return next(((level, cause) for holds, level, cause in rules if holds), ("LOW", "nothing"))
