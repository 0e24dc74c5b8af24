from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cully.cli.common import Tone, json_option, paint, print_json, print_wrapped
from cully.evals import SCHEDULED, SUITES
from cully.home import cully_home
from cully.text import counted, printable

if TYPE_CHECKING:
    from cully.evals.runner import SuiteResult
    from cully.improve.measurements import Measurement

MAX_REPEATS = 100
_MARKS: dict[str, tuple[str, Tone]] = {
    "passed": ("✓", "good"),
    "failed": ("✕", "bad"),
    "skipped": ("-", "quiet"),
}


def print_suite(result: "SuiteResult", *, verbose: bool = False) -> None:
    passed = sum(check.passed for check in result.checks)
    tally = (
        f"skipped: {result.skipped}" if result.skipped else f"{passed} of {len(result.checks)} checks passed"
    )
    print(f"{paint(*_MARKS[result.status])} {result.name:<8} {tally}", flush=True)
    for check in result.checks:
        remarks = " (flaky: it passed in another repeat)" * check.flaky
        remarks += f" (raised {check.error})" * bool(check.error)
        if not check.passed:
            print_wrapped("    ✕ ", check.name + remarks, "bad")
        elif verbose:
            print_wrapped("    ✓ ", check.name)


def _suite_json(result: "SuiteResult") -> dict[str, Any]:
    checks = [
        {"name": check.name, "passed": check.passed, "flaky": check.flaky}
        | ({"error": check.error} if check.error else {})
        for check in result.checks
    ]
    measurements = [each._asdict() for each in result.measurements]
    document = {"name": result.name, "status": result.status, "checks": checks, "measurements": measurements}
    return document | ({"reason": result.skipped} if result.skipped else {})


def print_measurements(measurements: "Sequence[Measurement]") -> None:
    if measurements:
        print(f"\n{paint('Your own history', 'strong')} (measured, never passed or failed)")
    for each in measurements:
        print_wrapped(f"  {printable(each.name):<8} ", printable(each.text))


@click.command("eval")
@click.argument("suites", nargs=-1, type=click.Choice(SUITES, case_sensitive=False), metavar="[SUITE]...")
@click.option(
    "--repeat",
    type=click.IntRange(1, MAX_REPEATS),
    default=1,
    metavar="N",
    help="Run each suite N times, and report checks that differ as flaky.",
)
@click.option("--verbose", "-v", is_flag=True, help="Also list the checks that passed.")
@json_option
def command(suites: tuple[str, ...], repeat: int, verbose: bool, as_json: bool) -> None:
    """Check Cully itself against planted truth.

    SUITE is setup, harness, improve, tasks, advisor or memory; the default is all of them. They run in a
    scratch folder, call no model and save nothing. The exit code is 1 if a check fails.
    """
    from cully.evals.runner import run_suite
    from cully.history.recent import LocalHistory

    local, results = LocalHistory(cully_home()), []
    for name in dict.fromkeys(suites or SUITES):
        results.append(result := run_suite(name, local, repeat))
        if not as_json:
            print_suite(result, verbose=verbose)
    failing = sum(not check.passed for result in results for check in result.checks)
    if as_json:
        print_json({"version": 1, "repeats": repeat, "suites": list(map(_suite_json, results))})
    else:
        print_measurements([each for result in results for each in result.measurements])
        if failing:
            scheduled = any(result.status == "failed" and result.name in SCHEDULED for result in results)
            hint = " `cully improve --run` turns failures into proposals." * scheduled
            print(f"\n{counted(failing, 'check')} failed.{hint}")
    if failing:
        raise click.exceptions.Exit(1)
