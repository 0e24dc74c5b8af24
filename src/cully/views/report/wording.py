"""A report's findings in the words that the text, the page and JSON share. All of it is printable."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cully.agents import registry
from cully.base.text import counted, duration, printable
from cully.describe.status import Tone
from cully.insight.digest import Digest
from cully.insight.patterns import Kind, Pattern
from cully.views.report.model import Review

LEADING = 3
"""So many findings are told in full, and the rest in brief."""

_NAMES_SHOWN = 3


class Lesson(NamedTuple):
    """A finding. Backticks in `next_step` set off a command; it holds no recorded name."""

    pattern: Pattern
    tone: Tone | None
    text: str
    detail: str
    next_step: str
    remark: Callable[[Digest, int], str]
    """Says what a session's share was."""


def hours(seconds: float) -> str:
    """Time that was spent, so never in days."""
    return duration(seconds) if seconds < 36_000 else f"{round(seconds / 3600):,}h"


def _parts(*parts: tuple[int, str]) -> str:
    return ", ".join(f"{number:,} {words}" for number, words in parts if number)


def _names(pattern: Pattern) -> str:
    named = [f"{printable(name)} ({count:,})" for name, count in pattern.names if name]
    more = len(named) - _NAMES_SHOWN
    return ", ".join(named[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _from(pattern: Pattern, lead: str = "From") -> str:
    return f"{lead} {names}." if (names := _names(pattern)) else ""


def _run(pattern: Pattern, flag: str = "") -> str:
    agent = pattern.sessions[0][0].agent
    return " ".join(filter(None, ("cully run", flag, agent if agent in registry.NAMES else "AGENT")))


def _replay(pattern: Pattern) -> str:
    return f"cully replay --session {pattern.sessions[0][0].session}"


def _shipped(pattern: Pattern, review: Review) -> Lesson:
    count, failing = len(pattern.sessions), sum(each.shipped_failing for each, _ in pattern.sessions)

    def remark(digest: Digest, _: int) -> str:
        state = "while failing" if digest.shipped_failing else "unchecked"
        return f"{'pushed' if digest.shipped == 'push' else 'committed'} {state}"

    split = _parts((failing, "while a check was failing"), (count - failing, "with unchecked edits"))
    return Lesson(
        pattern,
        "bad",
        f"{counted(count, 'session')} committed or pushed unverified work.",
        f"{split}. None verified it later." if count > 1 else "That session did not verify it later.",
        "Check the code as it is now with `cully check`, and put `cully verify` in a pre-push hook.",
        remark,
    )


def _hidden(pattern: Pattern, review: Review) -> Lesson:
    return Lesson(
        pattern,
        "bad",
        f"{pattern.amount:,} of {counted(review.sums.failed, 'failed check')} hid behind exit code 0.",
        f"A pipe such as | tail does that. {_from(pattern)}".rstrip(),
        f"Start the agent with `{_run(pattern, '--nudge')}`, and it is told of each one.",
        lambda _, share: f"{share:,} hidden",
    )


def _ended(pattern: Pattern, review: Review) -> Lesson:
    count, failing = len(pattern.sessions), sum(each.verdict == "failing" for each, _ in pattern.sessions)
    return Lesson(
        pattern,
        "caution",
        f"{count:,} of {counted(review.sums.judged, 'session')} with changes ended failing or unchecked.",
        _parts(
            (failing, "with a check failing"),
            (count - failing, "with the last changes unchecked"),
        )
        + ".",
        f"Start the agent with `{_run(pattern, '--gate')}`, and it is sent back to verify its work.",
        lambda digest, _: f"ended {digest.verdict}",
    )


def _stuck(pattern: Pattern, review: Review) -> Lesson:
    sums = review.sums
    cost = f"{hours(sums.looping_seconds)} of the {hours(sums.working_seconds)} worked"
    cost = cost if sums.looping_seconds >= 60 else "under a minute"
    return Lesson(
        pattern,
        "caution",
        f"{counted(sums.loops, 'loop')} of repeated failures took {cost}.",
        _from(pattern, "On"),
        f"See the longest with `{_replay(pattern)}`. In the next, try `cully rescue`.",
        lambda digest, _: f"{counted(digest.loops, 'loop')}, {hours(digest.looping_seconds)}",
    )


def _breaking(pattern: Pattern, review: Review) -> Lesson:
    (worst, count), others = pattern.names[0], pattern._replace(names=pattern.names[1:])
    return Lesson(
        pattern,
        "caution",
        f"Checks failed {count:,} times after an edit of {printable(worst)}.",
        _from(others, "Also after"),
        f"Look for a common cause with `{_replay(pattern)}`.",
        lambda _, share: counted(share, "failure"),
    )


def _unread(pattern: Pattern, review: Review) -> Lesson:
    return Lesson(
        pattern,
        "caution",
        f"{pattern.amount:,} of {counted(review.sums.checks, 'check')} had no result that Cully could read.",
        f"Such a run verifies nothing. {_from(pattern)}".rstrip(),
        "Ask the agent to run checks unfiltered. `cully explain 'COMMAND'` shows how a line is read.",
        lambda _, share: f"{share:,} unknown",
    )


def _waiting(pattern: Pattern, review: Review) -> Lesson:
    sums = review.sums
    asked = hours(sums.asking_seconds)
    return Lesson(
        pattern,
        None,
        f"Agents waited {hours(sums.waiting_seconds)} for you, and worked {hours(sums.working_seconds)}.",
        f"{asked} of it on questions or permissions." if sums.asking_seconds else "All of it between turns.",
        "Set `CULLY_NOTIFY=desktop` to hear when an agent stops.",
        lambda _, share: f"waited {hours(share)}",
    )


_WORDS: dict[Kind, Callable[[Pattern, Review], Lesson]] = {
    "shipped-unverified": _shipped,
    "hidden-failures": _hidden,
    "ended-unverified": _ended,
    "stuck": _stuck,
    "breaking-files": _breaking,
    "unreadable-checks": _unread,
    "waiting": _waiting,
}


def lessons_of(review: Review) -> list[Lesson]:
    return [_WORDS[pattern.kind](pattern, review) for pattern in review.patterns]


def subject(review: Review) -> str:
    return printable(review.root.name or str(review.root)) if review.root else "All projects"


def extent(review: Review) -> str:
    count = counted(review.sums.sessions, "session") if review.sessions else "No session"
    return f"{count} {review.period.words}"


def without_findings(review: Review) -> str:
    """It claims no more than that no rule applies: the sessions may have recorded nothing."""
    if review.sessions:
        return "Nothing stands out in what was recorded."
    if review.older:
        return "There are earlier ones: `cully report --since all`."
    return "Bring in past sessions with `cully import`, or start one with `cully run AGENT`."


def session_facts(review: Review, digest: Digest) -> tuple[str, str, str]:
    """When, which agent, and where."""
    place = " · ".join(filter(None, (review.repositories.get(digest.project), digest.branch)))
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(digest.started))
    return began, printable(registry.title(digest.agent)), printable(place)


def caveats(review: Review) -> Iterator[str]:
    """Each reason that the figures are not the whole story."""
    if running := sum(digest.running for digest in review.sessions):
        yield f"{counted(running, 'session')} still running, counted so far and without a verdict."
    if imported := sum(digest.imported for digest in review.sessions):
        yield f"{imported:,} imported: a transcript shows no edit by the shell and no wait for permission."
    if incomplete := sum(digest.incomplete for digest in review.sessions):
        yield f"{counted(incomplete, 'session')} with missing or folded events."
    if review.unreadable:
        ids = ", ".join(list(review.unreadable)[:_NAMES_SHOWN]) + ", …" * (
            len(review.unreadable) > _NAMES_SHOWN
        )
        yield f"{counted(len(review.unreadable), 'journal')} left out as unreadable: {ids}."
