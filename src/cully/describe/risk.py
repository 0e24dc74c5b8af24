"""A risk's level, with its cause in words."""

from typing import NamedTuple

from cully.insight.risk import Level, risk_of
from cully.insight.verification import Verification
from cully.journal.event import Check, Family

FAMILY_NAMES: dict[Family, str] = {"test": "tests", "lint": "lint", "types": "types", "build": "build"}


class Risk(NamedTuple):
    level: Level
    reason: str


def standing_failure(check: Check) -> str:
    name = f"{FAMILY_NAMES[check.family]} ({check.command})" if check.command else FAMILY_NAMES[check.family]
    return f"{name} failed, with no pass since"


def assess(
    looping: bool, verification: Verification | None, context_percent: int | None, uncommitted: int | None
) -> Risk:
    level, cause = risk_of(looping, verification, context_percent, uncommitted)
    match cause:
        case "loop":
            return Risk(level, "the agent may be looping")
        case "failed":
            return Risk(level, "the last check failed")
        case "context":
            return Risk(level, f"context is {context_percent}% used")
        case "failing" if verification:
            return Risk(level, standing_failure(verification.failing[0]))
        case "unchecked" if verification and verification.unchecked_edits:
            return Risk(level, "edits have not been checked")
        case "unchecked":
            return Risk(level, "files changed and have not been checked")
        case "unknown":
            running = verification and verification.last and verification.last.pending
            return Risk(level, "the last check's result is unknown" + (" so far" if running else ""))
        case "uncommitted":
            return Risk(level, f"{uncommitted:,} files are uncommitted")
    return Risk(level, "nothing is flagged")
