import contextlib
import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.agents.reports import ShellCall
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.checks.cached import checks_of
from cully.checks.scratch.folder import remove_left_copies
from cully.checks.tools import prepare
from cully.cli.check_rows import table, verdict_table
from cully.cli.common import exit_as, json_option, paint, print_json
from cully.cli.in_a_copy import TIME_LIMIT, hand_over, key_of, stored, timeout_option
from cully.config import settings
from cully.config.checks import ProjectCheck
from cully.config.home import cully_home
from cully.describe.checks import (
    SHORT_ID,
    check_fields,
    check_row,
    lacking,
    next_command,
    progress_line,
    remarks,
    shortfall,
    some_names,
    untouched_text,
)
from cully.describe.verdict import verdict_reason
from cully.journal import live, store
from cully.session.work_tree import gather
from cully.tree.project import Project, find_project
from cully.verdict.filing import Aside, aside_as_line
from cully.verdict.model import Run, Verdict

if TYPE_CHECKING:  # it loads the shell reader, which `--list` has no use for
    from cully.checks.running import Outcome, Runner

EXIT_CANNOT_RUN = 2
_HOW_TO_NAME = (
    "Name one with `cully check -- COMMAND`, or in .cully.toml: "
    'checks = [{ command = "./scripts/ci", family = "%s" }]'
)
_NO_CHECK = (
    "nothing was recorded, because Cully does not know this command as a check. "
    'Name it in .cully.toml: checks = ["..."]'
)


def _say(text: str) -> None:
    """Standard output is the checks' own."""
    print(text, file=sys.stderr, flush=True)


def _session_of(home: Path, project: Project) -> str | None:
    """The session of this project that this runs inside, if Cully can hear its agent."""
    session = live.find_running(home, os.environ.get(settings.SESSION_VARIABLE, ""))
    if not session or not (file := store.describe(session.journal)):
        return None
    from cully.session.checkpoints import OpenJournal

    theirs = find_project(session.root)
    same = theirs.repository == project.repository if project.repository else theirs.root == project.root
    return session.id if same and not OpenJournal(home, file).tracked()[0].silenced else None


def _tell_session(call: ShellCall) -> None:
    from cully.agents.registry import GENERIC
    from cully.capture import hook_client

    fields = {"id": call.id, "command": call.command, "cwd": call.cwd, "pending": call.pending}
    ending = {"exit_code": call.exit_code, "output": None if call.truncated else call.output}
    hook_client.send(GENERIC, json.dumps({"tool": "shell", **fields, **ending}).encode())


def _runner(home: Path, project: Project) -> "Runner":
    from cully.checks.running import Runner

    try:
        session = _session_of(home, project)
    except (OSError, CullyError):
        session = None
    return Runner(home, project, session, _tell_session if session and os.access(home, os.W_OK) else bool)


def _finish(home: Path, runner: "Runner", code: int, more: Sequence[str] = ()) -> None:
    """`more` are further lines for a recorder."""
    lines = [*more, *runner.lines_for_a_recorder()]
    if (lines or runner.problem) and not hand_over(home, lines, runner.problem):
        runner.mark_failures_lost()
    if code:
        exit_as(code)


def _remark(outcome: "Outcome") -> None:
    if void := next((run for run in outcome.runs if run.passed and run.void), None):
        why = f"{some_names(outcome.moved)} changed while it ran" if void.void == "moved" else shortfall(void)
        again = (
            " Run it again. What a check itself writes each time belongs in .gitignore."
            if void.void == "moved"
            else ""
        )
        _say(f"cully: this pass does not count, because {printable(why or '')}.{again}")


def _run_command(home: Path, project: Project, words: Sequence[str]) -> None:
    from cully.checks.running import line_of

    runner = _runner(home, project)
    content, here = runner.content, Path.cwd()
    known = checks_of(home, content).checks if content else ()
    same = (
        each
        for each in known
        if shlex.split(each.command) == list(words) and project.root / each.folder == here
    )
    check = next(same, None)
    outcome = runner.run(line_of(words), words, here, check=check)
    if not outcome.runs and outcome.exit_code not in (126, 127):
        _say(f"cully: {_NO_CHECK}")
    _remark(outcome)
    _finish(home, runner, outcome.exit_code)


def _chosen(verdict: Verdict, root: Path, everything: bool, only: Sequence[str]) -> list[ProjectCheck]:
    if verdict.tree.settings_problem or verdict.tree.fingerprint is None:
        why = verdict.tree.settings_problem or verdict_reason(
            verdict._replace(failing=(), name="unverified", cause="incomparable")
        )
        raise CullyError(f"The project's checks are not known. {printable(why)}", exit_code=EXIT_CANNOT_RUN)
    checks = {each.known.check.name.casefold(): each.known.check for each in verdict.checks}
    for name in only:
        if name.casefold() not in checks:
            raise CullyError(
                f"No check is named `{printable(name)}`.",
                "`cully check --list` shows them.",
                exit_code=EXIT_CANNOT_RUN,
            )
    chosen = [each.known.check for each in (verdict.checks if everything else lacking(verdict))]
    chosen = [checks[name] for name in dict.fromkeys(map(str.casefold, only))] or chosen
    unknown = [f for f in verdict.tree.required if not any(check.family == f for check in checks.values())]
    if unknown and not chosen and not verdict.tree.problems:
        message = f"Cully found no {unknown[0]} check to run in {printable(str(root))}."
        raise CullyError(message, _HOW_TO_NAME % unknown[0], exit_code=EXIT_CANNOT_RUN)
    return chosen


def _run_each(
    runner: "Runner",
    root: Path,
    checks: Sequence[ProjectCheck],
    required: Sequence[str],
    adjust: Callable[[list[str]], list[str]] = list,
) -> int:
    """It runs on after a failure, and returns the first one's exit code."""
    failed = missing = 0
    for check in checks:
        _say(printable(progress_line(check, checks)))
        if isinstance(how := prepare(check, root, settings.users_environment()), str):
            _say(f"cully: not run, because {printable(how)} is not installed.")
            missing = EXIT_CANNOT_RUN if check.family in required or len(checks) == 1 else missing
            continue
        outcome = runner.run(
            check.command, adjust(how.argv), root / check.folder, more=how.environment, check=check
        )
        _remark(outcome)
        if outcome.interrupted:
            return outcome.exit_code or 130
        failed = failed or outcome.exit_code or int(any(run.failed for run in outcome.runs))
    return failed or missing


def _verdict_now(home: Path, root: Path, runner: "Runner", more: Sequence[Run] = ()) -> Verdict:
    """With the runs that could not be stored."""
    unfiled = [*more, *(run for filing in runner.unfiled for run in filing.runs)]
    return gather(home, root, content=runner.content, time_limit=TIME_LIMIT, unfiled=unfiled).verdict()


def _sum_up(verdict: Verdict) -> None:
    for line, _ in verdict_table(verdict):
        _say(line)
    _say(f"{verdict.name.upper()} · {printable(verdict_reason(verdict))}")
    if (step := next_command(verdict)) and "cully check -- " in step:
        _say(f"Run: {printable(step)}")


def _run_checks(home: Path, project: Project, everything: bool, only: Sequence[str]) -> None:
    runner, root = _runner(home, project), project.root
    verdict = _verdict_now(home, root, runner)
    checks, code = _chosen(verdict, root, everything, only), 0
    if checks:
        code = _run_each(runner, root, checks, verdict.tree.required)
        verdict = _verdict_now(home, root, runner)
    else:
        print("Nothing is needed. To run every check anyway: cully check --all", flush=True)
    _sum_up(verdict)
    _finish(home, runner, code or (EXIT_CANNOT_RUN if verdict.tree.problems else 0))


def _run_on_commit(
    home: Path, root: Path, revision: str, everything: bool, only: Sequence[str], limit: int
) -> int:
    from cully.cli.check_elsewhere import run_in_a_copy
    from cully.session.commit import gather_commit

    key, verdict = key_of(home), gather_commit(home, root, revision).verdict()
    checks, commit = _chosen(verdict, root, everything, only), verdict.tree.commit or revision
    runs = run_in_a_copy(home, root, commit, commit[:SHORT_ID], checks, limit, shown=True) if checks else []
    if not checks:
        print("Nothing is needed. To run every check anyway, add --all.", flush=True)
    with contextlib.suppress(OSError, CullyError):
        session = _session_of(home, find_project(root)) or ""
        runs = [dataclasses.replace(run, session=session) for run in runs]
    aside = Aside(str(root), runs)
    unfiled = not stored(home, aside)
    _sum_up(gather_commit(home, root, commit, unfiled=runs if unfiled else ()).verdict() if runs else verdict)
    if unfiled:
        hand_over(home, [aside_as_line(aside, key)])
    if any(run.failed for run in runs):
        return 1
    counted = sum(run.passed and not run.void for run in runs)
    return EXIT_CANNOT_RUN if counted < len(checks) or verdict.tree.problems else 0


def _compare_with_base(home: Path, project: Project, limit: int) -> int:
    from cully.checks.trial import to_the_end
    from cully.cli.check_elsewhere import never_on_the_base, run_in_a_copy, to_run_again

    runner, root = _runner(home, project), project.root
    verdict = _verdict_now(home, root, runner)
    if not verdict.failing and (needed := [each.known.check for each in lacking(verdict)]):
        code = _run_each(runner, root, needed, verdict.tree.required)
        if not (verdict := _verdict_now(home, root, runner)).failing:
            _sum_up(verdict)
            _finish(home, runner, code)
            return 0
    if not verdict.failing:
        print("No check is failing, so there is nothing to compare with the base.")
        return 0
    if not (base := verdict.tree.baseline):
        raise CullyError("There is no earlier commit to compare with.", exit_code=EXIT_CANNOT_RUN)
    if not any(each.state == "failed" for each in verdict.checks):
        message = "What fails is none of the project's checks, so Cully cannot run it on the base."
        raise CullyError(message, _HOW_TO_NAME % verdict.failing[0].check.family, exit_code=EXIT_CANNOT_RUN)
    checks = never_on_the_base(verdict)
    runs = run_in_a_copy(home, root, base.commit, base.name, checks, limit, shown=False) if checks else []
    aside = Aside(str(root), runs)
    unfiled = [] if stored(home, aside) else runs
    verdict = _verdict_now(home, root, runner, unfiled)
    if (again := to_run_again(verdict)) and (verdict.failures.old or verdict.failures.unknown):
        _run_each(runner, root, again, verdict.tree.required, to_the_end)
        verdict = _verdict_now(home, root, runner, unfiled)
    _sum_up(verdict)
    _finish(home, runner, 0, [aside_as_line(aside, key_of(home))] if unfiled else [])
    return int(bool(verdict.failing) and not verdict.but_for_old)


def _list(home: Path, root: Path, as_json: bool) -> None:
    verdict = gather(home, root, time_limit=TIME_LIMIT).verdict()
    if verdict.tree.settings_problem or verdict.tree.fingerprint is None:
        _chosen(verdict, root, False, ())
    if as_json:
        problems = [{"path": path, "reason": why} for path, why in verdict.tree.problems]
        print_json(
            {"version": 1, "checks": list(map(check_fields, verdict.checks))}
            | ({"problems": problems} if problems else {})
        )
        return
    for line, tone in table(list(map(check_row, verdict.checks))):
        print(paint(line, tone))
    for remark in filter(None, (untouched_text(verdict), *remarks(verdict))):
        print(f"  {printable(remark)}")
    if not verdict.checks:
        print(f"Cully found no check. {_HOW_TO_NAME % verdict.tree.required[0]}")


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--all", "everything", is_flag=True, help="Run every check, needed or not.")
@click.option("--only", multiple=True, metavar="NAME", help="Run this check. May be repeated.")
@click.option("--list", "listing", is_flag=True, help="Show each check's state, and run nothing.")
@click.option("--commit", metavar="REV", help="Run this commit's checks, in a scratch copy.")
@click.option(
    "--baseline", is_flag=True, help="Run the failing checks on the base, to tell old failures from new."
)
@timeout_option
@json_option
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def command(
    everything: bool,
    only: tuple[str, ...],
    listing: bool,
    commit: str | None,
    baseline: bool,
    limit: int,
    as_json: bool,
    words: tuple[str, ...],
) -> int:
    """Run the checks that this change needs, so that they count for `cully verify`.

    It runs each check that is needed or failing, in its own folder, and goes on after a failure. The exit
    code is the first failure's, or 2 if a check could not be run. With COMMAND it runs just that, here.
    """
    if words and not words[0].strip():
        raise click.UsageError("COMMAND is empty.")
    if sum(map(bool, (everything, only, listing, baseline, words))) > 1:
        raise click.UsageError("Give only one of --all, --only, --list, --baseline and COMMAND.")
    if commit is not None and (listing or baseline or words):
        raise click.UsageError(
            "--commit goes only with --all or --only. To run nothing: cully verify --commit REV"
        )
    if as_json and not listing:
        raise click.UsageError("--json goes with --list.")
    home, project = cully_home(), find_project(".")
    if not listing:
        remove_left_copies(project.root, home)
    if commit is not None:
        return _run_on_commit(home, project.root, commit, everything, only, limit)
    if baseline:
        return _compare_with_base(home, project, limit)
    if listing:
        _list(home, project.root, as_json)
    elif words:
        _run_command(home, project, words)
    else:
        _run_checks(home, project, everything, only)
    return 0
