import os
from pathlib import Path

import click

from cully.cli.common import Tone, json_option, paint, print_json
from cully.home import cully_home
from cully.project import find_project
from cully.text import counted

_MARKS: dict[bool | None, tuple[str, Tone]] = {True: ("✓", "good"), False: ("✕", "bad"), None: ("·", "quiet")}


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check that each agent is connected and reporting.

    For each agent: whether it is found, connected and trusted, and whether its last session delivered
    events. Exits 1 if an installed agent has a problem.
    """
    from cully import guidance
    from cully.agents.installer import Places
    from cully.install import doctor, wiring
    from cully.install.wording import shorten

    user_home, home = Path.home(), cully_home()
    checkups = doctor.examine(Places(user_home, wiring.locate(home), os.environ, find_project(".").root))
    problems = sum(len(checkup.problems) for checkup in checkups)
    missing = doctor.missing_rules(home)
    if as_json:
        agents = [
            {
                "name": checkup.agent,
                "found": checkup.found,
                "findings": [
                    {key: value for key, value in finding._asdict().items() if value not in (None, "")}
                    for finding in checkup.findings
                ],
            }
            for checkup in checkups
        ]
        print_json({"version": 1, "problems": problems, "agents": agents, "missing_rules": missing})
        return int(problems > 0)

    for checkup in checkups:
        print(paint(checkup.title, "strong"))
        for finding in checkup.findings:
            mark, tone = _MARKS[finding.ok if checkup.found else None]
            topic = finding.topic if checkup.found else "not found"
            print(f"  {paint(mark, tone)} {topic:<10} {shorten(finding.detail, user_home)}")
            if finding.fix:
                print(f"{'':15}{shorten(finding.fix, user_home)}")
    print()
    if missing:
        path = shorten(str(guidance.skill_path(home)), user_home)
        print(f"Rules missing from {path}: {', '.join(missing)}. `cully improve --run` proposes them again.")
    if not any(checkup.found for checkup in checkups):
        print("No coding agent was found on PATH.")
    else:
        print(f"{counted(problems, 'problem')}." if problems else "No problems.")
    return int(problems > 0)
