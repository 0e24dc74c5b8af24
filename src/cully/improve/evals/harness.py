"""The harness audit finds what is there in planted layouts, and is not taken in by decoys."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from cully.agents import registry
from cully.improve.evals.suite import Bench, Checks, Expectation, plant, snapshot
from cully.install import harness, setup

_ESSENTIAL = {"instructions", "guardrails", "memory", "hooks"}


def _audits(bench: Bench, layout: dict[str, Any]) -> bool:
    """Every area is judged rightly, each gap has a next step, and nothing is written."""
    root, user_home = (plant(bench.folder(), layout.get(place, {})) for place in ("project", "home"))
    if layout.get("set_up"):
        setup.set_up(user_home, user_home / ".cully", registry.adapters(), {})
    before = snapshot(root), snapshot(user_home)
    findings = harness.audit(root, user_home, user_home / ".cully", {})
    return (
        {each.key for each in findings if each.present} == set(layout["covered"])
        and {each.key for each in findings if each.gap} == _ESSENTIAL - set(layout["covered"])
        and all(each.next_step for each in findings if each.gap)
        and (snapshot(root), snapshot(user_home)) == before
    )


def checks(bench: Bench) -> Checks:
    planted = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return (Expectation(layout["name"], partial(_audits, bench, layout)) for layout in planted["layouts"])
