"""What the commands around a check left in the output: an `echo`, a complaint, a commit."""

import re
from dataclasses import dataclass, field

from cully.shell.judge.flow import STATUS, Observed
from cully.shell.judge.output import LINE_CHARS, SHORT_OUTPUT, Output, lines_with
from cully.shell.parse.syntax import MARK
from cully.shell.roles.filters import SCREEN
from cully.shell.roles.plan import LinePlan, Step
from cully.shell.roles.programs import COMPLAINING, subcommand

_COMMITTED = re.compile(r"^\[[^\n\]]{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE)
_QUIET = re.compile(r"-[a-z]*q[a-z]*|--quiet")
_TRACES = {
    "commit": re.compile(
        rf"{_COMMITTED.pattern}|^ \d+ files? changed|^ (?:create|delete) mode |^ok |^Parent commit",
        re.MULTILINE,
    ),
    "push": re.compile(
        r"^ [ *+] .* -> \S|^Everything up-to-date|set up to track|^Changes to push", re.MULTILINE
    ),
}
_REFUSED = {
    "commit": re.compile(
        r"^(?:(?:nothing|no changes) (?:added )?to commit|husky - [\w-]+ (?:script failed|hook exited)"
        r"|Author identity unknown|Aborting commit|error: gpg failed|fatal: failed to write commit)",
        re.MULTILINE,
    ),
    "push": re.compile(
        r"^(?: ! \[(?:remote )?rejected\]|error: failed to push|fatal: (?:The current branch"
        r"|No configured push"
        r"|unable to access|Could not read from remote|Authentication failed|'\S+' does not appear))",
        re.MULTILINE,
    ),
}


@dataclass(slots=True)
class Echoes:
    facts: Observed
    places: dict[int, tuple[int, int]] = field(default_factory=dict)
    """Where the lines of `echo` steps are. They divide the output among the other steps."""

    def span(self, first: int, last: int, length: int) -> tuple[int, int]:
        """The part of the output that the steps from `first` to `last` can have written."""
        start = max((end for index, (_, end) in self.places.items() if index < first), default=0)
        return start, min(
            (begin for index, (begin, _) in self.places.items() if index > last), default=length
        )


def routine_outcomes(plan: LinePlan, text: str) -> dict[int, bool]:
    """`cd`, `echo` and `tail` succeed unless they complain."""
    outcomes = {}
    for step in plan.steps:
        call = step.call
        if not call.words:
            outcomes[step.index] = True
        elif (
            call.program in COMPLAINING
            and not step.check
            and "grep" not in call.program
            and call.program != "rg"
        ):
            names = [call.program] if call.program not in (".", "source") else ["source", *call.arguments[:1]]
            unheard = step.errors.target != SCREEN and call.program not in ("echo", "printf")
            if not unheard and not any(f"{name}:" in text for name in names):
                outcomes[step.index] = True
        elif step.role == "filter" and _found_a_match(plan, step, text):
            outcomes[step.index] = True
    return outcomes


def _found_a_match(plan: LinePlan, grep: Step, text: str) -> bool:
    """A `grep` that printed something exited 0, which leaves a failure under `pipefail` to the check."""
    printers = [step for step in plan.steps if step.prints and step.role != "filter"]
    if len(printers) != 1 or text.strip() in ("", "0") or f"{grep.call.program}:" in text:
        return False
    return grep.index == printers[0].index + 1 and (printers[0].errors.selects or text.strip().isdigit())


def read_echoes(plan: LinePlan, output: Output, routine: Observed, *, complete: bool) -> Echoes:
    marks = Echoes(Observed(routine.succeeded, dict(routine.outcomes)))
    echoes: dict[str, list[Step]] = {}
    for step in plan.steps:
        if message := _message(step):
            echoes.setdefault(message, []).append(step)
    if echoes:
        _note_echoes(plan, output, marks, echoes, complete=complete)
    _note_shipments(plan, output.text, marks.facts)
    return marks


def _note_echoes(
    plan: LinePlan, output: Output, marks: Echoes, echoes: dict[str, list[Step]], *, complete: bool
) -> None:
    last_printer = max(
        (step.index for step in plan.steps if step.prints and step.role != "setup"), default=-1
    )
    whole = not output.gapped and output.text.count("\n") < SHORT_OUTPUT
    for message, steps in echoes.items():
        found = _occurrences(message, output.text)
        if found is None:
            continue
        if len(steps) == 1 and len(found) > 1 and steps[0].rounds == 1:
            # A runner printed the same words. Only at the very end is it clear which line is the echo's.
            at_end = steps[0].index > last_printer and not output.text[found[-1][1] :].strip()
            found = found[-1:] if at_end else []
            if not found:
                continue
        for position, step in enumerate(steps):
            plain = not step.out.filters and step.rounds == 1 and not step.background
            if not found and plain and complete and (whole or step.index > last_printer):
                marks.facts.skipped |= 1 << step.index
            elif len(found) == len(steps) or (found and len(steps) == 1):
                _note(marks, step, found[position], plain=plain)
    places = sorted(marks.places.items())
    if [place for _, place in places] != sorted(place for _, place in places):
        marks.places = {}


_Occurrence = tuple[int, int, list[tuple[str, bool]]]


def _note(marks: Echoes, step: Step, occurrence: _Occurrence, *, plain: bool) -> None:
    start, end, statuses = occurrence
    marks.facts.ran |= 1 << step.index
    if step.rounds == 1:
        marks.facts.printed[step.index] = statuses
    if plain:
        marks.places[step.index] = (start, end)


def _message(step: Step) -> str:
    """The last line that an `echo` prints."""
    if step.role != "setup" or step.out.target != SCREEN or step.call.program not in ("echo", "printf"):
        return ""
    words = [word for word in step.call.arguments if word not in ("-e", "-E")]
    text = " ".join(words)
    if step.call.program == "printf" and words:
        text = words[0]
        for value in words[1:8]:
            text = re.sub("%[sd]", value.replace("\\", "\\\\"), text, count=1)
    if "-n" in words or len(text) > 200:
        return ""
    return text.replace("\\n", "\n").strip().rpartition("\n")[2].strip()


def _occurrences(message: str, text: str) -> list[_Occurrence] | None:
    """None for a message that cannot be told from other lines."""
    pieces = message.split(MARK)
    literals, expansions = pieces[::2], pieces[1::2]
    statuses = [
        name for name in expansions if re.search(r"(?i)\?|status|\b(?:rc|ec|code|exit\w*|ret)\b", name)
    ]
    statuses = [name for name in statuses if STATUS.fullmatch(name)]
    cue = max(literals, key=len).strip()
    if "\\" in message or len(expansions) - len(statuses) > 2 or not (cue or expansions == statuses):
        return None
    source = "".join(
        re.escape(piece) if index % 2 == 0 else r"(\d{1,3})" if piece in statuses else ".*"
        for index, piece in enumerate(pieces)
    )
    starts = lines_with(cue, text) if cue else (line.start() for line in re.finditer(r"(?m)^\d{1,3}\b", text))
    found: list[_Occurrence] = []
    for start in sorted(starts):
        line = text[start : start + LINE_CHARS].partition("\n")[0].rstrip()
        if not expansions:
            if line == message:
                found.append((start, start + len(line), []))
        elif match := re.fullmatch(source, line):
            zeros = [(name, int(value) == 0) for name, value in zip(statuses, match.groups(), strict=False)]
            found.append((start, start + len(line), zeros))
    # zsh prints nothing for PIPESTATUS, so the line's absence does not mean that the echo was skipped.
    return found if found or not statuses else None


def _note_shipments(plan: LinePlan, text: str, facts: Observed) -> None:
    shipping = [(step, step.ships) for step in plan.steps if step.ships]
    verbs = [verb for _, verb in shipping]
    for step, verb in shipping:
        if verbs.count(verb) > 1:
            continue
        if verb == "commit" and _COMMITTED.search(text):
            facts.outcomes[step.index] = True
        elif verb == "commit" and any(subcommand(other.call) == "status" for other in plan.steps):
            continue  # `git status` says "nothing to commit" too
        elif _REFUSED[verb].search(text):
            facts.outcomes[step.index] = False
        else:
            continue
        facts.ran |= 1 << step.index


def went_through(step: Step, text: str, *, line_failed: bool) -> bool:
    """For a commit or push whose own exit code is not known. It says so when it works, if it can be heard."""
    if _TRACES[step.ships].search(text):
        return True
    unheard = step.out.target != SCREEN or step.out.selects or any(map(_QUIET.fullmatch, step.call.arguments))
    return not line_failed and (unheard or step.ships == "push" or not text.strip())
