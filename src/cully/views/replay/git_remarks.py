"""The comparison with Git in words. All of it is printable."""

from collections.abc import Iterator
from typing import NamedTuple

from cully.base.text import counted, printable
from cully.describe.tones import Tone
from cully.insight.reconcile import Difference, GitFacts, Reconciliation
from cully.views.replay.model import Replay

NAMES_LISTED = 50
_NOT_AT_WORK = {
    "waiting": "Last written while the agent was waiting for you",
    "after": "Changed after the session, so the journal never saw it",
    None: "Changed during the session or after it, unseen by the journal",
}


class Remark(NamedTuple):
    text: str
    tone: Tone | None = None
    files: tuple[tuple[str, str], ...] = ()
    """Each with a remark."""
    more: int = 0
    """Files past the limit, which only the JSON document names."""


def _listing(text: str, tone: Tone | None, files: list[tuple[str, str]]) -> Iterator[Remark]:
    if files:
        shown = tuple((printable(path), remark) for path, remark in files[:NAMES_LISTED])
        yield Remark(text, tone, shown, len(files) - len(shown))


def _moved_on(facts: GitFacts) -> str:
    then = f"was at {facts.head_at_end[:7]}" if facts.head_at_end else "had no commit"
    later = f", {counted(facts.later_commits, 'commit')} later" if facts.later_commits else ""
    branch = f" on {printable(facts.state.branch)}" if facts.state.branch else ""
    return (
        f"Git has moved on since this session: HEAD {then}, and is now at "
        f"{(facts.state.head or '')[:7]}{branch}{later}. What was committed since is not compared."
    )


def _since_start(difference: Difference, edited: set[str]) -> str:
    if difference.path in edited:
        return "the agent edited it too"
    if difference.git == "committed":
        return "committed during the session"
    when = "during" if difference.when == "waiting" else difference.when
    return f"written again {when} the session" if when in ("during", "after") else ""


def _of_result(result: Reconciliation, edited: set[str]) -> Iterator[Remark]:
    if result.facts.moved_on:
        yield Remark(_moved_on(result.facts), "caution")
    yield from _listing(
        "Changed in Git, but the journal never saw it (a shell command, or a person)",
        "caution",
        [(difference.path, difference.git) for difference in result.unseen_in_session],
    )
    yield from _listing(
        "Recorded as deleted, but still exists", "caution", [(path, "") for path in result.still_exist]
    )
    if not result.unseen and not result.still_exist and not result.facts.moved_on:
        yield Remark("Git shows no change of this session that the journal missed", "good")
    for when, text in _NOT_AT_WORK.items():
        yield from _listing(
            text, None, [(each.path, each.git) for each in result.unseen if each.when == when]
        )
    yield from _listing(
        "Recorded as changed, but Git shows no change (undone, stashed or ignored)",
        None,
        [(path, "") for path in result.no_trace],
    )
    yield from _listing("Committed during the session", None, [(path, "") for path in result.committed])
    yield from _listing(
        "Already changed when the session began",
        None,
        [(difference.path, _since_start(difference, edited)) for difference in result.already_changed],
    )


def remarks_of(replay: Replay) -> list[Remark]:
    result, caveats = replay.comparison
    edited = {file.path for file in replay.files if file.changed}
    return [*(_of_result(result, edited) if result else ()), *map(Remark, caveats)]
