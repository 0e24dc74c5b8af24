import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cully.base.text import counted
from cully.cli.common import Tone, cwd_option, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.tree.project import find_project

if TYPE_CHECKING:
    from cully.agents.adapter import Finding

_CLOSED_SHOWN = 5
_MARKS: dict[bool | None, tuple[str, Tone | None]] = {
    True: ("✓", None),
    False: ("✕", "bad"),
    None: ("·", "quiet"),
}


def _print_finding(ok: bool | None, topic: str, detail: str, fix: str = "") -> None:
    mark, tone = _MARKS[ok]
    print_wrapped(f"  {mark} {topic:<10} ", detail, tone)
    if fix:
        print_wrapped(" " * 15, fix)


def _entries(findings: "list[Finding]") -> list[dict[str, object]]:
    return [
        {key: value for key, value in finding._asdict().items() if value not in (None, "")}
        for finding in findings
    ]


def _print_closed(findings: "list[Finding]", user_home: Path) -> None:
    from cully.install.wording import shorten

    print(paint("The Cully directory", "strong"))
    for finding in sorted(findings, key=lambda finding: finding.ok is not False)[:_CLOSED_SHOWN]:
        _print_finding(finding.ok, finding.topic, shorten(finding.detail, user_home), finding.fix)
    if len(findings) > _CLOSED_SHOWN:
        print(f"  And {len(findings) - _CLOSED_SHOWN:,} more, which --json lists.")


@click.command("doctor")
@cwd_option
@json_option
def command(cwd: Path, as_json: bool) -> int:
    """Check that each agent is connected and reporting.

    For each agent: whether it is found, connected and trusted, and whether its last session delivered
    events. Exits 1 if an installed agent, the Cully directory, your settings or .cully.toml has a problem.
    """
    from cully import guidance
    from cully.agents.adapter import Places
    from cully.config.project import load_config
    from cully.install import doctor, wiring
    from cully.install.wording import shorten

    user_home, home, root = Path.home(), cully_home(), find_project(cwd).root
    closed = doctor.access(home, root)
    blocking = sum(finding.ok is False for finding in closed)
    places = Places(user_home, wiring.locate(home), os.environ, root)
    try:
        checkups, own = doctor.examine(places), doctor.own_settings(places)
    except PermissionError:
        if not blocking:
            raise
        checkups, own = [], []  # nothing can be said of the agents until that is mended
    mistake = load_config(root).problem
    problems = sum(len(checkup.problems) for checkup in checkups) + bool(mistake) + blocking
    problems += sum(finding.ok is False for finding in own)
    missing = doctor.missing_rules(home)
    if as_json:
        agents = [
            {"name": checkup.agent, "found": checkup.found, "findings": _entries(checkup.findings)}
            for checkup in checkups
        ]
        report = {"version": 1, "problems": problems, "agents": agents, "missing_rules": missing}
        report |= {"directory": _entries(closed)} if closed else {}
        report |= {"settings": _entries(own)} if own else {}
        print_json(report | ({"project_problem": mistake} if mistake else {}))
        return int(problems > 0)

    for checkup in checkups:
        print(paint(checkup.title, "strong"))
        for finding in checkup.findings:
            ok, topic = (finding.ok, finding.topic) if checkup.found else (None, "not found")
            _print_finding(ok, topic, shorten(finding.detail, user_home), shorten(finding.fix, user_home))
    if closed:
        _print_closed(closed, user_home)
    if own:
        print(paint("Your settings", "strong"))
        for ok, detail, fix in (finding[1:] for finding in own):
            _print_finding(ok, "settings", shorten(detail, user_home), shorten(fix, user_home))
    if mistake:
        print(paint("This project", "strong"))
        _print_finding(False, "settings", mistake)
    print()
    if missing:
        rules = (
            f"Rules missing from {shorten(str(guidance.skill_path(home)), user_home)}: {', '.join(missing)}"
        )
        print_wrapped("", f"{rules}. `cully improve --run` proposes them again.")
    any_found = any(checkup.found for checkup in checkups)
    if checkups and not any_found:
        print("No coding agent was found on PATH.")
    if problems or any_found:
        print(f"{counted(problems, 'problem')}." if problems else "No problems.")
    return int(problems > 0)
