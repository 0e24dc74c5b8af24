"""The rules that decide a check's result. The first that applies decides."""

from collections.abc import Callable
from typing import NamedTuple

from cully.journal.event import Result
from cully.shell.judge import failures, passes, work
from cully.shell.judge.case import CheckCase

TIMED_OUT = 124


class Example(NamedTuple):
    line: str
    output: str = ""
    exit_code: int | None = 0
    flagged: bool = False
    final: bool = False


class JudgingRule(NamedTuple):
    name: str
    """Stored in the journal when the result is unknown, so it must not change."""
    result: Result
    reason: str
    example: Example
    applies: Callable[[CheckCase], object]


# fmt: off
RULES = (
    JudgingRule("final-zero", "passed", "the project names it, and it exited 0 under `cully check`",
        Example("pytest", "1 failed in 0.1s", final=True),
        lambda case: case.final and case.exit_code == 0),
    JudgingRule("final-nonzero", "failed", "the project names it, and it failed under `cully check`",
        Example("pytest", "no tests ran in 0.1s", 5, final=True),
        lambda case: case.final and case.exited is False),
    JudgingRule("other-code", "unknown", "it ran on stashed, checked-out or since restored code",
        Example("git stash && pytest; git stash pop", "3 passed in 0.1s"),
        lambda case: case.step.other_code),
    JudgingRule("empty-part", "unknown", "the part that is shown ran no tests, and the rest is cut off",
        Example("go test ./... | tail -1", "?   \tshop/cmd\t[no test files]"),
        work.shows_only_empty_parts),
    JudgingRule("all-skipped", "unknown", "every test was skipped",
        Example("pytest", "3 skipped in 0.1s"),
        lambda case: work.did_no_work(case) and any(x.skipped or x.kind == "skipping" for x in case.found)),
    JudgingRule("built-only", "passed", "it had no tests, so it counts as a build",
        Example("mvn package", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS"),
        work.only_built),
    JudgingRule("no-tests", "unknown", "it found no test, file or package to check",
        Example("go test -run Typo", "ok  \tshop\t0.1s [no tests to run]"),
        work.did_no_work),
    JudgingRule("no-files", "unknown", "it printed nothing, and its list of files may have been empty",
        Example("git diff --name-only | xargs -r eslint"),
        work.may_have_had_no_files),
    JudgingRule("mixed", "unknown", "it exited 0, but a run inside it failed before another passed",
        Example("make test", "1 failed in 0.1s\n3 passed in 0.1s"),
        lambda case: failures.passed_later(case, failures.swallowed(case))),
    JudgingRule("swallowed", "failed", "it exited 0, but the runner inside it reports a failure",
        Example("npm test", "Tests: 1 failed, 1 total"),
        failures.swallowed),
    JudgingRule("unconfirmed", "unknown", "a wrapper exited 0, but what it printed is no sign of a pass",
        Example("jobs9 run -- pytest", "Queued as 8812"),
        work.only_its_wrapper_passed),
    JudgingRule("timed-out", "unknown", "it reported a pass, and then ran out of time",
        Example("timeout 9 pytest", "3 passed in 0.1s", TIMED_OUT),
        lambda case: case.exited is False and case.exit_code == TIMED_OUT and passes.summary_passed(case)),
    JudgingRule("exit-zero", "passed", "the exit code is its own",
        Example("cd api && pytest"),
        lambda case: case.exited),
    JudgingRule("exit-nonzero", "failed", "the exit code is its own",
        Example("pytest", exit_code=1),
        lambda case: case.exited is False),
    JudgingRule("echoed-zero", "passed", "the commands after it show that it passed",
        Example("pytest >log; echo $?", "0"),
        lambda case: case.echoed),
    JudgingRule("echoed-nonzero", "failed", "the commands after it show that it failed",
        Example("pytest >log || echo BROKEN", "BROKEN"),
        lambda case: case.echoed is False),
    JudgingRule("old-log", "unknown", "it may not have run, so the log that is shown may be an old one",
        Example("test -f built && pytest >log; tail -1 log", "3 passed in 0.1s"),
        lambda case: case.share.old_log and case.deduced is None),
    JudgingRule("reported-failure", "failed", "the output reports a failure",
        Example("pytest | tail", "1 failed, 2 passed in 0.1s"),
        failures.standing),
    JudgingRule("summary", "passed", "its summary says that it passed, and no failure could be hidden",
        Example("pytest | tail", "3 passed in 0.1s"),
        passes.summary_passed),
    JudgingRule("last-line", "passed", "it ended as only a pass does",
        Example("yarn build 2>&1 | tail", "Done in 3.2s."),
        passes.last_line_passed),
    JudgingRule("complaint", "failed", "all that it printed is an error",
        Example("go vet -x1 2>&1 | tail", "Error: unknown flag: -x1"),
        failures.only_complained),
    JudgingRule("errors", "failed", "the output shows or counts its errors",
        Example("tsc | grep -c 'error TS'", "12"),
        lambda case: failures.shows_errors(case) or failures.counts_errors(case)),
    JudgingRule("silence", "passed", "it prints only when it fails, and it printed nothing",
        Example("tsc | head"),
        passes.passed_in_silence),
    JudgingRule("deduced-pass", "passed", "the line went on as only its pass allows",
        Example("mypy . >log && pytest", "1 failed in 0.1s", 1),
        lambda case: case.deduced),
    JudgingRule("deduced-failure", "failed", "the line failed, and every other command passed",
        Example("pytest && eslint .", "3 passed in 0.1s", 1),
        lambda case: case.deduced is False),
    JudgingRule("flagged", "failed", "the agent saw a failure in its output",
        Example("tsc | tail -1", flagged=True),
        lambda case: case.flagged),
    JudgingRule("unfinished", "unknown", "it was not seen to end",
        Example("pytest", exit_code=None),
        lambda case: (case.exit_code is None and not case.seen.finished) or case.step.background),
    JudgingRule("not-shown", "unknown", "its output is not shown",
        Example("pytest >log 2>&1; true"),
        lambda case: not case.step.views),
    JudgingRule("shared-output", "unknown", "its output cannot be told from another check's",
        Example("pytest a | tail; pytest b | tail", "3 passed in 0.1s"),
        lambda case: case.share.contested),
    JudgingRule("cut-off", "unknown", "some of it passed, but a failure could have been hidden",
        Example("go test ./... | grep ok", "ok  \tshop\t0.1s"),
        lambda case: case.passes),
    JudgingRule("no-summary", "unknown", "the output has no summary that Cully understands",
        Example("gcc -c a.c 2>&1 | head", "a.c:1:1: Fehler: unbekannter Typname"),
        lambda _: True),
)
# fmt: on


def first_rule(case: CheckCase) -> JudgingRule:
    return next(rule for rule in RULES if rule.applies(case))
