"""The verdict on a work tree as `cully verify` shows it, with the one command that would settle it."""

from pathlib import Path

from cully.checks.finding import family_commands
from cully.describe.receipt import Receipt
from cully.insight.review_notes import review_notes
from cully.journal.event import Family
from cully.session.work_tree import Judged, judge_work_tree

_TIME_LIMIT = 30.0  # the first look at a large tree reads all of it


def _last_used(judged: Judged, family: Family) -> str:
    runs = (run for session in judged.sessions for run in session.runs if run.check.family == family)
    latest = max((run for run in runs if not run.check.unstarted), key=lambda run: run.time, default=None)
    return (latest and latest.check.command) or "COMMAND"


def _settle(judged: Judged) -> str | None:
    verdict, config = judged.verdict, judged.config
    if verdict.name == "verified":
        return None
    unsettled = tuple(dict.fromkeys((*(run.check.family for _, run in verdict.failing), *verdict.missing)))
    families = unsettled or verdict.tree.required
    commands = [family_commands(judged.root, config, family) for family in families]
    # Only a check like the one that failed can clear it, and the project's usual one may be another tool's.
    failed = verdict.failing[0].run.check.command if verdict.failing and not config.checks else None
    if failed and not any(failed in command for command in commands[0]):
        return f"cully check -- {failed}"
    if all(commands) and set(families) <= set(config.require):
        return "cully check"
    return f"cully check -- {commands[0][0] if commands[0] else _last_used(judged, families[0])}"


def receipt_for(home: Path, root: Path, required: tuple[Family, ...] = ()) -> Receipt:
    judged = judge_work_tree(home, root, required=required, time_limit=_TIME_LIMIT)
    return Receipt(judged.verdict, review_notes(judged.verdict, judged.sessions), _settle(judged))
