"""What a call showed of checks that ran elsewhere: in CI, through `gh`, or in a Git hook."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from cully.journal.event import CiState

_KEPT = 200_000
_GH = re.compile(
    r"(?:^|[;&|(\n]|\b(?:do|then|until|while|timeout \S+|rtk) )"
    r" *(?:\w+=\S* +)*gh +(pr +checks|run +\w+)([^;&\n]*)"
)
_STATES: dict[str, CiState] = {
    **dict.fromkeys(("fail", "failure", "timed_out", "startup_failure", "error", "x", "❌"), "failed"),
    **dict.fromkeys(("pending", "queued", "in_progress", "waiting", "*", "⏳"), "pending"),
    **dict.fromkeys(("pass", "success", "✓", "✅"), "passed"),
}
_CHECK_ROW = re.compile(r"(?m)^[^\t\n]+\t(pass|fail|pending)\t")
_RUN_ROW = re.compile(r"(?m)^(completed|in_progress|queued|waiting|pending)\t(\w*)\t([^\t\n]*)")
_RUN_HEADING = re.compile(r"(?m)^([X✓*]) \S.* · \d+\r?$|completed with '(\w+)'")
_SUMMARY = re.compile(r"(\d+) failing, (\d+) successful,.* (\d+) pending")
_PICTURED_RUN = re.compile(r"(?m)^ +([✅❌⏳]) .* \[\d+\]$")
_HOOK_PASSED = re.compile(
    r"(?m)\.{3}Passed\r?$|^summary: \(done|^(?:✔|✓|\[COMPLETED\]|\[SUCCESS\])"
    r".{0,40}(?i:test|lint|check|tasks|tsc)"
    r"|\b[1-9]\d* pass(?:ed|ing)?\b|^All checks passed|^test result: ok|^ok +\t|^OK\r?$|^Success: no issues"
    r"|^Checked \d+ files"
)


def _worst(words: list[str]) -> CiState | None:
    seen = {_STATES.get(word.lower()) for word in words}
    return next((state for state in _STATES.values() if state in seen), None)


def _json_values(output: str) -> Iterator[Any]:
    for start in list(re.finditer(r"(?m)^[\[{]", output))[-20:]:
        with contextlib.suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(output, start.start())[0]


def _in_json(value: Any) -> CiState | None:
    entries = [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]
    if entries and not {"bucket", "state"} & entries[0].keys():  # runs: those of the newest commit
        same = next((key for key in ("headSha", "displayTitle") if key in entries[0]), None)
        entries = [entry for entry in entries if entry.get(same) == entries[0][same]] if same else entries[:1]
    jobs = [job for entry in entries if isinstance(entry.get("jobs"), list) for job in entry["jobs"]]
    keys = ("bucket", "state", "conclusion", "status")
    return _worst(
        [str(entry.get(key)) for entry in (*entries, *jobs) if isinstance(entry, dict) for key in keys]
    )


def _in_text(asked: str, output: str) -> CiState | None:
    if asked.startswith("pr"):
        if counts := _SUMMARY.findall(output):
            return _worst(
                [
                    word
                    for word, count in zip(("fail", "pass", "pending"), counts[-1], strict=True)
                    if int(count)
                ]
            )
        # `--watch` prints the table again and again.
        return _worst(
            _CHECK_ROW.findall(output.rpartition("Refreshing checks status")[2].strip().rpartition("\n\n")[2])
            or _CHECK_ROW.findall(output)
        )
    if rows := _RUN_ROW.findall(output):
        newest = [row for row in rows if row[2] == rows[0][2]] if asked.endswith("list") else rows[-1:]
        return _worst([word for row in newest for word in row[:2]])
    if headings := _RUN_HEADING.findall(output):
        return _worst(list(headings[-1]))
    return _worst(_PICTURED_RUN.findall(output)[:1] or output.split()[-1:] * (len(output.split()) <= 2))


def ci_state(command: str, output: str) -> CiState | None:
    """From the output alone: `gh` also exits 1 when it cannot reach its server."""
    call = _GH.search(command) if "gh " in command else None
    if not call or not output:
        return None
    asked, rest = call[1], call[2]
    if asked.split()[1] not in ("checks", "view", "watch", "list") or re.search(r" (?:--status|-s)\b", rest):
        return None
    if "--log" in rest:
        return (
            "failed"
            if "--log-failed" in rest and re.search(r"(?m)^[^\t\n]+\t[^\t\n]+\t", output[:_KEPT])
            else None
        )
    text = output[-_KEPT:]
    state = next(filter(None, map(_in_json, reversed(list(_json_values(text))))), None) or _in_text(
        asked, text
    )
    hides_failures = (
        re.search(r"\| *(?:grep|rg|awk)\b|select\(", rest) and '"conclusion":"success"' not in text
    )
    return None if state == "passed" and hides_failures else state


def hook_ran_checks(output: str) -> bool:
    """For a commit or push that went through, and whose line has no check of its own."""
    before_the_commit = re.split(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] ", output[-_KEPT:], maxsplit=1)[0]
    return _HOOK_PASSED.search(before_the_commit) is not None
