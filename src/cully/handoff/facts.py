"""What a handoff and a rescue both say: the session's verdicts and the live work tree, in few words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cully.base.text import clip, counted, duration, printable
from cully.describe.checks import missing_text
from cully.describe.health import Health
from cully.describe.verdict import FAMILY_NAMES, verdict_reason
from cully.handoff.situation import Situation
from cully.journal.event import Check
from cully.tree.git import Change, GitState, run_git
from cully.verdict.model import Run, Verdict

FILES_NAMED = 20
_FOLDERS_NAMED = 3
_NAME_LIMIT = 120


def shown(name: str) -> str:
    """An untrusted name on one short line. Both ends of a path tell more than its middle."""
    text = printable(name)
    return text if len(text) <= _NAME_LIMIT else f"{text[: _NAME_LIMIT // 3]}…{text[-_NAME_LIMIT * 2 // 3 :]}"


def session_length(health: Health) -> str:
    length = duration(health.seconds) if health.seconds >= 60 else "under 1m"
    return f"{length} long{', still running' if health.running else ''}"


def work_done(health: Health) -> str:
    totals = health.totals
    unknown = f", {totals.unknown:,} unknown" if totals.unknown else ""
    checks = f"{counted(totals.passed, 'check')} passed, {totals.failed:,} failed{unknown}"
    return f"{counted(totals.edits, 'edit')}; {checks}"


def verdict_line(verdict: Verdict) -> str:
    return f"Verdict on the work tree: {verdict.name} ({verdict_reason(_nameless(verdict))})"


def missing_lines(verdict: Verdict) -> list[str]:
    """One line, or none. These names and commands come from the project's files, and not from the journal."""
    return [f"Missing: {missing}"] if (missing := missing_text(verdict)) else []


def _nameless(verdict: Verdict) -> Verdict:
    """A model is told counts and families, and no command's name."""

    def bare(runs: Sequence[Run]) -> tuple[Run, ...]:
        return tuple(replace(run, check=replace(run.check, command=None)) for run in runs)

    return verdict._replace(
        failing=bare(verdict.failing),
        passed=bare(verdict.passed),
        last=bare([verdict.last])[0] if verdict.last else None,
    )


def failing_checks(failing: Sequence[Check]) -> str:
    """Counts only: the journal has no test names and no output."""
    families = ", ".join(dict.fromkeys(FAMILY_NAMES[check.family] for check in failing))
    tests = next((check.tests for check in failing if check.tests and check.tests.failed), None)
    run = "the latest run with counts" if len(failing) > 1 else "its last run"
    counts = f"; {run} had {counted(tests.failed, 'failing test')}" if tests else ""
    if unstarted := sum(check.unstarted for check in failing):
        counts += f"; {unstarted:,} could not run at all"
    return f"{counted(len(failing), 'check')} failed with no pass since ({families}){counts}"


def conflicts(git: GitState | None) -> list[str]:
    """One line, or none."""
    count = sum(change.kind == "conflicted" for change in git.changes) if git else 0
    return [f"Unresolved merge conflicts in {counted(count, 'file')}"] if count else []


def position(git: GitState) -> str:
    if git.branch is None:
        return f"none (detached HEAD at {git.position})"
    return shown(git.branch) + ("" if git.head else " (no commits yet)")


def diff_stat(worktree: Path, git: GitState) -> str:
    """`4 uncommitted files (3 modified, 1 untracked), +12 -3 lines in tracked files`."""
    kinds = Counter(change.kind for change in git.changes)
    stat = counted(len(git.changes), "uncommitted file")
    stat += f" ({', '.join(f'{count:,} {kind}' for kind, count in kinds.most_common())})"
    if kinds.keys() == {"untracked"}:
        return stat
    base = git.head or (run_git(worktree, "hash-object", "-t", "tree", "--stdin") or b"").decode().strip()
    # Not `git diff`, which may take the index's lock from the agent.
    summary = run_git(worktree, "diff-index", "--shortstat", "-M", base, "--") or b""
    lines = {sign: int(count) for count, sign in re.findall(rb"(\d+) \w+\(([+-])\)", summary)}
    if not any(lines.values()):
        return stat
    return f"{stat}, +{lines.get(b'+', 0):,} -{lines.get(b'-', 0):,} lines in tracked files"


def _the_rest(paths: Sequence[str]) -> str:
    folders = Counter(path.partition("/")[0] for path in paths if "/" in path).most_common(_FOLDERS_NAMED)
    where = ", ".join(f"{count:,} in {clip(shown(folder), 40)}/" for folder, count in folders)
    return f"and {len(paths):,} more" + (f" ({where})" if where else "")


def changed_files(situation: Situation) -> list[str]:
    """Git's uncommitted files: conflicts first, then what the session edited, then other tracked files."""
    edited = {file.path: place for place, file in enumerate(situation.files)}

    def importance(change: Change) -> tuple[bool, int, bool]:
        return change.kind != "conflicted", edited.get(change.path, len(edited)), change.kind == "untracked"

    changes = sorted(situation.git.changes if situation.git else (), key=importance)
    lines = [
        f"{change.kind}: {f'{shown(change.origin)} -> ' if change.origin else ''}{shown(change.path)}"
        for change in changes[:FILES_NAMED]
    ]
    rest = [change.path for change in changes[FILES_NAMED:]]
    return [*lines, _the_rest(rest)] if rest else lines


def other_edited_files(situation: Situation) -> list[str]:
    """What the session edited and Git does not show: it is committed or ignored, or there is no Git."""
    uncommitted = {change.path for change in situation.git.changes} if situation.git else set()
    paths = [file.path for file in situation.files if file.path not in uncommitted and not file.gone]
    room = max(FILES_NAMED - len(uncommitted), 5)
    return [*map(shown, paths[:room]), *([_the_rest(paths[room:])] if paths[room:] else [])]
