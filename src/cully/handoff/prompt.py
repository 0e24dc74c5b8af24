"""The handoff: what another agent needs to carry on. Cully never guesses the task."""

from collections.abc import Iterator

from cully.agents import registry
from cully.agents.headless import escape_mentions
from cully.base.errors import CullyError
from cully.base.text import counted, printable, printable_lines
from cully.describe.health import Health
from cully.describe.loops import loop_fact
from cully.describe.status import verification_text
from cully.describe.verdict import ci_text
from cully.handoff import facts
from cully.handoff.situation import Situation

_LOOPS_NAMED = 3
TASK_LIMIT = 20_000  # the prompt is one argument, and systems limit those


def _session(health: Health) -> Iterator[str]:
    yield f"{facts.shown(registry.title(health.agent))}, {facts.session_length(health)}"
    totals = health.totals
    if totals.edits or totals.passed or totals.failed or totals.unknown:
        yield facts.work_done(health)
    if totals.saves:
        yield f"It saved {counted(totals.saves, 'note')} to memory"
    if health.partial:
        yield f"The record is partial: {'; '.join(health.partial)}"


def _git(situation: Situation) -> Iterator[str]:
    if git := situation.git:
        yield f"Branch: {facts.position(git)}"
        yield facts.diff_stat(situation.worktree, git) if git.changes else "Nothing is uncommitted"


def _verification(situation: Situation) -> Iterator[str]:
    if situation.health and situation.health.verification:
        yield verification_text(situation.health.verification)
    if verdict := situation.verdict:
        yield facts.verdict_line(verdict)
        yield from facts.missing_lines(verdict)


def _problems(situation: Situation) -> Iterator[str]:
    if health := situation.health:
        for loop in health.active_loops[:_LOOPS_NAMED]:
            yield f"Loop: {loop_fact(loop)}"
        if health.ci and health.ci.state == "failed":
            yield ci_text(health.ci)
    if failing := situation.failing:
        yield facts.failing_checks(failing)
    yield from facts.conflicts(situation.git)


def _next_steps(health: Health | None, *, has_task: bool) -> Iterator[str]:
    if has_task:
        yield "Call cully_context with no query to recover earlier decisions; cully_get reads a note whole."
    else:
        yield (
            "Call cully_context with no query to recover the task and earlier decisions; cully_get reads a "
            "note whole. If no note says what the task is, ask the user."
        )
    yield "Verify the current state with the project's checks (`cully check`) before you change anything."
    if health and health.active_loops:
        yield "Read the first failure before you edit. Repeating the last attempts has not helped."
    yield "Save progress with cully_log after each decision, and before you stop."


def write_handoff(situation: Situation, task: str | None = None) -> str:
    """Only sections that have data. It is safe in a terminal, and as any agent's prompt."""
    health, task = situation.health, (task or "").strip()
    if len(task) > TASK_LIMIT:
        raise CullyError(
            f"The task is longer than {TASK_LIMIT:,} characters.", "Put it in a file, and name that."
        )
    sections = {
        "Previous session": _session(health) if health else (),
        "Git": _git(situation),
        "Changed files": facts.changed_files(situation),
        "Other files that the session edited" if situation.git else "Files that the session edited": (
            facts.other_edited_files(situation)
        ),
        "Verification": _verification(situation),
        "Open problems": _problems(situation),
    }
    # An agent may take a first character such as `#`, `/` or `!` for a command.
    blocks = [f"Cully handoff: you are taking over work in {facts.shown(situation.worktree.name or '/')}."]
    if task:
        blocks.append(f"## The task, in the user's words\n{printable_lines(task)}")
    for heading, lines in sections.items():
        if items := [f"- {printable(line)}" for line in lines]:
            blocks.append("\n".join([f"## {heading}", *items]))
    steps = [f"{number}. {step}" for number, step in enumerate(_next_steps(health, has_task=bool(task)), 1)]
    blocks.append("\n".join(["## What to do next", *steps]))
    return escape_mentions("\n\n".join(blocks))
