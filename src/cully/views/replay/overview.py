"""The ten-second account: what the agent did, what broke and what is unverified.

It only words what `insight` has decided, so it agrees with `cully status`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from cully.base.text import counted, printable, sentence
from cully.describe.health import Health
from cully.describe.loops import loop_line
from cully.describe.status import verification_detail, what_passed
from cully.describe.steps import in_folder
from cully.describe.tones import VERDICT_TONES, Tone
from cully.describe.verdict import ci_text, open_failure, standing_failure, verdict_reason
from cully.journal.event import Check
from cully.verdict.failures import clears
from cully.verdict.verification import Verification
from cully.views.replay.failing_tests import failing_counts
from cully.views.replay.model import Replay
from cully.views.replay.wording import FATES, file_name, mark_of

_NAMES_SHOWN = 3
_COUNTS_SHOWN = 6


class Fact(NamedTuple):
    text: str
    tone: Tone | None = None
    step: int | None = None
    """Where to look."""
    file: int | None = None
    """The file whose steps tell more, by its place in the replay's."""


class Overview(NamedTuple):
    headline: Fact
    sections: dict[str, list[Fact]]
    """By title. The most pressing fact of each comes first."""


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _naming(commands: Sequence[str | None]) -> str:
    names = list(dict.fromkeys(filter(None, commands)))
    return f" · {_some(names)}" if names else ""


def _main_reason(health: Health) -> str:
    """Without a count of further failures: "Broke" lists those, by name."""
    return verdict_reason(health.verdict._replace(failing=health.verdict.failing[:1]))


def _headline(replay: Replay) -> Fact:
    health, verification = replay.health, replay.health.verification
    verdict, ended = health.verdict, replay.ended
    if ended and ended.verdict.name == verdict.name == "failing" and not health.active_loops:
        return Fact(f"Ended failing: {_main_reason(ended)}", "bad")
    if health.active_loops or (
        verification and verification.status == "failed" and verdict.name != "verified"
    ):
        return Fact(sentence(health.risk.reason), "bad")
    if verdict.name == "verified" and not (verification and verification.settled):
        return Fact(sentence(health.reason), "good")
    if verdict.doubtful and not (verification and not verification.settled) and health.heard:
        return Fact(sentence(health.reason), VERDICT_TONES[verdict.name])
    if verification is None:
        if any(_verifications(replay)):
            return Fact("The work was done in another worktree")
        return Fact("No recorded edit needs a check" if health.heard else "Nothing was recorded")
    if verification.failing:
        return Fact(sentence(standing_failure(verification.failing[0])), "bad")
    if verification.status == "unknown":
        return Fact("The last check's result is unknown", "caution")
    if verification.status == "unchecked":
        return Fact(sentence(verification_detail(verification)), "caution")
    return Fact(
        sentence(f"{what_passed(verification) or 'the last check'} passed"), VERDICT_TONES[verdict.name]
    )


def _most_edited(replay: Replay) -> Iterator[Fact]:
    tied = [file for file in replay.files if file.hotspot and file.edits == replay.files[0].edits]
    for place, file in enumerate(tied[:_NAMES_SHOWN]):
        lead = "As often" if place else "Most edited"
        yield Fact(f"{lead}: {file_name(file)} ({file.edits:,} times)", step=file.steps[-1], file=place)
    if more := len(tied[_NAMES_SHOWN:]):
        yield Fact(f"As often: {counted(more, 'more file')}")


def _did(replay: Replay) -> Iterator[Fact]:
    totals, fates = replay.health.totals, Counter(file.fate for file in replay.files if file.changed)
    if fates and not replay.tracker.folded_steps:
        named = sum(step.changed_file and not step.outside for step in replay.steps)
        touched, outside = counted(fates.total(), "file"), totals.edits - named
        where = f": {named:,} to {touched}, {outside:,} outside the project" if outside else f" to {touched}"
        yield Fact(counted(totals.edits, "edit") + where)
        if set(fates) != {"edited"}:
            yield Fact(", ".join(f"{fates[fate]:,} {fate}" for fate in FATES if fates[fate]))
    elif totals.edits:
        outside = sum(step.changed_file and step.outside for step in replay.steps)
        yield Fact(counted(totals.edits, "edit") + (f", {outside:,} outside the project" if outside else ""))
    else:
        yield Fact(f"{counted(totals.steps, 'tool call')} and no recorded edit")
    if runs := totals.passed + totals.failed + totals.unknown:
        unknown = f", {totals.unknown:,} unknown" if totals.unknown else ""
        yield Fact(f"{counted(runs, 'check')}: {totals.passed:,} passed, {totals.failed:,} failed{unknown}")
    yield from _most_edited(replay)
    if (result := replay.comparison.result) and result.facts.commits:
        commits, files = counted(result.facts.commits, "commit"), len(result.facts.committed)
        yield Fact(f"{commits} during the session, of {counted(files, 'file')}")
    if subagents := len({step.actor for step in replay.steps if step.actor}):
        yield Fact(f"{counted(subagents, 'subagent')} took part")


def _verifications(replay: Replay) -> Iterator[tuple[str, Verification]]:
    """By worktree, beginning with the one that `cully status` speaks of."""
    if replay.health.verification:
        yield replay.tracker.verifying, replay.health.verification
    for worktree, tracked in replay.tracker.worktrees.items():
        if worktree != replay.tracker.verifying and (verification := tracked.verification()):
            yield worktree, verification


def _placed(replay: Replay, worktree: str, text: str) -> str:
    if worktree == replay.tracker.verifying:
        return sentence(text)
    return f"In {PurePosixPath(worktree).name or replay.project}: {text}"


def _failing_trail(replay: Replay) -> Fact | None:
    """The counts of the one check that failed most, since those of different checks do not compare."""
    runs = [count for count in failing_counts(replay.steps) if not count.check.narrowed]
    failures = Counter(run.check.hash for run in runs if run.failing)
    if not failures:
        return None
    name = failures.most_common(1)[0][0]
    worst = next(run for run in runs if run.check.hash == name and run.failing)

    def about_it(step: int, check: Check) -> bool:
        cleared = step > worst.step and check.result == "passed" and clears(check, worst.check)
        return cleared or check.hash == name

    counts = groupby(run.failing for run in runs if about_it(run.step, run.check))
    trail = ["?" if failed is None else str(failed) for failed, _ in counts]
    if len(trail) > _COUNTS_SHOWN:
        trail = [trail[0], "…", *trail[2 - _COUNTS_SHOWN :]]
    return Fact(f"Failing tests {' → '.join(trail)}") if len(trail) > 1 else None


def _broke(replay: Replay) -> Iterator[Fact]:
    health, steps = replay.health, replay.steps
    last = {mark_of(step): index for index, step in enumerate(steps)}
    failed_at = {c.hash: i for i, step in enumerate(steps) for c in step.checks if c.result == "failed"}
    standing = [
        (place, check, open_failure(found, replace(check, command=check.command and in_folder(check))))
        for place, found in _verifications(replay)
        for check in found.failing
    ]
    said: dict[str, int | None] = {}
    for place, check, words in standing:
        said.setdefault(_placed(replay, place, words), failed_at.get(check.hash))
    yield from (Fact(text, "bad", step) for text, step in list(said.items())[:_NAMES_SHOWN])
    if len(said) > _NAMES_SHOWN:
        yield Fact(f"{counted(len(said) - _NAMES_SHOWN, 'more command')} failed, with no pass since", "bad")
    if health.active_loops:
        loop = health.active_loops[0]
        yield Fact(f"Loop: {loop_line(loop)}", "caution" if loop.moving_on else "bad", last.get("loop"))
    if health.ci:
        seen = max((index for index, step in enumerate(steps) if step.ci), default=None)
        yield Fact(ci_text(health.ci), "bad" if health.ci.state == "failed" else None, seen)
    if not standing:
        yield _nothing_standing(replay, last.get("failed"))
    elif (failed := health.totals.failed) != len(said):
        yield Fact(f"{counted(failed, 'failed check')} in all", step=last.get("failed"))
    if trail := _failing_trail(replay):
        yield trail
    if over := health.loop_total - len(health.active_loops):
        commands = [step.command for step in steps if step.note == "loop"]
        active = {loop.number for loop in health.active_loops}
        first = health.loop_total - len(commands) + 1  # the notes of earlier ones were folded away
        names = _naming([command for number, command in enumerate(commands, first) if number not in active])
        yield Fact(f"{counted(over, 'loop')}, now over{names}", step=None if active else last.get("loop"))
    if hidden := health.totals.hidden:
        where = max((index for index, step in enumerate(steps) if step.hidden), default=None)
        yield Fact(f"{counted(hidden, 'failure')} hidden by the exit code", step=where)
    if errors := [index for index, step in enumerate(steps) if mark_of(step) == "error"]:
        saw_ci = " or saw CI fail" if any(steps[index].result != "failed" for index in errors) else ""
        yield Fact(f"{counted(len(errors), 'other call')} failed{saw_ci}", step=errors[-1])


def _nothing_standing(replay: Replay, last_failure: int | None) -> Fact:
    totals, verification = replay.health.totals, replay.health.verification
    if verification and verification.status == "failed":
        return Fact("The last check failed", "bad", last_failure)
    if totals.failed:
        return Fact(f"{counted(totals.failed, 'failed check')}, since cleared", "good", last_failure)
    if totals.unknown:
        return Fact("No check is known to have failed")
    if totals.passed:
        return Fact("No check failed", "good")
    return Fact("No check ran" if totals.steps and not replay.health.partial else "No check was recorded")


def _unchecked(replay: Replay, worktree: str, verification: Verification) -> Fact:
    # A failed last check hides this doubt in the status, so ask for the words without it.
    text = verification_detail(verification._replace(status="unchecked"))
    files = [file for file in replay.files if file.unchecked and (file.worktree or "") == worktree]
    edits = (index for index in replay.unchecked if (replay.steps[index].worktree or "") == worktree)
    names = f": {_some([file.path for file in files])}" if files else ""
    return Fact(_placed(replay, worktree, text + names), "caution", min(edits, default=None))


def _doubts(replay: Replay) -> Iterator[Fact]:
    for worktree, verification in _verifications(replay):
        if verification.unchecked_edits or verification.stale:
            yield _unchecked(replay, worktree, verification)
        elif verification.status == "unknown":
            text, last = verification_detail(verification), verification.last
            if last and last.pending and last.command:  # a command's name takes no capital
                text = f"the last check ({last.command}) has not reported back"
            yield Fact(_placed(replay, worktree, text), "caution")
        elif verification.settled and ("test" in verification.in_part or "test" not in verification.passed):
            yield Fact(
                _placed(replay, worktree, "no full test run has passed since the last change"), "caution"
            )
    if shipped := replay.tracker.current.shipped:
        state = "a check was failing" if shipped.status == "failed" else "edits were unchecked"
        if shipped.after and shipped.status != "failed":
            state = f"{shipped.after} had failed, with no pass seen since"
        yield Fact(f"{'Pushed' if shipped.how == 'push' else 'Committed'} while {state}", "caution")
    if result := replay.comparison.result:
        if unseen := [difference.path for difference in result.unseen_in_session]:
            yield Fact(f"Changed, but not in the journal: {_some(unseen)}", "caution")
        if result.still_exist:
            yield Fact(f"Deleted, but still there: {_some(result.still_exist)}", "caution")


def _unverified(replay: Replay) -> Iterator[Fact]:
    doubts, verification = list(_doubts(replay)), replay.health.verification
    yield from doubts
    health, today = replay.health, replay.today or replay.health
    if not doubts and verification and verification.settled and health.verdict.name == "verified":
        yield Fact(f"Nothing: {what_passed(verification)} passed after the last change", "good")
    elif not doubts and not (health.verdict.cause and health.verdict.doubtful):
        yield Fact("No recorded edit is waiting for a check")
    if (ended := replay.ended) and (replay.today or ended.verdict.name != today.verdict.name):
        tone = VERDICT_TONES[ended.verdict.name] if ended.verification else None
        yield Fact(f"It ended {ended.verdict.name}: {_main_reason(ended)}", tone)
    yield Fact(
        f"The work tree is now {today.verdict.name}: {today.reason}", VERDICT_TONES[today.verdict.name]
    )
    if (result := replay.comparison.result) and result.facts.moved_on:
        yield Fact("Git has moved on since the session")
    if replay.partial:
        more = f" (and {len(replay.partial) - 1} more)" if len(replay.partial) > 1 else ""
        yield Fact(f"Partial data: {replay.partial[0]}{more}", "caution")


def _safe(fact: Fact) -> Fact:
    return fact._replace(text=printable(fact.text))


def overview_of(replay: Replay) -> Overview:
    sections = {"Did": _did(replay), "Broke": _broke(replay), "Unverified": _unverified(replay)}
    return Overview(
        _safe(_headline(replay)), {title: list(map(_safe, facts)) for title, facts in sections.items()}
    )
