"""The numbered list that `cully suggestions` shows. It is kept, so that a number means what the user saw."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cully.advisor.fixes import FIXES
from cully.advisor.rules import FixName, Severity, Suggestion
from cully.config.home import write_private
from cully.install.harness import AuditResult
from cully.journal.store import project_folder


class Item(NamedTuple):
    number: int
    rule: str
    source: Literal["session", "harness"]
    severity: Severity
    text: str
    evidence: str
    fix: FixName | None
    dismissed: bool | None = None


class Seen(NamedTuple):
    """What `cully apply` needs of a listing. It holds no names."""

    agent: str | None
    fixes: list[FixName | None]


def numbered(suggestions: Sequence[Suggestion], findings: Sequence[AuditResult]) -> list[Item]:
    items = [Item(0, s.rule.name, "session", s.severity, s.text, s.evidence, s.fix) for s in suggestions]
    for gap in (finding for finding in findings if finding.gap):
        text = f"{gap.summary[0].upper()}{gap.summary[1:]}. {gap.next_step}"
        fix: FixName | None = "check-after-edits" if gap.key == "instructions" else None
        items.append(Item(0, f"harness-{gap.key}", "harness", "info", text, "Found by `cully harness`.", fix))
    return [item._replace(number=number) for number, item in enumerate(items, 1)]


def _listing_file(home: Path, root: Path) -> Path:
    return home / "listed" / f"{project_folder(home, root).name}.json"


def remember(home: Path, root: Path, seen: Seen) -> None:
    with contextlib.suppress(OSError):  # a read-only directory is no reason to hold back the advice
        write_private(_listing_file(home, root), json.dumps(seen._asdict()).encode(), durable=False)


def last_seen(home: Path, root: Path) -> Seen | None:
    try:
        saved = json.loads(_listing_file(home, root).read_bytes())
        return Seen(saved["agent"], [fix if fix in FIXES else None for fix in saved["fixes"]])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _dismissed_file(home: Path, root: Path) -> Path:
    return _listing_file(home, root).with_suffix(".dismissed")


def dismiss_gaps(home: Path, root: Path, items: Sequence[Item]) -> None:
    """A gap that opens later is mentioned again."""
    write_private(
        _dismissed_file(home, root),
        " ".join(item.rule for item in items if item.source == "harness").encode(),
    )


def with_dismissals(home: Path, root: Path, items: Sequence[Item]) -> list[Item]:
    try:
        dismissed = _dismissed_file(home, root).read_text(errors="replace").split()
    except OSError:
        dismissed = []
    return [item._replace(dismissed=item.rule in dismissed or None) for item in items]
