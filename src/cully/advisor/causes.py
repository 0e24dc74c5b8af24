"""The two causes of an alarm, as the verdict has them: a needed check that is missing, and a failure."""

from cully.describe.checks import lacking
from cully.insight.worktree import Worktree
from cully.tree.file_kinds import language_of
from cully.verdict.model import CheckState, Verdict
from cully.verdict.needs import asks_for_a_check


def _is_wanted(each: CheckState, edited: list[str]) -> bool:
    if each.run and each.current and each.run.passed:  # not in full, but the code is not unchecked
        return False
    paths = [*each.known.changed, *edited]
    return not paths or any(
        asks_for_a_check(path) and each.known.check.covers(path, language_of(path)) for path in paths
    )


def misses_a_check(verdict: Verdict, tracked: Worktree) -> bool:
    """One that covers changed source. Where none of the project's is known, any run would do."""
    verdict = verdict.but_for_old or verdict
    if verdict.name == "verified":
        return False
    if not verdict.checks:
        return not verdict.passed
    return any(_is_wanted(each, list(tracked.work.sources.values())) for each in lacking(verdict))


def failures_of_the_work(verdict: Verdict) -> set[str]:
    """By hash, those that stand. Not old ones, nor those of a run on the base, as after a stash."""
    base = verdict.tree.baseline and verdict.tree.baseline.fingerprint
    standing = () if verdict.but_for_old else verdict.failing
    return {run.check.hash for run in standing if not base or run.content != base}
