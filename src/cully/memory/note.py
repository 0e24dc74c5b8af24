"""A note: the only prose that Cully keeps, and only because it was saved on purpose."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from cully.base.credentials import find_credential, names_a_password
from cully.base.errors import CullyError

PARTS = {
    "summary": "Summary",
    "approach": "Approach",
    "outcome": "Outcome",
    "decisions": "Decisions",
    "next_steps": "Next steps",
}
PART_LIMIT = 8000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    id: str
    project: str
    time: float
    summary: str
    approach: str | None = None
    outcome: str | None = None
    decisions: str | None = None
    next_steps: str | None = None
    branch: str | None = None
    head: str | None = None
    agent: str | None = None
    session: str | None = None
    supersedes: str | None = None
    superseded_by: str | None = None

    @property
    def parts(self) -> dict[str, str]:
        return {name: text for name in PARTS if (text := getattr(self, name))}

    @property
    def text(self) -> str:
        return "\n".join(self.parts.values())

    @property
    def saved(self) -> str:
        return datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def document(self) -> dict[str, str]:
        """The note as JSON has it, in exports and in replies."""
        return {name: value for name, value in {**asdict(self), "time": self.saved}.items() if value}


def new_id() -> str:
    return os.urandom(6).hex()


def storable(text: str) -> str:
    """Neither database takes a NUL or half of a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def checked_parts(given: Mapping[str, object], *, new: bool = True) -> dict[str, str]:
    """The parts of a note, or the reason why they cannot be kept. A reason never quotes them.

    One that is not `new` was kept before, and a mere suspicion must not keep its export from opening.
    """
    parts = {}
    for name in PARTS:
        value = given.get(name)
        if isinstance(value, list) and all(isinstance(line, str) for line in value):
            value = "\n".join(value)
        if not isinstance(value, str | None):
            raise CullyError(f"{name} must be text.")
        if not (text := storable(value or "").strip()):
            continue
        if len(text) > PART_LIMIT:
            raise CullyError(
                f"{name} has {len(text):,} characters; the limit is {PART_LIMIT:,}.", "Shorten it."
            )
        if kind := find_credential(text) or (new and names_a_password(text) and "a password"):
            raise CullyError(f"{name} holds what looks like {kind}.", "Leave the credential out.")
        parts[name] = text
    if "summary" not in parts:
        raise CullyError("summary is required.")
    return parts
