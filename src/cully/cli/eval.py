import contextlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cully.base.errors import CullyError
from cully.base.text import counted, printable
from cully.cli.common import Tone, confirm, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.improve import lifecycle, proposals, wording
from cully.improve.evals import SCHEDULED, SUITES
from cully.improve.history import DRILLS

if TYPE_CHECKING:
    from cully.improve.evals.drills.course import Course
    from cully.improve.evals.runner import SuiteResult
    from cully.improve.measurements import Measurement

MAX_REPEATS = 100
DRILL_SECONDS = 300
_MARKS: dict[str, tuple[str, Tone]] = {
    "passed": ("✓", "good"),
    "failed": ("✕", "bad"),
    "skipped": ("-", "quiet"),
}

agent_option = click.option(
    "--agent",
    metavar="NAME",
    help="The agent that does the drills; by default the first that can be confined.",
)
time_limit_option = click.option(
    "--time-limit",
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    help=f"End each run of a drill after this long; {DRILL_SECONDS} by default.",
)


def agrees_to_spend(cost: str, *, yes: bool) -> bool:
    """On standard error, like the progress, so that JSON stays JSON."""
    with contextlib.redirect_stdout(sys.stderr):
        print_wrapped("", cost)
        try:
            return yes or confirm("Run them?")
        except CullyError:
            raise CullyError("No drill was run: there was nobody to ask.", "Pass --yes to agree.") from None


def print_progress(line: str) -> None:
    print(f"  {line}", file=sys.stderr, flush=True)


def run_drills(course: "Course", *, yes: bool) -> "SuiteResult":
    from cully.improve.evals.runner import SuiteResult

    if not agrees_to_spend(course.cost(), yes=yes):
        return SuiteResult(DRILLS, skipped="you did not agree to them", agent=course.agent.NAME)
    return course.run(print_progress)


def print_suite(result: "SuiteResult", *, verbose: bool = False) -> None:
    passed = sum(check.passed for check in result.checks)
    tally = (
        f"skipped: {result.skipped}" if result.skipped else f"{passed} of {len(result.checks)} checks passed"
    )
    print(paint(*_MARKS[result.status]), end="")
    print_wrapped(f" {result.name:<8} ", tally)
    counts = {check.name: check.runs for check in result.checks if check.runs}
    for check in result.checks:
        remarks = " (flaky: it passed in another repeat)" * check.flaky
        remarks += f" (raised {check.error})" * bool(check.error)
        if not check.passed:
            print_wrapped("    ✕ ", wording.failed_check(check.name, counts) + remarks, "bad")
        elif verbose:
            print_wrapped("    ✓ ", check.name)
    sys.stdout.flush()


def _suite_json(result: "SuiteResult") -> dict[str, Any]:
    checks = [
        {"name": check.name, "passed": check.passed, "flaky": check.flaky}
        | ({"error": check.error} if check.error else {})
        | ({"runs": check.runs.runs, "passed_runs": check.runs.passed} if check.runs else {})
        for check in result.checks
    ]
    measurements = [each._asdict() for each in result.measurements]
    document = {"name": result.name, "status": result.status, "checks": checks, "measurements": measurements}
    more = {"reason": result.skipped, "agent": result.agent}
    return document | {key: value for key, value in more.items() if value}


def _next_step(results: "Sequence[SuiteResult]") -> str:
    """Never a command that would do nothing, as for checks that the user has dropped."""
    try:
        known = proposals.load(cully_home())
    except CullyError as error:
        return error.message
    failed = [each for each in results if each.status == "failed" and each.name in (*SCHEDULED, DRILLS)]
    if new := [each for each in failed if lifecycle.unproposed(known, each.record(), each.agent)]:
        command = wording.rerun_command(max(each.agent for each in new))
        return f"`{command}` turns failures into proposals."
    failing = {(each.name, each.agent, name) for each in failed for name in each.record().failing}
    covering = [p for p in known if any((p.suite, p.agent, name) in failing for name in p.checks)]
    if pending := [each.number for each in covering if each.state == "pending"]:
        return f"`cully improve --apply {pending[0]}` plans a change."
    if dropped := [each.number for each in covering if each.state == "dismissed"]:
        return f"You dropped proposal {dropped[0]}; `cully improve --restore {dropped[0]}` brings it back."
    return ""


def print_measurements(measurements: "Sequence[Measurement]") -> None:
    if measurements:
        print(f"\n{paint('Your own history', 'strong')} (measured, never passed or failed)")
    for each in measurements:
        print_wrapped(f"  {printable(each.name):<8} ", printable(each.text))


@click.command("eval")
@click.argument(
    "suites", nargs=-1, type=click.Choice((*SUITES, DRILLS), case_sensitive=False), metavar="[SUITE]..."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, MAX_REPEATS),
    default=1,
    metavar="N",
    help="Run each suite N times, and report checks that differ as flaky.",
)
@click.option("--verbose", "-v", is_flag=True, help="Also list the checks that passed.")
@agent_option
@time_limit_option
@click.option("--yes", "-y", is_flag=True, help="Run the drills without asking.")
@json_option
def command(
    suites: tuple[str, ...],
    repeat: int,
    verbose: bool,
    agent: str | None,
    time_limit: int | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Check Cully itself against planted truth.

    SUITE is setup, harness, improve, tasks, advisor or memory; the default is all of them. They run in a
    scratch folder, call no model and save nothing. The exit code is 1 if a check fails.

    The suite drills runs only when it is named, and asks first: your own agent does a few planted tasks
    under Cully's guidance, which costs tokens.
    """
    from cully.history.recent import LocalHistory
    from cully.improve.evals.drills.course import prepare_course
    from cully.improve.evals.runner import run_suite

    local, results = LocalHistory(cully_home()), []
    course = None
    if DRILLS in suites:
        course = prepare_course(local.home, agent, repeat, time_limit or DRILL_SECONDS)
    elif agent or time_limit:
        raise click.UsageError("--agent and --time-limit go with `cully eval drills`.")
    for name in dict.fromkeys(suites or SUITES):
        result = run_drills(course, yes=yes) if course and name == DRILLS else run_suite(name, local, repeat)
        results.append(result)
        if not as_json:
            print_suite(result, verbose=verbose)
    failing = sum(not check.passed for result in results for check in result.checks)
    if as_json:
        print_json({"version": 1, "repeats": repeat, "suites": list(map(_suite_json, results))})
    else:
        print_measurements([each for result in results for each in result.measurements])
        if failing:
            print()
            print_wrapped("", f"{counted(failing, 'check')} failed. {_next_step(results)}".strip())
    if failing:
        raise click.exceptions.Exit(1)
