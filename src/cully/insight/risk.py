"""Risk is a plain rule that names its cause, not a score."""

from typing import Literal

from cully.insight.verification import Verification

CONTEXT_HIGH = 90
CONTEXT_MEDIUM = 75
MANY_UNCOMMITTED = 15

Level = Literal["LOW", "MEDIUM", "HIGH"]
Cause = Literal["loop", "failed", "context", "failing", "unchecked", "unknown", "uncommitted", "nothing"]


def risk_of(
    looping: bool, verification: Verification | None, context_percent: int | None, uncommitted: int | None
) -> tuple[Level, Cause]:
    context, status = context_percent or 0, verification and verification.status
    rules: tuple[tuple[object, Level, Cause], ...] = (
        (looping, "HIGH", "loop"),
        (status == "failed", "HIGH", "failed"),
        (context >= CONTEXT_HIGH, "HIGH", "context"),
        (verification and verification.failing, "MEDIUM", "failing"),
        (status == "unchecked", "MEDIUM", "unchecked"),
        (status == "unknown", "MEDIUM", "unknown"),
        (context >= CONTEXT_MEDIUM, "MEDIUM", "context"),
        ((uncommitted or 0) >= MANY_UNCOMMITTED, "MEDIUM", "uncommitted"),
    )
    return next(((level, cause) for holds, level, cause in rules if holds), ("LOW", "nothing"))
