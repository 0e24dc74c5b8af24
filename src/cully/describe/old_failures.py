"""Old and new failures in words. The base's name is untrusted."""

from cully.base.text import counted
from cully.verdict.model import Verdict
from cully.verdict.old_failures import runs_on_the_base


def _too(verdict: Verdict) -> str:
    name = verdict.tree.baseline.name if verdict.tree.baseline else "the base"
    return f"{'fails' if verdict.failures.old == 1 else 'fail'} on {name} too"


def only_old_text(verdict: Verdict) -> str:
    return f"{counted(verdict.failures.old, 'test')}, which {_too(verdict)}"


def comparison_text(verdict: Verdict) -> str:
    """What follows the failure in the verdict's reason. Nothing if none was compared."""
    (new, old, unknown), baseline = verdict.failures, verdict.tree.baseline
    if not (baseline and (new or old)):
        return ""
    since = "" if old else f" since {baseline.name}"
    parts = (
        new and f"{counted(new, 'failure')} {'is' if new == 1 else 'are'} new{since}",
        old and f"{counted(old, 'test')} {_too(verdict)}",
        unknown and "the rest is not known",
    )
    return "; " + ", and ".join(part for part in parts if part)


def baseline_hint(verdict: Verdict) -> str | None:
    """Where it would tell more than is known."""
    baseline = verdict.tree.baseline
    if not baseline or not verdict.failures.unknown or verdict.tree.commit:
        return None
    failing = [run for run in verdict.failing if run.inputs]
    if all(any(run.scratch for run in runs_on_the_base(baseline, failed)) for failed in failing):
        return None
    return f"`cully check --baseline` tells whether it fails on {baseline.name} too."
