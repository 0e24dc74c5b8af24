"""What a script printed about the commands that it ran or polled, where Codex kept no record of them.

Each `text(...)` in a script prints one part. The script itself says which parts are its own words, such as
`exit:${r.exit_code}`, so no wording is assumed.
"""

import re
from collections.abc import Iterator

from cully.agents.codex import results
from cully.agents.codex.results import Outcome
from cully.agents.codex.scripts import STRING, unquoted
from cully.agents.fields import text_at

_TERM = rf"(?:{STRING}|[\w.\[\]]++)"
_PRINT = re.compile(rf"\btext\(\s*+({_TERM}(?:\s*+\+\s*+{_TERM})*+)\s*+\)", re.DOTALL)
_HOLE = re.compile(r"\$\{([^{}]*+)\}")
_FIELDS = {
    "exit_code": r"-?\d{1,10}|undefined|null",
    "session_id": r"\d{1,20}|undefined|null",
    "output": ".*",
}
_OTHER_HOLES = 2
_PRINTS_OUTPUT = re.compile(r"\.output\s*+[)}+]")
_ANY_ORDER = re.compile(r"\basync\b|\.(?:then|sort|reverse|filter|race|any)\(")
_YIELD = re.compile(r"""\byield_time_ms["']?\s*+:\s*+(\d{1,10})""")
_USUAL_YIELD_MS, _LONGEST_YIELD_MS = 10_000, 30_000
_SHORTEST_POLL_MS = 5_000
_TYPES = re.compile(r"""\bchars["']?\s*+:\s*+(?!["'`]{2})""")
_ROUNDING_SECONDS = 0.1
_INTERRUPT = re.compile(r"\\u0003|\\x03")

NOTHING = Outcome(None, "", cut=True)


def printed_outcomes(
    source: str, parts: list[str], count: int, seconds: float, polled: str | None = None
) -> list[Outcome]:
    """One for each of the script's `count` calls. `polled` is the process, if its one call is a poll."""
    if count > 1 and _ANY_ORDER.search(re.sub(STRING, "", source)):
        return [NOTHING] * count
    whole = [outcome for part in parts if (outcome := _whole_result(part, source))]
    if len(whole) == count:
        return whole
    labels = list(_labels(source))
    calls = _by_call(parts, labels, count)
    if calls is None:
        return [NOTHING] * count
    in_time = seconds + _ROUNDING_SECONDS < _patience(source, polled)
    names_running = any("session_id" in label.groupindex for label in labels)
    partial = not _PRINTS_OUTPUT.search(source) or bool(polled and _INTERRUPT.search(source))
    found = []
    for fields in calls:
        code, process = _number(fields.get("exit_code")), _number(fields.get("session_id"))
        over = not process and bool(code or names_running or in_time)
        outcome = results.told(
            int(code) if code else None, fields["output"], None if over else process or polled
        )
        found.append(outcome._replace(cut=outcome.cut or partial or not (over or outcome.process)))
    return found


def _patience(source: str, polled: str | None) -> float:
    """The seconds after which a call returns, whether or not its command is over."""
    wait = min(map(int, _YIELD.findall(source)), default=0 if polled else _USUAL_YIELD_MS)
    if polled and not _TYPES.search(source):
        wait = max(wait, _SHORTEST_POLL_MS)
    return min(wait, _LONGEST_YIELD_MS) / 1000


def _number(printed: str | None) -> str | None:
    return None if printed in ("undefined", "null") else printed


def _whole_result(part: str, source: str) -> Outcome | None:
    result = results.json_object(part)
    if "wall_time_seconds" not in result and not ("exit_code" in result and ".exit_code" in source):
        return None
    code, process = results.exit_code(result), result.get("session_id")
    if code is None and process is None:
        return None
    outcome = results.told(code, text_at(result, "output"), None if process is None else str(process))
    return outcome if "output" in result else outcome._replace(cut=True)


def _labels(source: str) -> Iterator[re.Pattern[str]]:
    """A pattern for each print that has words of the script's own."""
    for printed in _PRINT.findall(source):
        terms = re.findall(_TERM, printed, re.DOTALL)
        template = "".join(unquoted(term) if term[0] in "\"'`" else f"${{{term}}}" for term in terms)
        pieces = _HOLE.split(template)
        words, fields = pieces[::2], [hole.rpartition(".")[2].strip() for hole in pieces[1::2]]
        known = [field for field in fields if field in _FIELDS]
        if "".join(words).strip() and len(set(known)) == len(known) >= len(fields) - _OTHER_HOLES:
            holes = [f"(?P<{name}>{_FIELDS[name]})" if name in _FIELDS else r"[^\n]{0,40}" for name in fields]
            pattern = "".join(re.escape(word) + hole for word, hole in zip(words, [*holes, ""], strict=True))
            yield re.compile(pattern, re.DOTALL)


def _by_call(parts: list[str], labels: list[re.Pattern[str]], count: int) -> list[dict[str, str]] | None:
    """The fields printed for each call. None if there is no telling which call printed what."""
    printed = []
    for part in parts:
        match = next(filter(None, (label.fullmatch(part) for label in labels)), None)
        if fields := match.groupdict() if match else {"output": part}:
            printed.append(fields)
    if count == 1:
        output = "".join(fields.get("output", "") for fields in printed)
        return [{name: value for fields in printed for name, value in fields.items()} | {"output": output}]
    calls: list[dict[str, str]] = []
    for fields in printed:
        if not calls or fields.keys() == printed[0].keys():
            calls.append(fields)
        elif fields.keys().isdisjoint(calls[-1]):
            calls[-1] = calls[-1] | fields
        else:
            return None
    return calls if len(calls) == count and all("output" in fields for fields in calls) else None
