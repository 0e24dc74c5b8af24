"""The project's checks in words: where each stands, what is missing, and the command that settles it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cully.base.text import counted
from cully.config.checks import ProjectCheck
from cully.journal.event import Check
from cully.verdict.model import CheckState, Run, Source, State, Verdict

_NAMES_SHOWN = 3
SHORT_ID = 12
_UNKNOWNS = {
    "no-tests": "found no test to run",
    "no-files": "may have been given no files",
    "all-skipped": "skipped every test",
    "other-code": "ran on other code than the work tree's",
    "mixed": "exited 0 although a run inside it failed",
    "timed-out": "ran out of time",
    "unfinished": "was not seen to end",
    "empty-part": "showed only a part that ran no tests",
    "cut-off": "showed only a part of its run",
}


class CheckRow(NamedTuple):
    state: State
    name: str
    command: str
    detail: str


def some_names(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (" and more" if more > 0 else "")


def counts_text(run: Run) -> str:
    """`12 passed`, `1 failed, 11 passed, 2 skipped`, or just the result."""
    check = run.check
    if check.unstarted and run.failed:
        return "could not run"
    passed, failed = check.tests or (0, 0)
    if not check.tests or (run.failed and not failed) or (run.passed and failed):
        return check.result
    counts = ((failed, "failed"), (passed, "passed"), (check.skipped, "skipped"))
    return ", ".join(f"{count:,} {word}" for count, word in counts if count) or check.result


def why_unknown(check: Check) -> str | None:
    if check.unknown == "no-tests" and check.family != "test":
        return "had nothing to check"
    return _UNKNOWNS.get(check.unknown or "")


def shortfall(run: Run) -> str | None:
    """Why a run on this very content does not satisfy its check."""
    if run.void == "moved":
        return f"{some_names(run.moved) or 'files'} changed while it ran"
    if run.void == "borrowed":
        return f"it loaded the project's packages from {run.culprit or 'another checkout'}"
    if run.void:
        return "the files were not read before it began"
    if run.check.result == "unknown":
        return f"it {why}" if (why := why_unknown(run.check)) else "its result was not visible"
    if not run.passed:
        return counts_text(run)
    if run.narrowed:
        return "only a part of it ran"
    return "its exit code was hidden" if run.check.unproven else None


def _why_needed(each: CheckState) -> str:
    if each.run and each.current and (why := shortfall(each.run)):
        return why
    if each.known.changed:
        return f"{some_names(each.known.changed)} changed"
    return "it has not passed on this code" if each.run else "it has not run"


def check_row(each: CheckState) -> CheckRow:
    detail: str = each.state
    if each.run and each.state == "passed" and each.known.key not in each.run.covers:
        detail = "passed, in several runs"
    elif each.run and each.state in ("passed", "failed"):
        # The counts of a run of several checks are all of theirs, and any of them may be what failed.
        shared = "passed, with others" if each.run.passed else "a run of it and others failed"
        ran, check = each.run.check, each.known.check
        itself = (ran.command, ran.path or "") == (check.command, check.folder)
        detail = counts_text(each.run) if itself or len(each.run.inputs) < 2 else shared
        detail += "" if each.current else ", before the last change"
    elif each.state == "needed":
        detail = f"needed: {_why_needed(each)}"
    return CheckRow(each.state, each.known.check.name, each.known.check.command, detail)


def check_fields(each: CheckState) -> dict[str, Any]:
    check = each.known.check
    fields = {
        "name": check.name,
        "command": check.command,
        "folder": check.folder or ".",
        "family": check.family,
    }
    stale = each.state == "needed" or not each.current
    return fields | {"state": each.state, "changed": list(each.known.changed) if stale else []}


def other_runs(verdict: Verdict) -> list[Run]:
    """The evidence that the table of checks does not show, less the passes of parts of what has passed."""
    shown = {
        each.run.check.hash for each in verdict.checks if each.run and each.state in ("passed", "failed")
    }
    passed = {each.known.key for each in verdict.checks if each.state == "passed"}
    return [
        run
        for run in verdict.evidence
        if run.check.hash not in shown and not (run.passed and run.inputs and passed.issuperset(run.inputs))
    ]


def untouched_text(verdict: Verdict) -> str | None:
    count = sum(each.state == "untouched" for each in verdict.checks)
    return (
        f"{counted(count, 'other')} {'is' if count == 1 else 'are'} untouched since {verdict.tree.base}"
        if count
        else None
    )


def lacking(verdict: Verdict) -> list[CheckState]:
    """What `cully check` would run."""
    return [each for each in verdict.checks if each.state in ("needed", "failed")]


def placed(check: ProjectCheck) -> str:
    return f"`{check.command}`" + (f" in {check.folder}" if check.folder else "")


def progress_line(check: ProjectCheck, checks: Sequence[ProjectCheck]) -> str:
    place = f" in {check.folder}" if check.folder and check.folder != check.name else ""
    return f"[{checks.index(check) + 1}/{len(checks)}] {check.name}{place}: {check.command}"


def uncovered_sources(verdict: Verdict) -> list[Source]:
    """Changed source that no check covers, as against a project whose checks are not known at all."""
    return [source for sources in verdict.uncovered.values() for source in sources if source.language]


def _obstacle(run: Run) -> str | None:
    """What would keep the same run from counting again, and its cure."""
    if run.void == "borrowed":
        return (
            "this worktree needs an environment of its own: run `uv sync`, `npm install`, "
            "or `pip install -e .` in a new .venv"
        )
    if run.hindrance == "focus":
        return f"{run.culprit or 'a test file'} has a leftover `.only`, `fit` or `focus`; take it out"
    if run.hindrance == "variable":
        return f"{run.culprit or 'a variable'} is set, and may leave tests out; unset it"
    if run.check.unknown in ("no-tests", "all-skipped") and run.covers and run.check.family == "test":
        name = run.check.command or "the check"
        return f"{name} {why_unknown(run.check)}; add one, or name another check in .cully.toml"
    return None


def remarks(verdict: Verdict) -> Iterator[str]:
    """What keeps the verdict from green, and no run of a known check can mend."""
    tried = (each.run for each in lacking(verdict) if each.run and each.current)
    yield from filter(None, dict.fromkeys(map(_obstacle, tried)))
    for path, why in verdict.tree.problems:
        yield f"{path} cannot be read: {why}"
    if verdict.checks and (sources := uncovered_sources(verdict)):
        names = some_names(sorted({source.path for source in sources}))
        yield f"no check covers {names}; name one in .cully.toml"


def missing_text(verdict: Verdict) -> str | None:
    """In one line, for the views that have no room for a table."""
    rows = [check_row(each) for each in lacking(verdict)] if verdict.name != "verified" else []
    parts = [
        f"{row.name} ({row.command}): {row.detail.removeprefix('needed: ')}" for row in rows[:_NAMES_SHOWN]
    ]
    parts += [f"and {len(rows) - _NAMES_SHOWN} more"] if len(rows) > _NAMES_SHOWN else []
    return "; ".join([*parts, *remarks(verdict)]) or None


def next_command(verdict: Verdict) -> str | None:
    """The one that would settle it."""
    if verdict.name == "verified":
        return None
    if verdict.cause == "unwritable" or (
        verdict.loss and verdict.loss.time == math.inf
    ):  # no pass would count
        return "cully doctor"
    if verdict.cause == "weakened":
        commit = f" --commit {verdict.tree.commit[:SHORT_ID]}" if verdict.tree.commit else ""
        return f"cully verify --accept{commit}"
    if verdict.tree.commit and lacking(verdict):
        return f"cully check --commit {verdict.tree.commit[:SHORT_ID]}"
    keys = {each.known.key for each in verdict.checks}
    # Only a run like the one that failed can clear it, and the project's own checks may be other tools'.
    stray = next((run for run in verdict.failing if keys.isdisjoint(run.inputs)), None)
    if stray and not any(
        stray.check.command and stray.check.command in each.known.check.command for each in lacking(verdict)
    ):
        folder = f"cd {shlex.quote(stray.check.path)} && " if stray.check.path else ""
        # Its arguments are not kept, and only tests are sure to run in full without any.
        arguments = " ARGUMENTS" if stray.check.narrowed and stray.check.family != "test" else ""
        return (
            f"{folder}cully check -- {stray.check.command + arguments if stray.check.command else 'COMMAND'}"
        )
    if wanted := lacking(verdict):
        only = [f"--only {shlex.quote(each.known.check.name)}" for each in wanted if verdict.tree.by_request]
        return " ".join(["cully check", *only])
    return f"cully check -- {verdict.usual or 'COMMAND'}" if verdict.uncovered else "cully check"
