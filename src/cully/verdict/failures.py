"""A failure stands until a run covers it."""

from collections.abc import Iterable, Sequence

from cully.journal.event import Check
from cully.verdict.model import Known, Run


def alike(one: Check, other: Check) -> bool:
    """Of one family, and not known to be of two languages."""
    one_language = not (one.language and other.language) or one.language == other.language
    return one.family == other.family and one_language


def clears(passed: Check, failed: Check) -> bool:
    """Going by the two commands alone."""
    if passed.hash == failed.hash:
        return True
    if not alike(passed, failed):
        return False
    if failed.unstarted:  # it said nothing of the code
        return True
    if passed.tool and failed.tool and passed.tool != failed.tool:
        return False
    if passed.narrowed:
        return not set(passed.ran).isdisjoint(failed.within)
    return passed.folder in (None, failed.folder, *failed.within)


def _clears_run(passed: Run, failed: Run) -> bool:
    if passed.formatter:
        return passed.check.tool == failed.check.tool
    # A run of one of the project's checks says nothing of another, though both are `cargo test`.
    other_check = passed.inputs and failed.inputs and not failed.inputs.keys() <= passed.inputs.keys()
    if passed.check.hash != failed.check.hash and (other_check or (failed.covers and passed.inputs)):
        return False
    return clears(passed.check, failed.check)


def completing(known: Known, passes: Iterable[Run]) -> Run | None:
    """The first pass that is this check, or that completes its test files or the commands of its task."""
    left = dict.fromkeys((known.key, *known.parts), -1)
    for run in passes:
        for key in left:
            left[key] &= 0 if key in run.covers else int(run.left_out.get(key, "-1"), 16)
        if not left[known.key] or (known.parts and not any(left[key] for key in known.parts)):
            return run
    return None


def is_cleared(failed: Run, passes: Sequence[Run], checks: Sequence[Known] = ()) -> bool:
    if any(_clears_run(run, failed) for run in passes):
        return True
    ran = [known for known in checks if known.key in failed.inputs]
    if failed.inputs and checks and not ran:  # its check is the project's no longer
        return any(clears(run.check, failed.check) for run in passes)
    return bool(ran) and all(completing(known, passes) for known in ran)


def latest_of_each(runs: Iterable[Run]) -> list[Run]:
    """The newest first."""
    latest: dict[str, Run] = {}
    for run in sorted(runs, key=lambda run: -run.time):
        latest.setdefault(run.check.hash, run)
    return list(latest.values())


def uncleared(runs: Iterable[Run], passes: Sequence[Run], checks: Sequence[Known] = ()) -> list[Run]:
    """The failures among `runs` that no later pass covers, the newest first."""
    return [
        failed
        for failed in latest_of_each(run for run in runs if run.failed)
        if not is_cleared(failed, [run for run in passes if run.time > failed.time], checks)
    ]
