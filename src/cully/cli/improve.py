import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from cully.base.text import printable
from cully.cli.common import (
    Tone,
    can_open_window,
    confirm,
    json_option,
    paint,
    print_json,
    print_table,
    print_wrapped,
)
from cully.cli.eval import (
    DRILL_SECONDS,
    MAX_REPEATS,
    agent_option,
    agrees_to_spend,
    print_measurements,
    print_progress,
    print_suite,
    run_drills,
    time_limit_option,
)
from cully.config.home import cully_home
from cully.improve import history, lifecycle, measurements, proposals, wording
from cully.improve.adherence import measure_adherence
from cully.improve.trial import HEADINGS, ROUNDS, Trial

if TYPE_CHECKING:
    from cully.improve.evals.drills.course import Course
    from cully.improve.plan import Draft

_TONES: dict[str, Tone] = {
    "pending": "caution",
    "applied": "good",
    "resolved": "good",
    "dismissed": "quiet",
    "better": "good",
    "worse": "bad",
}


class DrillTerms(NamedTuple):
    """What the options say about drills."""

    agent: str | None
    rounds: int | None
    time_limit: int | None

    def course(self, home: Path, rounds: int, agent: str = "") -> "Course":
        """With these values where the options give none."""
        from cully.improve.evals.drills.course import prepare_course

        seconds = self.time_limit or DRILL_SECONDS
        return prepare_course(home, self.agent or agent, self.rounds or rounds, seconds)


def _print_rules(home: Path) -> None:
    adherence = measure_adherence(home)
    print(f"\n{paint('Rules followed', 'strong')} ({adherence.heading})")
    rows = list(adherence.rows())
    room = max((len(rule) for rule, _ in rows), default=0)
    for rule, text in rows:
        print_wrapped(f"  {rule:<{room}}  ", text, None if rule else "quiet")


def _print_list(home: Path) -> None:
    runs, known = history.read(home), proposals.load(home)
    for label, text in wording.summary(runs, time.time()):
        print_wrapped(f"{label:<11}", text)
    print(f"\n{paint('Proposals', 'strong')}" if known else "\nNo proposals.")
    for proposal in known:
        state = paint(f"{proposal.state:<9}", _TONES[proposal.state])
        print(f"{proposal.number:>3}  {state}  {wording.title(proposal)}")
        counts = history.last_counts(runs, proposal.agent)
        for check in proposal.failing if proposal.state in ("pending", "applied") else ():
            print_wrapped("     ✕ ", wording.failed_check(check, counts))
        if remark := wording.remark(proposal):
            print_wrapped("     ", remark, "quiet")
    if first := next((each for each in known if each.state == "pending"), None):
        number, trial = first.number, ", and with `--try` tests it in the drills" * bool(first.agent)
        print()
        print_wrapped(
            "", f"`cully improve --apply {number}` plans a change{trial}; `--dismiss {number}` skips it."
        )
    _print_rules(home)
    print_measurements(measurements.load(home))


def _list_json(home: Path) -> dict[str, Any]:
    saved = history.read(home)
    runs, drills = history.evaluations(saved), history.drill_runs(saved)
    shown = ("number", "suite", "state", "checks", "failing", "opened", "reopened")
    return {
        "version": 1,
        **({"last_run": history.run_json(runs[-1])} if runs else {}),
        "trend": [run.failing for run in runs[-wording.TREND_RUNS :]],
        **({"last_drills": history.run_json(drills[-1])} if drills else {}),
        "drill_trend": [run.failing for run in drills[-wording.TREND_RUNS :]],
        "proposals": [
            {key: getattr(each, key) for key in shown} | ({"agent": each.agent} if each.agent else {})
            for each in proposals.load(home)
        ],
        "rules": measure_adherence(home).document(),
        "measurements": [each._asdict() for each in measurements.load(home)],
    }


def _print_draft(draft: "Draft") -> None:
    for kind, text in wording.describe_draft(draft):
        if kind == "written":
            print("\n".join(f"  + {paint(line, 'good')}".rstrip() for line in text.split("\n")))
        elif kind in ("note", "stock"):
            for line in text.split("\n"):
                print_wrapped("  │ " if kind == "note" else "    ", line)
        else:
            print()
            print_wrapped("", text, "strong" if kind == "heading" else "caution")
    print(flush=True)


def _print_trial(trial: Trial) -> None:
    print()
    if trial.differences:
        rows = [(row.cells, _TONES.get(row.word)) for row in trial.differences]
        print_table(HEADINGS, rows)
        print()
    for sentence in trial.conclusion:
        print_wrapped("", sentence)
    print()


def _apply(home: Path, number: int, trial_terms: DrillTerms | None, *, dry_run: bool, yes: bool) -> None:
    from cully.improve import approval, planner

    proposal = lifecycle.require_pending(proposals.find(proposals.load(home), number))
    course = trial_terms.course(home, ROUNDS, proposal.agent) if trial_terms else None
    trials: list[Trial] = []

    def ask(prompt: str) -> str:
        chosen = planner.choose_planner()
        print(f"Asking {chosen.title} for a plan for proposal {number}…", flush=True)
        return chosen.ask(prompt)

    def show(draft: "Draft") -> None:
        _print_draft(draft)
        if course and draft.writes and agrees_to_spend(course.cost(trial=True), yes=yes):
            trials.append(course.trial(draft, print_progress))
            _print_trial(trials[0])

    def agrees() -> bool:
        if yes and not all(trial.clear_gain for trial in trials):
            print("With --try, --yes writes a plan only after a whole trial with a gain and no check worse.")
            return False
        return yes or confirm("Write this?")

    if approval.apply(home, number, ask, show=show, confirm=agrees, dry_run=dry_run):
        print_wrapped("", f"Applied proposal {number}. {wording.what_follows(proposal)}")
        print(f"`cully improve --revert {number}` takes it back.")
    else:
        print(f"{'Dry run: nothing' if dry_run else 'Nothing'} was written. Proposal {number} stays pending.")


def _revert(home: Path, number: int) -> None:
    from cully.improve.approval import revert

    kept = revert(home, number)
    print(f"Took back what proposal {number} wrote{', except for what you have changed:' if kept else '.'}")
    for line in kept:
        print(f"  {printable(line)}")


def _evaluate(home: Path, drills: DrillTerms | None, *, yes: bool, quiet: bool) -> None:
    from cully.improve.evals.runner import run_scheduled, save_drills

    results = []
    if drills:  # first, so that a refusal or a question does not come after a wait
        proposals.load(home)  # a damaged file is refused before any token is spent
        course, started = drills.course(home, rounds=1), time.time()
        results.append(result := run_drills(course, yes=yes))
        if not result.skipped:
            save_drills(home, result, started, course.rounds)
    results[:0] = run_scheduled(home)
    if quiet:
        for result in results:
            if result.agent and result.skipped:
                print_progress(f"The drills were skipped: {result.skipped}")
    else:
        for result in results:
            print_suite(result)
        print()


def _decide(home: Path, dismiss: int | None, restore: int | None) -> None:
    if dismiss is not None:
        lifecycle.dismiss(home, dismiss)
        print(f"Dismissed proposal {dismiss}. Its checks will not be proposed again.")
        print(f"`cully improve --restore {dismiss}` brings it back.")
    elif restore is not None:
        lifecycle.restore(home, restore)
        print(f"Proposal {restore} is pending again.")


@click.command("improve")
@click.option("--list", "listing", is_flag=True, help="Print the last eval, the trend and the proposals.")
@click.option("--run", is_flag=True, help="Evaluate now, and update the proposals.")
@click.option(
    "--drills", is_flag=True, help="With --run: also run the drills, which cost tokens. Asks first."
)
@click.option(
    "--apply", type=int, metavar="N", help="Ask your model for a plan, show it, and ask to write it."
)
@click.option(
    "--try", "trying", is_flag=True, help="With --apply: first run the drills with and without the plan."
)
@click.option("--dry-run", is_flag=True, help="With --apply: show the plan, and write nothing.")
@click.option(
    "--yes",
    "-y",
    is_flag=True,
    help="With --apply or --drills: write the plan and run drills without asking.",
)
@agent_option
@click.option(
    "--repeat",
    type=click.IntRange(1, MAX_REPEATS),
    metavar="N",
    help=f"Run each drill N times; by default once, and {ROUNDS} times on each side of a trial.",
)
@time_limit_option
@click.option("--dismiss", type=int, metavar="N", help="Drop proposal N.")
@click.option("--restore", type=int, metavar="N", help="Undo the drop of proposal N.")
@click.option("--revert", type=int, metavar="N", help="Take back what proposal N wrote.")
@json_option
def command(
    listing: bool,
    run: bool,
    drills: bool,
    apply: int | None,
    trying: bool,
    dry_run: bool,
    yes: bool,
    agent: str | None,
    repeat: int | None,
    time_limit: int | None,
    dismiss: int | None,
    restore: int | None,
    revert: int | None,
    as_json: bool,
) -> None:
    """Review proposed changes to Cully's own guidance.

    A failing self-evaluation becomes a proposal. In a terminal this opens a window to read, try, apply or
    drop each one. Nothing is written until you approve it, and never to a project.
    """
    numbers = [number for number in (apply, dismiss, restore, revert) if number is not None]
    printing = listing or run or as_json
    if len(numbers) + printing > 1:
        raise click.UsageError(
            "--apply, --dismiss, --restore and --revert go alone, and not with --list, --run or --json."
        )
    if drills and not run:
        raise click.UsageError("--drills goes with --run.")
    if apply is None and (dry_run or trying or (yes and not numbers and not drills)):
        raise click.UsageError(
            "--dry-run, --try and --yes go with --apply N; --yes also with --run --drills."
        )
    home, terms = cully_home(), DrillTerms(agent, repeat, time_limit)
    if any(terms) and (numbers or printing) and not (drills or trying):
        raise click.UsageError("--agent, --repeat and --time-limit go with --drills, --try or the window.")
    if run:
        _evaluate(home, terms if drills else None, yes=yes, quiet=as_json)
    if apply is not None:
        _apply(home, apply, terms if trying else None, dry_run=dry_run, yes=yes)
    elif revert is not None:
        _revert(home, revert)
    elif numbers:
        _decide(home, dismiss, restore)
    elif as_json:
        print_json(_list_json(home))
    elif printing or not can_open_window():
        _print_list(home)
    else:
        from cully.base.hang_up import end_with_terminal
        from cully.improve.window import Window

        end_with_terminal()
        Window(home, drills=lambda failed: terms.course(home, ROUNDS, failed)).run()
