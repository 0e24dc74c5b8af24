"""The summaries that 0.1.0 and 0.2.0 stored, as today's. They were a copy of the tracker's state."""

from collections.abc import Iterator
from typing import Any

Fields = dict[str, Any]
_TICK = 0.0001


def _streak(old: Fields) -> Fields:
    failures = [[f["step"], f["time"], f["edits"], f["failing"], f.get("names", [])] for f in old["recent"]]
    kept = {name: old[name] for name in ("repeats", "first_edits", "command", "check", "view")}
    return kept | {"loop": old["loop"] or 0, "failures": failures, "hash": old["line"]}


def _runs(verifier: Fields, observed: Fields) -> list[Fields]:
    """0.1.0 kept only the failures that stood, and the passes since the last edit."""
    runs, last = list(observed.get("runs", ())), verifier["last"]
    known = {(run["check"]["hash"], run["check"]["result"]) for run in runs}
    checks = [*verifier["failing"].values(), *verifier["passed"].values()]
    for check in (check for check in checks if last and (check["hash"], check["result"]) not in known):
        is_last = (check["command"], check["result"]) == (last["command"], last["result"]) and not known
        time, call = (last["started"], last["call"]) if is_last else (last["started"] - _TICK, check["hash"])
        runs.append(
            {"check": check, "time": time, "call": call, "edits": last["edits_covered"], "tree": last["tree"]}
        )
    return sorted(runs, key=lambda run: run["time"])


def _worktree_events(verifier: Fields, observed: Fields, latest: float) -> Iterator[Fields]:
    runs, last, edits = _runs(verifier, observed), verifier["last"] or {}, 0
    for call in dict.fromkeys(run["call"] for run in runs):
        first, *_ = line = [run for run in runs if run["call"] == call]
        if first["edits"] > edits:
            yield {"time": first["time"] - _TICK, "kind": "edit", "count": first["edits"] - edits}
        edits, results = max(edits, first["edits"]), {run["check"]["result"] for run in line}
        result = next(result for result in ("failed", "unknown", "passed") if result in results)
        step = {"time": first["time"], "call": call, "pending": first.get("pending", False)}
        result = last["result"] if call == last.get("call") else result
        yield step | {"kind": "check", "result": result, "checks": [run["check"] for run in line]}
        if first["tree"]:
            saw: Fields = {
                name: first[name] for name in ("tree", "code", "suppressions", "partly") if name in first
            }
            yield {"time": first["time"], "kind": "tree", "call": call, "untouched": True, **saw}
    if verifier["edits"] > edits:
        edit = {"time": verifier["edit_times"][-1], "kind": "edit", "count": verifier["edits"] - edits}
        yield edit | {"path": observed.get("edited_path"), "lines": verifier.get("blame", {}).get("lines")}
    if verifier["tree"] or observed.get("blind"):
        look = {"tree": verifier["tree"], "content": observed.get("tree"), "blind": observed.get("blind")}
        yield {"time": latest, "kind": "tree", **look}


def _events(old: Fields) -> Iterator[Fields]:
    latest, verifiers = old["latest"], old["verifiers"]
    for name in sorted(verifiers, key=lambda name: name == old["verifying"]):
        for event in _worktree_events(verifiers[name], old.get("observed", {}).get(name, {}), latest):
            yield event | {"worktree": name or None, "required": old.get("required", [])}
    if loss := old.get("loss"):
        yield {"time": loss["time"], "kind": "gap", "reason": loss["reason"].replace("silenced", "late")}
    if ci := old.get("ci"):
        yield {"time": ci["time"], "kind": "other", "ci": ci["state"]}
    yield from ({"time": latest, "kind": "dismissal", "hash": name} for name in old["dismissed"])
    yield {
        "time": latest,
        "kind": "context",
        "percent": old["context_percent"],
        "limits": old.get("limits", []),
    }


def _last_events(old: Fields) -> Iterator[Fields]:
    if old["activity"]:
        since = {"time": old["activity_since"]}
        yield since | {"kind": "other", "worktree": old["worktree"] or None}
        state = {"state": old["activity"], "actor": old["waiter"], "stop": old.get("stop")}
        yield since | state | {"kind": "state", "awaits": old.get("awaits")}
    if old["silenced"]:
        yield {"time": old["latest"], "kind": "gap", "reason": "silenced"}


def upgraded(old: Fields) -> Fields:
    loops, verifiers = old["loops"], old["verifiers"].items()
    return {
        "counts": old["totals"] | {"loops": loops["total"], "context_resets": old["context_resets"]},
        "gaps": old["gaps"],
        "streaks": {key: _streak(streak) for key, streak in (loops["commands"] | loops["cycles"]).items()},
        "shipped": {
            name: [shipped["how"], shipped["status"], shipped["time"], shipped.get("probe")]
            for name, verifier in verifiers
            if (shipped := verifier["shipped"])
        },
        "rounds": {name: verifier["rounds"]["by_file"] for name, verifier in verifiers},
        "events": [*sorted(_events(old), key=lambda event: event["time"]), *_last_events(old)],
    }
