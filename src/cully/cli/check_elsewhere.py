"""`cully check --commit` and `--baseline`, which run checks in a scratch copy."""

from collections.abc import Sequence
from pathlib import Path

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.checks.on_a_commit import note_weakenings, run_on_commit
from cully.checks.scratch import Unknown
from cully.cli.in_a_copy import say, work_tree_of
from cully.config.checks import ProjectCheck
from cully.describe.checks import counts_text, progress_line, shortfall
from cully.session.commit import commit_content
from cully.tree.commit import CommitContent
from cully.verdict.model import Known, Run, Verdict
from cully.verdict.old_failures import runs_on_the_base


def run_in_a_copy(
    home: Path, root: Path, commit: str, name: str, checks: Sequence[ProjectCheck], limit: int, *, shown: bool
) -> list[Run]:
    """`shown` is for a commit that the user named, whose checks' output shows."""
    work_tree, content, runs = work_tree_of(home, root), commit_content(home, root, commit), list[Run]()
    if not isinstance(content, CommitContent):
        raise CullyError(f"{printable(name)} cannot be read. {printable(content.detail)}", exit_code=2)

    def announce(check: ProjectCheck) -> None:
        say(f"{progress_line(check, checks)}, in a copy of {name}")

    try:
        for run in run_on_commit(home, work_tree, content, checks, limit, announce, shown=shown):
            if isinstance(run, str):
                say(f"cully: its result on {name} is unknown: {run}.")
                continue
            runs.append(run)
            if run.void or not shown:
                say(
                    f"cully: it does not count, because {shortfall(run)}."
                    if run.void
                    else f"  {counts_text(run)}"
                )
    except Unknown as unknown:
        say(f"cully: nothing more can be run on {name}: {unknown}.")
    if shown:
        note_weakenings(home, content, runs)
    return runs


def never_on_the_base(verdict: Verdict) -> list[ProjectCheck]:
    """The failing checks that have no run there which says all that one can."""
    baseline = verdict.tree.baseline

    def has_run(key: str, failed: Run) -> bool:
        runs = runs_on_the_base(baseline, failed) if baseline else []
        told = (
            run for run in runs if run.scratch or run.all_named or (run.passed and not run.check.unproven)
        )
        return any(key in run.covers for run in told)

    failing = (each for each in verdict.checks if each.state == "failed")
    return [each.known.check for each in failing if each.run and not has_run(each.known.key, each.run)]


def to_run_again(verdict: Verdict) -> list[ProjectCheck]:
    """The failing checks whose last run does not say which tests fail on this code."""

    def tells(run: Run, known: Known) -> bool:
        whole = known.key in run.covers and (run.check.path or "") == known.check.folder and not run.void
        return whole and (run.all_named or not (run.failed_tests or run.check.tests))

    failing = (each for each in verdict.checks if each.state == "failed")
    return [e.known.check for e in failing if not (e.run and e.current and tells(e.run, e.known))]
