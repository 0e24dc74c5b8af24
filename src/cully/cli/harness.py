import os
from pathlib import Path

import click

from cully.base.text import counted
from cully.cli.common import cwd_option, json_option, paint, print_json, print_wrapped
from cully.config.home import cully_home
from cully.tree.project import find_project

_FILES_SHOWN = 4


@click.command("harness")
@cwd_option
@json_option
def command(cwd: Path, as_json: bool) -> None:
    """Audit what your agents are given to work with.

    Looks for instructions, guardrails, memory, skills, subagents, hooks and plugins in the project and
    in your home, and gives a next step for each gap. It writes nothing.
    """
    from cully.install.harness import audit
    from cully.install.wording import shorten

    root, user_home = find_project(cwd).root, Path.home()
    findings = audit(root, user_home, cully_home(), os.environ)
    if as_json:
        areas = [
            {
                "key": finding.key,
                "gap": finding.gap,
                "summary": finding.summary,
                **({"next_step": finding.next_step} if finding.gap else {}),
                "files": [
                    {"path": str(path), "scope": "project" if in_project else "user", "agents": agents}
                    for path, in_project, agents in finding.evidence
                ],
                "unreadable": finding.unreadable,
            }
            for finding in findings
        ]
        print_json({"version": 1, "project": str(root), "areas": areas})
        return

    print(paint(f"Harness of {shorten(str(root), user_home)}", "strong") + "\n")
    for finding in findings:
        lead = f"  {'✕' if finding.gap else '✓' if finding.present else '·'} {finding.key.capitalize():<13} "
        print_wrapped(lead, finding.summary, "caution" if finding.gap else None)
        files = [
            str(each.path.relative_to(root) if each.in_project else each.path) for each in finding.evidence
        ]
        if len(files) > _FILES_SHOWN + 1:
            files[_FILES_SHOWN:] = [f"and {len(files) - _FILES_SHOWN} more"]
        for line in files:
            print(f"{'':18}{paint(shorten(line, user_home), 'quiet')}")
        if finding.gap:
            print_wrapped(f"{'':18}→ ", finding.next_step)
    print()
    for problem in dict.fromkeys(problem for finding in findings for problem in finding.unreadable):
        print_wrapped("Not counted: ", shorten(problem, user_home))
    gaps = sum(finding.gap for finding in findings)
    print(f"{counted(gaps, 'gap')}." if gaps else "No gaps.")
