"""Loops, and the journal's other notes, in words."""

from cully.insight.loops import EDIT_CYCLES, Loop
from cully.journal.event import Event

_NOTES = {"cleared": "Conversation cleared", "compacted": "Conversation compacted"}


def _counts_text(failing: tuple[int, ...]) -> str:
    return f" (failing tests {' → '.join(map(str, failing))})" if len(failing) > 1 else ""


def loop_fact(loop: Loop, repeated: str = "command") -> str:
    if loop.rule == EDIT_CYCLES:
        fact = f"an edit was followed by a failed check {loop.repeats} times"
    else:
        fact = f"the same {repeated} failed {loop.repeats} times{' after edits' if loop.after_edits else ''}"
    return fact + _counts_text(loop.failing)


def loop_detail(loop: Loop) -> str:
    """Which command it is, and whether it is getting anywhere."""
    progress = {True: "the same failure each time", False: "the failures keep changing", None: ""}
    how = "only old failures" if loop.old else progress[loop.same_failure]
    return ", ".join(filter(None, (loop.command, how)))


def loop_line(loop: Loop) -> str:
    return " · ".join(filter(None, (loop_fact(loop), loop_detail(loop))))


def noted_loop(note: Event) -> Loop:
    rule, repeats = note.rule or "", note.count or 0
    return Loop(
        0, rule, repeats, note.after_edits, note.command, note.failing, same_failure=note.same_failure
    )


def loop_message(loop: Loop) -> str:
    """The sentence stays the same for every loop of a rule; the runner's counts follow it."""
    advice = (
        f"Inspect the first failure before {'editing again' if loop.after_edits else 'running it again'}."
    )
    fact = loop_fact(loop._replace(failing=()))
    return f"Cully noticed something: {fact}. {advice}{_counts_text(loop.failing)}"


def note_text(note: Event) -> str:
    if note.note == "loop":
        return f"Loop: {loop_line(noted_loop(note))}"
    if note.note == "nudge":
        return f"Told the agent of {'the loop' if note.rule == 'loop' else 'a hidden failure'}"
    if note.note == "gate" and note.hash:
        return "Sent the agent back: tests were weakened"
    if note.note == "gate":
        return f"Sent the agent back{' again' if (note.count or 1) > 1 else ''}: its work was not verified"
    return _NOTES.get(note.note or "", "Note")
