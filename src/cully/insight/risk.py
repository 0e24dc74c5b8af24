"""Risk is a plain rule that names its reason, not a score."""

from typing import Literal, NamedTuple

from cully.insight.verification import Verification
from cully.journal.event import Check, Family

CONTEXT_HIGH = 90
CONTEXT_MEDIUM = 75
MANY_UNCOMMITTED = 15

FAMILY_NAMES: dict[Family, str] = {"test": "tests", "lint": "lint", "types": "types", "build": "build"}


class Risk(NamedTuple):
    level: Literal["LOW", "MEDIUM", "HIGH"]
    reason: str


def standing_failure(check: Check) -> str:
    name = f"{FAMILY_NAMES[check.family]} ({check.command})" if check.command else FAMILY_NAMES[check.family]
    return f"{name} failed, with no pass since"


def _doubt(verification: Verification) -> str | None:
    if verification.failing:
        return standing_failure(verification.failing[0])
    if verification.status == "unchecked":
        edited = verification.unchecked_edits
        return "edits have not been checked" if edited else "files changed and have not been checked"
    if verification.status == "unknown":
        running = verification.last and verification.last.pending
        return "the last check's result is unknown" + (" so far" if running else "")
    return None


def assess(
    looping: bool, verification: Verification | None, context_percent: int | None, uncommitted: int | None
) -> Risk:
    context = context_percent or 0
    if looping:
        return Risk("HIGH", "the agent may be looping")
    if verification and verification.status == "failed":
        return Risk("HIGH", "the last check failed")
    if context >= CONTEXT_HIGH:
        return Risk("HIGH", f"context is {context}% used")
    if verification and (doubt := _doubt(verification)):
        return Risk("MEDIUM", doubt)
    if context >= CONTEXT_MEDIUM:
        return Risk("MEDIUM", f"context is {context}% used")
    if (uncommitted or 0) >= MANY_UNCOMMITTED:
        return Risk("MEDIUM", f"{uncommitted:,} files are uncommitted")
    return Risk("LOW", "nothing is flagged")
