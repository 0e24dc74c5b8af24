"""Captured payloads, what a decoder makes of them in a few words, and payloads from a stranger future."""

import copy
import json

from cully.agents import reports


def load(folder):
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}


def brief(report):
    """`edit app.py failed`, `shell 3`, `waiting`."""
    match report:
        case reports.ShellCall():
            return f"shell {report.exit_code}"
        case reports.ShellStart():
            return "start"
        case reports.FileCall():
            words = [report.op, *(path.rpartition("/")[2] for path in (report.path, report.to) if path)]
        case reports.MemoryCall():
            words = [report.op]
        case reports.OtherCall():
            words = [report.kind]
        case reports.StateChange():
            return report.state
        case reports.ContextUse():
            return f"context {report.percent and round(report.percent)}"
        case reports.Milestone():
            return report.note
        case _:
            return type(report).__name__.lower()
    return " ".join(words) + ("" if report.ok else " failed")


def decoded(decoder, *payloads):
    found = [report for payload in payloads for report in decoder.decode(payload)]
    return [brief(report) for report in (*found, *decoder.flush())]


def _places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from _places(child, (*path, key))


def mangled(payload):
    """The payload with each field in turn replaced by a value of every other type."""
    for *parents, last in _places(payload):
        for stranger in (None, True, -1, 10**400, float("nan"), "", "\0", [], [[1]], {}, {"a": {}}):
            changed = holder = copy.deepcopy(payload)
            for key in parents:
                holder = holder[key]
            holder[last] = stranger
            yield changed


def survives_mangling(decoder, payloads):
    """Whether every report still has a value that the journal can take."""
    for payload in payloads:
        for changed in mangled(payload):
            for report in decoder.decode(changed):
                if isinstance(report, reports.ShellCall) and type(report.exit_code) not in (int, type(None)):
                    return False
                if not all(
                    isinstance(getattr(report, name, ""), str) for name in ("command", "output", "path")
                ):
                    return False
            decoder.can_nudge(changed)
            json.dumps(decoder.reply(changed, None))
    return True
