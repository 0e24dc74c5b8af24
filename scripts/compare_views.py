"""Look for a session of which report, timeline, status and replay say different things.

    python scripts/compare_views.py [FOLDER]...

It reads the sessions of each folder's repository in the Cully directory, and exits 1 on a disagreement.
"""

import contextlib
import io
import json
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from cully.cli import replay, report, status, timeline


def printed(view: Any, *words: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        view.command.main(list(words), standalone_mode=False)
    return output.getvalue()


def figures(told: dict[str, Any], verdict: str | None, branch: str | None) -> dict[str, Any]:
    checks = {result: told["checks"][result] for result in ("passed", "failed", "unknown")}
    return {"ended": verdict, "branch": branch, "edits": told["edits"], "loops": told["loops"], **checks}


def of_session(folder: str, reported: dict[str, Any], listed: dict[str, Any]) -> Iterator[str]:
    words = ("--cwd", folder, "--session", reported["session"], "--json")
    now, played = (json.loads(printed(view, *words)) for view in (status, replay))
    summary, expected = played["summary"], figures(reported, reported["verdict"], reported.get("branch"))
    steps = Counter(step["result"] for step in played["steps"] if step["kind"] == "check")
    others = {
        "timeline": figures(listed, listed["verdict"], listed.get("branch")),
        "status": figures(now, now["ended"], now.get("branch")),
        "replay": figures(summary, summary["ended"], played["session"].get("branch")),
    }
    if not any("folded" in reason for reason in played["partial"]):
        others["replay's steps"] = expected | {name: steps[name] for name in ("passed", "failed", "unknown")}
    yield from (
        f"{view} has {found}, the report {expected}" for view, found in others.items() if found != expected
    )
    if now["verdict"] != summary["verdict"]:
        yield f"today's verdict is {now['verdict']} in status, and {summary['verdict']} in the replay"
    if summary["verdict"] == summary["ended"] == "failing" and not any(
        word in summary["headline"] for word in ("failing", "looping")
    ):
        yield f"it ended failing, and its replay leads with: {summary['headline']}"


def of_repository(folder: str) -> Iterator[str]:
    review = json.loads(printed(report, "--cwd", folder, "--since", "all", "--json"))
    listing = json.loads(printed(timeline, "--cwd", folder, "--all", "--json"))["sessions"]
    listed, totals = {each["session"]: each for each in listing}, review["totals"]
    ended = [each for each in review["sessions"] if not each["running"]]
    print(f"{folder}: {len(ended):,} sessions")
    if listed.keys() != {each["session"] for each in review["sessions"]}:
        yield "the report and the timeline list different sessions"
    for each in ended:
        yield from (
            f"{each['session']}: {fault}" for fault in of_session(folder, each, listed[each["session"]])
        )
    judged = {each["session"]: each["verdict"] for each in ended if each["changed_code"]}
    found = {finding["kind"]: set(finding["sessions"]) for finding in review["findings"]}
    if Counter(judged.values()) != Counter(totals["verdicts"]):
        yield "the verdicts do not add up"
    if found.get("ended-unverified", set()) != {
        s for s, name in judged.items() if name in ("failing", "unverified")
    }:
        yield "the finding names other sessions than ended failing or unverified"
    for part in ("sessions", "weeks", "agents"):
        if sum((Counter(each["checks"]) for each in review[part]), Counter()) != Counter(totals["checks"]):
            yield f"the checks of the {part} do not add up"


if __name__ == "__main__":
    faults = [fault for folder in sys.argv[1:] or ["."] for fault in of_repository(folder)]
    print(*faults, f"Disagreements: {len(faults):,}", sep="\n")
    sys.exit(bool(faults))
