"""A report's findings in the words that the text, the page and JSON share. All of it is printable."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cully.agents import registry
from cully.base.text import counted, duration, printable
from cully.config import settings
from cully.describe.tones import Tone
from cully.insight.digest import Digest
from cully.insight.patterns import Kind, Pattern
from cully.views.report.model import Review

LEADING = 3
"""So many findings are told in full, and the rest in brief."""

TERMS = {
    "Verified": "Every check that the change needed passed on the code as the session left it.",
    "Partial": "Something passed, but not all that the change needed: only some tests, for one.",
    "Unverified": "No check is known to have passed on the code as the session left it.",
    "Hidden": "A check failed although its line exited 0, as happens behind | tail.",
}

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
    agent = Counter(digest.agent for digest, _ in pattern.sessions).most_common(1)[0][0]
    return " ".join(filter(None, ("cully run", flag, agent if agent in registry.NAMES else "AGENT")))


def _replay(pattern: Pattern) -> str:
    return f"cully replay --session {pattern.sessions[0][0].session}"


def _had(pattern: Pattern, note: str, setting: settings.Setting) -> bool:
    """Whether the option is on already, or was in most of these sessions."""
    having = sum(note in digest.told for digest, _ in pattern.sessions)
    return setting.enabled() or having * 2 >= len(pattern.sessions)


def _try_option(pattern: Pattern, note: str, gain: str) -> str:
    """For the sessions that went without it."""
    without = [entry for entry in pattern.sessions if note not in entry[0].told]
    command = _run(pattern._replace(sessions=without), f"--{note}")
    lead = "" if len(without) == len(pattern.sessions) else f"{len(without):,} had no {note}. "
    return f"{lead}Start the agent with `{command}`, and it is {gain}."


def _at_stake(pattern: Pattern, what: str) -> str:
    return f" {hours(pattern.seconds)} of work {what}." if pattern.seconds >= 60 else ""


def _shipped(pattern: Pattern, review: Review) -> Lesson:
    count, failing = len(pattern.sessions), sum(bool(each.shipped_after) for each, _ in pattern.sessions)

    def remark(digest: Digest, _: int) -> str:
        state = f"after {printable(digest.shipped_after)} failed" if digest.shipped_after else "unchecked"
        return f"{'pushed' if digest.shipped == 'push' else 'committed'} {state}"

    split = _parts((failing, "after a failure with no pass since"), (count - failing, "with unchecked edits"))
    return Lesson(
        pattern,
        "bad",
        f"{counted(count, 'session')} committed or pushed unverified work.",
        (f"{split}. None verified it later." if count > 1 else "That session did not verify it later.")
        + _at_stake(pattern, "is in doubt"),
        "Check the code as it is now with `cully check`, and guard pushes with `cully init --pre-push`.",
        remark,
    )


def _hidden(pattern: Pattern, review: Review) -> Lesson:
    return Lesson(
        pattern,
        "caution",
        f"{pattern.amount:,} of {counted(review.sums.failed, 'failed check')} hid behind exit code 0.",
        f"A pipe such as | tail does that. {_from(pattern)}".rstrip(),
        "Ask the agent to run checks unfiltered, or through `cully check`."
        if _had(pattern, "nudge", settings.NUDGE)
        else _try_option(pattern, "nudge", "told of each one"),
        lambda _, share: f"{share:,} hidden",
    )


def _ended(pattern: Pattern, review: Review) -> Lesson:
    count, failing = len(pattern.sessions), sum(each.verdict == "failing" for each, _ in pattern.sessions)
    own = pattern._replace(sessions=[entry for entry in pattern.sessions if entry[0].doubted])
    detail = _parts((failing, "failing"), (count - failing, "unverified")) + "."
    shipped = any(each.shipped for each, _ in pattern.sessions)
    if minor := count - len(own.sessions):
        detail += f" {minor:,} of them left no more than a small edit, an older failure or a turn cut short."
    return Lesson(
        pattern,
        "caution" if own.sessions else None,
        f"{count:,} of {counted(review.sums.judged, 'session')} with changes ended failing or unchecked.",
        detail + _at_stake(pattern, "is in doubt" + ", besides what was shipped" * shipped),
        f"See what was left with `{_replay(pattern)}`, and settle it with `cully check`."
        if _had(own, "gate", settings.GATE)
        else _try_option(own, "gate", "sent back to verify its work"),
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
    lessons = [_WORDS[pattern.kind](pattern, review) for pattern in review.patterns]
    return [each._replace(detail=f"{each.detail} {_where(each.pattern)}".strip()) for each in lessons]


def _where(pattern: Pattern) -> str:
    return _from(pattern._replace(names=pattern.repositories), "Sessions by repository:")


def dates(review: Review) -> str:
    """From the first session's start to the last one's end."""
    moments = min(each.started for each in review.sessions), max(each.latest for each in review.sessions)
    first, last = (time.strftime("%Y-%m-%d", time.localtime(moment)) for moment in moments)
    return f"on {first}" if first == last else f"from {first} to {last}"


def subject(review: Review) -> str:
    return printable(review.root.name or str(review.root)) if review.root else "All projects"


def extent(review: Review) -> str:
    count = counted(review.sums.sessions, "session") if review.sessions else "No session"
    return f"{count} {review.period.words}"


def without_findings(review: Review) -> str:
    """It claims no more than that no rule applies: the sessions may have recorded nothing."""
    if failing := sum(each.verdict == "failing" and not each.running for each in review.sessions):
        return f"{counted(failing, 'session')} saw a check fail and changed no code. Nothing else stands out."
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
