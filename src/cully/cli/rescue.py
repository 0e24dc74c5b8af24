"""`cully rescue`: evidence and recovery steps for a stuck session, then a model's opinion."""

import contextlib
import itertools
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from cully.agents import registry
from cully.base.text import printable
from cully.cli.common import cwd_option, paint, print_wrapped, session_option


@contextlib.contextmanager
def _progress(title: str, time_limit: float) -> Iterator[None]:
    """On stderr: a line that counts the seconds in a terminal, and one plain line elsewhere."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        print(f"Asking {title}, for up to {time_limit:g} seconds...", file=sys.stderr, flush=True)
        yield
        return
    done, began = threading.Event(), time.monotonic()

    def spin() -> None:
        for frame in itertools.cycle("|/-\\"):
            waited = time.monotonic() - began
            line = f"{frame} Asking {title}: {waited:.0f}s of {time_limit:g}s (Ctrl+C skips it)"
            print(f"\r{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
            if done.wait(0.15):
                return

    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    try:
        yield
    finally:
        done.set()
        spinner.join()
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _print_numbered(steps: Iterable[str]) -> None:
    for number, step in enumerate(steps, 1):
        print_wrapped(f"  {number}. ", step)


def _print_unavailable(*sentences: str) -> None:
    print(paint("Advisor unavailable", "strong"))
    for sentence in (*filter(None, sentences), "The evidence and recovery steps above still stand."):
        print_wrapped("  ", printable(sentence))


def _consult(name: str | None, question: str, context_percent: int | None) -> None:
    from cully.agents.headless import HeadlessError
    from cully.ask.question import ask, choose_agent
    from cully.handoff.rescue import TIME_LIMIT
    from cully.handoff.rescue_reply import read_reply

    try:
        agent = choose_agent(name)
        with _progress(agent.TITLE, TIME_LIMIT):
            reply = ask(agent, question, time_limit=TIME_LIMIT)
    except HeadlessError as error:
        _print_unavailable(error.message, error.next_step)
        return
    if not (advice := read_reply(reply, context_percent)):
        _print_unavailable(f"{agent.TITLE} gave no usable answer: it was {'nonsense' if reply else 'empty'}.")
        return
    print(
        paint("Advisor", "strong"), paint(f"({agent.TITLE}, from the evidence and file names only)", "quiet")
    )
    if not advice.as_asked:
        print_wrapped("  ", "Its answer is not a probable cause with next steps, and may be nonsense:")
    print_wrapped("  ", f"Probable cause: {advice.cause}" if advice.as_asked else advice.cause)
    _print_numbered(advice.steps)


@click.command()
@click.option("--no-ai", is_flag=True, help="Print the evidence and steps, and ask no model.")
@click.option(
    "--agent",
    type=click.Choice(registry.NAMES, case_sensitive=False),
    help="The agent to ask. By default, the first one installed.",
)
@session_option
@cwd_option
def command(no_ai: bool, agent: str | None, session_id: str | None, cwd: Path) -> None:
    """Get evidence and recovery steps for a stuck session.

    Then one of your agents is asked for a probable cause, for up to 90 seconds and without tools. It gets
    the printed evidence and file names, never file contents.
    """
    from cully.handoff.rescue import evidence, question, recovery_steps
    from cully.handoff.situation import read_situation

    situation = read_situation(cwd, session_id)
    facts = evidence(situation, newest=session_id is None)
    print(paint("Evidence", "strong"))
    for fact in facts:
        print_wrapped("  - ", fact)
    print(f"\n{paint('Recovery steps', 'strong')}")
    _print_numbered(recovery_steps(situation))
    if not no_ai:
        print(flush=True)
        _consult(
            agent, question(situation, facts), situation.health.context_percent if situation.health else None
        )
